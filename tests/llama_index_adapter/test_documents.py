from llama_index.core.node_parser import SentenceSplitter
from llama_index.core.schema import MetadataMode

from lc_integrations import Document
from lc_integrations.llama_index import LateChunkingNodeParser, to_llama_index
from lc_integrations.readers import read_file
from tests.adapter_support import BERLIN, PAGES, assert_same, write_pdf


def test_a_node_across_a_page_break_names_both_pages(chunker, embed_model, tmp_path):
    [pdf] = read_file(write_pdf(tmp_path / "light.pdf", PAGES))
    document = to_llama_index(pdf)
    nodes = LateChunkingNodeParser(embed_model, SentenceSplitter(chunk_size=32, chunk_overlap=0))([document])
    assert [(node.metadata["page"], node.metadata["last_page"]) for node in nodes] == [(1, 2), (3, 3)]
    assert nodes[0].metadata.keys() == {"source", "page", "last_page", "late_chunking"}
    assert document.get_metadata_str(MetadataMode.LLM) == f"source: {pdf.id}"
    spans = [(node.start_char_idx, node.end_char_idx) for node in nodes]
    assert_same([node.embedding for node in nodes], chunker.embed_spans(pdf.text, spans))


def test_a_record_with_a_page_of_its_own_is_a_whole_document(parser, core_vectors):
    nodes = parser([to_llama_index(Document("a.jsonl#1", BERLIN, {"source": "a.jsonl", "page": 7}))])
    assert (nodes[0].ref_doc_id, nodes[0].metadata["page"]) == ("a.jsonl#1", 7)
    assert_same([node.embedding for node in nodes], core_vectors(BERLIN))
