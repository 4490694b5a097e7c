"""Exact search over all chunks, ranked by the code that ranks a search of the store."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import repeat
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lc_integrations.documents import Vectors
from lc_integrations.evaluation.datasets import EvaluationError
from lc_integrations.evaluation.relevance import ChunkTable
from lc_integrations.scoring.keywords import BM25, SparseVector
from lc_integrations.scoring.ranking import CANDIDATES, Candidate, Rescoring, Scored, Weights
from lc_integrations.scoring.ranking import rank as rank_candidates
from lc_integrations.scoring.similarity import similarities

FUSIONS = ("rrf", "dbsf")
DEPTH = CANDIDATES
"""Results kept for a query, and candidates that each side gives to a fusion."""
SCORES_AT_ONCE = 16_000_000


@dataclass(frozen=True)
class Ranking:
    """Best first. A document ranks where its first chunk does."""

    chunk_rows: list[int]
    document_ids: list[str]


@dataclass(frozen=True)
class Parts:
    """What rescoring takes."""

    of_chunks: Sequence[str]
    query_tokens: Sequence[Vectors]
    weights: Weights
    in_context: bool


Rerank = Callable[[str, list[int]], list[int]]
"""From a query and its best rows to those rows in another order."""


def rank(
    chunks: ChunkTable,
    vectors: Vectors,
    queries: Sequence[str],
    query_vectors: Vectors,
    fusion: str | None,
    keywords: Callable[[int], SparseVector] | None = None,
    parts: Parts | None = None,
    rerank: Rerank | None = None,
    similarity: str = "cosine",
) -> Iterator[Ranking]:
    """One ranking a query, without ever holding all the scores. `keywords` gives a row's; by default, its own."""
    own = lambda row: BM25().encode_documents([chunks.text(row)])[0]  # noqa: E731
    by_keywords = _bm25_scores(len(vectors), keywords or own, queries) if fusion else repeat(None)
    owners, firsts = np.unique(chunks.owners, return_index=True)

    def read(rows: list[int]) -> dict[int, Candidate]:
        return (
            {row: Candidate(parts.of_chunks[row], chunks.owners[row], row) for row in rows} if parts else {}
        )

    for number, (dense, words) in enumerate(
        zip(_dense_scores(vectors, query_vectors, similarity), by_keywords, strict=False)
    ):
        rescoring = None
        if parts:
            tokens, by_cosine = parts.query_tokens[number], similarity == "cosine"
            rescoring = Rescoring(tokens, parts.weights, parts.in_context, read, by_cosine)
        # A sparse search returns only the points that share a term with the query.
        matching = None if words is None else [entry for entry in _scored(words) if entry[1] > 0]
        ranked = rank_candidates(_scored(dense), matching, rescoring, by_rank=fusion == "rrf")
        rows = [row for row, _ in ranked[:DEPTH]]
        if rerank:
            rows = rerank(queries[number], rows)
        # A few documents may hold all those chunks.
        others = (chunks.ids[owner] for owner in owners[_best(np.maximum.reduceat(dense, firsts))])
        yield Ranking(rows, list(dict.fromkeys([*map(chunks.document_id, rows), *others]))[:DEPTH])


def check_fusion(fusion: str | None) -> None:
    if fusion is not None and fusion not in FUSIONS:
        raise EvaluationError(f"There is no fusion named {fusion!r}. Use {' or '.join(FUSIONS)}.")


def _dense_scores(vectors: Vectors, query_vectors: Vectors, similarity: str) -> Iterator[Vectors]:
    step = max(1, SCORES_AT_ONCE // len(vectors))
    for first in range(0, len(query_vectors), step):
        yield from similarities(similarity, query_vectors[first : first + step], vectors)


def _best(scores: NDArray[Any]) -> NDArray[np.intp]:
    """Ties go to the earlier row, so they fall alike in every arm."""
    cut = max(0, len(scores) - DEPTH)
    rows = np.flatnonzero(scores >= np.partition(scores, cut)[cut])
    return rows[np.argsort(-scores[rows], kind="stable")[:DEPTH]]


def _scored(scores: NDArray[Any]) -> Scored:
    rows = _best(scores)
    return list(zip(rows.tolist(), scores[rows].tolist(), strict=True))


def _bm25_scores(
    count: int, keywords: Callable[[int], SparseVector], queries: Sequence[str]
) -> Iterator[NDArray[np.float64]]:
    asked = BM25().encode_queries(list(queries))
    postings: dict[int, tuple[list[int], list[float]]] = {t: ([], []) for q in asked for t in q.indices}
    for row in range(count):
        for term, weight in zip(*keywords(row), strict=True):
            if term in postings:
                postings[term][0].append(row)
                postings[term][1].append(weight)
    for query in asked:
        scores = np.zeros(count)
        for term, weight in zip(query.indices, query.values, strict=True):
            rows, weights = postings[term]
            idf = np.log(1 + (count - len(rows) + 0.5) / (len(rows) + 0.5))  # Qdrant's Modifier.IDF
            scores[rows] += idf * weight * np.array(weights)
        yield scores
