"""The store in a folder: opening it, and writing to it without a wait for the disk after every point."""

import atexit
import pickle
import sqlite3
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from weakref import WeakSet

from qdrant_client import QdrantClient
from qdrant_client.local.qdrant_local import QdrantLocal

from lc_integrations.qdrant.errors import StoreError

# With an exclusive lock the log needs no shared memory, which network drives lack.
_ENTER_LOG = "PRAGMA locking_mode=EXCLUSIVE; PRAGMA journal_mode=WAL; PRAGMA synchronous=NORMAL;"
# The read gives up that lock, and going from TRUNCATE to DELETE removes the journal that the lock had kept.
_LEAVE_LOG = """PRAGMA synchronous=FULL; PRAGMA journal_mode=TRUNCATE; PRAGMA locking_mode=NORMAL;
PRAGMA schema_version; PRAGMA journal_mode=DELETE;"""

_opened: WeakSet[QdrantClient] = WeakSet()


@atexit.register
def _close_all() -> None:
    """Left to the interpreter's shutdown, an open store prints a traceback."""
    for client in list(_opened):
        client.close()


def open_folder(path: Path) -> QdrantClient:
    warnings.filterwarnings("ignore", message="Local mode is not recommended")
    try:
        if not path.exists():
            path.mkdir(parents=True, exist_ok=True)
            (path / ".gitignore").write_text("*\n")
        catalogue = path / "meta.json"
        if catalogue.exists() and not catalogue.stat().st_size and not (path / "collection").exists():
            catalogue.unlink()  # Left by a run that was killed while it created the store.
        client = QdrantClient(path=str(path), force_disable_check_same_thread=True)
        _opened.add(client)
        return client
    except RuntimeError:
        raise StoreError(
            f"The store {path} is locked: it is open elsewhere. Close it there, or use a Qdrant server."
        ) from None
    except (OSError, ValueError, KeyError, sqlite3.Error, pickle.UnpicklingError) as error:
        raise StoreError(
            f"Cannot open {path} as a store ({error}). Even a search needs to write there: if its disk is full or "
            "read-only, mend that. If it is no store, name another folder."
        ) from None


@contextmanager
def one_flush(client: QdrantClient, collection: str) -> Iterator[None]:
    """The embedded engine commits each point by itself. Here those commits go to SQLite's write-ahead log.

    They stay atomic and in order, even if the power fails. Leaving the log flushes them all to the disk.
    """
    engine = client._client
    storage = engine._get_collection(collection).storage if isinstance(engine, QdrantLocal) else None
    if storage is None:
        yield
        return
    storage.storage.executescript(_ENTER_LOG)
    try:
        yield
    finally:
        storage.storage.executescript(_LEAVE_LOG)
