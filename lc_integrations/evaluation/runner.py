"""Every arm on every dataset."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np

from lc_integrations.chunker import LateChunker
from lc_integrations.documents import Document
from lc_integrations.evaluation.arms import HEADER_CHARACTERS, HEADER_KEY, Arm, methods_of, standard_arms
from lc_integrations.evaluation.cache import DEFAULT_CACHE, VectorCache
from lc_integrations.evaluation.datasets import Dataset, EvaluationError
from lc_integrations.evaluation.encoding import Encoded, encode_documents, encode_truncated, read_queries
from lc_integrations.evaluation.ranking import Parts, Rerank
from lc_integrations.evaluation.relevance import ChunkTable
from lc_integrations.evaluation.report import Report, Result
from lc_integrations.evaluation.scoring import score
from lc_integrations.scoring.keywords import BM25, SparseVector
from lc_integrations.scoring.parts import QueryVectors

RERANKED = 20


def evaluate(
    datasets: Dataset | Sequence[Dataset],
    chunker: LateChunker | None = None,
    arms: Sequence[Arm] | None = None,
    *,
    baseline: Arm | None = None,
    cache: str | Path | None = DEFAULT_CACHE,
    progress: Callable[[str, float], None] | None = None,
) -> Report:
    """Score the datasets as given: `Dataset.sample` first, for a quick answer.

    `baseline=your_setup(...)` measures every gain against what you use now.
    `progress` is called with what is running and the share of all work that is done.
    """
    datasets = [datasets] if isinstance(datasets, Dataset) else list(datasets)
    chunker = chunker or LateChunker()
    arms = standard_arms(methods_of(chunker)) if arms is None else list(arms)
    if baseline is not None:
        if not getattr(baseline, "is_present", False):
            raise EvaluationError("Give the baseline as your_setup(model, splitter).")
        arms.insert(0, baseline)
    _check_names("dataset", [dataset.name for dataset in datasets])
    _check_names("arm", [arm.label for arm in arms])
    ready = [(arm, arm.configure(chunker)) for arm in arms]  # A bad option stops the run before any work.
    # Arms that differ only in how they search have the same vectors.
    neighbours = [
        list(own)
        for _, own in groupby(
            ready, lambda each: (each[1].options, each[0].whole_documents, each[0].is_present)
        )
    ]
    total, done, running = len(neighbours) * sum(dataset.characters for dataset in datasets), 0, ""

    def advance(characters: int) -> None:
        nonlocal done
        done += characters
        if progress:
            progress(running, done / max(total, 1))

    results = {}
    with VectorCache(cache) as vectors:
        for dataset in datasets:
            for alike in neighbours:
                first, configured = alike[0]
                running = f"{dataset.name}: {first.label}"
                documents = _documents(dataset, first)
                encode = encode_truncated if first.is_present else encode_documents
                encoded = encode(configured, documents, vectors, advance)
                queries = read_queries(configured, [query.text for query in dataset.queries], vectors)
                for arm, _ in alike:
                    results[dataset.name, arm] = _result(
                        replace(dataset, documents=documents), arm, configured, encoded, queries
                    )
    return Report(datasets, arms, results, chunker.options.to_dict())


def _documents(dataset: Dataset, arm: Arm) -> Sequence[Document]:
    if arm.whole_documents:
        return [replace(d, spans=[(0, len(d.text))] if d.text.strip() else []) for d in dataset.documents]
    if arm.header:
        return [
            replace(d, metadata={**d.metadata, HEADER_KEY: d.text[:HEADER_CHARACTERS]})
            for d in dataset.documents
        ]
    return dataset.documents


def _result(
    dataset: Dataset, arm: Arm, chunker: LateChunker, encoded: Encoded, queries: list[QueryVectors]
) -> Result:
    table, model = ChunkTable(dataset.documents, encoded.spans), chunker.encoder.model

    def passage(row: int) -> str:
        header = chunker.header(dataset.documents[table.owners[row]].metadata) if arm.header else ""
        return header + table.text(row)

    @lru_cache(1)
    def of_document(number: int) -> Any:
        document = dataset.documents[number]
        return chunker.keywords(document, encoded.spans[number], encoded.notes[table.rows[document.id]])

    def keywords(row: int) -> SparseVector:
        if arm.header:
            return BM25().encode_documents([passage(row)])[0]
        return of_document(table.owners[row])[row - table.rows[table.document_id(row)].start]

    parts = Parts(
        encoded.parts, [query.tokens for query in queries], model.weights, chunker.settings.lends_context
    )
    scores = score(
        dataset,
        encoded.spans,
        encoded.vectors,
        np.stack([query.vector for query in queries]),
        fusion=arm.fusion,
        keywords=keywords,
        parts=parts if arm.rescores else None,
        rerank=_reranking(arm.reranker, passage) if arm.reranker else None,
        similarity=model.similarity,
    )
    if arm.whole_documents:
        # A whole document holds its answer by definition, so its chunk scores would only flatter it.
        scores["chunk_ndcg"][:] = scores["chunk_recall"][:] = np.nan
    boundaries = "whole documents" if arm.whole_documents else chunker.splitter_description
    settings = chunker.settings.to_dict() | {"boundaries": boundaries}
    chunks = len(encoded.vectors)
    return Result(
        scores, encoded.seconds, encoded.tokens, chunks, settings, encoded.note_cost, encoded.truncated
    )


def _reranking(name: str, passage: Callable[[int], str]) -> Rerank:
    from sentence_transformers import CrossEncoder

    try:
        model = CrossEncoder(name)
    except (OSError, ValueError) as error:
        raise EvaluationError(
            f"The reranker {name!r} could not be loaded ({type(error).__name__}). "
            "Name a cross-encoder, such as cross-encoder/ms-marco-MiniLM-L6-v2."
        ) from error

    def rerank(query: str, rows: list[int]) -> list[int]:
        scores = model.predict([(query, passage(row)) for row in rows[:RERANKED]], show_progress_bar=False)
        return [rows[place] for place in np.argsort(-scores, kind="stable")] + rows[RERANKED:]

    return rerank


def _check_names(what: str, names: Sequence[str]) -> None:
    if not names:
        raise EvaluationError(f"There is nothing to compare. Give at least one {what}.")
    name, count = Counter(names).most_common(1)[0]
    if count > 1:
        raise EvaluationError(f"More than one {what} is named {name!r}. Rename one, or give it once.")
