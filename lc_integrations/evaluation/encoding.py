"""Run a chunker over a dataset, through the cache, and account for its time and work."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from operator import ne
from time import perf_counter
from typing import Any

import numpy as np

from lc_integrations.chunker import LateChunker
from lc_integrations.documents import Chunk, Document, Span, Vectors
from lc_integrations.errors import DocumentError
from lc_integrations.evaluation.cache import Entry, VectorCache
from lc_integrations.hosted import JinaAPI
from lc_integrations.notes.structure import structure_notes
from lc_integrations.scoring.parts import QueryVectors
from lc_integrations.splitters import Semantic
from lc_integrations.support.digests import digest
from lc_integrations.support.streams import batches

CHARACTERS_PER_SAVE = 100_000

Advance = Callable[[int], None]


@dataclass(frozen=True)
class NoteCost:
    """As first measured, even if the notes now come from their cache. Tokens are the embedding model's."""

    seconds: float = 0
    tokens_read: int = 0
    tokens_written: int = 0

    def __add__(self, other: "NoteCost") -> "NoteCost":
        return NoteCost(
            self.seconds + other.seconds,
            self.tokens_read + other.tokens_read,
            self.tokens_written + other.tokens_written,
        )


def write_notes(chunker: LateChunker, documents: Sequence[Document]) -> tuple[list[list[str]], NoteCost]:
    """The notes for each document's spans. Without a note writer, its list is empty."""
    writer = chunker.options.notes
    if writer is None:
        return [[] for _ in documents], NoteCost()
    texts, cost = [], NoteCost()
    for document in documents:
        header, spans = chunker.header(document.metadata), document.spans or ()
        notes = writer.write(document.text, spans, header)
        texts.append([note.text for note in notes])
        read = sum(chunker.count_tokens([writer.prompt(document.text, span, header)])[0] for span in spans)
        cost += NoteCost(sum(note.seconds for note in notes), read, sum(chunker.count_tokens(texts[-1])))
    return texts, cost


@dataclass(frozen=True)
class Encoded:
    """What `score` takes, and what it cost when it was first computed."""

    spans: list[list[Span]]
    vectors: Vectors
    seconds: float
    tokens: int
    notes: Sequence[str] = ()
    """One a chunk, if there is a note writer."""
    note_cost: NoteCost = field(default_factory=NoteCost)
    parts: Sequence[str] = ()
    truncated: int = 0
    """How many chunks were not read to their end."""


def encode_documents(
    chunker: LateChunker, documents: Sequence[Document], cache: VectorCache, advance: Advance | None = None
) -> Encoded:
    """`Document.spans`, if given, replace the splitter. `advance` is told of characters as they are done."""
    spans, splitting = _split(chunker, documents, cache)
    jobs = [replace(document, spans=own) for document, own in zip(documents, spans, strict=True)]
    return _encode(chunker, jobs, splitting, cache, advance)


def encode_truncated(
    chunker: LateChunker, documents: Sequence[Document], cache: VectorCache, advance: Advance | None = None
) -> Encoded:
    """As sentence-transformers does it: of a chunk that is longer than the window, only the start is read."""
    spans, splitting = _split(chunker, documents, cache)
    tokenizer, settings = chunker.encoder.model.tokenizer, chunker.settings
    jobs, truncated = [], 0
    for document, own in zip(documents, spans, strict=True):
        prompt = settings.document_prompt + chunker.header(document.metadata)
        room = max(1, settings.window - tokenizer.frame_overhead(prompt))
        tokens = tokenizer.with_offsets([document.text[start:end] for start, end in own])
        read = [
            (start, start + int(offsets[room - 1, 1]) if len(offsets) > room else end)
            for (start, end), (_, offsets) in zip(own, tokens, strict=True)
        ]
        truncated += sum(map(ne, read, own))
        jobs.append(replace(document, spans=read))
    return replace(_encode(chunker, jobs, splitting, cache, advance), spans=spans, truncated=truncated)


def _encode(
    chunker: LateChunker,
    jobs: Sequence[Document],
    splitting: list[Entry],
    cache: VectorCache,
    advance: Advance | None,
) -> Encoded:
    shared = (chunker.settings.digest, *_arithmetic(chunker))
    notes, note_cost = write_notes(chunker, jobs)  # First, so that the time below is the encoder's alone.
    keys = []
    for job, own in zip(jobs, notes, strict=True):
        read = own or filter(None, structure_notes(job.text, job.spans or (), chunker.settings.method))
        keys.append(
            digest("chunks and parts", shared, chunker.header(job.metadata), job.spans, job.text, *read)
        )

    def table(chunks: list[Chunk]) -> Any:
        longest = max((len(chunk.parts) for chunk in chunks), default=0)
        columns = [("vector", np.float32, (chunker.dimensions,)), ("parts", f"S{longest + 1}")]
        return np.array([(chunk.vector, chunk.parts) for chunk in chunks], columns)

    def compute(rows: list[int]) -> list[Any]:
        return [table(chunks) for _, chunks in chunker.chunk_documents(jobs[row] for row in rows)]

    entries = _cached(chunker, cache, keys, [len(job.text) for job in jobs], compute, advance)
    return Encoded(
        [list(job.spans or ()) for job in jobs],
        np.concatenate([entry.array["vector"] for entry in entries]),
        sum(entry.seconds for entry in splitting + entries),
        round(sum(entry.tokens for entry in splitting + entries)),
        [note for own in notes for note in own],
        note_cost,
        [each.decode() for entry in entries for each in entry.array["parts"]],
    )


def encode_queries(chunker: LateChunker, texts: Sequence[str], cache: VectorCache) -> Vectors:
    return np.stack([query.vector for query in read_queries(chunker, texts, cache)])


def read_queries(chunker: LateChunker, texts: Sequence[str], cache: VectorCache) -> list[QueryVectors]:
    """With their tokens, whatever the method, so that all arms share them."""
    settings, size = chunker.settings, chunker.dimensions
    shared = (settings.fingerprint, settings.query_prompt, size, *_arithmetic(chunker))
    keys = [digest("query and tokens", shared, text) for text in texts]
    reader = (
        chunker
        if isinstance(chunker.options.model, JinaAPI)
        else chunker.replace(method="isolated", window=None)
    )

    def compute(rows: list[int]) -> list[Any]:
        found = reader.read_queries([texts[row] for row in rows])
        return [
            np.array((vector, tokens), [("vector", "f4", (size,)), ("tokens", "f4", tokens.shape)])
            for vector, tokens in found
        ]

    entries = _cached(chunker, cache, keys, list(map(len, texts)), compute)
    return [QueryVectors(entry.array["vector"], entry.array["tokens"]) for entry in entries]


def _arithmetic(chunker: LateChunker) -> tuple[str, ...]:
    """The settings' digest leaves these out, but they change the last digits, the time or the vectors' lengths."""
    return str(chunker.options.precision), str(chunker.options.device), chunker.encoder.model.similarity


def _split(
    chunker: LateChunker, documents: Sequence[Document], cache: VectorCache
) -> tuple[list[list[Span]], list[Entry]]:
    uncut = [document for document in documents if document.spans is None]
    texts = [document.text for document in uncut]
    entries: list[Entry] = []
    found: Iterator[Any] = (_split_one(chunker, document) for document in uncut)
    if isinstance(chunker.options.splitter, Semantic):  # The only boundaries that run the model.
        settings = chunker.settings
        shared = (settings.fingerprint, settings.document_prompt, chunker.dimensions, *_arithmetic(chunker))
        keys = [
            digest("spans", settings.planner_version, shared, chunker.splitter_description, text)
            for text in texts
        ]

        def compute(rows: list[int]) -> list[Any]:
            return [np.array(chunker.split(texts[row]), np.int64) for row in rows]

        entries = _cached(chunker, cache, keys, list(map(len, texts)), compute)
        found = (entry.array for entry in entries)
    spans = (next(found) if document.spans is None else document.spans for document in documents)
    return [[(int(start), int(end)) for start, end in own] for own in spans], entries


def _split_one(chunker: LateChunker, document: Document) -> list[Span]:
    try:
        return chunker.split(document.text)
    except DocumentError as error:
        raise DocumentError(
            f"Document {document.id!r}: only parts of its text can be scored. {error}"
        ) from None


def _cached(
    chunker: LateChunker,
    cache: VectorCache,
    keys: Sequence[str],
    sizes: Sequence[int],
    compute: Callable[[list[int]], Sequence[Any]],
    advance: Advance | None = None,
) -> list[Entry]:
    """One entry a key. The missing ones are computed in batches, whose cost they share by size."""
    entries = cache.get(set(keys))
    missing = list({key: row for row, key in enumerate(keys) if key not in entries}.values())
    advance = advance or (lambda _: None)
    advance(sum(sizes) - sum(sizes[row] for row in missing))
    if missing:
        chunker.embed_queries(["Load the weights before the clock starts."])
    for rows in batches(missing, share=lambda row: sizes[row] / CHARACTERS_PER_SAVE):
        started, tokens_before = perf_counter(), chunker.encoder.tokens_encoded
        arrays = compute(rows)
        seconds, tokens = perf_counter() - started, chunker.encoder.tokens_encoded - tokens_before
        total = sum(sizes[row] for row in rows)
        for row, array in zip(rows, arrays, strict=True):
            share = sizes[row] / max(total, 1)
            entries[keys[row]] = Entry(array, seconds * share, tokens * share)
        cache.put((keys[row], entries[keys[row]]) for row in rows)
        advance(total)
    return [entries[key] for key in keys]
