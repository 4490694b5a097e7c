"""A model that is not compared by cosine ranks as sentence-transformers ranks with it, in every interface."""

import numpy as np
import pytest
from langchain_core.documents import Document as LangChainDocument
from langchain_core.vectorstores import InMemoryVectorStore
from qdrant_client import QdrantClient
from sentence_transformers import SentenceTransformer

from lc_integrations import Document, LateChunker
from lc_integrations.evaluation import Answer, Arm, Dataset, Query, evaluate
from lc_integrations.langchain import LateChunkingEmbeddings, LateChunkingRetriever, LateChunkingTextSplitter
from lc_integrations.qdrant import QdrantIndex, StoreError
from tests.conftest import MINILM
from tests.prose import paragraphs, sentences

QUERY = "Where do owls hunt?"
TEXTS = [
    "Owls.",
    "Hunt",
    "Barn owls hunt mice over open fields at dusk.",
    "Tea",
    *sentences(3),
    *paragraphs(1),
]
DOCUMENTS = [Document(str(number), text) for number, text in enumerate(TEXTS)]


@pytest.fixture(scope="module", params=["dot", "euclidean", "manhattan"])
def model(request, tmp_path_factory):
    """Its chunker, and the score that sentence-transformers gives each text."""
    folder = tmp_path_factory.mktemp(request.param)
    modules = list(SentenceTransformer(MINILM, device="cpu"))[:2]
    theirs = SentenceTransformer(modules=modules, similarity_fn_name=request.param, device="cpu")
    theirs.save(str(folder), create_model_card=False)
    scores = theirs.similarity(theirs.encode(QUERY), theirs.encode(TEXTS))[0].numpy()
    return LateChunker(folder, precision="float32"), scores


@pytest.mark.parametrize("engine", ["ours", "qdrant-client's"])
def test_an_index_scores_by_it_also_with_reused_vectors(model, engine, tmp_path):
    chunker, scores = model
    where = {"path": tmp_path} if engine == "ours" else {"client": QdrantClient(":memory:")}
    with QdrantIndex(chunker, **where) as index:
        for edition in (1, 2):
            index.ingest(Document(each.id, each.text, {"edition": edition}) for each in DOCUMENTS)
            hits = index.search(QUERY, hybrid=False, rescore=False)
            assert [int(hit.document_id) for hit in hits] == np.argsort(-scores).tolist()
            assert [hit.score for hit in hits] == pytest.approx(sorted(scores, reverse=True), abs=0.01)
        assert index.search(QUERY)[0].text == TEXTS[2]


def test_only_a_rebuild_changes_a_collection_s_similarity(model):
    (chunker, scores), client = model, QdrantClient(":memory:")
    index = QdrantIndex(LateChunker(MINILM), client=client)
    index.ingest(DOCUMENTS)
    index.rebuild(chunker, DOCUMENTS)
    assert index.search(QUERY, hybrid=False, rescore=False)[0].score == pytest.approx(scores.max(), abs=0.01)
    with pytest.raises(StoreError, match="asks for cosine"):
        QdrantIndex(LateChunker(MINILM), client=client).ingest([Document("tax", "Tax is due in April.")])


def test_its_large_scores_do_not_swamp_the_parts(model):
    with QdrantIndex(model[0], client=QdrantClient(":memory:")) as index:
        index.ingest(DOCUMENTS)
        assert all(-1 < hit.score < 1.5 for hit in index.search(QUERY, hybrid=False))


def test_the_retriever_ranks_as_the_index_does(model):
    chunker, _ = model
    splitter = LateChunkingTextSplitter(LateChunkingEmbeddings(chunker.options.model, precision="float32"))
    retriever = LateChunkingRetriever(vectorstore=InMemoryVectorStore(splitter.embeddings), splitter=splitter)
    retriever.add_documents([LangChainDocument(each.text, id=each.id) for each in DOCUMENTS])
    with QdrantIndex(chunker, client=QdrantClient(":memory:")) as index:
        index.ingest(DOCUMENTS)
        expected = [hit.text for hit in index.search(QUERY, 4, hybrid=False)]
    assert [found.page_content for found in retriever.invoke(QUERY)[:4]] == expected


def test_an_evaluation_ranks_by_it(model):
    chunker, scores = model
    queries = [Query(str(row), QUERY, [Answer(str(row))]) for row in np.argsort(-scores)]
    arm = Arm("isolated", {"method": "isolated"}, rescore=False)
    report = evaluate([Dataset("owls", DOCUMENTS, queries)], chunker, [arm], cache=None)
    found = report.results["owls", arm].scores["document_ndcg"]
    assert found == pytest.approx(100 / np.log2(np.arange(len(TEXTS)) + 2))
