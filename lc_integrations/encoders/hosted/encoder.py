"""Encoding by the service, behind the interface of the local encoder."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NoReturn

import numpy as np
from numpy.typing import NDArray

from lc_integrations.batches import batches
from lc_integrations.encoders.encoder import Encoder, Tag
from lc_integrations.encoders.hosted.service import Client, JinaAPI
from lc_integrations.encoders.model import Model
from lc_integrations.encoders.plans import Plan, Vectors, Window
from lc_integrations.errors import DocumentError, ModelError

_TEXTS_A_REQUEST = 32


@dataclass(frozen=True, kw_only=True)
class DocumentPlan(Plan):
    refuse: Callable[[DocumentError], None]


def as_ids(inputs: Sequence[str]) -> NDArray[np.int32]:
    """A request's bytes take the place of a window's token ids, so digests work as for any plan."""
    return np.frombuffer(json.dumps(inputs, ensure_ascii=False).encode(), np.uint8).astype(np.int32)


def inputs_of(window: Window) -> list[str]:
    return json.loads(window.ids.astype(np.uint8).tobytes())


class HostedEncoder(Encoder):
    """`tokens_encoded` counts what the service says it billed."""

    def __init__(self, model: Model, api: JinaAPI) -> None:
        self.model, self._api = model, api
        self.tokens_encoded = 0

    def runtime(self, precision: str | None = None) -> NoReturn:
        raise ModelError(f"{self.model.name} has no weights on this machine. Use a local model.")

    def embed(
        self, jobs: Iterable[tuple[Tag, Plan]], dimensions: int, queries: bool = False
    ) -> Iterator[tuple[Tag, Vectors]]:
        send = partial(self._send, "retrieval.query" if queries else "retrieval.passage", dimensions)
        # A document is a run by itself. Texts without context can share a request, as none sees another.
        for run in batches(jobs, _TEXTS_A_REQUEST, lambda job: isinstance(job[1], DocumentPlan)):
            tag, plan = run[0]
            if isinstance(plan, DocumentPlan):
                try:
                    answers = [send(inputs_of(window), late=True) for window in plan.windows]
                except DocumentError as error:
                    plan.refuse(error)
                else:
                    yield tag, _combine(plan, answers, dimensions)
                continue
            texts = [text for _, plan in run for window in plan.windows for text in inputs_of(window)]
            rows = (
                row[None] for batch in batches(texts, _TEXTS_A_REQUEST) for row in send(batch, late=False)
            )
            for tag, plan in run:
                yield tag, _combine(plan, [next(rows) for _ in plan.windows], dimensions)

    @cached_property
    def _client(self) -> Client:
        return Client(self._api)

    def _send(self, task: str, dimensions: int, inputs: Sequence[str], late: bool) -> Vectors:
        vectors, tokens = self._client.embed(inputs, task, dimensions, late)
        self.tokens_encoded += tokens
        return vectors


def _combine(plan: Plan, answers: Sequence[Vectors], dimensions: int) -> Vectors:
    """A chunk that was too long for one request is the mean of its pieces, by length."""
    totals = np.zeros((plan.chunks, dimensions), np.float32)
    with np.errstate(all="ignore"):
        for window, rows in zip(plan.windows, answers, strict=True):
            for pool in window.pools:
                totals[pool.chunk] += pool.weight * rows[pool.start]
        return totals / np.linalg.norm(totals, axis=1, keepdims=True)
