import pytest
from langchain_core.documents import Document
from langchain_text_splitters import CharacterTextSplitter

from lc_integrations import Document as CoreDocument
from lc_integrations.langchain import LateChunkingTextSplitter, to_langchain
from lc_integrations.readers import read_file
from tests.adapter_support import BERLIN, FERN, PAGES, assert_same, write_pdf


def pages(chunks):
    return [(chunk.metadata["page"], chunk.metadata["last_page"]) for chunk in chunks]


def test_a_chunk_across_a_page_break_names_both_pages(chunker, embeddings, splitter, embed, tmp_path):
    [pdf] = read_file(write_pdf(tmp_path / "light.pdf", PAGES))
    two_pages = CharacterTextSplitter("\n\n", chunk_size=130, chunk_overlap=0)
    chunks = LateChunkingTextSplitter(embeddings, two_pages).split_documents([to_langchain(pdf)])
    assert pages(chunks) == [(1, 2), (3, 3)]
    assert all(isinstance(value, str | int) for value in chunks[0].metadata.values())
    spans = [(chunk.metadata["start_index"], chunk.metadata["end_index"]) for chunk in chunks]
    assert_same(embed(chunks), chunker.embed_spans(pdf.text, spans))

    assert pages(splitter.split_documents(chunks)) == [(1, 1), (2, 2), (3, 3)]
    reloaded = [Document.model_validate_json(chunk.model_dump_json()) for chunk in chunks]
    assert_same(embed(splitter.split_documents(reloaded)), chunker.embed_chunks(pdf.text.split("\n\n")))


@pytest.mark.filterwarnings("ignore:Page 1 of")
def test_the_records_of_a_file_stay_apart(splitter, embed, expected):
    records = [
        CoreDocument(f"a.jsonl#{page}", text, {"source": "a.jsonl", "page": page})
        for page, text in enumerate([BERLIN, FERN])
    ]
    chunks = splitter.split_documents(map(to_langchain, records))
    assert chunks[-1].metadata["document_id"] == "a.jsonl#1"
    assert_same(embed(chunks), expected)
