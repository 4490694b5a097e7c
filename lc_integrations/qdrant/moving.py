"""Copying documents between collections with their vectors, and telling when a successor is complete."""

from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import asdict, dataclass, field
from functools import partial
from typing import Any

from qdrant_client import models

from lc_integrations.batches import batches
from lc_integrations.qdrant.catalogue import Catalogue
from lc_integrations.qdrant.collection import Collection
from lc_integrations.qdrant.errors import StoreError
from lc_integrations.qdrant.ingestion import IngestReport, OnDocument
from lc_integrations.qdrant.inventory import DOCUMENTS_PER_LOOKUP, Inventory, StoredDocument
from lc_integrations.qdrant.layout import COMMIT, OURS, TENANT, point_id
from lc_integrations.qdrant.metadata import storable_name
from lc_integrations.qdrant.writing import Replacement, Uploader, remove_documents
from lc_integrations.spill import SpillingDict


@dataclass
class RebuildReport(IngestReport):
    missing: int = 0
    """Documents, of any tenant, that the new collection lacks in their current version."""
    missing_examples: list[tuple[str | None, str]] = field(default_factory=list)
    """A few of them, as (tenant, id)."""

    @property
    def switched(self) -> bool:
        return not self.missing


def copy_documents(origin: Collection, target: Collection, tenant: str | None) -> IngestReport:
    """A damaged document is not copied, and counts as failed."""
    report = IngestReport()
    with Uploader(target) as uploader:
        for document, old in _counterparts(origin, target, tenant):
            if document.problem:
                report.failed += 1
            elif old.is_whole(document.stamp.version):
                report.skipped += 1
            else:
                count = len(document.marks)
                uploader.add(
                    Replacement(old, document.stamp.version, count, partial(_read, origin, document))
                )
                report.replaced += bool(old.marks)
                report.added += not old.marks
                report.chunks += count
    return report


def _switch_when_complete(
    current: Catalogue, successor: Catalogue, given: Callable[[StoredDocument], bool], report: RebuildReport
) -> None:
    """Switch unless that would lose or revert a document. Those `given` to this run are the newest there are."""
    old, new = current.collection(), successor.collection()
    for document, counterpart in _counterparts(old, new, None):
        if not given(document) and (
            counterpart.problem or counterpart.stamp.content_digest != document.stamp.content_digest
        ):
            report.missing += 1
            if len(report.missing_examples) < 5:
                report.missing_examples.append((document.tenant or None, document.id))
    if report.missing:
        return
    if any(OURS not in (point.payload or {}) for point in old.scroll(None, [TENANT])):
        raise StoreError(
            "The old collection also holds points that another tool added, and the switch would delete them. "
            "Move or delete those, then rebuild again."
        )
    # What was deleted since an earlier part of the rebuild must not come back.
    deleted = (
        each for each, original in _counterparts(new, old, None) if not original.marks and not given(each)
    )
    for batch in batches(deleted, DOCUMENTS_PER_LOOKUP):
        remove_documents(new, batch)
    current.switch_to(successor)


def rebuild(
    current: Catalogue,
    successor: Catalogue | None,
    tenant: str,
    ingest: Callable[[OnDocument], IngestReport],
    on_document: OnDocument | None,
) -> RebuildReport:
    """`ingest` writes to `successor`. Without one, the current collection has the wanted settings already."""
    with closing(SpillingDict()) as given:

        def follow(document_id: str, outcome: str) -> None:
            if outcome != "failed":
                given.add(storable_name(document_id))
            if on_document:
                on_document(document_id, outcome)

        report = RebuildReport(**asdict(ingest(follow)))
        if successor:
            _switch_when_complete(
                current, successor, lambda each: each.tenant == tenant and each.id in given, report
            )
        return report


def _counterparts(
    origin: Collection, target: Collection, tenant: str | None
) -> Iterator[tuple[StoredDocument, StoredDocument]]:
    in_target = Inventory(target, tenant)
    for batch in batches(Inventory(origin, tenant).documents(), DOCUMENTS_PER_LOOKUP):
        yield from zip(batch, in_target.look_up([(each.tenant, each.id) for each in batch]), strict=True)


def _read(origin: Collection, document: StoredDocument, indexes: range) -> Iterator[models.PointStruct]:
    ids = (point_id(document.tenant, document.id, index) for index in indexes)
    for point in origin.retrieve(ids, fields=True, vectors=True):
        payload = {key: value for key, value in (point.payload or {}).items() if key != COMMIT}
        vector: Any = point.vector
        yield models.PointStruct.model_construct(id=point.id, vector=vector, payload=payload)
