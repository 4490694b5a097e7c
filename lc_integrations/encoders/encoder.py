"""Turns a stream of plans into vectors, in order, holding only a few batches at a time."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from types import ModuleType
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from lc_integrations.encoders.architectures import is_tuned
from lc_integrations.encoders.batching import run_plans
from lc_integrations.encoders.model import Model
from lc_integrations.encoders.plans import Plan, Vectors
from lc_integrations.errors import LateChunkingError

if TYPE_CHECKING:
    from lc_integrations.encoders.runtime import Runtime

Tag = TypeVar("Tag")

PRECISIONS = ("auto", "float32", "bfloat16")


class Encoder:
    def __init__(self, model: Model, precision: str = "auto", device: str | None = None) -> None:
        if precision not in PRECISIONS:
            raise LateChunkingError(f"Unknown precision {precision!r}. Use {', '.join(PRECISIONS)}.")
        self.model = model
        self.tokens_encoded = 0
        self._precision, self._device = precision, device
        self._runtimes: dict[str, Runtime] = {}
        self._lock = threading.Lock()
        if not is_tuned(model):
            # Only a loaded model shows whether it is causal.
            self.runtime()

    def runtime(self, precision: str | None = None) -> Runtime:
        """The loaded model. Loading, and importing torch, wait until there is something to encode."""
        precision = precision or self._precision
        if precision not in self._runtimes:
            with self._lock:
                if precision not in self._runtimes:
                    from lc_integrations.encoders.runtime import Runtime

                    self._runtimes[precision] = Runtime(self.model, precision, self._device)
        return self._runtimes[precision]

    def embed(
        self, jobs: Iterable[tuple[Tag, Plan]], dimensions: int, queries: bool = False
    ) -> Iterator[tuple[Tag, Vectors]]:
        """A row for each chunk of each plan. Rows are unit vectors, unless even float32 gave no finite one."""
        jobs = ((tag, plan.without_repeats()) for tag, plan in jobs)
        for tag, plan, sums in run_plans(jobs, self.runtime, queries):
            if not plan.chunks:
                yield tag, np.empty((0, dimensions), np.float32)
                continue
            vectors = self._combine(plan, sums, dimensions)
            if not np.isfinite(vectors).all() and self.runtime().precision != "float32":
                [(_, _, sums)] = run_plans([(tag, plan)], lambda: self.runtime("float32"), queries)
                vectors = self._combine(plan, sums, dimensions)
            yield tag, vectors

    def _combine(self, plan: Plan, sums: list[Vectors], dimensions: int) -> Vectors:
        self.tokens_encoded += plan.tokens
        with np.errstate(all="ignore"):
            return combine(np, plan, sums, self.runtime().project, dimensions)


def combine(
    arrays: ModuleType, plan: Plan, sums: Sequence[Any], project: Callable[[Any], Any], dimensions: int
) -> Any:
    """Chunk vectors from each window's pooled sums. `arrays` is numpy or, for training's gradients, torch."""

    def unit(vectors: Any) -> Any:
        return vectors / arrays.sqrt(arrays.linalg.vecdot(vectors, vectors))[..., None]

    shape = (len(plan.view_weights), plan.chunks)
    kind = {"dtype": arrays.float32, "device": sums[0].device}
    totals = arrays.zeros((*shape, sums[0].shape[1]), **kind)
    counts = arrays.zeros((*shape, 1), **kind)
    for window, rows in zip(plan.windows, sums, strict=True):
        for (start, end, chunk, view, weight), row in zip(window.pools, rows, strict=True):
            totals[view, chunk] += weight * row
            counts[view, chunk, 0] += weight * (end - start)
    views = unit(project(totals / counts)[..., :dimensions])
    if len(views) == 1:
        return views[0]
    return unit((views * arrays.asarray(plan.view_weights, **kind)[:, None, None]).sum(0))
