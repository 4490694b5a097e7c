"""What a collection really holds of each document, judged from all of its points."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from qdrant_client import models

from lc_integrations.batches import batches
from lc_integrations.qdrant.collection import Collection
from lc_integrations.qdrant.layout import COMMIT, DOCUMENT, OURS, TENANT, Stamp, equals, point_id, stored_id
from lc_integrations.spill import SpillingDict

DOCUMENTS_PER_LOOKUP = 256


class Mark(NamedTuple):
    stamp: Stamp
    chunks: int


@dataclass
class StoredDocument:
    tenant: str
    id: str
    marks: dict[int, Mark] = field(default_factory=dict)
    """By the chunk's index. Empty if nothing of the document is stored."""
    commit: str | None = None

    @property
    def stamp(self) -> Stamp:
        return self.marks[min(self.marks)].stamp

    @property
    def problem(self) -> str | None:
        head = self.marks.get(0)
        if head and self.commit is None:
            return "half written"
        if head and any(mark.stamp.version != self.commit for mark in self.marks.values()):
            return "mixed versions"
        if not head or self.marks.keys() != set(range(head.chunks)):
            return "missing a point"
        return None

    def is_whole(self, version: str) -> bool:
        return self.commit == version and self.problem is None

    def point_ids(self, first: int = 0) -> list[str]:
        return [point_id(self.tenant, self.id, index) for index in sorted(self.marks) if index >= first]


class Inventory:
    """For one run: it may answer from what it read earlier."""

    def __init__(self, collection: Collection, tenant: str | None) -> None:
        """A `tenant` of None stands for all of them."""
        self._collection = collection
        self._scope = models.Filter(must=[equals(TENANT, tenant)]) if tenant is not None else None
        self._everything: dict[str, StoredDocument] | None = None

    def look_up(self, keys: Sequence[tuple[str, str]]) -> list[StoredDocument]:
        """One entry for each (tenant, document id)."""
        ids = [stored_id(*key) for key in keys]
        if self._everything is not None:
            found = self._everything
        elif self._collection.connection.embedded and len(keys) >= DOCUMENTS_PER_LOOKUP:
            # Without payload indexes a lookup reads every point, so a long run reads them just once.
            found = self._everything = self._read(self._scope)
        else:
            found = self._read_documents(ids)
        return [found.get(name) or StoredDocument(*key) for name, key in zip(ids, keys, strict=True)]

    def documents(self, wanted: Callable[[str], bool] = lambda _: True) -> Iterator[StoredDocument]:
        """All those whose id is `wanted`, as they are now."""
        if self._collection.connection.embedded:
            yield from (document for document in self._read(self._scope).values() if wanted(document.id))
            return
        for ids in batches(self._distinct_ids(wanted), DOCUMENTS_PER_LOOKUP):
            yield from self._read_documents(ids).values()

    def _distinct_ids(self, wanted: Callable[[str], bool]) -> Iterator[str]:
        with closing(SpillingDict()) as listed:
            for point in self._collection.scroll(self._scope, [DOCUMENT, f"{OURS}.document_id"]):
                payload = point.payload or {}
                if OURS in payload and wanted(payload[OURS]["document_id"]) and listed.add(payload[DOCUMENT]):
                    yield payload[DOCUMENT]

    def _read_documents(self, ids: list[str]) -> dict[str, StoredDocument]:
        among = models.FieldCondition(key=DOCUMENT, match=models.MatchAny(any=ids))
        return self._read(models.Filter(must=[among, self._scope] if self._scope else [among]))

    def _read(self, condition: models.Filter | None) -> dict[str, StoredDocument]:
        return _gather(
            point.payload or {} for point in self._collection.scroll(condition, [DOCUMENT, OURS, COMMIT])
        )


def _gather(payloads: Iterable[dict[str, Any]]) -> dict[str, StoredDocument]:
    documents: dict[str, StoredDocument] = {}
    shared: dict[Mark, Mark] = {}
    for payload in payloads:
        if not (ours := payload.get(OURS)):
            continue  # Added by a stock store.
        mark = Mark(Stamp(*(ours[name] for name in Stamp._fields)), ours["count"])
        document = documents.setdefault(
            payload[DOCUMENT], StoredDocument(ours["tenant"], ours["document_id"])
        )
        document.marks[ours["index"]] = shared.setdefault(mark, mark)
        if ours["index"] == 0:
            document.commit = payload.get(COMMIT)
    return documents
