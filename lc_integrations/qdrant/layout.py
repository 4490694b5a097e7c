"""The stored form of a chunk, which LangChain's and LlamaIndex's stock stores read as their own.

This is a released format: see docs/stored-format.md before changing a name.
"""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple
from uuid import UUID, uuid5

from qdrant_client import models

from lc_integrations.bm25 import VECTOR_NAME
from lc_integrations.core.documents import Chunk, page_metadata
from lc_integrations.qdrant.metadata import storable_name
from lc_integrations.strings import encodable

DENSE = ""
SPARSE = VECTOR_NAME
TEXT = "page_content"
DOCUMENT = "doc_id"
METADATA = "metadata"
NODE = "_node_content"
OURS = "latechunk"
COMMIT = "latechunk_commit"
TENANT = f"{OURS}.tenant"
NO_TENANT = ""

_RESERVED = {TEXT, DOCUMENT, METADATA, NODE, "_node_type", OURS, COMMIT}
_NAMESPACE = UUID("5b1f1c0e-7a43-4d0b-9a55-6c6174656368")


def stored_id(tenant: str, document_id: str) -> str:
    """`doc_id` in the payload. Stock stores delete by it, so no two tenants may share one."""
    document_id = storable_name(document_id)
    return str(uuid5(_NAMESPACE, json.dumps([tenant, document_id]))) if tenant else document_id


def point_id(tenant: str, document_id: str, index: int) -> str:
    return str(uuid5(_NAMESPACE, json.dumps([tenant, storable_name(document_id), index])))


class Stamp(NamedTuple):
    """What every point of one version of a document has in common."""

    tenant: str
    document_id: str
    source: str | None
    content_digest: str
    """Covers the text, pages and metadata, so it is the same under any model."""
    text_digest: str
    """Covers all that shapes boundaries and vectors: the text, the splitter, the model and its settings."""
    version: str
    """Covers both digests and the source."""


@dataclass(frozen=True)
class Version:
    """A document as it is to be stored."""

    stamp: Stamp
    metadata: dict[str, Any]
    page_starts: Sequence[int]

    def payload(self, chunk: Chunk, index: int, count: int) -> dict[str, Any]:
        tenant, document_id = self.stamp.tenant, self.stamp.document_id
        text, start, end = encodable(chunk.text), int(chunk.start), int(chunk.end)
        metadata = self.metadata | page_metadata(self.page_starts, (start, end))
        node = {
            "id_": point_id(tenant, document_id, index),
            "text": text,
            "metadata": metadata,
            "start_char_idx": start,
            "end_char_idx": end,
            "relationships": {"1": {"node_id": stored_id(tenant, document_id)}},
        }
        place = {"index": index, "count": count, "start": start, "end": end}
        note = {"note": encodable(chunk.note)} if chunk.note else {}
        return {
            # LlamaIndex filters on top-level keys.
            **{key: value for key, value in metadata.items() if key not in _RESERVED},
            TEXT: text,
            DOCUMENT: stored_id(tenant, document_id),
            METADATA: metadata,
            NODE: json.dumps(node, ensure_ascii=False),
            OURS: {**self.stamp._asdict(), **place, **note, "input_digest": chunk.input_digest},
        }


def dense_vector(point: models.Record | models.PointStruct) -> list[float]:
    vector: Any = point.vector
    return vector[DENSE] if isinstance(vector, dict) else vector


def equals(key: str, value: str | int | bool) -> models.FieldCondition:
    return models.FieldCondition(key=key, match=models.MatchValue(value=value))
