"""Answer questions about a folder of PDFs with LangChain, citing pages.

    pip install ".[langchain]" langchain-classic langchain-huggingface "sqlalchemy[asyncio]"
    python examples/pdf_answers.py manuals/ "When should the pump be replaced?"

Without a question, it reads one a line from standard input. Vectors are kept under --store, so only new and
edited PDFs are embedded. The default language model (720 MB) runs on this machine with no key. It is small
and makes mistakes, so check the cited pages, or name a better one:

    --llm HuggingFaceTB/SmolLM2-1.7B-Instruct    a chat model on the hub, or its folder
    --llm ollama:llama3.2                        PROVIDER:MODEL; needs `langchain` and the provider's package
"""

import argparse
import sys
import warnings
from contextlib import closing
from pathlib import Path
from uuid import NAMESPACE_URL, uuid5

import transformers
from langchain_classic.indexes import SQLRecordManager
from langchain_core.documents import Document
from langchain_core.indexing import index
from langchain_core.language_models import BaseChatModel
from langchain_core.output_parsers import StrOutputParser
from langchain_core.prompts import ChatPromptTemplate
from langchain_huggingface import ChatHuggingFace
from langchain_qdrant import QdrantVectorStore

from lc_integrations import LateChunkingError
from lc_integrations.cli.terminal import say, say_passage, tell  # These keep a file's escape codes inert.
from lc_integrations.langchain import LateChunkingEmbeddings, LateChunkingTextSplitter, to_langchain
from lc_integrations.readers import find_files, read_files

PROMPT = ChatPromptTemplate.from_template(
    "{passages}\n\nAnswer in one or two sentences, from the text above alone.\nQuestion: {question}"
)


def read_pdfs(folder: Path) -> list[Document]:
    pdfs = [path for path in find_files(folder, on_error=report) if path.suffix.lower() == ".pdf"]
    return [to_langchain(document) for document in read_files(pdfs, on_error=report)]


def report(problem: Exception) -> None:
    tell(str(problem))


def open_store(place: Path, embeddings: LateChunkingEmbeddings) -> QdrantVectorStore:
    try:
        return QdrantVectorStore.construct_instance(
            embeddings, client_options={"path": str(place)}, collection_name="pdfs"
        )
    except RuntimeError as error:
        raise LateChunkingError(f"Cannot open the store: {error}") from error


def update(store: QdrantVectorStore, place: Path, chunks: list[Document]) -> None:
    """Embed the chunks that are new, and drop those that are gone."""
    records = SQLRecordManager("pdfs", db_url=f"sqlite:///{place / 'records.sqlite'}")
    records.create_schema()
    warnings.filterwarnings("ignore", "Using SHA-1")  # Qdrant rejects the ids of the other key encoders.
    done = index(chunks, records, store, cleanup="full", source_id_key="source")
    tell(
        f"Passages: {done['num_added']} embedded, {done['num_skipped']} kept, {done['num_deleted']} removed."
    )


def load_llm(name: str) -> BaseChatModel:
    try:
        if ":" in name and not Path(name).is_dir():
            from langchain.chat_models import init_chat_model

            return init_chat_model(name)
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        llm = ChatHuggingFace.from_model_id(
            name,
            model_kwargs={"dtype": "float32"},  # Most processors are slow at the 16-bit types.
            pipeline_kwargs={"max_new_tokens": 120, "do_sample": False, "return_full_text": False},
        )
        if not llm.tokenizer.chat_template:
            raise ValueError("It has no chat template. Name an instruction model.")
        return llm
    except (ImportError, OSError, ValueError) as error:
        raise LateChunkingError(f"Cannot load the language model {name}: {error}") from error


def citation(passage: Document, folder: Path) -> str:
    name = Path(passage.metadata["source"])
    first, last = passage.metadata["page"], passage.metadata["last_page"]
    shown = name.relative_to(folder) if name.parent.is_relative_to(folder) else name.name
    return f"{shown}, page {first}" if first == last else f"{shown}, pages {first}-{last}"


def answer(question: str, passages: list[Document], llm: BaseChatModel, folder: Path) -> None:
    # The best passage goes last, next to the question, where a small model heeds it most.
    text = "\n\n".join(passage.page_content for passage in reversed(passages))
    try:
        reply = (PROMPT | llm | StrOutputParser()).invoke({"passages": text, "question": question})
    except Exception as error:  # Each provider has errors of its own.
        raise LateChunkingError(f"The language model gave no answer: {error}") from error
    say_passage(reply, indent="")
    # Citations come from the store and not from the language model, which could invent them.
    say("Sources, best first:")
    for source in dict.fromkeys(citation(passage, folder) for passage in passages):
        say(f"  {source}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("questions", nargs="*", metavar="question")
    parser.add_argument("--store", type=Path, default=".pdf_answers", help="default: %(default)s")
    parser.add_argument("--model", help="the embedding model")
    parser.add_argument("--llm", default="HuggingFaceTB/SmolLM2-360M-Instruct", help="default: %(default)s")
    parser.add_argument(
        "--passages", type=int, default=3, help="how many the language model reads; default: 3"
    )
    options = parser.parse_intermixed_args()
    if options.passages < 1:
        parser.error("--passages must be at least 1")

    folder = options.folder.resolve()
    documents = read_pdfs(folder)
    if not any(document.page_content.strip() for document in documents):
        raise LateChunkingError(f"There is no PDF with text in {folder}.")
    embeddings = LateChunkingEmbeddings(options.model)
    chunks = LateChunkingTextSplitter(embeddings).split_documents(documents)
    llm = load_llm(options.llm)

    # Each folder and model has a store of its own, so that none replaces another's vectors.
    place = (
        options.store / uuid5(NAMESPACE_URL, f"{folder.as_uri()}#{embeddings.chunker.settings.digest}").hex
    )
    store = open_store(place, embeddings)
    with closing(store.client):
        update(store, place, chunks)
        if not options.questions and sys.stdin.isatty():
            tell("Ask one question a line. Ctrl-C ends.")
        for question in filter(str.strip, options.questions or sys.stdin):
            answer(question, store.similarity_search(question, k=options.passages), llm, folder)


if __name__ == "__main__":
    try:
        main()
    except (LateChunkingError, OSError) as error:
        report(error)
        sys.exit(1)
    except KeyboardInterrupt:
        sys.exit(130)
