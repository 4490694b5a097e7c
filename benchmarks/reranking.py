"""What late chunking adds to a reranker, on held-out documents: python -m benchmarks.reranking"""

import argparse
from pathlib import Path

import numpy as np
from sentence_transformers import CrossEncoder

from benchmarks.corpora import DATA
from benchmarks.quality import ENGLISH, held_out, interval
from lc_integrations import LateChunker
from lc_integrations.evaluation import VectorCache, encode_documents, encode_queries, mean_gain, score
from lc_integrations.evaluation.relevance import ChunkTable

RERANKER = "cross-encoder/ms-marco-MiniLM-L6-v2"
CANDIDATES = 20


def passages(table, with_previous):
    def previous(row):
        return with_previous and row and table.owners[row - 1] == table.owners[row]

    return [
        f"{table.text(row - 1)} {table.text(row)}" if previous(row) else table.text(row)
        for row in range(len(table.spans))
    ]


def reranked(cosines, queries, texts, reranker, known):
    """The scores, with each query's best candidates lifted above the rest in the reranker's order."""
    best = np.argsort(-cosines)[:, :CANDIDATES]
    pairs = [(query, texts[row]) for query, rows in zip(queries, best, strict=True) for row in rows]
    new = [pair for pair in dict.fromkeys(pairs) if pair not in known]
    known.update(zip(new, reranker.predict(new), strict=True))
    scores = cosines.copy()
    np.put_along_axis(scores, best, 100 + np.reshape([known[pair] for pair in pairs], best.shape), 1)
    return scores


def measure(dataset, chunker, reranker, cache):
    queries, known, results = [query.text for query in dataset.queries], {}, {}
    query_vectors = encode_queries(chunker, queries, cache)
    for method in ("isolated", "auto"):
        encoded = encode_documents(chunker.replace(method=method), dataset.documents, cache)
        table, cosines = ChunkTable(dataset.documents, encoded.spans), query_vectors @ encoded.vectors.T
        rankings = {
            "no reranker": cosines,
            "reads the chunk": reranked(cosines, queries, passages(table, False), reranker, known),
            "reads the one before too": reranked(cosines, queries, passages(table, True), reranker, known),
        }
        # Against unit rows, a query's vector is its list of scores.
        rows = np.eye(len(table.spans), dtype=np.float32)
        for name, scores in rankings.items():
            results[method, name] = score(dataset, encoded.spans, rows, scores)["chunk_ndcg"]
    return results


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=DATA)
    parser.add_argument("--chunk-tokens", type=int, default=64)
    arguments = parser.parse_args()
    chunker = LateChunker(chunk_tokens=arguments.chunk_tokens)
    reranker = CrossEncoder(RERANKER)
    with VectorCache() as cache:
        results = [measure(each, chunker, reranker, cache) for each in held_out(arguments.data, ENGLISH)]
    print("| Reranker | isolated | auto |\n|---|---|---|")
    for name in dict.fromkeys(name for _, name in results[0]):
        baseline = np.mean([np.nanmean(each["isolated", name]) for each in results])
        gain = mean_gain((each["auto", name], each["isolated", name]) for each in results)
        print(f"| {name} | {baseline:.1f} | {interval(gain)} |")


if __name__ == "__main__":
    main()
