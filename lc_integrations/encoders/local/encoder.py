"""Turns a stream of plans into vectors, in order, holding only a few batches at a time."""

from __future__ import annotations

import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from types import ModuleType
from typing import TYPE_CHECKING, Any

import numpy as np

from lc_integrations.documents import Span, Vectors
from lc_integrations.encoders import Encoded, Tag
from lc_integrations.encoders.local.model import LocalModel
from lc_integrations.encoders.local.parts import COMMONPLACE, parts_of
from lc_integrations.errors import DocumentError, LateChunkingError
from lc_integrations.planning.methods import METHODS, Windowing, plan_query, pooled_by
from lc_integrations.planning.plans import Plan
from lc_integrations.support.streams import batches, batches_by_length
from lc_integrations.tokens import TokenizedText

if TYPE_CHECKING:
    from lc_integrations.encoders.local.runtime import Runtime

PRECISIONS = ("auto", "float32", "bfloat16")

# Plans with nothing to encode must not pile up either.
_MOST_IDLE_PLANS = 64
_NOT_FINITE = "The model gave a vector that is not finite, even in float32. Check the model's weights."


class LocalEncoder:
    def __init__(self, model: LocalModel, precision: str = "auto", device: str | None = None) -> None:
        if precision not in PRECISIONS:
            raise LateChunkingError(f"Unknown precision {precision!r}. Use {', '.join(PRECISIONS)}.")
        self.model = model
        self.tokens_encoded = 0
        self._precision, self._device = precision, device
        self._runtimes: dict[str, Runtime] = {}
        self._commons: dict[bool, Vectors] = {}
        self._lock = threading.Lock()
        if model.pooling != "lasttoken" and not model.is_tuned:
            # Only a loaded model shows whether it is causal.
            self.runtime()

    def runtime(self, precision: str | None = None) -> Runtime:
        """The loaded model. Loading, and importing torch, wait until there is something to encode."""
        precision = precision or self._precision
        if precision not in self._runtimes:
            with self._lock:
                if precision not in self._runtimes:
                    from lc_integrations.encoders.local.runtime import Runtime

                    self._runtimes[precision] = Runtime(self.model, precision, self._device)
        return self._runtimes[precision]

    def plan(self, source: TokenizedText, spans: Sequence[Span], method: str, window: int) -> Plan:
        plan = METHODS[method](self._as_read(source), spans, Windowing(window, self.model.pools_prompt))
        return pooled_by(self.model.pooling, plan)

    def plan_alone(self, source: TokenizedText, with_tokens: bool) -> Plan:
        return pooled_by(self.model.pooling, self._plan_mean(source, with_tokens))

    def _plan_mean(self, source: TokenizedText, with_tokens: bool) -> Plan:
        source = self._as_read(source)
        if not (source.text or source.tokenizer.frame_overhead(source.prompt)):
            source = TokenizedText(" ", source.tokenizer)  # A pass needs at least one token.
        return plan_query(source, Windowing(self.model.max_tokens, self.model.pools_prompt), with_tokens)

    def _as_read(self, source: TokenizedText) -> TokenizedText:
        return self.model.chat_template.around(source) if self.model.chat_template else source

    def encode(
        self, jobs: Iterable[tuple[Tag, Plan]], dimensions: int, queries: bool = False
    ) -> Iterator[tuple[Tag, Encoded | DocumentError]]:
        jobs = ((tag, plan.without_repeats()) for tag, plan in jobs)
        for tag, plan, sums in run_plans(jobs, self.runtime):
            if not plan.chunks:
                yield tag, Encoded(np.empty((0, dimensions), np.float32))
                continue
            vectors = self._combine(plan, sums, dimensions)
            if not np.isfinite(vectors).all() and self.runtime().precision != "float32":
                [(_, _, sums)] = run_plans([(tag, plan)], lambda: self.runtime("float32"))
                vectors = self._combine(plan, sums, dimensions)
            if not np.isfinite(vectors).all():
                yield tag, DocumentError(_NOT_FINITE)
            elif plan.has_parts:
                yield (
                    tag,
                    Encoded(
                        vectors, parts_of(plan, sums, self.runtime().project, self._common(queries), queries)
                    ),
                )
            else:
                yield tag, Encoded(vectors)

    def _common(self, queries: bool) -> Vectors:
        """What all of this model's token states share, in queries or in documents."""
        if queries not in self._commons:
            model = self.model
            prompt = model.query_prompt if queries else model.document_prompt
            plans = (
                self._plan_mean(TokenizedText(text, model.tokenizer, prompt), False) for text in COMMONPLACE
            )
            windows = [window for plan in plans for window in plan.windows]
            total = np.concatenate(self.runtime().pool(windows)).sum(0)
            tokens = sum(pool.end - pool.start for window in windows for pool in window.pools)
            self._commons[queries] = self.runtime().project(total[None, None] / tokens)[0, 0]
        return self._commons[queries]

    def _combine(self, plan: Plan, sums: list[Vectors], dimensions: int) -> Vectors:
        self.tokens_encoded += plan.tokens
        with np.errstate(all="ignore"):
            return combine(
                np, plan, sums, self.runtime().project, dimensions, self.model.similarity != "cosine"
            )


def run_plans(
    jobs: Iterable[tuple[Tag, Plan]], load: Callable[[], Runtime]
) -> Iterator[tuple[Tag, Plan, list[Vectors]]]:
    """For each plan and each of its windows, the summed token states of each pool.

    Windows are batched across plans, and the batches run while the next plans are made.
    """
    running: deque[tuple[list[tuple[Tag, Plan]], list[tuple[list[int], Future[list[Vectors]]]]]] = deque()
    workers: ThreadPoolExecutor | None = None
    failure: list[Exception] = []

    def finish() -> Iterator[tuple[Tag, Plan, list[Vectors]]]:
        group, started = running.popleft()
        sums = {i: rows for batch, future in started for i, rows in zip(batch, future.result(), strict=True)}
        in_order = (sums.pop(i) for i in range(len(sums)))
        for tag, plan in group:
            yield tag, plan, [next(in_order) for _ in plan.windows]

    try:
        for group in _groups(jobs, load, failure):
            windows = [window for _, plan in group for window in plan.windows]
            lengths = [len(window.ids) for window in windows]
            packed = (
                batches_by_length(lengths, load().batch_budget(sum(lengths)), load().pads) if windows else []
            )
            started = []
            for batch in packed:
                work = [windows[i] for i in batch]
                if workers is None and len(packed) == 1:
                    # A lone batch, such as a query, runs here on all cores, and queues behind nothing.
                    future: Future[list[Vectors]] = Future()
                    future.set_result(load().pool(work))
                else:
                    workers = workers or load().start_workers()
                    future = workers.submit(load().pool, work, in_worker=True)
                started.append((batch, future))
            running.append((group, started))
            if len(running) > 1:
                yield from finish()
        while running:
            yield from finish()
    finally:
        if workers is not None:
            workers.shutdown(cancel_futures=True)
    if failure:
        raise failure[0]


def _groups(
    jobs: Iterable[tuple[Tag, Plan]], load: Callable[[], Runtime], failure: list[Exception]
) -> Iterator[list[tuple[Tag, Plan]]]:
    """Runs of jobs. An error in `jobs` is put in `failure`, so that the jobs before it still finish."""

    def share(job: tuple[Tag, Plan]) -> float:
        tokens = job[1].tokens
        return tokens / load().group_tokens if tokens else 1 / _MOST_IDLE_PLANS

    try:
        yield from batches(jobs, share=share)
    except Exception as error:
        failure.append(error)


def combine(
    arrays: ModuleType,
    plan: Plan,
    sums: Sequence[Any],
    project: Callable[[Any], Any],
    dimensions: int,
    keep_length: bool = False,
) -> Any:
    """Chunk vectors from each window's pooled sums. `arrays` is numpy or, for training's gradients, torch."""

    def lengths(vectors: Any) -> Any:
        return arrays.sqrt(arrays.linalg.vecdot(vectors, vectors))[..., None]

    shape = (len(plan.view_weights), plan.chunks)
    kind = {"dtype": arrays.float32, "device": sums[0].device}
    totals = arrays.zeros((*shape, sums[0].shape[1]), **kind)
    counts = arrays.zeros((*shape, 1), **kind)
    for window, rows in zip(plan.windows, sums, strict=True):
        at = 0
        for start, end, chunk, view, weight, parts, _ in window.pools:
            if not parts:
                totals[view, chunk] += weight * rows[at]
                counts[view, chunk, 0] += weight * (end - start)
            at += parts or 1
    views = project(totals / counts)[..., :dimensions]
    mixed = (views / lengths(views) * arrays.asarray(plan.view_weights, **kind)[:, None, None]).sum(0)
    return mixed / lengths(mixed) * (lengths(views[0]) if keep_length else 1)
