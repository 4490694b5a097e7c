from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from llama_index.core import Document as LlamaDocument
from qdrant_client import QdrantClient

from lc_integrations import Document, LateChunkingError
from lc_integrations.hosted import ServiceError
from lc_integrations.langchain import LateChunkingEmbeddings, LateChunkingTextSplitter
from lc_integrations.llama_index import LateChunkingEmbedding, LateChunkingNodeParser
from lc_integrations.notes import NoteWriter
from lc_integrations.qdrant import QdrantIndex
from tests.cli.conftest import docs, latechunk  # noqa: F401
from tests.hosted.stand_in import KEY
from tests.qdrant.helpers import PUMP, TEA, assert_as_if_fresh, prose


@pytest.fixture
def index(hosted):
    return QdrantIndex(hosted, client=QdrantClient(":memory:"))


def test_an_edit_sends_only_its_groups(index, service):
    long = Document("long", prose(1, 300))
    index.ingest([long])
    groups, edited = len(service.requests), replace(long, text="A new opening.\n\n" + long.text)
    index.ingest([edited])
    assert 0 < len(service.requests) - groups <= 2 < groups
    assert_as_if_fresh(index, [edited])


def test_an_outage_keeps_the_documents_before_it(index, service):
    def follow(*_):
        service.statuses = [503] * 4

    with pytest.raises(ServiceError):
        index.ingest([PUMP, TEA], on_document=follow)
    assert list(index.document_ids()) == [PUMP.id]


def test_notes_and_context_keys_are_sent(hosted, service, tmp_path):
    writer = NoteWriter(lambda _: "A note.", "scribe", cache=tmp_path)
    [(_, [chunk])] = hosted.replace(notes=writer, context_keys=["team"]).chunk_documents([TEA])
    assert chunk.text == TEA.text
    assert service.requests[0]["input"] == ["kitchen\n", f"A note.\n{TEA.text}"]


def test_the_adapters_give_the_chunker_s_vectors(api, hosted):
    expected, options = [c.vector for c in hosted.chunk(PUMP.text)], {"chunk_tokens": 32, "dimensions": 256}
    embeddings = LateChunkingEmbeddings(api, **options)
    texts = LateChunkingTextSplitter(embeddings).split_text(PUMP.text)
    np.testing.assert_allclose(embeddings.embed_documents(texts), expected)
    embed_model = LateChunkingEmbedding(api, **options)
    nodes = LateChunkingNodeParser(embed_model)([LlamaDocument(text=PUMP.text)])
    np.testing.assert_allclose([node.embedding for node in nodes], expected)
    assert KEY not in embed_model.to_json()
    with pytest.raises(LateChunkingError, match="name alone never sends"):
        LateChunkingEmbedding.from_dict(embed_model.to_dict())


def test_each_command_needs_the_flag(latechunk, docs, service):  # noqa: F811
    flags = ("--jina", "--jina-url", service.url)
    assert latechunk("ingest", "docs", *flags).code == 0
    assert latechunk("search", "green tea", "--json", *flags).json[0]["text"] == TEA.text
    assert latechunk("rebuild", "docs", "--dimensions", 128, *flags).code == 0
    sent = len(service.requests)
    for command in (("search", "tea"), ("ingest", "docs"), ("rebuild", "docs", "--dimensions", 64)):
        assert "--jina on the command line" in latechunk(*command).err
    assert "hosted:jina-embeddings-v3" in latechunk("status").out
    assert len(service.requests) == sent
    assert not any(KEY.encode() in path.read_bytes() for path in Path().rglob("*") if path.is_file())


def test_a_rebuild_keeps_the_model_and_settings_that_it_does_not_name(latechunk, docs, service):  # noqa: F811
    flags = ("--jina", "--jina-url", service.url)
    latechunk("ingest", "docs", "--model", "jina-embeddings-v4", "--dimensions", 128, *flags)
    assert latechunk("rebuild", "docs", "--window", 1024, *flags).code == 0
    found = latechunk("status", "--json").json
    assert found["model"] == "hosted:jina-embeddings-v4"
    assert (found["settings"]["dimensions"], found["settings"]["window"]) == (128, 1024)
