"""Dense and hybrid queries."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice
from typing import Any

from qdrant_client import QdrantClient, models

from lc_integrations.bm25 import BM25
from lc_integrations.core.chunker import LateChunker
from lc_integrations.errors import LateChunkingError, require_count
from lc_integrations.qdrant.collection import Collection
from lc_integrations.qdrant.filters import Where, conditions_of
from lc_integrations.qdrant.hits import HIT_FIELDS, Hit, hits_of
from lc_integrations.qdrant.layout import DOCUMENT, NO_TENANT, OURS, SPARSE, TENANT, equals

FUSION = models.Fusion.DBSF
FUSION_CANDIDATES = 100
EMBEDDED_GROUP_CANDIDATES = 1_000

Points = list[models.ScoredPoint]
Request = Callable[[Sequence[models.Condition], int], dict[str, Any]]
"""From more conditions and the number of candidates, to the arguments of a query."""


@dataclass(frozen=True)
class Query:
    text: str
    limit: int
    where: Where
    hybrid: bool
    neighbours: int
    per_document: int | None

    def __post_init__(self) -> None:
        if not isinstance(self.text, str) or not self.text.strip():
            raise LateChunkingError("The query is empty or not a string. Give some words to search for.")
        require_count("limit", self.limit)
        require_count("neighbours", self.neighbours, 0)
        if self.per_document is not None:
            require_count("per_document", self.per_document)

    @property
    def candidates(self) -> int:
        """How many chunks each side of a hybrid search puts forward."""
        return max(FUSION_CANDIDATES, self.limit * (self.per_document or 1))


def search(collection: Collection, chunker: LateChunker, tenant: str, query: Query) -> list[Hit]:
    where = conditions_of(query.where)
    dense = chunker.embed_queries([query.text])[0].tolist()
    (terms,) = BM25().encode_queries([query.text])

    def request(scope: Sequence[models.Condition], candidates: int) -> dict[str, Any]:
        condition = models.Filter(must=[*scope, *where]) if scope or where else None
        if not query.hybrid:
            return {"query": dense, "query_filter": condition}
        prefetch = [models.Prefetch(query=dense, filter=condition, limit=candidates)]
        if terms.indices:
            sparse = models.SparseVector(**terms._asdict())
            prefetch.append(models.Prefetch(query=sparse, using=SPARSE, filter=condition, limit=candidates))
        return {"prefetch": prefetch, "query": models.FusionQuery(fusion=FUSION)}

    ask = _ask_embedded if collection.connection.embedded else _ask_server
    points = collection.connection.call(partial(ask, collection.name, request, tenant, query))
    return hits_of(collection, points, query.neighbours)


def _ask_server(name: str, request: Request, tenant: str, query: Query, client: QdrantClient) -> Points:
    arguments = request([equals(TENANT, tenant)], query.candidates)
    arguments |= {"limit": query.limit, "with_payload": HIT_FIELDS}
    if query.per_document is None:
        return client.query_points(name, **arguments).points
    found = client.query_points_groups(name, DOCUMENT, group_size=query.per_document, **arguments)
    return [point for group in found.groups for point in group.hits]


def _ask_embedded(name: str, request: Request, tenant: str, query: Query, client: QdrantClient) -> Points:
    """That engine tests a filter on every point, in Python, and copies every payload to make groups."""

    def ranked(scope: Sequence[models.Condition], candidates: int) -> Points:
        limit = 2 * candidates if query.hybrid else candidates
        arguments = request(scope, candidates)
        return client.query_points(name, limit=limit, with_payload=[TENANT, DOCUMENT], **arguments).points

    def own(candidates: int) -> Points:
        # If no candidate is another's, the tenant's filter would have changed nothing.
        if tenant == NO_TENANT and all(map(_has_no_tenant, points := ranked([], candidates))):
            return points
        return ranked([equals(TENANT, tenant)], candidates)

    best = _grouped(own, query) if query.per_document else own(query.candidates)[: query.limit]
    payloads = {point.id: point.payload for point in client.retrieve(name, [p.id for p in best], HIT_FIELDS)}
    return [point.model_copy(update={"payload": payloads[point.id]}) for point in best]


def _has_no_tenant(point: models.ScoredPoint) -> bool:
    ours = (point.payload or {}).get(OURS)
    return isinstance(ours, dict) and ours.get("tenant") == NO_TENANT


def _grouped(ranked: Callable[[int], Points], query: Query) -> Points:
    """Takes more candidates while a few documents fill them all."""
    candidates = max(query.candidates, EMBEDDED_GROUP_CANDIDATES)
    while True:
        points, groups = ranked(candidates), defaultdict(list)
        for point in points:
            groups[(point.payload or {})[DOCUMENT]].append(point)
        if len(groups) >= query.limit or len(points) < candidates:
            chosen = islice(groups.values(), query.limit)
            return list(chain.from_iterable(group[: query.per_document] for group in chosen))
        candidates *= 10
