"""The options that name a store, and the index that they open."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from lc_integrations.errors import LateChunkingError

if TYPE_CHECKING:
    from qdrant_client import QdrantClient

    from lc_integrations.qdrant import QdrantIndex

DEFAULT_STORE = ".latechunk"
DEFAULT_COLLECTION = "documents"

_STORE = "Store"

Store = Annotated[
    str, Option(envvar="LATECHUNK_STORE", help="A folder, or a Qdrant server's URL.", rich_help_panel=_STORE)
]
Collection = Annotated[str, Option(help="The collection in the store.", rich_help_panel=_STORE)]
Tenant = Annotated[
    str | None, Option(help="Whose documents, in a shared collection.", rich_help_panel=_STORE)
]
Storage = Annotated[
    str | None, Option(help="For a new collection: float32, float16, int8 or binary.", rich_help_panel=_STORE)
]
IndexKeys = Annotated[
    list[str] | None,
    Option(
        "--index-key",
        metavar="KEY[=KIND]",
        help="Metadata for a server to index, such as year=integer.",
        rich_help_panel=_STORE,
    ),
]
AsJson = Annotated[bool, Option("--json", help="Print JSON.")]
Questions = Annotated[Path | None, Option(help="CSV or JSON Lines with the fields question and passage.")]
DryRun = Annotated[bool, Option("--dry-run", help="List what would change, and change nothing.")]


def open_index(
    store: str,
    collection: str,
    tenant: str | None,
    options: dict[str, Any] | None = None,
    *,
    storage: str | None = None,
    index_keys: list[str] | None = None,
    must_exist: bool = True,
    client: QdrantClient | None = None,
) -> QdrantIndex:
    from lc_integrations.qdrant import QdrantIndex

    if not store.strip():
        raise LateChunkingError("--store is empty. Give a folder or a URL.")
    kinds = {key: kind or "keyword" for key, _, kind in (each.partition("=") for each in index_keys or ())}
    path = None if client else store
    index = QdrantIndex(
        options, collection, path, client=client, tenant=tenant, storage=storage, indexed_keys=kinds
    )
    if must_exist and not index.exists():
        index.close()
        raise empty_store(store, collection, tenant)
    return index


def empty_store(store: str, collection: str, tenant: str | None) -> LateChunkingError:
    place = "the server" if "://" in store else f"the store {store}"  # A URL may hold a password.
    whose = f" for the tenant {tenant!r}" if tenant else ""
    return LateChunkingError(
        f"The collection {collection!r} of {place} is empty{whose}. Run: latechunk ingest PATH"
    )
