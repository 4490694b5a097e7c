"""Rerank a store's hits with a cross-encoder.

latechunk ingest docs/
python examples/rerank.py "When should the pump be replaced?"
"""

import dataclasses
import sys

from sentence_transformers import CrossEncoder

from lc_integrations.cli.terminal import say, say_passage
from lc_integrations.qdrant import Hit, QdrantIndex

RERANKER = "cross-encoder/ms-marco-MiniLM-L6-v2"


def passage(hit: Hit) -> str:
    """A cross-encoder reads only the text it is given, so the chunk before tells it what "it" means."""
    return " ".join(chunk.text for chunk in (*hit.before, hit))


def rerank(query: str, hits: list[Hit], reranker: CrossEncoder) -> list[Hit]:
    scores = reranker.predict([(query, passage(hit)) for hit in hits])
    rescored = [dataclasses.replace(hit, score=float(score)) for hit, score in zip(hits, scores, strict=True)]
    return sorted(rescored, key=lambda hit: hit.score, reverse=True)


def main(query: str) -> None:
    with QdrantIndex() as index:
        candidates = index.search(query, limit=30, neighbours=1)
    for hit in rerank(query, candidates, CrossEncoder(RERANKER))[:5]:
        say(f"{hit.score:.2f}  {hit.document_id}")
        # All that was scored is shown, as the answer may lie in the chunk before.
        say_passage(passage(hit), indent="   ")


if __name__ == "__main__":
    main(" ".join(sys.argv[1:]))
