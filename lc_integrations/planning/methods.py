"""The methods. Each is a pure function: text and spans in, windows and pooling ranges out."""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from lc_integrations.documents import Span
from lc_integrations.planning.frames import PART_TOKENS, Frame, Framer, tilings, windows_of_frames
from lc_integrations.planning.plans import Plan, Pool, Window
from lc_integrations.splitting.structure import structure_cuts
from lc_integrations.tokens import TokenizedText

POOLINGS = ("mean", "cls", "lasttoken")

_BLEND_WEIGHTS = (1.0, 1.5)
_NEIGHBOUR_WEIGHTS = (1.0, 0.2)
_GAP_TOKENS = 128
# The share of its surroundings that a chunk sheds grows with its length, up to a limit.
_CONTRAST_PER_TOKEN = 1 / 600
_MOST_CONTRAST = 0.35
_HEAVIEST_CONTRAST_TOKEN = 0.25


@dataclass(frozen=True)
class Windowing:
    size: int
    pools_prompt: bool = True


def plan_isolated(source: TokenizedText, spans: Sequence[Span], windowing: Windowing) -> Plan:
    """Each chunk alone: the model's usual embedding."""
    framer = Framer(source, windowing.pools_prompt)
    frames = framer.frames(spans, [[chunk] for chunk in range(len(spans))], windowing.size)
    return Plan([_with_parts(framer, [frame]) for frame in frames], len(spans))


def plan_query(source: TokenizedText, windowing: Windowing, with_tokens: bool) -> Plan:
    """The whole text as one chunk. With tokens, each is a part."""
    framer = Framer(source, windowing.pools_prompt)
    frames = framer.frames([(0, len(source.text))], [[0]], windowing.size)
    return Plan(
        [_with_parts(framer, [each], 1) if with_tokens else framer.window([each]) for each in frames], 1
    )


def _with_parts(framer: Framer, frames: Sequence[Frame], tokens: int = PART_TOKENS) -> Window:
    """The first frame is the document's opening or begins with it, and lends that to the other frames' chunks."""
    ids, pools = framer.window(frames)
    others = dict.fromkeys(
        chunk for frame in frames[1:] for chunk in frame.chunks if chunk not in frames[0].chunks
    )
    return Window(ids, [*pools, *framer.parts(frames, tokens), *framer.lent_parts(frames[0], others)])


def _opening_alone(source: TokenizedText, spans: Sequence[Span], windowing: Windowing) -> list[Window]:
    """For methods that read each chunk alone: a pass over the opening, which lends its parts to the later chunks."""
    framer, first = Framer(source, windowing.pools_prompt), len(source.text) - len(source.text.lstrip())
    later = [chunk for chunk, (start, _) in enumerate(spans) if start > first]
    opening = framer.opening(windowing.size) if later else None
    return [Window(framer.window([opening]).ids, framer.lent_parts(opening, later))] if opening else []


def plan_neighbours(source: TokenizedText, spans: Sequence[Span], windowing: Windowing) -> Plan:
    """Each chunk alone, plus a little of the chunks beside it. The model reads nothing unlike its training."""
    framer = Framer(source, windowing.pools_prompt)
    windows = []
    for tiles, owners in tilings(source, spans, _GAP_TOKENS):
        for frame in framer.frames(tiles, [[tile] for tile in range(len(tiles))], windowing.size):
            ids, [pool] = framer.window([frame])
            tile = pool.chunk
            beside = [i for i in (tile - 1, tile + 1) if 0 <= i < len(tiles)] or [tile]
            pools = [pool._replace(chunk=chunk) for chunk in owners[tile]]
            pools += [pool._replace(chunk=chunk, view=1) for i in beside for chunk in owners[i]]
            windows.append(Window(ids, pools + framer.parts([frame._replace(chunks=owners[tile])])))
    return Plan([*windows, *_opening_alone(source, spans, windowing)], len(spans), _NEIGHBOUR_WEIGHTS)


def plan_classic(source: TokenizedText, spans: Sequence[Span], windowing: Windowing) -> Plan:
    """The text as it stands, in overlapping windows; a chunk pools its own tokens."""
    prompt_ids, ids, _, _ = source.tokens
    if not len(ids):
        return plan_isolated(source, spans, windowing).without_parts()
    lead = np.array([*source.tokenizer.opening, *prompt_ids], np.int32)
    closing = np.array(source.tokenizer.closing, np.int32)
    room = windowing.size - len(lead) - len(closing)
    # What a window reads from its neighbour on each side.
    margin = min(max(windowing.size // 32, min(windowing.size // 6, 32)), room // 3)
    edges = [0, len(ids)] if len(ids) <= room else _token_edges(source, room - 2 * margin)

    pools: dict[int, list[Pool]] = defaultdict(list)
    for chunk, (first, last) in enumerate(source.token_ranges(spans)):
        # A span that the tokenizer drops whole takes the nearest token.
        first = min(first, len(ids) - 1)
        last = max(last, first + 1)
        for i in range(bisect_right(edges, first) - 1, bisect_right(edges, last - 1)):
            shift = len(lead) - max(0, edges[i] - margin)
            pools[i].append(Pool(max(first, edges[i]) + shift, min(last, edges[i + 1]) + shift, chunk))
    windows = [
        Window(
            np.concatenate([lead, ids[max(0, edges[i] - margin) : edges[i + 1] + margin], closing]), pools[i]
        )
        for i in sorted(pools)
    ]
    return Plan(windows, len(spans))


def _token_edges(source: TokenizedText, limit: int) -> list[int]:
    cuts = [0, *source.tokens_before(structure_cuts(source, limit)[1:-1]), len(source.tokens.ids)]
    # Stepping matters only where one character takes more than `limit` tokens.
    return [edge for first, last in pairwise(cuts) for edge in range(first, last, limit)] + cuts[-1:]


def plan_blend(source: TokenizedText, spans: Sequence[Span], windowing: Windowing) -> Plan:
    """Two passes, isolated and classic, mixed."""
    in_context = [
        Window(ids, [pool._replace(view=1) for pool in pools])
        for ids, pools in plan_classic(source, spans, windowing).windows
    ]
    alone = [*plan_isolated(source, spans, windowing).windows, *_opening_alone(source, spans, windowing)]
    return Plan([*alone, *in_context], len(spans), _BLEND_WEIGHTS)


def plan_framed(source: TokenizedText, spans: Sequence[Span], windowing: Windowing) -> Plan:
    """Neighbouring chunks in one pass, each between its own special tokens; a chunk pools its whole frame."""
    framer = Framer(source, windowing.pools_prompt)
    return Plan(
        [_with_parts(framer, frames) for frames in windows_of_frames(framer, spans, windowing.size)],
        len(spans),
    )


def plan_contrast(source: TokenizedText, spans: Sequence[Span], windowing: Windowing) -> Plan:
    """Framed, less part of the rest of the window: context makes neighbours alike, and this parts them again."""
    framer = Framer(source, windowing.pools_prompt)
    windows = []
    for frames in windows_of_frames(framer, spans, windowing.size):
        ids, framed = _with_parts(framer, frames)
        if len(frames) == 1:
            windows.append(Window(ids, framed))
            continue
        sizes: Counter[int] = Counter()
        for frame in frames:
            sizes.update(dict.fromkeys(frame.chunks, len(frame.ids)))
        shed = {chunk: _shed_weight(size, len(ids) - size) for chunk, size in sizes.items()}
        pools = [pool if pool.parts else pool._replace(weight=1 + shed[pool.chunk]) for pool in framed]
        pools += [Pool(0, len(ids), chunk, weight=-weight) for chunk, weight in shed.items() if weight]
        windows.append(Window(ids, pools))
    return Plan(windows, len(spans))


def _shed_weight(own: int, others: int) -> float:
    """How much each of the other tokens counts against a chunk. A few stray ones must not count for much."""
    share = min(own * _CONTRAST_PER_TOKEN, _MOST_CONTRAST)
    return min(share * own / others, _HEAVIEST_CONTRAST_TOKEN) if others else 0.0


METHODS: dict[str, Callable[[TokenizedText, Sequence[Span], Windowing], Plan]] = {
    "isolated": plan_isolated,
    "classic": plan_classic,
    "framed": plan_framed,
    "blend": plan_blend,
    "contrast": plan_contrast,
    "neighbours": plan_neighbours,
}


def methods_for(pooling: str) -> tuple[str, ...]:
    """A model that pools one token gives one vector a pass, so each chunk must be read alone."""
    return tuple(METHODS) if pooling == "mean" else ("isolated", "neighbours")


def pooled_by(pooling: str, plan: Plan[Window]) -> Plan[Window]:
    """The plan with each mean of a frame narrowed to its first or its last token. Parts stay as they are."""
    if pooling == "mean":
        return plan

    def narrowed(pool: Pool) -> Pool:
        token = pool.start if pooling == "cls" else pool.end - 1
        return pool._replace(start=token, end=token + 1, weight=pool.weight * (pool.end - pool.start))

    windows = [
        Window(ids, [pool if pool.parts else narrowed(pool) for pool in pools]) for ids, pools in plan.windows
    ]
    return Plan(windows, plan.chunks, plan.view_weights)


def planner_version(method: str) -> int:
    """Stored with collections. Raise it when the same text and settings come to give other vectors or parts."""
    return {"classic": 1, "framed": 3, "contrast": 3}.get(method, 2)


def makes_parts(method: str) -> bool:
    return method != "classic"  # It stays as it was published.


def lends_context(method: str) -> bool:
    """Whether a chunk's keywords and score may draw on the text around it."""
    return method not in ("classic", "isolated")
