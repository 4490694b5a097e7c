"""From vectors to one score a query and metric."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TypeAlias

import numpy as np
import pytrec_eval
from numpy.typing import NDArray

from lc_integrations.documents import Span, Vectors
from lc_integrations.evaluation.datasets import Dataset, EvaluationError
from lc_integrations.evaluation.ranking import Parts, Rerank, check_fusion, rank
from lc_integrations.evaluation.relevance import ChunkTable, place_answers, relevant_chunks, share_read
from lc_integrations.scoring.keywords import SparseVector
from lc_integrations.scoring.similarity import SIMILARITIES

CUTOFF = 10
READING_BUDGET = 4_000
METRICS = {
    "chunk_ndcg": "chunk nDCG@10",
    "chunk_recall": "chunk recall@10",
    "document_ndcg": "document nDCG@10",
    "document_recall": "document recall@10",
    "answer_read": f"answer read in {READING_BUDGET:,} characters",
}

Scores: TypeAlias = dict[str, NDArray[np.float64]]
"""For each metric, points from 0 to 100 in the order of the queries. NaN where a query has no answer span."""
_Judged: TypeAlias = tuple[Mapping[str, int], Sequence[str]]
"""The grades of what is relevant, and what was found."""


def score(
    dataset: Dataset,
    spans: Sequence[Sequence[Span]],
    vectors: Vectors,
    query_vectors: Vectors,
    *,
    fusion: str | None = None,
    keywords: Callable[[int], SparseVector] | None = None,
    parts: Parts | None = None,
    rerank: Rerank | None = None,
    similarity: str = "cosine",
) -> Scores:
    """`spans[i]` are the chunks of document i. `vectors` holds their rows, document after document.

    For the cosine, rows must have unit length.
    With `fusion`, `keywords` gives each row's BM25 vector; by default it has its own words alone.
    """
    check_fusion(fusion)
    if similarity not in SIMILARITIES:
        raise EvaluationError(
            f"There is no similarity named {similarity!r}. Use one of: {', '.join(SIMILARITIES)}."
        )
    given = (len(spans), len(vectors), len(query_vectors))
    needed = (len(dataset.documents), sum(map(len, spans)), len(dataset.queries))
    if given != needed:
        raise EvaluationError(f"Pass {needed} lists of spans, chunk vectors and query vectors, not {given}.")
    if not len(vectors):
        raise EvaluationError(f"{dataset.name}: there are no chunks to rank. Give documents with text.")
    if not (np.isfinite(vectors.sum()) and np.isfinite(query_vectors.sum())):
        raise EvaluationError(f"{dataset.name}: some vectors are not finite. Try precision='float32'.")

    chunks = ChunkTable(dataset.documents, spans)
    rankings = rank(
        chunks,
        vectors,
        [query.text for query in dataset.queries],
        query_vectors,
        fusion,
        keywords,
        parts,
        rerank,
        similarity,
    )
    measured = {metric: np.full(len(dataset.queries), np.nan) for metric in METRICS}
    judged: dict[str, dict[int, _Judged]] = {"document": {}, "chunk": {}}
    for row, (query, ranking) in enumerate(zip(dataset.queries, rankings, strict=True)):
        grades = {answer.document_id: answer.grade for answer in query.answers}
        judged["document"][row] = grades, ranking.document_ids[:CUTOFF]
        if places := place_answers(query, chunks.texts):
            judged["chunk"][row] = _judge_chunks(relevant_chunks(places, chunks), ranking.chunk_rows[:CUTOFF])
            measured["answer_read"][row] = share_read(places, chunks, ranking.chunk_rows, READING_BUDGET)
    for level, queries in judged.items():
        for row, ndcg, recall in _trec_measures(queries):
            measured[f"{level}_ndcg"][row], measured[f"{level}_recall"][row] = ndcg, recall
    return {metric: 100 * values for metric, values in measured.items()}


def _judge_chunks(piece_of: Mapping[int, int], rows: Sequence[int]) -> _Judged:
    pieces = {row: f"piece {piece}" for row, piece in piece_of.items()}
    found: list[str] = []
    for row in rows:
        # A chunk that repeats a piece already found takes up a rank and earns nothing.
        found.append(pieces[row] if row in pieces and pieces[row] not in found else f"chunk {row}")
    return dict.fromkeys(pieces.values(), 1) or {"cut apart": 1}, found


def _trec_measures(queries: Mapping[int, _Judged]) -> Iterator[tuple[int, float, float]]:
    """Each query's row, nDCG and recall."""
    qrels, run = {}, {}
    for row, (grades, found) in queries.items():
        # trec_eval takes C strings, which not every id is; and it sorts by score, so the scores are the ranks.
        names = {key: str(number) for number, key in enumerate([*grades, *found])}
        qrels[str(row)] = {names[key]: grade for key, grade in grades.items()}
        run[str(row)] = {names[key]: -float(position) for position, key in enumerate(found)}
    if qrels:
        evaluator = pytrec_eval.RelevanceEvaluator(qrels, {f"ndcg_cut.{CUTOFF}", f"recall.{CUTOFF}"})
        for name, values in evaluator.evaluate(run).items():
            yield int(name), values[f"ndcg_cut_{CUTOFF}"], values[f"recall_{CUTOFF}"]
