"""Frames are pieces of text, each tokenised as the model would read it alone. Neighbours share a window."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from lc_integrations.documents import Span
from lc_integrations.planning.plans import Pool, Window
from lc_integrations.splitting.structure import content_rank, merge_weakest_first, structure_cuts
from lc_integrations.tokens import TokenizedText, trimmed

PART_TOKENS = 7
OPENING_TOKENS = 32
_OPENING_PART_TOKENS = 6
_TAIL_TOKENS = 16
_WIDEST_INDENT = 40
_FIRST_WORDS = re.compile(r"\S.{0,400}", re.DOTALL)


class Frame(NamedTuple):
    start: int
    ids: list[int]
    """Special tokens, prompt and text."""
    chunks: Sequence[int] = ()
    """Whose vectors it counts towards; none if it is only there to be read."""


class Framer:
    def __init__(self, source: TokenizedText, pools_prompt: bool) -> None:
        self.source = source
        tokenizer = source.tokenizer
        self._opening, self._closing = tokenizer.opening, tokenizer.closing
        self.overhead = tokenizer.frame_overhead(source.prompt)
        self.lead = len(self._opening) + tokenizer.prompt_tokens(source.prompt.rstrip())
        self._unpooled = 0 if pools_prompt or not source.prompt else self.lead

    def frames(self, spans: Sequence[Span], owners: Sequence[Sequence[int]], limit: int) -> list[Frame]:
        """A frame a span, or several if it would take more than `limit` tokens."""
        frames: list[Frame] = []
        for span, chunks, ids in zip(spans, owners, self._ids(spans), strict=True):
            frames += [Frame(span[0], ids, chunks)] if len(ids) <= limit else self._cut(span, chunks, limit)
        return frames

    def _cut(self, span: Span, chunks: Sequence[int], limit: int) -> Iterator[Frame]:
        room = max(1, limit - self.overhead)
        pieces = trimmed(self.source.text, pairwise(structure_cuts(self.source, room, span))) or [span]
        for (start, _), ids in zip(pieces, self._ids(pieces), strict=True):
            if len(ids) <= limit:
                yield Frame(start, ids, chunks)
                continue
            # Alone, a piece can take more tokens than it did in the text.
            content = ids[self.lead : len(ids) - len(self._closing)]
            for part in np.array_split(content, -(-len(content) // room)):
                yield Frame(start, ids[: self.lead] + part.tolist() + self._closing, chunks)

    def _ids(self, spans: Sequence[Span]) -> Iterator[list[int]]:
        if (known := self.source.known_tokens) and list(spans) == [(0, len(self.source.text))]:
            return iter([self._opening + known.prompt_ids.tolist() + known.ids.tolist() + self._closing])
        texts = [self.source.prompt + self.source.text[start:end] for start, end in spans]
        return (self._opening + ids + self._closing for ids in self.source.tokenizer.ids(texts))

    def tail(self, frame: Frame, tokens: int) -> Frame:
        """The end of a frame, to be read as context."""
        return Frame(
            frame.start, frame.ids[: self.lead] + frame.ids[self.lead :][-tokens - len(self._closing) :]
        )

    def window(self, frames: Sequence[Frame]) -> Window:
        ids: list[int] = []
        pools = []
        for frame in frames:
            end = len(ids) + len(frame.ids)
            pools += [Pool(min(len(ids) + self._unpooled, end - 1), end, chunk) for chunk in frame.chunks]
            ids += frame.ids
        return Window(np.array(ids, np.int32), pools)

    def opening(self, window: int) -> Frame | None:
        """The document's first words, which tend to say whose it is. None if a window has no room for them."""
        tokens, text = min(OPENING_TOKENS, window // 6 - self.overhead), self.source.text
        if tokens < 1 or not (first := _FIRST_WORDS.search(text)):
            return None
        ids = next(self._ids([first.span()]))
        end = min(self.lead + tokens, len(ids) - len(self._closing))
        return Frame(first.start(), ids[:end] + self._closing)

    def parts(self, frames: Sequence[Frame], tokens: int = PART_TOKENS) -> list[Pool]:
        """For the window of these frames, the text of each chunk in parts of about this many tokens."""
        pools, at = [], 0
        for frame in frames:
            start, end = self._text_of(frame)
            count = max(1, round((end - start) / tokens))
            pools += [Pool(at + start, at + end, chunk, parts=count) for chunk in frame.chunks]
            at += len(frame.ids)
        return pools

    def lent_parts(self, first: Frame, chunks: Iterable[int]) -> list[Pool]:
        """For a window that begins with the document's opening, that opening as parts of other chunks."""
        start, end = self._text_of(first)
        end = min(end, start + OPENING_TOKENS)
        count = max(1, round((end - start) / _OPENING_PART_TOKENS))
        return [Pool(start, end, chunk, parts=count, borrowed=True) for chunk in chunks]

    def _text_of(self, frame: Frame) -> Span:
        """The whole frame, if the tokenizer drops all its text."""
        end = len(frame.ids) - len(self._closing)
        return (self.lead, end) if self.lead < end else (0, len(frame.ids))


def windows_of_frames(framer: Framer, spans: Sequence[Span], window: int) -> Iterator[list[Frame]]:
    """Runs of frames within `window` tokens, cut between paragraphs or lines where they can be.

    In front of a run stand the document's opening and the last words of the run before.
    """
    for tiles, owners in tilings(framer.source, spans, window):
        for frames in _grouped(framer, tiles, owners, window):
            if any(frame.chunks for frame in frames):
                yield frames


def tilings(
    source: TokenizedText, spans: Sequence[Span], reach: int
) -> Iterator[tuple[list[Span], list[list[int]]]]:
    """For each layer of spans, tiles in reading order and the chunks that each one is. A gap is no chunk."""
    owners: dict[Span, list[int]] = defaultdict(list)
    for chunk, span in enumerate(spans):
        owners[span].append(chunk)
    for layer in layers(list(owners)):
        tiles = list(_with_gaps(source, layer, reach))
        yield [tile for tile, _ in tiles], [owners[tile] if given else [] for tile, given in tiles]


def layers(spans: list[Span]) -> list[list[Span]]:
    """Sequences of spans that may overlap, but of which none lies inside another."""
    found: list[list[Span]] = []
    for span in sorted(spans, key=lambda span: (span[0], -span[1])):
        # The layers' last ends fall from first to last.
        depth = bisect_right(found, -span[1], key=lambda layer: -layer[-1][1])
        if depth == len(found):
            found.append([])
        found[depth].append(span)
    return found


def _with_gaps(source: TokenizedText, layer: list[Span], reach: int) -> Iterator[tuple[Span, bool]]:
    """The layer's spans, and whatever text between them is within `reach` tokens of one."""
    position, length = 0, len(source.text)
    for span in [*layer, (length, length)]:
        if source.text[position : span[0]].strip():
            first, last = source.tokens_before([position, span[0]])
            gaps = [(position, span[0])]
            if last - first > 2 * reach:
                starts = source.tokens.starts
                gaps = [(position, int(starts[first + reach])), (int(starts[last - reach]), span[0])]
            yield from ((gap, False) for gap in trimmed(source.text, gaps))
        if span[0] < length:
            yield span, True
        position = span[1]


def _grouped(
    framer: Framer, tiles: list[Span], owners: list[list[int]], window: int
) -> Iterator[list[Frame]]:
    text, frames = framer.source.text, framer.frames(tiles, owners, window)
    begins_document = not text[: tiles[0][0]].strip()
    if sum(len(frame.ids) for frame in frames) <= window and begins_document:
        yield frames
        return
    opening = [frame] if (frame := framer.opening(window)) else []
    window -= sum(len(frame.ids) for frame in opening)
    # A frame that filled its window would get no context.
    longest = window // 3
    if any(len(frame.ids) > longest for frame in frames):
        frames = framer.frames(tiles, owners, longest)
    tail = min(_TAIL_TOKENS, window - longest - framer.overhead)
    edges = [0, *accumulate(len(frame.ids) for frame in frames)]
    ranks = [(_line_breaks_before(text, start), content_rank(text, start)) for start, _, _ in frames[1:]]
    for first, last in pairwise(merge_weakest_first(edges, ranks, window - tail - framer.overhead)):
        before = [framer.tail(frames[first - 1], tail)] if first else []
        yield [*(opening if first or not begins_document else ()), *before, *frames[first:last]]


def _line_breaks_before(text: str, position: int) -> int:
    """2 at the start of a paragraph, 1 at that of another line, and 0 within a line."""
    before = text[max(0, position - _WIDEST_INDENT) : position]
    return min(2, before.count("\n", len(before.rstrip())))
