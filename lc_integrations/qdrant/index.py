"""Documents in, context-aware vectors in Qdrant, hits out."""

import asyncio
import dataclasses
import os
import threading
from collections.abc import AsyncIterable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self

from qdrant_client import QdrantClient

from lc_integrations.chunker import LateChunker
from lc_integrations.documents import Document, OnFailedDocument, as_documents
from lc_integrations.errors import require_count
from lc_integrations.qdrant.asynchronous import in_thread, ingest_in_thread
from lc_integrations.qdrant.catalogue import Catalogue
from lc_integrations.qdrant.clients import BackedClient
from lc_integrations.qdrant.collection import Collection
from lc_integrations.qdrant.connection import Connection
from lc_integrations.qdrant.errors import StoreError, require_collection_name
from lc_integrations.qdrant.filters import Where
from lc_integrations.qdrant.hits import Hit, Neighbour, read_around
from lc_integrations.qdrant.ingest import Ingestion, IngestOptions, IngestReport, OnDocument, Prune
from lc_integrations.qdrant.inventory import DOCUMENTS_PER_LOOKUP, Inventory, Status
from lc_integrations.qdrant.options import IndexOptions
from lc_integrations.qdrant.points import NO_TENANT, storable_name, stored_id
from lc_integrations.qdrant.rebuild import RebuildReport, begin_successor, copy_documents, fill_and_switch
from lc_integrations.qdrant.record import Record
from lc_integrations.qdrant.roots import Root, find_root
from lc_integrations.qdrant.search import Search, SearchOptions
from lc_integrations.qdrant.views import View
from lc_integrations.qdrant.writing import remove_outdated
from lc_integrations.retries import Retries
from lc_integrations.scoring.parts import QueryVectors
from lc_integrations.support.batching import Batcher
from lc_integrations.support.streams import batches

PathLike = str | os.PathLike[str]


class QdrantIndex:
    """One tenant's documents in one collection: embedded at `path`, or on the server of `url` or `client`.

    `chunker` may also be None for the one that the collection records, or a dict of options to lay over that.
    `storage` is "float32", "float16", "int8" or "binary". `indexed_keys` maps the metadata keys to index to
    "keyword", "integer", "float", "bool" or "datetime". `root` is where the project's folder is now; an embedded
    store finds that itself. `wait` is the most seconds to wait for an embedded store that is open elsewhere.
    """

    def __init__(
        self,
        chunker: LateChunker | Mapping[str, Any] | None = None,
        collection: str = "documents",
        path: PathLike | None = None,
        *,
        client: QdrantClient | None = None,
        url: str | None = None,
        tenant: str | None = None,
        storage: str | None = None,
        indexed_keys: Mapping[str, str] | None = None,
        retries: Retries | None = None,
        root: PathLike | None = None,
        wait: float = 0,
    ) -> None:
        if tenant is not None and not (isinstance(tenant, str) and tenant):
            raise StoreError(f"A tenant's name must be a string that is not empty; got {tenant!r}.")
        require_collection_name(collection)
        self._named_root = None if root is None else Path(os.path.realpath(os.path.expanduser(root)))
        if self._named_root and not self._named_root.is_dir():
            raise StoreError(
                f"The root {root} is not a folder. Name the folder that holds the project's files."
            )
        self.collection = collection
        self._tenant = storable_name(tenant or NO_TENANT)
        self._options = IndexOptions(chunker, storage, indexed_keys or {})
        self._connection = Connection(path, url, client, retries, wait)
        self._catalogue = Catalogue(self._connection, collection)
        self._write_lock = threading.RLock()
        # Searches in several threads share a pass through the model.
        self._read_query = Batcher[LateChunker, str, QueryVectors](
            lambda chunker, texts: chunker.read_queries(texts)
        )
        self._known_root: tuple[Any, Root] | None = None
        try:
            record = self._catalogue.read()
            if isinstance(chunker, LateChunker):
                self._options.chunker(record)
        except BaseException:
            self.close()
            raise

    @property
    def client(self) -> QdrantClient:
        """For the frameworks' stock stores. With a tenant, it shows that tenant's points alone."""
        client, root = self._connection.open(), self._root(self._catalogue.read())
        is_plain = not (self._tenant or root.has_moved)
        return client if is_plain else BackedClient(View(client, self._tenant, self.collection, root))

    @property
    def chunker(self) -> LateChunker:
        """The chunker in use, with the collection's settings where the given one left them open."""
        return self._options.chunker(self._catalogue.read())

    def exists(self) -> bool:
        """Whether anything was ever ingested into the collection."""
        return self._catalogue.read() is not None

    def stored_id(self, document_id: str) -> str:
        """The payload's `doc_id`, by which a stock store deletes this tenant's document."""
        return stored_id(self._tenant, self._root(self._catalogue.read()).stored(document_id))

    def ingest(
        self,
        documents: Iterable[Document],
        *,
        source: str | None = None,
        prune: Prune = False,
        dry_run: bool = False,
        on_error: OnFailedDocument | None = None,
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
        run = IngestOptions(as_documents(documents), source, prune, dry_run, on_error, on_document)
        if not (dry_run or self._connection.exists):
            self._options.chunker(None)  # A wrong model is refused before a store is made for it.
            self._connection.open()  # Another process may be making it too, so lock it before reading it.
        with self._writing() as target:
            return self._ingest(run, target, self._options, self._root(target.read()), self._rebuilds())

    def search(
        self,
        query: str,
        limit: int = 10,
        *,
        where: Where = None,
        paths: Iterable[PathLike] | PathLike | None = None,
        hybrid: bool = True,
        rescore: bool = True,
        neighbours: int = 0,
        per_document: int | None = None,
    ) -> list[Hit]:
        """The best chunks, each with up to `neighbours` chunks on either side.

        `paths` keeps the search to some files, folders or patterns such as "docs/**/*.md".
        `hybrid` adds a match by words to that by meaning, and `rescore` matches the best chunks again by their parts.
        Without both, the score is the vectors' similarity, which for most models is the cosine.
        With `per_document`, `limit` counts documents, and each one's best chunks stand together.
        """
        request = SearchOptions(query, limit, where, paths, hybrid, rescore, neighbours, per_document)
        # Read anew each time: a rebuild may have put another model's vectors under this name.
        found = self._catalogue.find()
        if found is None:
            return []
        search = Search(
            self._catalogue.collection(), found.info, self._tenant, self._root(found.record), request
        )
        chunker = self._options.chunker(found.record)
        return search.run(chunker, self._read_query(chunker, query))

    def read_around(self, document_id: str, start: int, neighbours: int = 1) -> list[Neighbour]:
        """The chunk at this character of a document, with up to `neighbours` on either side, in order."""
        require_count("neighbours", neighbours, 0)
        record = self._catalogue.read()
        for name in self._root(record).spellings(storable_name(document_id)) if record else ():
            if chunks := read_around(self._catalogue.collection(), self._tenant, name, start, neighbours):
                return chunks
        raise StoreError(f"There is no document {document_id!r:.200}. Give a hit's document_id.")

    def delete(self, document_ids: Iterable[str]) -> int:
        """Returns how many of the documents were stored."""
        is_one = isinstance(document_ids, str) or not isinstance(document_ids, Iterable)
        ids: list[Any] = [document_ids] if is_one else list(document_ids)
        if not all(isinstance(each, str) for each in ids):
            raise StoreError("delete takes the ids of documents, as strings.")
        with self._writing() as target:
            if (record := target.read()) is None:
                return 0
            root, collections = self._root(record), [*self._rebuilds(), target.collection()]
            names = dict.fromkeys(name for each in ids for name in root.spellings(storable_name(each)))
            return sum(
                len(remove_outdated(collections, self._tenant, dict.fromkeys(batch)))
                for batch in batches(names, DOCUMENTS_PER_LOOKUP)
            )

    def document_ids(self) -> Iterable[str]:
        if (record := self._catalogue.read()) is None:
            return ()
        return map(self._root(record).shown, Inventory(self._catalogue.collection(), self._tenant).ids())

    def status(self) -> Status:
        """Checks every point. Ingesting a damaged document again repairs it."""
        if (record := self._catalogue.read()) is None:
            return Status()
        root = self._root(record)
        status = Status(record.model, record.settings, record.storage, root=root.now or None)
        status.unfinished_rebuilds = [each.name for each in self._rebuilds()]
        for document in Inventory(self._catalogue.collection(), self._tenant).documents():
            status.documents += 1
            status.chunks += len(document.marks)
            if problem := document.problem:
                status.problems[root.shown(document.id)] = problem
        return status

    def copy_to(self, target: "QdrantIndex", *, all_tenants: bool = False) -> IngestReport:
        """Copy documents with their vectors, say from an embedded store to a server. No model is needed."""
        if (record := self._catalogue.read()) is None:
            raise StoreError(f"There is no collection {self.collection!r} to copy. Check the store's name.")
        if not all_tenants and target._tenant != self._tenant:
            raise StoreError("A copy keeps each document's tenant. Open both indexes for the same one.")
        with target._writing() as catalogue:
            existing = catalogue.read()
            root = self._root(record).shared_with(target._root(existing) if existing else None)
            wanted = target._options.record(record, existing, root, target._connection.folder)
            catalogue.prepare(wanted, target._options.indexed_keys)
            tenant = None if all_tenants else self._tenant
            return copy_documents(
                self._catalogue.collection(), catalogue.collection(), tenant, target._rebuilds()
            )

    def rebuild(
        self,
        chunker: LateChunker | Mapping[str, Any],
        documents: Iterable[Document],
        *,
        source: str | None = None,
        on_error: OnFailedDocument | None = None,
        on_document: OnDocument | None = None,
    ) -> RebuildReport:
        """Ingest with another model or settings into a new collection, while this one keeps serving.

        Once the new one holds every tenant's documents, it takes the name and the old one is deleted.
        """
        run = IngestOptions(as_documents(documents), source, False, False, on_error, on_document)
        with self._writing() as current:
            if (record := current.read()) is None:
                raise StoreError(f"There is no collection {self.collection!r} to rebuild. Ingest instead.")
            root, options = self._root(record), self._options.for_rebuild(record, chunker)
            wanted = options.record(Record.of(options.chunker(None)), None, root, self._connection.folder)
            if record.makes_same_vectors(wanted):
                report = RebuildReport(
                    **dataclasses.asdict(self._ingest(run, current, options, root, self._rebuilds()))
                )
            else:
                successor = begin_successor(self._catalogue, wanted, self._options.indexed_keys)

                def fill(follow: OnDocument) -> IngestReport:
                    return self._ingest(
                        dataclasses.replace(run, on_document=follow), successor, options, root, []
                    )

                report = fill_and_switch(self._catalogue, successor, self._tenant, root, fill, on_document)
            if report.switched:
                self._options = options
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
        """Waits for a running write, and releases an embedded store. A client that was passed in stays open."""
        with self._write_lock:
            self._connection.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await asyncio.to_thread(self.close)

    @contextmanager
    def _writing(self) -> Iterator[Catalogue]:
        with self._write_lock:
            yield self._catalogue.for_writing()
            self._connection.flush()

    def _ingest(
        self,
        run: IngestOptions,
        target: Catalogue,
        options: IndexOptions,
        root: Root,
        rebuilds: list[Collection],
    ) -> IngestReport:
        record, folder = target.read(), self._connection.folder
        chunker = options.chunker(record)
        wanted = options.record(Record.of(chunker), record, root, folder)
        if record and not run.dry_run:
            # A server may refuse a lookup without its payload indexes.
            target.prepare(options.record(record, record, root, folder), options.indexed_keys)

        def adopt() -> None:
            # Preparing without need could bring back a collection that a rebuild has deleted since.
            if wanted != record:
                target.prepare(wanted)

        return Ingestion(
            run,
            chunker,
            target.collection(),
            tenant=self._tenant,
            root=root,
            indexed_keys=wanted.indexed_keys,
            rebuilds=rebuilds,
            collection_exists=record is not None,
            adopt=adopt,
        ).run()

    def _rebuilds(self) -> list[Collection]:
        return [successor.collection() for successor in self._catalogue.successors()]

    def _root(self, record: Record | None) -> Root:
        known, key = self._known_root, record and (record.root,)
        if known is None or known[0] != key:
            sample = Inventory(self._catalogue.collection(), None).some_ids if record else list
            root = find_root(
                record.root if record else None, self._named_root, self._connection.folder, sample
            )
            known = self._known_root = key, root
        return known[1]
