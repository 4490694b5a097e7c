"""One way to an embedded store or a server: opened late, retried, and with errors that say what to do."""

import os
import re
import sqlite3
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import urlsplit
from weakref import WeakKeyDictionary

from qdrant_client import QdrantClient, models

from lc_integrations.qdrant import errors
from lc_integrations.qdrant.embedded import open_folder
from lc_integrations.qdrant.errors import RequestTooLarge, StoreError, WriteNotCompleted
from lc_integrations.retries import Retries

T = TypeVar("T")

DEFAULT_PATH = ".latechunk"
API_KEY_VARIABLE = "QDRANT_API_KEY"
TIMEOUT_SECONDS = 60

# The embedded client is not thread-safe, and several indexes may share one.
_embedded_locks: WeakKeyDictionary[QdrantClient, threading.RLock] = WeakKeyDictionary()


class Connection:
    def __init__(
        self,
        path: str | os.PathLike[str] | None = None,
        url: str | None = None,
        client: QdrantClient | None = None,
        retries: Retries | None = None,
    ) -> None:
        if sum(place is not None for place in (path, url, client)) > 1:
            raise StoreError("Give only one of path=, url= and client=.")
        if client is not None and not hasattr(client, "init_options"):
            raise StoreError(f"client= takes a QdrantClient, not {type(client).__name__}.")
        if type(client).__name__ == "AsyncQdrantClient":
            raise StoreError("client= takes a QdrantClient, which serves the async methods too.")
        if path is not None and "://" in str(path):
            path, url = None, str(path)
        if isinstance(path, str) and re.fullmatch(r"[\w.-]+:[0-9]+/?", path):
            raise StoreError(f"{path} looks like a server. Write http://{path}, or ./{path} for a folder.")
        self._url = url
        self._path = Path(DEFAULT_PATH if path is None else path).expanduser().absolute()
        self._client = client
        self._owns_client = client is None
        self._opening = threading.Lock()
        self._retries = retries or Retries()
        self._has_answered = False
        options = client.init_options if client is not None else {}
        in_process = options.get("path") is not None or options.get("location") == ":memory:"
        self.embedded = in_process or (client is None and url is None)
        # Where SQLite is built without thread sharing, as on macOS, a caller's client stays in its thread.
        self.allows_threads = not in_process or sqlite3.threadsafety == 3

    @property
    def exists(self) -> bool:
        """False for a folder that holds no store yet. Reading such a store must not create it."""
        return self._client is not None or self._url is not None or (self._path / "meta.json").exists()

    @property
    def client(self) -> QdrantClient:
        with self._opening:
            if self._client is None:
                self._client = open_folder(self._path) if self._url is None else _open_server(self._url)
            return self._client

    def close(self) -> None:
        with self._opening:
            if self._owns_client and self._client is not None:
                self._client.close()
                self._client = None

    def call(self, request: Callable[[QdrantClient], T]) -> T:
        """Send a request that is safe to repeat."""
        client = self.client
        if self.embedded:
            with _embedded_locks.setdefault(client, threading.RLock()):
                try:
                    return request(client)
                except (sqlite3.Error, OSError) as error:
                    raise StoreError(
                        f"Cannot write to the store: {error}. Mend that and run again."
                    ) from None
        try:
            result = self._retries.call(lambda: _completed(request(client)), self._least_wait)
        except errors.SERVER_FAULTS as error:
            # Not chained: the original may quote the request's headers.
            raise self._explained(error) from None
        self._has_answered = True
        return result

    def _least_wait(self, error: Exception) -> float | None:
        # A server that refuses the first connection is more likely mistyped than restarting.
        if not self._has_answered and errors.is_unreachable(error):
            return None
        return errors.least_wait(error)

    def _explained(self, error: Exception) -> StoreError:
        cause = errors.describe(error)
        if key := self.client.init_options.get("api_key"):
            cause = cause.replace(key, "***")
        cause = " ".join(cause.split())[:300]
        if errors.is_too_large(error):
            return RequestTooLarge(f"Qdrant refused a request as too large ({cause}). Raise its limit.")
        if errors.is_unauthorized(error):
            return StoreError(f"Qdrant denied access ({cause}). Set {API_KEY_VARIABLE} to a valid key.")
        if errors.least_wait(error) is None:
            return StoreError(f"Qdrant refused a request ({cause}).")
        return StoreError(f"Qdrant is not answering ({cause}). Check the server and its URL, then run again.")


def _completed(result: Any) -> Any:
    for update in result if isinstance(result, list) else [result]:
        if isinstance(update, models.UpdateResult) and update.status != models.UpdateStatus.COMPLETED:
            raise WriteNotCompleted(f"a write ended as {update.status.value}")
    return result


def _open_server(url: str) -> QdrantClient:
    key = os.environ.get(API_KEY_VARIABLE, "").strip() or None
    if key and not (key.isascii() and key.isprintable()):
        raise StoreError(f"{API_KEY_VARIABLE} holds characters that no key has. Set it again.")
    options: dict[str, Any] = {"api_key": key, "timeout": TIMEOUT_SECONDS, "check_compatibility": False}
    try:
        parts = urlsplit(url)
        if parts.hostname and parts.scheme in ("http", "https"):
            return QdrantClient(url=url, **options)
        if parts.hostname and parts.scheme in ("grpc", "grpcs"):
            options |= {"grpc_port": parts.port or 6334, "https": parts.scheme == "grpcs"}
            return QdrantClient(host=parts.hostname, prefer_grpc=True, **options)
    except ValueError:
        pass
    raise StoreError("A server's URL looks like http://host:6333 or grpc://host:6334 (TLS: https, grpcs).")
