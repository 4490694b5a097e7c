"""Keep a LlamaIndex pipeline in step with a folder, and search it.

    pip install ".[llama-index]" llama-index-vector-stores-qdrant
    python examples/incremental_pipeline.py docs/
    python examples/incremental_pipeline.py docs/ "When should the pump be replaced?"

Each run embeds the files that were added or edited, and drops those that were deleted. A file that cannot be
read is reported, and keeps its stored version. The vectors and the docstore are kept under --store.
"""

import argparse
import sys
from collections import Counter
from contextlib import closing
from pathlib import Path
from uuid import NAMESPACE_URL, uuid5

from llama_index.core import Document, VectorStoreIndex
from llama_index.core.ingestion import IngestionPipeline
from llama_index.core.schema import NodeWithScore
from llama_index.core.storage.docstore import SimpleDocumentStore
from llama_index.core.vector_stores import FilterOperator, MetadataFilter, MetadataFilters
from llama_index.vector_stores.qdrant import QdrantVectorStore
from qdrant_client import QdrantClient

from lc_integrations import LateChunkingError
from lc_integrations.cli.terminal import say, say_passage, short_path, tell  # These keep escape codes inert.
from lc_integrations.llama_index import LateChunkingEmbedding, LateChunkingNodeParser, to_llama_index
from lc_integrations.readers import UnreadableFile, read_files

COLLECTION = "files"


def read_folder(folder: Path, store: Path) -> tuple[dict[str, Document], set[Path]]:
    """The documents by id, and the files and folders that could not be read whole."""
    documents, unread = {}, set()

    def report(problem: UnreadableFile) -> None:
        tell(str(problem))
        unread.add(problem.path)

    for document in read_files(folder, exclude=store, on_error=report):
        documents[document.id] = to_llama_index(document)
    if not documents:  # It may be a drive that is not mounted.
        raise LateChunkingError(f"There is no readable file in {folder}, so nothing was changed.")
    return documents, unread


def update(
    documents: dict[str, Document],
    unread: set[Path],
    embed_model: LateChunkingEmbedding,
    vectors: QdrantVectorStore,
    saved: Path,
) -> Counter[str]:
    docstore = SimpleDocumentStore.from_persist_path(str(saved)) if saved.exists() else SimpleDocumentStore()
    stored = docstore.docs
    for name, old in stored.items():
        source = Path(old.metadata["source"])
        if not unread.isdisjoint([source, *source.parents]):
            documents.setdefault(name, old)
    documents = {name: document for name, document in documents.items() if document.text.strip()}

    counts = Counter(added=len(documents.keys() - stored.keys()), edited=0, unchanged=0, deleted=0)
    for name in stored:
        if name in documents and documents[name].hash == docstore.get_document_hash(name):
            counts["unchanged"] += 1
        else:
            counts["edited" if name in documents else "deleted"] += 1
            docstore.delete_document(name)

    # A document is in the saved docstore only while all its vectors are stored, so a run may be stopped at any
    # point. Any other vectors are outdated, or left by a stopped run.
    if counts["edited"] or counts["deleted"]:
        save(docstore, saved)
    if vectors.client.collection_exists(COLLECTION):
        current = list(docstore.get_all_document_hashes().values())
        others = MetadataFilter(key="doc_id", operator=FilterOperator.NIN, value=current)
        vectors.delete_nodes(filters=MetadataFilters(filters=[others]))
    if counts["added"] or counts["edited"]:
        IngestionPipeline(
            transformations=[LateChunkingNodeParser(embed_model=embed_model), embed_model],
            vector_store=vectors,
            docstore=docstore,
            disable_cache=True,  # The docstore already skips what is unchanged.
        ).run(documents=list(documents.values()), show_progress=sys.stderr.isatty())
        save(docstore, saved)
    return counts


def save(docstore: SimpleDocumentStore, path: Path) -> None:
    """Whole or not at all."""
    draft = path.with_suffix(".draft")
    docstore.persist(str(draft))
    draft.replace(path)


def open_client(place: Path) -> QdrantClient:
    try:
        return QdrantClient(path=str(place))
    except RuntimeError as error:
        raise LateChunkingError(f"Cannot open the store: {error}") from error


def show(hit: NodeWithScore) -> None:
    page = f", page {hit.metadata['page']}" if "page" in hit.metadata else ""
    say(f"{hit.get_score():.2f}  {short_path(str(hit.node.ref_doc_id))}{page}", bold=True)
    say_passage(hit.text, indent="    ")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("query", nargs="?")
    parser.add_argument("--store", type=Path, default=".pipeline", help="default: %(default)s")
    parser.add_argument("--model", help="the embedding model")
    parser.add_argument("--limit", type=int, default=3, help="hits to show; default: 3")
    options = parser.parse_intermixed_args()
    if options.limit < 1:
        parser.error("--limit must be at least 1")

    folder = options.folder.resolve()
    documents, unread = read_folder(folder, options.store)
    embed_model = LateChunkingEmbedding(options.model)
    # A docstore does not notice another model, and would take another folder's files for deleted.
    place = options.store / uuid5(NAMESPACE_URL, f"{folder.as_uri()}#{embed_model.settings_digest}").hex
    with closing(open_client(place)) as client:
        vectors = QdrantVectorStore(COLLECTION, client=client, index_doc_id=False)
        counts = update(documents, unread, embed_model, vectors, place / "docstore.json")
        say(", ".join(f"{count} {outcome}" for outcome, count in counts.items()))
        if options.query and client.collection_exists(COLLECTION):
            index = VectorStoreIndex.from_vector_store(vectors, embed_model=embed_model)
            for hit in index.as_retriever(similarity_top_k=options.limit).retrieve(options.query):
                show(hit)


if __name__ == "__main__":
    try:
        main()
    except (LateChunkingError, OSError) as error:
        tell(str(error))
        sys.exit(1)
    except KeyboardInterrupt:
        sys.exit(130)
