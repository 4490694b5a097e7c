"""Reading and writing the points of one collection, in bounded requests."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from qdrant_client import QdrantClient, models

from lc_integrations.batches import batches
from lc_integrations.qdrant.connection import Connection
from lc_integrations.qdrant.embedded import one_flush
from lc_integrations.qdrant.errors import RequestTooLarge
from lc_integrations.qdrant.layout import COMMIT

T = TypeVar("T")

POINTS_PER_REQUEST = 256
MARKS_PER_PAGE = 1_000


@dataclass
class Collection:
    connection: Connection
    name: str
    points_per_request: int = POINTS_PER_REQUEST

    def scroll(self, condition: models.Filter | None, fields: Sequence[str]) -> Iterator[models.Record]:
        # The embedded store goes through all its points for every page, and has them in memory anyway.
        limit = 2**31 if self.connection.embedded else MARKS_PER_PAGE
        offset = None
        while True:
            page, offset = self.connection.call(
                lambda client, start=offset: client.scroll(  # type: ignore[misc]
                    self.name, condition, limit=limit, offset=start, with_payload=fields
                )
            )
            yield from page
            if offset is None:
                return

    def retrieve(
        self, ids: Iterable[str], fields: Sequence[str] | bool, vectors: Sequence[str] | bool = False
    ) -> Iterator[models.Record]:
        """The points that exist, in any order."""
        # Whole payloads may be large.
        for batch in batches(ids, 32 if fields is True else POINTS_PER_REQUEST):
            yield from self.connection.call(
                lambda client, ids=batch: client.retrieve(  # type: ignore[misc]
                    self.name, ids, with_payload=fields, with_vectors=vectors
                )
            )

    def upsert(self, points: Sequence[models.PointStruct]) -> None:
        self._write(points, lambda client, part: client.upsert(self.name, part, wait=True))

    def delete(self, ids: Sequence[Any]) -> None:
        self._write(ids, lambda client, part: client.delete(self.name, part, wait=True))

    def set_commits(self, commits: dict[str, str | None]) -> None:
        operations = [
            models.SetPayloadOperation(set_payload=models.SetPayload(payload={COMMIT: commit}, points=[head]))
            for head, commit in commits.items()
        ]
        self._write(operations, lambda client, part: client.batch_update_points(self.name, part, wait=True))

    def _write(self, items: Sequence[T], request: Callable[[QdrantClient, list[T]], object]) -> None:
        def send(client: QdrantClient) -> object:
            with one_flush(client, self.name):
                return request(client, part)

        done = 0
        while part := list(items[done : done + self.points_per_request]):
            try:
                self.connection.call(send)
            except RequestTooLarge:
                if len(part) == 1:
                    raise
                self.points_per_request = len(part) // 2
            else:
                done += len(part)
