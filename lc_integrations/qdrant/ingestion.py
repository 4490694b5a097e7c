"""One run: skip what is stored, reuse what can be, encode the rest, and prune."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from functools import cache, partial
from typing import TypeAlias

import numpy as np

from lc_integrations.batches import batches
from lc_integrations.core.chunker import LateChunker
from lc_integrations.core.documents import Chunk, Document, Vectors
from lc_integrations.errors import DocumentError
from lc_integrations.qdrant.collection import Collection
from lc_integrations.qdrant.errors import StoreError
from lc_integrations.qdrant.inventory import DOCUMENTS_PER_LOOKUP, Inventory, StoredDocument
from lc_integrations.qdrant.layout import DENSE, OURS, Version, dense_vector
from lc_integrations.qdrant.metadata import storable_name
from lc_integrations.qdrant.versions import MAX_CHUNK_CHARACTERS, Versioner, is_first, make_points
from lc_integrations.qdrant.writing import Replacement, Uploader, remove_documents
from lc_integrations.spill import SpillingDict

CHARACTERS_PER_LOOKUP = 4_000_000

OnError: TypeAlias = Callable[[Document, DocumentError], object]
OnDocument: TypeAlias = Callable[[str, str], object]
Prune: TypeAlias = bool | Callable[[str], bool]


@dataclass
class IngestReport:
    """Counts of documents, and of the chunks written for them."""

    added: int = 0
    replaced: int = 0
    skipped: int = 0
    removed: int = 0
    failed: int = 0
    chunks: int = 0


class Ingestion:
    def __init__(
        self,
        chunker: LateChunker,
        collection: Collection,
        tenant: str,
        source: str | None,
        *,
        collection_exists: bool,
        adopt: Callable[[], None],
        dry_run: bool,
        on_error: OnError | None,
        on_document: OnDocument | None,
    ) -> None:
        """`adopt` ties the collection to the chunker, creating it if need be. A run that only fails does not."""
        self._chunker, self._collection, self._tenant, self._source = chunker, collection, tenant, source
        self._collection_exists, self._dry_run = collection_exists, dry_run
        self._adopt = cache(adopt)
        self._on_error, self._on_document = on_error, on_document
        self._versioner = Versioner(chunker, tenant, source)
        self._inventory = Inventory(collection, tenant)
        self._uploader = Uploader(collection)
        self._seen = SpillingDict()
        self._given = 0
        self._encoding: dict[str, tuple[Version, StoredDocument]] = {}
        self._input_error: Exception | None = None
        self._report = IngestReport()

    def run(self, documents: Iterable[Document], prune: Prune) -> IngestReport:
        with closing(self._seen):
            with self._uploader:
                for document, chunks in self._chunker.chunk_documents(
                    self._to_encode(documents),
                    stored_vectors=self._stored_vectors,
                    on_error=self._fail_encoding,
                ):
                    self._write(document, *self._encoding.pop(document.id), chunks)
            if self._input_error:
                raise self._input_error
            if prune:
                self._prune(prune)
            if not (self._dry_run or self._report.failed):
                self._adopt()
        return self._report

    def _versions(self, documents: Iterable[Document]) -> Iterator[tuple[Document, Version]]:
        try:
            for given in documents:
                self._given += 1
                if not isinstance(given, Document):
                    raise DocumentError(
                        f"Expected lc_integrations.Document(id, text, metadata), "
                        f"not {type(given).__module__}.{type(given).__name__}."
                    )
                try:
                    document, version = self._versioner.version(given)
                    is_new = is_first(self._seen, self._given, document, version.stamp.version)
                except DocumentError as error:
                    self._seen.add(
                        storable_name(given.id)
                    )  # It is still in its source, so it must not be pruned.
                    self._fail(given, error)
                    continue
                if is_new:
                    yield document, version
                else:
                    self._count(document.id, "skipped")
        except Exception as error:
            # The documents before it are stored first.
            self._input_error = error

    def _to_encode(self, documents: Iterable[Document]) -> Iterator[Document]:
        for batch in batches(self._versions(documents), DOCUMENTS_PER_LOOKUP, _share_of_lookup):
            keys = [(self._tenant, version.stamp.document_id) for _, version in batch]
            stored = (
                self._inventory.look_up(keys)
                if self._collection_exists
                else [StoredDocument(*key) for key in keys]
            )
            for (document, version), old in zip(batch, stored, strict=True):
                is_empty = not document.text.strip() if document.spans is None else not document.spans
                if old.is_whole(version.stamp.version) or (is_empty and not old.marks):
                    self._count(document.id, "skipped")
                elif self._dry_run:
                    self._count(document.id, "replaced" if old.marks else "added")
                elif chunks := self._stored_chunks(document, version, old):
                    self._write(document, version, old, chunks)
                else:
                    self._encoding[document.id] = version, old
                    yield document

    def _stored_chunks(self, document: Document, version: Version, old: StoredDocument) -> list[Chunk] | None:
        """All the chunks, if they are stored for this very text. Then not even a splitter runs."""
        text_digest = version.stamp.text_digest
        if not old.marks or old.stamp.text_digest != text_digest:
            return None
        chunks, count = {}, 0
        for ours, vector in self._read_points(old):
            if ours["text_digest"] == text_digest:
                start, end, count = ours["start"], ours["end"], ours["count"]
                chunks[ours["index"]] = Chunk(
                    document.text[start:end], start, end, vector, ours["input_digest"], ours.get("note", "")
                )
        return [chunks[index] for index in range(count)] if chunks.keys() == set(range(count)) else None

    def _stored_vectors(self, document: Document) -> dict[str, Vectors]:
        _, old = self._encoding[document.id]
        return {ours["input_digest"]: vector for ours, vector in self._read_points(old)}

    def _read_points(self, old: StoredDocument) -> Iterator[tuple[dict, Vectors]]:
        # A point is written whole, so its digests describe its vector even in a half-written document.
        for point in self._collection.retrieve(old.point_ids(), [OURS], [DENSE]):
            vector = np.asarray(dense_vector(point), dtype=np.float32)
            yield (point.payload or {})[OURS], vector / np.linalg.norm(vector)  # Float16 shifts its length.

    def _write(self, document: Document, version: Version, old: StoredDocument, chunks: list[Chunk]) -> None:
        if any(len(chunk.text) > MAX_CHUNK_CHARACTERS for chunk in chunks):
            limit = f"{MAX_CHUNK_CHARACTERS:,} characters"
            self._fail(
                document,
                DocumentError(f"A chunk of document {document.id!r} is over {limit}. Split it more finely."),
            )
            return
        self._adopt()
        self._collection_exists = True
        self._uploader.add(
            Replacement(old, version.stamp.version, len(chunks), partial(make_points, version, chunks))
        )
        self._report.chunks += len(chunks)
        self._count(document.id, "replaced" if old.marks else "added" if chunks else "skipped")

    def _prune(self, prune: Prune) -> None:
        if not self._given:
            raise StoreError(
                "No document was given, so nothing was pruned. To empty a source, delete its documents."
            )
        if not self._collection_exists:
            return
        unseen = self._inventory.documents(lambda document_id: document_id not in self._seen)
        gone = (
            each
            for each in unseen
            if each.stamp.source == self._source and (not callable(prune) or prune(each.id))
        )
        for batch in batches(gone, DOCUMENTS_PER_LOOKUP):
            if not self._dry_run:
                remove_documents(self._collection, batch)
            for stored in batch:
                self._count(stored.id, "removed")

    def _fail_encoding(self, document: Document, error: DocumentError) -> None:
        del self._encoding[document.id]
        self._fail(document, error)

    def _fail(self, document: Document, error: DocumentError) -> None:
        if self._on_error is None:
            raise error
        self._on_error(document, error)
        self._count(document.id, "failed")

    def _count(self, document_id: str, outcome: str) -> None:
        setattr(self._report, outcome, getattr(self._report, outcome) + 1)
        if self._on_document:
            self._on_document(document_id, outcome)


def _share_of_lookup(entry: tuple[Document, Version]) -> float:
    return (len(entry[0].text) + len(str(entry[1].metadata))) / CHARACTERS_PER_LOOKUP
