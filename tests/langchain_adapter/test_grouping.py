import pytest
from langchain_text_splitters import MarkdownHeaderTextSplitter

from lc_integrations.langchain import LateChunkingEmbeddings, LateChunkingTextSplitter, SeparatedPagesWarning
from tests.adapter_support import assert_same

pytestmark = pytest.mark.filterwarnings("error::lc_integrations.langchain.SeparatedPagesWarning")

TEXTS = ["It is a drink.", "Steep it briefly.", "Boil the water."]


def sections(title="# Tea", **metadata):
    text = "{}\n{}\n## Green\n{}\n## Black\n{}".format(title, *TEXTS)
    cut = MarkdownHeaderTextSplitter([("#", "Header 1"), ("##", "Header 2")]).split_text(text)
    for section in cut:
        section.metadata.update(metadata)
    return cut


def test_the_sections_of_one_file_and_title_are_read_together(chunker, splitter, embed):
    given = sections(source="tea.md") * 2 + sections(source="tea.md", customer="b") + sections(source="b.md")
    chunks = splitter.split_documents(given)
    assert chunks[2].metadata["Header 2"] == "Black"
    assert_same(embed(chunks), [*chunker.embed_chunks(TEXTS)] * 4)


def test_two_titles_under_one_source_stay_apart(chunker, splitter, embed):
    with pytest.warns(SeparatedPagesWarning, match="base_splitter"):
        chunks = splitter.split_documents(sections(source="wiki") + sections("# Mate", source="wiki"))
    assert_same(embed(chunks), [*chunker.embed_chunks(TEXTS)] * 2)


@pytest.mark.parametrize("given", [sections(), sections(title="", source="wiki")])
def test_sections_that_name_no_file_or_title_are_reported(given, chunker, splitter, embed):
    with pytest.warns(SeparatedPagesWarning, match="header splitter as base_splitter"):
        chunks = splitter.split_documents(given)
    assert_same(embed(chunks), [chunker.chunk(text)[0].vector for text in TEXTS])


def test_a_heading_in_context_keys_is_read_with_its_own_section(chunker):
    embeddings = LateChunkingEmbeddings(chunker=chunker, context_keys=["Header 2"])
    splitter, given = LateChunkingTextSplitter(embeddings), sections(source="tea.md")
    together, alone = splitter.split_documents(given)[2], splitter.split_documents(given[2:])[0]
    assert_same(*embeddings.embed_documents([together.page_content, alone.page_content]))
