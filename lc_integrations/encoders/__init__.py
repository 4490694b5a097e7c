"""What `LateChunker` asks of an encoder, whether the model runs here (`local`) or at a service (`jina`)."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol, TypeVar

from lc_integrations.documents import Span, Vectors
from lc_integrations.errors import DocumentError
from lc_integrations.planning.plans import Plan
from lc_integrations.scoring.ranking import Weights
from lc_integrations.tokens import TokenizedText, Tokenizer

Tag = TypeVar("Tag")


@dataclass(frozen=True, eq=False, kw_only=True)
class Model:
    """What is known of any model."""

    name: str
    revision: str | None = None
    """The commit, for a model from the hub."""
    tokenizer: Tokenizer
    fingerprint: str
    """Of all that shapes its vectors."""
    weights_fingerprint: str
    """Of its weights, tokenizer and kind of pooling alone."""
    dimensions: int
    truncate_dim: int | None = None
    """How many of them it uses unless told otherwise."""
    similarity: str = "cosine"
    """With any other, a vector's length counts, and is kept."""
    max_tokens: int
    """The length the model is meant for."""
    max_positions: int
    """The length it can run at all."""
    methods: tuple[str, ...]
    """Those that it can use."""
    method: str
    """What `auto` means for this model."""
    window: int | None
    """The window it was trained to use that method in."""
    query_prompt: str = ""
    document_prompt: str = ""
    english_only: bool = False
    weights: Weights = field(default_factory=Weights)
    """How a search combines its scores."""


class Encoded(NamedTuple):
    vectors: Vectors
    """A row a chunk, of unit length if the similarity is the cosine."""
    parts: Sequence[tuple[Vectors, Vectors]] = ()
    """If the plan has any: each chunk's own, and those it borrows."""


class Encoder(Protocol):
    tokens_encoded: int

    @property
    def model(self) -> Model: ...

    def plan(self, source: TokenizedText, spans: Sequence[Span], method: str, window: int) -> Plan[Any]:
        """How to give each span a vector in its context."""

    def plan_alone(self, source: TokenizedText, with_tokens: bool) -> Plan[Any]:
        """How to give the whole text one vector and, if it can, a part for each token."""

    def encode(
        self, jobs: Iterable[tuple[Tag, Plan[Any]]], dimensions: int, queries: bool = False
    ) -> Iterator[tuple[Tag, Encoded | DocumentError]]:
        """In order, the result of each of its own plans, or what went wrong with that plan alone."""
