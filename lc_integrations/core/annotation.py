"""The encoder reads a copy of the document in which each chunk begins with its note, so any method works."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from lc_integrations.core.documents import Chunk, Document, Span, with_note
from lc_integrations.core.planning import OnError, StoredVectors
from lc_integrations.errors import DocumentError

Chunked = Iterator[tuple[Document, list[Chunk]]]


@dataclass(frozen=True, kw_only=True)
class _Annotated(Document):
    source: Document = field(repr=False)
    source_spans: Sequence[Span]
    notes: Sequence[str]


def annotate(text: str, spans: Sequence[Span], notes: Sequence[str]) -> tuple[str, list[Span]]:
    """The copy, and where each note and chunk lie in it. Text that chunks share is repeated for each."""
    parts: list[str] = []
    places = {}
    read = length = 0
    for (start, end), note in sorted(dict(zip(spans, notes, strict=True)).items()):
        gap = text[read:start]
        if parts and not gap[-1:].isspace():
            gap += "\n"
        own = with_note(note, text[start:end])
        parts += [gap, own]
        length += len(gap) + len(own)
        places[start, end] = length - len(own), length
        read = max(read, end)
    return "".join([*parts, text[read:]]), [places[span] for span in spans]


def chunk_with_notes(
    documents: Iterable[Document],
    write: Callable[[Document], tuple[list[Span], list[str]]],
    encode: Callable[[Iterable[Document], StoredVectors | None, OnError], Chunked],
    stored_vectors: StoredVectors | None,
    fail: OnError,
) -> Chunked:
    """`encode` sees only the copies, and the caller only its own documents."""

    def copies() -> Iterator[Document]:
        for document in documents:
            if not isinstance(document, Document):
                yield document  # For `encode` to refuse.
                continue
            try:
                spans, notes = write(document)
            except DocumentError as error:
                fail(document, error)
                continue
            text, places = annotate(document.text, spans, notes)
            yield _Annotated(
                document.id,
                text,
                document.metadata,
                spans=places,
                source=document,
                source_spans=spans,
                notes=notes,
            )

    stored = None if stored_vectors is None else lambda copy: stored_vectors(_source(copy))
    for copy, chunks in encode(copies(), stored, lambda copy, error: fail(_source(copy), error)):
        assert isinstance(copy, _Annotated)
        yield (
            copy.source,
            [
                Chunk(copy.source.text[start:end], start, end, chunk.vector, chunk.input_digest, note)
                for (start, end), note, chunk in zip(copy.source_spans, copy.notes, chunks, strict=True)
            ],
        )


def _source(copy: Document) -> Document:
    assert isinstance(copy, _Annotated)
    return copy.source
