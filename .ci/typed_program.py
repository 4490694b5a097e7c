"""A user's program, which passes `mypy --strict` only if the installed package shows its types."""

from typing import assert_type

from lc_integrations import Chunk, Document, LateChunker
from lc_integrations.qdrant import QdrantIndex

chunker = LateChunker()
assert_type(chunker.chunk("Berlin is a city."), list[Chunk])
with QdrantIndex(chunker, path="store") as index:
    assert_type(index.ingest([Document("berlin", "Berlin is a city.")]).added, int)
    assert_type(index.search("Berlin")[0].text, str)
