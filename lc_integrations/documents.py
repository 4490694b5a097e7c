"""The plain data that goes in and comes out."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import AsyncIterable, Callable, Iterable, Sequence
from dataclasses import dataclass, field
from operator import index
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from lc_integrations.errors import DocumentError, LateChunkingError

Span: TypeAlias = tuple[int, int]
Vectors: TypeAlias = NDArray[np.float32]

MAX_DOCUMENT_CHARACTERS = 50_000_000


@dataclass(frozen=True)
class Document:
    """One context: its chunks see each other, and nothing else."""

    id: str
    text: str
    metadata: dict[str, Any] = field(default_factory=dict)
    page_starts: Sequence[int] = ()
    """Where each page begins in `text`, the first at 0."""
    spans: Sequence[Span] | None = None
    """Ready-made boundaries, in any order and possibly overlapping. None leaves it to the splitter."""

    def __post_init__(self) -> None:
        if not isinstance(self.id, str):
            raise DocumentError(f"A document's id must be a string, not {self.id!r}. Pass str(id).")
        if not isinstance(self.text, str):
            kind = type(self.text).__name__
            raise DocumentError(f"The text of document {self.id!r} is {kind}. Pass it as a string.")
        if self.metadata is None:
            object.__setattr__(self, "metadata", {})


@dataclass(frozen=True, eq=False)
class Chunk:
    """`text[start:end]` of a document, with a vector that knows the text around it."""

    text: str
    start: int
    end: int
    vector: Vectors = field(repr=False)
    input_digest: str = field(default="", repr=False)
    """Covers the model and every token it read for this vector: equal digests mean equal vectors."""
    note: str = field(default="", repr=False)
    """What the model read just before it: a note writer's words, or else its section's path and its table's header."""
    parts: str = field(default="", repr=False)
    """Small vectors for every few of its tokens, packed as text, by which a search rescores it. `classic` has none."""


OnFailedDocument: TypeAlias = Callable[[Document, DocumentError], object]


def with_note(note: str, text: str) -> str:
    """What the dense and the keyword vector are made from."""
    return f"{note}\n{text}" if note else text


def as_documents(documents: Any) -> Any:
    """One document stands for a list of one."""
    if not isinstance(documents, Document | Iterable | AsyncIterable) and not hasattr(
        documents, "__getitem__"
    ):
        raise LateChunkingError(
            f"Expected documents, not {type(documents).__name__}. Pass [Document(id, text)]."
        )
    return [documents] if isinstance(documents, Document) else documents


def checked_texts(texts: Iterable[str]) -> list[str]:
    if isinstance(texts, str) or texts is None:
        raise LateChunkingError(f"Expected a list of strings, not {texts!r:.40}. Pass [text].")
    texts = list(texts)
    for position, text in enumerate(texts):
        if not isinstance(text, str):
            raise LateChunkingError(
                f"Item {position} is {type(text).__name__}. Pass strings, such as each page_content."
            )
    return texts


def checked_spans(spans: Iterable[Any], length: int) -> list[Span]:
    checked = []
    for span in spans:
        try:
            start, end = map(index, span)
        except (TypeError, ValueError):
            raise DocumentError(
                f"A span is a (start, end) pair of whole numbers, not {span!r:.80}."
            ) from None
        if not 0 <= start < end <= length:
            raise DocumentError(
                f"Span ({start}, {end}) is empty or outside the text. "
                f"Spans count characters and need 0 <= start < end <= {length}."
            )
        checked.append((start, end))
    return checked


def pages_of(page_starts: Sequence[int], start: int, end: int) -> tuple[int, int]:
    """The first and last page, counted from 1, that a span of characters touches."""
    return bisect_right(page_starts, start), bisect_right(page_starts, max(start, end - 1))


def page_metadata(page_starts: Sequence[int], span: Span) -> dict[str, int]:
    return dict(zip(("page", "last_page"), pages_of(page_starts, *span), strict=True)) if page_starts else {}
