"""A text with its tokens, shared by the splitter and the planner so that it is tokenised once."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lc_integrations.core.documents import Span
from lc_integrations.encoders.tokenizer import Tokenizer
from lc_integrations.strings import encodable


class Tokens(NamedTuple):
    prompt_ids: NDArray[np.int32]
    ids: NDArray[np.int32]
    starts: NDArray[np.int32]
    ends: NDArray[np.int32]


class TokenizedText:
    def __init__(self, text: str, tokenizer: Tokenizer, prompt: str = "") -> None:
        self.text = encodable(text)
        self.tokenizer = tokenizer
        self.prompt = prompt
        self.known_tokens: Tokens | None = None

    @property
    def tokens(self) -> Tokens:
        if self.known_tokens is None:
            tokenize_together([self])
        assert self.known_tokens is not None
        return self.known_tokens

    def tokens_before(self, positions: Sequence[int]) -> list[int]:
        """How many tokens end at or before each character position."""
        return self.tokens.ends.searchsorted(np.array(positions, np.int32), "right").tolist()

    def token_ranges(self, spans: Sequence[Span]) -> list[Span]:
        """The tokens that overlap each span."""
        ends = self.tokens.starts.searchsorted(np.array([end for _, end in spans], np.int32), "left")
        return list(zip(self.tokens_before([start for start, _ in spans]), ends.tolist(), strict=True))

    def counts_alone(self, spans: Sequence[Span]) -> list[int]:
        """Each span's tokens when it stands alone, which can be more than it has in the text."""
        return self.tokenizer.counts([self.text[start:end] for start, end in spans])


def tokenize_together(sources: Sequence[TokenizedText]) -> None:
    """One call, which the tokenizer can spread over its threads."""
    if not sources:
        return
    # With the prompt, since its trailing space merges with the first word.
    encoded = sources[0].tokenizer.with_offsets([source.prompt + source.text for source in sources])
    for source, (ids, offsets) in zip(sources, encoded, strict=True):
        offsets -= len(source.prompt)
        first = int(np.count_nonzero(offsets[:, 1] <= 0)) if source.prompt else 0
        starts, ends = np.maximum(offsets[first:], 0).T.copy()
        source.known_tokens = Tokens(ids[:first], ids[first:], starts, ends)


def trimmed(text: str, spans: Iterable[Span]) -> list[Span]:
    """The spans without whitespace at their edges; blank ones are dropped."""
    kept = []
    for start, end in spans:
        piece = text[start:end].lstrip()
        if piece:
            kept.append((end - len(piece), end - len(piece) + len(piece.rstrip())))
    return kept
