"""A Qdrant collection of late-chunked documents, kept in step with their source."""

from lc_integrations.qdrant.errors import DuplicateIdError, StoreError
from lc_integrations.qdrant.hits import Hit, Neighbour
from lc_integrations.qdrant.index import QdrantIndex
from lc_integrations.qdrant.ingestion import IngestReport
from lc_integrations.qdrant.moving import RebuildReport
from lc_integrations.qdrant.status import Status

__all__ = [
    "DuplicateIdError",
    "Hit",
    "IngestReport",
    "Neighbour",
    "QdrantIndex",
    "RebuildReport",
    "Status",
    "StoreError",
]
