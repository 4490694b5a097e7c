"""From a query to hits: the best chunks by meaning and by words, fused, and perhaps grouped by document."""

import os
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from qdrant_client import QdrantClient, models

from lc_integrations.chunker import LateChunker
from lc_integrations.errors import LateChunkingError, require_count
from lc_integrations.qdrant.clients import all_of, leaves
from lc_integrations.qdrant.collection import Collection
from lc_integrations.qdrant.filters import Filters, Where
from lc_integrations.qdrant.hits import Hit, read_hits
from lc_integrations.qdrant.points import DOCUMENT, OURS, PARTS, SPARSE
from lc_integrations.qdrant.roots import Root
from lc_integrations.scoring.keywords import BM25
from lc_integrations.scoring.parts import QueryVectors, find_matches
from lc_integrations.scoring.ranking import CANDIDATES, Candidate, Rescoring, Scored, rank

GROUP_CANDIDATES = 1_000
_LOWER_IS_CLOSER = (models.Distance.EUCLID, models.Distance.MANHATTAN)


@dataclass(frozen=True)
class SearchOptions:
    text: str
    limit: int
    where: Where
    paths: Any
    hybrid: bool
    rescore: bool
    neighbours: int
    per_document: int | None

    def __post_init__(self) -> None:
        if not isinstance(self.text, str) or not self.text.strip():
            raise LateChunkingError("The query is empty or not a string. Give some words to search for.")
        require_count("limit", self.limit)
        require_count("neighbours", self.neighbours, 0)
        if self.per_document is not None:
            require_count("per_document", self.per_document)
        if self.paths is not None:
            is_one = isinstance(self.paths, str | os.PathLike)
            try:
                object.__setattr__(
                    self, "paths", list(map(os.fsdecode, [self.paths] if is_one else self.paths))
                )
            except TypeError:
                raise LateChunkingError(
                    "paths takes files, folders or patterns, such as ['docs/*.md']."
                ) from None

    @property
    def candidates(self) -> int:
        """How many chunks each side puts forward."""
        return max(CANDIDATES, self.limit * (self.per_document or 1))


class Search:
    def __init__(
        self,
        collection: Collection,
        info: models.CollectionInfo,
        tenant: str,
        root: Root,
        query: SearchOptions,
    ) -> None:
        self._collection, self._root, self._query = collection, root, query
        self._filters = Filters(collection, info.payload_schema, tenant, root)
        dense: Any = info.config.params.vectors
        self._quantization = dense.quantization_config or info.config.quantization_config
        self._distance = dense.distance
        self._documents: dict[Any, str] = {}
        self._rescoring: Rescoring | None = None

    def run(self, chunker: LateChunker, query_vectors: QueryVectors) -> list[Hit]:
        query, (vector, tokens) = self._query, query_vectors
        model = chunker.encoder.model
        if query.rescore:
            by_cosine = self._distance == models.Distance.COSINE
            self._rescoring = Rescoring(
                tokens, model.weights, chunker.settings.lends_context, self._candidates, by_cosine
            )
        vectors: dict[str | None, Any] = {None: vector.tolist()}
        if query.hybrid and (terms := BM25().encode_queries([query.text])[0]).indices:
            vectors[SPARSE] = models.SparseVector(**terms._asdict())
        best = self._collection.connection.limits.respecting(lambda: self._best(vectors))
        matches = partial(find_matches, query=query.text, tokens=tokens, tokenizer=model.tokenizer)
        return read_hits(self._collection, best, query.neighbours, self._root, matches)

    def _ranked(self, sides: list[Scored]) -> Scored:
        by_keywords = (sides[1] if len(sides) > 1 else []) if self._query.hybrid else None
        return rank(sides[0], by_keywords, self._rescoring, self._query.candidates)

    def _candidates(self, ids: list[Any]) -> dict[Any, Candidate]:
        points = self._collection.retrieve(ids, [PARTS, f"{OURS}.document_id", f"{OURS}.index"])
        found = {point.id: (point.payload or {})[OURS] for point in points}
        return {
            key: Candidate(ours.get("parts", ""), ours["document_id"], ours["index"])
            for key, ours in found.items()
        }

    def _best(self, vectors: dict[str | None, Any]) -> Scored:
        query = self._query
        condition = self._filters.build(query.where, query.paths)
        if query.per_document:
            return self._grouped(vectors, condition, query.per_document)
        return self._ranked(self._ask(vectors, condition, query.candidates))[: query.limit]

    def _grouped(self, vectors: dict[str | None, Any], condition: models.Filter, size: int) -> Scored:
        """A server can group too, but fuses anew for each group, and so ranks them unlike the chunks."""
        query, depth = self._query, max(self._query.candidates, GROUP_CANDIDATES)
        groups: dict[str, Scored] = defaultdict(list)
        sides: list[Scored] = [[] for _ in vectors]
        rest = condition
        while True:
            more = self._ask(vectors, rest, depth)
            sides = [side + extra for side, extra in zip(sides, more, strict=True)]
            groups.clear()
            for point, score in self._ranked(sides):
                groups[self._documents[point]].append((point, score))
            if len(groups) >= query.limit or len(more[0]) < depth:
                return [each for group in list(groups.values())[: query.limit] for each in group[:size]]
            # A few documents hold every candidate.
            rest = models.Filter(must=[condition], must_not=[self._filters.any_of(DOCUMENT, list(groups))])

    def _ask(self, vectors: dict[str | None, Any], condition: models.Filter, depth: int) -> list[Scored]:
        """For each of the query's vectors, the `depth` best points."""
        connection = self._collection.connection
        page = depth if connection.is_local_mode else connection.limits.page
        sides: list[dict[Any, float]] = [{} for _ in vectors]
        for offset in range(0, depth, page):
            requests = [
                models.QueryRequest(
                    query=models.NearestQuery(nearest=vector),
                    using=name,
                    filter=condition,
                    params=self._keyword_params() if name else self._dense_params(condition),
                    limit=min(page, depth - offset),
                    offset=offset,
                    with_payload=[DOCUMENT] if self._query.per_document else False,
                )
                for name, vector in vectors.items()
            ]

            def send(client: QdrantClient, requests: Sequence[Any] = requests) -> Any:
                return client.query_batch_points(self._collection.name, requests)

            responses = connection.call(send)
            for name, side, response in zip(vectors, sides, responses, strict=True):
                sign = -1 if self._distance in _LOWER_IS_CLOSER and name != SPARSE else 1
                side.update((point.id, sign * point.score) for point in response.points)
                self._documents.update(
                    (each.id, each.payload[DOCUMENT]) for each in response.points if each.payload
                )
            if len(responses[0].points) < page:
                break
        return [list(side.items()) for side in sides]

    def _keyword_params(self) -> models.SearchParams:
        """A word's rarity is counted in this tenant's chunks alone."""
        return models.SearchParams(idf=models.IdfCorpusParams(corpus=all_of(self._filters.own)))

    def _dense_params(self, condition: models.Filter) -> models.SearchParams | None:
        connection, params = self._collection.connection, models.SearchParams()
        if not connection.is_server:
            return None  # Both other engines compare every vector.
        if isinstance(self._quantization, models.BinaryQuantization):
            params.quantization = models.QuantizationSearchParams(
                rescore=True, oversampling=connection.limits.oversampling
            )
        elif self._quantization:
            params.quantization = models.QuantizationSearchParams(rescore=True)
        # A server's graph links the points that share a value only for keys that were indexed before it was
        # built. Under any other filter a walk through it misses most of them. ACORN mends that for a late index.
        if len(list(leaves(condition))) > 1:
            params.acorn = models.AcornSearchParams(enable=True)
            params.exact = connection.limits.allows_exact_search and not self._filters.is_indexed(condition)
        return params
