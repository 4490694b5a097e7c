"""One run: skip what is stored, reuse what can be, encode the rest, and prune."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import TypeAlias

import numpy as np

from lc_integrations.chunker import LateChunker
from lc_integrations.documents import Chunk, Document, OnFailedDocument, Vectors
from lc_integrations.errors import DocumentError
from lc_integrations.qdrant.collection import Collection
from lc_integrations.qdrant.errors import StoreError
from lc_integrations.qdrant.inventory import DOCUMENTS_PER_LOOKUP, Inventory, StoredDocument
from lc_integrations.qdrant.points import DENSE, OURS, Version, dense_vector, storable_name
from lc_integrations.qdrant.roots import Root, with_source
from lc_integrations.qdrant.versions import MAX_CHUNK_CHARACTERS, Versioner, is_first, make_points
from lc_integrations.qdrant.writing import Replacement, Uploader, remove_documents, remove_outdated
from lc_integrations.readers.reading import unread_by
from lc_integrations.splitting.citations import citation_metadata
from lc_integrations.support.streams import SpillingDict, batches

CHARACTERS_PER_LOOKUP = 4_000_000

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


@dataclass(frozen=True)
class IngestOptions:
    """The arguments of `QdrantIndex.ingest`."""

    documents: Iterable[Document]
    source: str | None
    prune: Prune
    dry_run: bool
    on_error: OnFailedDocument | None
    on_document: OnDocument | None


class Ingestion:
    def __init__(
        self,
        run: IngestOptions,
        chunker: LateChunker,
        collection: Collection,
        *,
        tenant: str,
        root: Root,
        indexed_keys: Mapping[str, str],
        rebuilds: list[Collection],
        collection_exists: bool,
        adopt: Callable[[], None],
    ) -> None:
        """`adopt` ties the collection to the chunker, creating it if need be. A run that only fails does not.

        Text that this run replaces or prunes is removed from the unfinished `rebuilds` too.
        """
        self._run, self._chunker, self._collection, self._tenant = run, chunker, collection, tenant
        self._source = None if run.source is None else storable_name(str(run.source))
        self._root, self._rebuilds = root, [] if run.dry_run else rebuilds
        self._collection_existed = collection_exists
        self._adopt = cache(adopt)
        self._versioner = Versioner(chunker, tenant, self._source, root, indexed_keys)
        self._inventory = Inventory(collection, tenant)
        self._uploader = Uploader(collection)
        self._seen = SpillingDict()
        self._given = 0
        self._encoding: dict[str, tuple[Version, StoredDocument]] = {}
        self._input_error: Exception | None = None
        self._report = IngestReport()

    def run(self) -> IngestReport:
        with closing(self._seen):
            with self._uploader:
                for document, chunks in self._chunker.chunk_documents(
                    self._to_encode(), stored_vectors=self._stored_vectors, on_error=self._fail_encoding
                ):
                    self._write(document, *self._encoding.pop(document.id), chunks)
            if self._input_error:
                raise self._input_error
            if self._run.prune:
                self._prune(self._run.prune)
            if not (self._run.dry_run or self._report.failed):
                self._adopt()
        return self._report

    def _versions(self) -> Iterator[tuple[Document, Version]]:
        try:
            for given in self._run.documents:
                self._given += 1
                if not isinstance(given, Document):
                    raise DocumentError(
                        f"Expected lc_integrations.Document(id, text, metadata), "
                        f"not {type(given).__module__}.{type(given).__name__}."
                    )
                try:
                    document, version = self._versioner.version(given)
                    is_new = is_first(self._seen, self._given, document, version.identity)
                except DocumentError as error:
                    # It is still in its source, so it must not be pruned.
                    self._seen.add(self._root.stored(storable_name(given.id)))
                    self._fail(given, error)
                    continue
                if is_new:
                    yield document, version
                else:
                    self._count(document.id, "skipped")
        except Exception as error:
            # The documents before it are stored first.
            self._input_error = error

    def _to_encode(self) -> Iterator[Document]:
        for batch in batches(self._versions(), DOCUMENTS_PER_LOOKUP, _share_of_lookup):
            changed = list(self._changed(batch))
            identities = [version.identity for _, version, _ in changed]
            remove_outdated(
                self._rebuilds, self._tenant, {each.document_id: each.content_digest for each in identities}
            )
            # A renamed file's chunks are stored under its old name.
            twins = self._inventory.with_texts(
                each.text_digest for each in identities if self._collection_existed
            )
            for document, version, old in changed:
                if chunks := self._stored_chunks(document, version, twins.get(version.identity.text_digest)):
                    self._write(document, version, old, chunks)
                else:
                    self._encoding[document.id] = version, old
                    yield document

    def _changed(
        self, batch: list[tuple[Document, Version]]
    ) -> Iterator[tuple[Document, Version, StoredDocument]]:
        """The documents to write, with what is stored of them. The others are counted."""
        keys = [(self._tenant, version.identity.document_id) for _, version in batch]
        stored = (
            self._inventory.look_up(keys)
            if self._collection_existed
            else [StoredDocument(*key) for key in keys]
        )
        for (document, version), old in zip(batch, stored, strict=True):
            is_empty = not document.text.strip() if document.spans is None else not document.spans
            if old.is_whole(version.identity.version) or (is_empty and not old.marks):
                self._count(document.id, "skipped")
            elif self._run.dry_run:
                self._count(document.id, "replaced" if old.marks else "added")
            else:
                yield document, version, old

    def _stored_chunks(
        self, document: Document, version: Version, twin: StoredDocument | None
    ) -> list[Chunk] | None:
        """All the chunks, if they are stored for this very text. Then not even a splitter runs."""
        text_digest = version.identity.text_digest
        if twin is None:
            return None
        chunks, count = {}, 0
        for ours, vector in self._read_points(twin):
            if ours["text_digest"] == text_digest:
                start, end, count = ours["start"], ours["end"], ours["count"]
                chunks[ours["index"]] = Chunk(
                    document.text[start:end],
                    start,
                    end,
                    vector,
                    ours["input_digest"],
                    ours.get("note", ""),
                    ours.get("parts", ""),
                )
        return [chunks[index] for index in range(count)] if chunks.keys() == set(range(count)) else None

    def _stored_vectors(self, document: Document) -> dict[str, tuple[Vectors, str]]:
        _, old = self._encoding[document.id]
        return {
            ours["input_digest"]: (vector, ours.get("parts", "")) for ours, vector in self._read_points(old)
        }

    def _read_points(self, old: StoredDocument) -> Iterator[tuple[dict, Vectors]]:
        # A point is written whole, so its digests describe its vector even in a half-written document.
        for point in self._collection.retrieve(old.point_ids(), [OURS], [DENSE]):
            vector = np.array(dense_vector(point), dtype=np.float32)
            if self._chunker.encoder.model.similarity == "cosine":
                vector /= np.linalg.norm(vector)  # Float16 shifts its length.
            yield (point.payload or {})[OURS], vector

    def _write(self, document: Document, version: Version, old: StoredDocument, chunks: list[Chunk]) -> None:
        if any(len(chunk.text) > MAX_CHUNK_CHARACTERS for chunk in chunks):
            limit = f"{MAX_CHUNK_CHARACTERS:,} characters"
            self._fail_prepared(
                document,
                DocumentError(f"A chunk of document {document.id!r} is over {limit}. Split it more finely."),
            )
            return
        self._adopt()
        spans, notes = [(each.start, each.end) for each in chunks], [each.note for each in chunks]
        keywords = self._chunker.keywords(document, spans, notes)
        points = partial(make_points, version, chunks, keywords, citation_metadata(document, spans))
        self._uploader.add(Replacement(old, version.identity.version, len(chunks), points))
        self._report.chunks += len(chunks)
        self._count(document.id, "replaced" if old.marks else "added" if chunks else "skipped")

    def _prune(self, prune: Prune) -> None:
        if not (self._given or getattr(self._run.documents, "only_changes", False)):
            raise StoreError(
                "No document was given, so nothing was pruned. To empty a source, delete its documents."
            )
        was_unread = unread_by(self._run.documents)

        def is_gone(stored: StoredDocument) -> bool:
            name = self._root.shown(stored.id)
            is_chosen = stored.identity.source == self._source and (not callable(prune) or prune(name))
            return is_chosen and not was_unread(name)

        for collection in (*self._rebuilds, self._collection) if self._collection_existed else ():
            unseen = Inventory(collection, self._tenant).documents(lambda name: name not in self._seen)
            for batch in batches(filter(is_gone, unseen), DOCUMENTS_PER_LOOKUP):
                if not self._run.dry_run:
                    remove_documents(collection, batch)
                for stored in batch if collection is self._collection else ():
                    self._count(self._root.shown(stored.id), "removed")

    def _fail_encoding(self, document: Document, error: DocumentError) -> None:
        del self._encoding[document.id]
        self._fail_prepared(document, error)

    def _fail_prepared(self, document: Document, error: DocumentError) -> None:
        self._fail(replace(document, metadata=with_source(document.metadata, self._root.shown)), error)

    def _fail(self, document: Document, error: DocumentError) -> None:
        if self._run.on_error is None:
            raise error
        self._run.on_error(document, error)
        self._count(document.id, "failed")

    def _count(self, document_id: str, outcome: str) -> None:
        setattr(self._report, outcome, getattr(self._report, outcome) + 1)
        if self._run.on_document:
            self._run.on_document(document_id, outcome)


def _share_of_lookup(entry: tuple[Document, Version]) -> float:
    return (len(entry[0].text) + len(str(entry[1].metadata))) / CHARACTERS_PER_LOOKUP
