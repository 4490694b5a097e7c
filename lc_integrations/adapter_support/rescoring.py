"""Keep a chunk's parts in the user's own store, and rank what that store finds as `QdrantIndex` would."""

from __future__ import annotations

import base64
import json
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from lc_integrations.adapter_support.stamps import Stamp
from lc_integrations.chunker import LateChunker
from lc_integrations.documents import Chunk, Span, Vectors
from lc_integrations.scoring.parts import QueryVectors, find_matches
from lc_integrations.scoring.ranking import Candidate, Rescoring, rank
from lc_integrations.scoring.similarity import similarities
from lc_integrations.support.digests import digest

PARTS_KEY = "late_chunking_parts"


class Record(NamedTuple):
    """What a store holds beside a chunk's vector, as one string."""

    stamp: str
    seal: str
    """Ties the rest to the text and the model that it was made for."""
    rounded: str = ""
    """The vector in 8 bits. Stores give no cosine, or each a score of its own kind."""
    parts: str = ""
    note_tokens: int = 0
    """Not the note itself, which may hold another chunk's words."""
    length: float = 1.0
    """The vector's, which counts unless the model's similarity is the cosine."""

    @classmethod
    def of(cls, chunk: Chunk, stamp: Stamp, text: str, chunker: LateChunker) -> Record:
        rounded = np.rint(chunk.vector * 127 / np.abs(chunk.vector).max()).astype(np.int8)
        note_tokens = chunker.count_tokens([chunk.note])[0] if chunk.note else 0
        written, length = base64.b64encode(rounded).decode(), round(float(np.linalg.norm(chunk.vector)), 4)
        return cls(str(stamp), _seal(text, chunker), written, chunk.parts, note_tokens, length)

    @classmethod
    def parse(cls, written: object) -> Record | None:
        try:
            return cls(*json.loads(str(written)))
        except (ValueError, TypeError):
            return None

    def __str__(self) -> str:
        return json.dumps(self)

    def fits(self, text: str, chunker: LateChunker) -> bool:
        return self.seal == _seal(text, chunker)

    @property
    def place(self) -> Stamp:
        return Stamp.parse(self.stamp) or Stamp(self.stamp, 0)

    @property
    def vector(self) -> Vectors:
        vector = np.frombuffer(base64.b64decode(self.rounded), np.int8).astype(np.float32)
        return vector * (self.length / float(np.linalg.norm(vector)))


class Found(NamedTuple):
    """A chunk as a store returned it."""

    text: str
    record: Record | None
    """None unless it fits."""
    label: str = ""
    """What the model read in front of the text."""


class Rescored(NamedTuple):
    row: int
    score: float | None
    """None if no chunk had a record."""
    match: Span
    """In the chunk's text."""


def rescore(
    found: Sequence[Found], query: str, vectors: QueryVectors, chunker: LateChunker, limit: int | None
) -> list[Rescored]:
    """`found` is in the store's order, the best first. Text without a record keeps its place in that order."""
    model = chunker.encoder.model
    records = {row: each.record for row, each in enumerate(found) if each.record}
    stored = np.reshape([record.vector for record in records.values()], (len(records), len(vectors.vector)))
    [scores] = similarities(model.similarity, vectors.vector[None], stored).tolist()
    by_vector = sorted(zip(records, scores, strict=True), key=lambda entry: -entry[1])
    candidates = {row: _candidate(record) for row, record in records.items()}
    rescoring = Rescoring(
        vectors.tokens,
        model.weights,
        chunker.settings.lends_context,
        lambda _: candidates,
        model.similarity == "cosine",
    )
    ranked = rank(by_vector, None, rescoring, candidates=2 * len(found))
    best, taken = [], 0
    for row in range(len(found))[:limit]:
        other, score = ranked[min(taken, len(ranked) - 1)] if ranked else (row, None)
        best.append((other if row in records else row, score))
        taken += row in records
    matches = find_matches([_as_read(found[row]) for row, _ in best], query, vectors.tokens, model.tokenizer)
    return [Rescored(*entry, match) for entry, match in zip(best, matches, strict=True)]


def match_metadata(text: str, match: Span, start: object) -> dict[str, object]:
    """`start` is where the chunk lies in its document, if that is known."""
    origin = start if isinstance(start, int) and start >= 0 else 0
    return {"match": (origin + match[0], origin + match[1]), "match_text": text[match[0] : match[1]]}


def _candidate(record: Record) -> Candidate:
    return Candidate(record.parts, record.place.document, record.place.position)


def _as_read(found: Found) -> tuple[str, str, str]:
    if found.record is None:
        return found.text, "", ""
    # Only the number of tokens in front matters.
    return found.text, " a" * found.record.note_tokens + found.label, found.record.parts


def _seal(text: str, chunker: LateChunker) -> str:
    return digest(text, chunker.encoder.model.weights_fingerprint, chunker.dimensions)[:16]
