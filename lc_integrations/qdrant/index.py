"""Documents in, context-aware vectors in Qdrant, hits out."""

import copy
import os
import threading
from collections.abc import AsyncIterable, Iterable, Mapping
from typing import Any, Self

from qdrant_client import QdrantClient

from lc_integrations.batches import batches
from lc_integrations.core.chunker import LateChunker
from lc_integrations.core.documents import Document, as_documents
from lc_integrations.qdrant.asynchronous import in_thread, ingest_in_thread
from lc_integrations.qdrant.binding import Binding
from lc_integrations.qdrant.catalogue import Catalogue
from lc_integrations.qdrant.connection import Connection
from lc_integrations.qdrant.errors import StoreError
from lc_integrations.qdrant.filters import Where
from lc_integrations.qdrant.hits import Hit
from lc_integrations.qdrant.ingestion import Ingestion, IngestReport, OnDocument, OnError, Prune
from lc_integrations.qdrant.inventory import DOCUMENTS_PER_LOOKUP, Inventory
from lc_integrations.qdrant.layout import NO_TENANT, stored_id
from lc_integrations.qdrant.metadata import storable_name
from lc_integrations.qdrant.moving import RebuildReport, copy_documents, rebuild
from lc_integrations.qdrant.search import Query, search
from lc_integrations.qdrant.status import Status
from lc_integrations.qdrant.writing import remove_documents
from lc_integrations.retries import Retries


class QdrantIndex:
    """One tenant's documents in one collection: embedded at `path`, or on the server of `url` or `client`.

    `chunker` may also be None for the one that the collection records, or a dict of options to lay over that.
    `storage` is "float32", "float16", "int8" or "binary". `indexed_keys` maps the metadata keys that a server
    should index to "keyword", "integer", "float", "bool" or "datetime".
    """

    def __init__(
        self,
        chunker: LateChunker | Mapping[str, Any] | None = None,
        collection: str = "documents",
        path: str | os.PathLike[str] | None = None,
        *,
        client: QdrantClient | None = None,
        url: str | None = None,
        tenant: str | None = None,
        storage: str | None = None,
        indexed_keys: Mapping[str, str] | None = None,
        retries: Retries | None = None,
    ) -> None:
        if tenant is not None and not (isinstance(tenant, str) and tenant):
            raise StoreError(f"A tenant's name must be a string that is not empty; got {tenant!r}.")
        self.collection = collection
        self._tenant = storable_name(tenant or NO_TENANT)
        self._binding = Binding(chunker, storage, indexed_keys or {})
        self._connection = Connection(path, url, client, retries)
        self._catalogue = Catalogue(self._connection, collection)
        self._writing = threading.RLock()
        try:
            record = self._catalogue.read()
            if isinstance(chunker, LateChunker):
                self._binding.chunker(record)
        except BaseException:
            self.close()
            raise

    @property
    def client(self) -> QdrantClient:
        return self._connection.client

    @property
    def chunker(self) -> LateChunker:
        """The chunker in use, with the collection's settings where the given one left them open."""
        return self._binding.chunker(self._catalogue.read())

    def exists(self) -> bool:
        """Whether anything was ever ingested into the collection."""
        return self._catalogue.read() is not None

    def stored_id(self, document_id: str) -> str:
        """The payload's `doc_id`, by which a stock store deletes this tenant's document."""
        return stored_id(self._tenant, document_id)

    def ingest(
        self,
        documents: Iterable[Document],
        *,
        source: str | None = None,
        prune: Prune = False,
        dry_run: bool = False,
        on_error: OnError | None = None,
        on_document: OnDocument | None = None,
    ) -> IngestReport:
        """Store new and changed documents, and repair damaged ones. A run that was stopped can be run again.

        `prune` removes the stored documents of `source` that this run did not give; a function of the id can
        narrow that. `on_error(document, error)` is called in place of raising for a document that cannot be
        stored. `on_document(id, outcome)` follows the run; outcomes are named as in the report.
        """
        if prune and source is None:
            raise StoreError(
                "Pruning needs source=, the name under which these documents are always ingested."
            )
        with self._writing:
            self._catalogue.read()  # Completes a switch that was cut short.
            catalogue = self._catalogue.pinned()
            record = catalogue.read()
            chunker = self._binding.chunker(record)
            wanted = self._binding.record(chunker, record)
            if record and not dry_run:
                # A server may refuse a lookup without its payload indexes.
                catalogue.prepare(self._binding.with_storage(record, record))

            def adopt() -> None:
                # Preparing without need could bring back a collection that a rebuild has deleted since.
                if wanted != record:
                    catalogue.prepare(wanted)

            return Ingestion(
                chunker,
                catalogue.collection(),
                self._tenant,
                None if source is None else storable_name(str(source)),
                collection_exists=record is not None,
                adopt=adopt,
                dry_run=dry_run,
                on_error=on_error,
                on_document=on_document,
            ).run(as_documents(documents), prune)

    def search(
        self,
        query: str,
        limit: int = 10,
        *,
        where: Where = None,
        hybrid: bool = True,
        neighbours: int = 0,
        per_document: int | None = None,
    ) -> list[Hit]:
        """The best chunks, each with up to `neighbours` chunks on either side.

        A hybrid score fuses meaning and words, from about 0 to 3; with `hybrid=False` it is the cosine.
        With `per_document`, `limit` counts documents, and each one's best chunks stand together.
        """
        request = Query(query, limit, where, hybrid, neighbours, per_document)
        # Read anew each time: a rebuild may have put another model's vectors under this name.
        record = self._catalogue.read()
        if record is None:
            return []
        return search(self._catalogue.collection(), self._binding.chunker(record), self._tenant, request)

    def delete(self, document_ids: Iterable[str]) -> int:
        """Returns how many of the documents were stored."""
        is_one = isinstance(document_ids, str) or not isinstance(document_ids, Iterable)
        ids: list[Any] = [document_ids] if is_one else list(document_ids)
        if not all(isinstance(each, str) for each in ids):
            raise StoreError("delete takes the ids of documents, as strings.")
        deleted = 0
        with self._writing:
            if self._catalogue.read() is not None:
                collection = self._catalogue.pinned().collection()
                inventory = Inventory(collection, self._tenant)
                keys = dict.fromkeys((self._tenant, storable_name(each)) for each in ids)
                for batch in batches(keys, DOCUMENTS_PER_LOOKUP):
                    stored = [document for document in inventory.look_up(batch) if document.marks]
                    remove_documents(collection, stored)
                    deleted += len(stored)
        return deleted

    def document_ids(self) -> Iterable[str]:
        if self._catalogue.read() is None:
            return ()
        return (document.id for document in Inventory(self._catalogue.collection(), self._tenant).documents())

    def status(self) -> Status:
        """Checks every point. Ingesting a damaged document again repairs it."""
        record = self._catalogue.read()
        if record is None:
            return Status()
        return Status.of(record, Inventory(self._catalogue.collection(), self._tenant).documents())

    def copy_to(self, target: "QdrantIndex", *, all_tenants: bool = False) -> IngestReport:
        """Copy documents with their vectors, say from an embedded store to a server. No model is needed."""
        record = self._catalogue.read()
        if record is None:
            raise StoreError(f"There is no collection {self.collection!r} to copy. Check the store's name.")
        if not all_tenants and target._tenant != self._tenant:
            raise StoreError("A copy keeps each document's tenant. Open both indexes for the same one.")
        with target._writing:
            existing = target._catalogue.read()
            catalogue = target._catalogue.pinned()
            catalogue.prepare(target._binding.with_storage(record, existing))
            return copy_documents(
                self._catalogue.collection(), catalogue.collection(), None if all_tenants else self._tenant
            )

    def rebuild(
        self,
        chunker: LateChunker | Mapping[str, Any],
        documents: Iterable[Document],
        *,
        source: str | None = None,
        on_error: OnError | None = None,
        on_document: OnDocument | None = None,
    ) -> RebuildReport:
        """Ingest with another model or settings into a new collection, while this one keeps serving.

        Once the new one holds every tenant's documents, it takes the name and the old one is deleted.
        """
        with self._writing:
            record = self._catalogue.read()
            if record is None:
                raise StoreError(f"There is no collection {self.collection!r} to rebuild. Ingest instead.")
            successor = copy.copy(self)
            successor._binding, suffix = self._binding.succeeding(record, chunker)
            if suffix:
                successor._catalogue = Catalogue(self._connection, f"{self.collection}-{suffix}")
                successor.ingest([])  # It has to exist to be compared, even if every document fails.
            report = rebuild(
                self._catalogue,
                successor._catalogue if suffix else None,
                self._tenant,
                lambda follow: successor.ingest(
                    documents, source=source, on_error=on_error, on_document=follow
                ),
                on_document,
            )
            if report.switched:
                self._binding = successor._binding
            return report

    async def aingest(
        self, documents: Iterable[Document] | AsyncIterable[Document], **options: Any
    ) -> IngestReport:
        """`ingest`, without blocking the event loop. Cancelling it stops the run as a kill would."""
        return await ingest_in_thread(self.ingest, as_documents(documents), **options)

    asearch = in_thread(search)
    adelete = in_thread(delete)
    astatus = in_thread(status)

    def close(self) -> None:
        """Releases an embedded store's lock. A client that was passed in stays open."""
        self._connection.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        self.close()
