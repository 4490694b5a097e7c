"""What a search gives: chunks, and the chunks around them."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from qdrant_client import models

from lc_integrations.qdrant.collection import Collection
from lc_integrations.qdrant.layout import METADATA, OURS, TEXT, point_id

HIT_FIELDS = [TEXT, METADATA, OURS]


@dataclass(frozen=True)
class Neighbour:
    text: str
    start: int
    end: int


@dataclass(frozen=True)
class Hit:
    """`text` is `[start:end]` of its document's text."""

    text: str
    score: float
    document_id: str
    start: int
    end: int
    metadata: dict[str, Any]
    before: Sequence[Neighbour] = ()
    after: Sequence[Neighbour] = ()


def hits_of(collection: Collection, points: Sequence[models.ScoredPoint], neighbours: int) -> list[Hit]:
    hits = [_hit(point.payload or {}, point.score) for point in points]
    if not neighbours:
        return hits
    return _with_neighbours(collection, hits, [(point.payload or {})[OURS] for point in points], neighbours)


def _hit(payload: dict[str, Any], score: float) -> Hit:
    ours = payload[OURS]
    return Hit(
        payload[TEXT], score, ours["document_id"], ours["start"], ours["end"], payload.get(METADATA, {})
    )


def _with_neighbours(
    collection: Collection, hits: list[Hit], places: list[dict[str, Any]], reach: int
) -> list[Hit]:
    def sides(place: dict[str, Any]) -> list[list[str]]:
        index, count = place["index"], place["count"]
        ranges = range(max(index - reach, 0), index), range(index + 1, min(index + 1 + reach, count))
        return [[point_id(place["tenant"], place["document_id"], i) for i in side] for side in ranges]

    wanted = {point for place in places for side in sides(place) for point in side}
    found = {point.id: point.payload or {} for point in collection.retrieve(wanted, [TEXT, OURS])}

    def read(place: dict[str, Any], side: list[str]) -> list[Neighbour]:
        # While a document is being replaced, the next point may belong to another text.
        return [
            Neighbour(payload[TEXT], payload[OURS]["start"], payload[OURS]["end"])
            for payload in map(found.get, side)
            if payload and payload[OURS]["text_digest"] == place["text_digest"]
        ]

    widened = []
    for hit, place in zip(hits, places, strict=True):
        before, after = (read(place, side) for side in sides(place))
        widened.append(dataclasses.replace(hit, before=before, after=after))
    return widened
