import pytest
from llama_index.core import Document
from llama_index.core.node_parser import SentenceSplitter

from lc_integrations.llama_index import LateChunkingEmbedding, LateChunkingNodeParser
from tests.adapter_support import BERLIN, FERN


@pytest.fixture(autouse=True)
def embed_model(chunker, llama_index_settings):
    llama_index_settings.embed_model = LateChunkingEmbedding(chunker=chunker.replace(chunk_tokens=12))
    return llama_index_settings.embed_model


@pytest.fixture
def parser(embed_model):
    return LateChunkingNodeParser(embed_model=embed_model)


@pytest.fixture
def small_splitter():
    return SentenceSplitter(chunk_size=6, chunk_overlap=0)


@pytest.fixture
def documents():
    return [
        Document(id_="berlin", text=BERLIN, metadata={"topic": "city"}),
        Document(id_="fern", text=FERN, metadata={"topic": "plant"}),
    ]


@pytest.fixture
def core_vectors(embed_model):
    return lambda *texts: [chunk.vector for text in texts for chunk in embed_model.chunker.chunk(text)]
