"""Batch windows across documents by a token budget, and run the batches while the next ones are planned."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TYPE_CHECKING, TypeVar

from lc_integrations.batches import batches
from lc_integrations.encoders.plans import Plan, Vectors, Window

if TYPE_CHECKING:
    from lc_integrations.encoders.runtime import Runtime

Tag = TypeVar("Tag")

# A group is sorted by length, so a larger one pads less but is read further ahead.
_BATCHES_A_GROUP = 4
# Plans with nothing to encode must not pile up either.
_MOST_IDLE_PLANS = 64
_LEAST_FILL = 0.9


def run_plans(
    jobs: Iterable[tuple[Tag, Plan]], load: Callable[[], Runtime], queries: bool
) -> Iterator[tuple[Tag, Plan, list[Vectors]]]:
    """For each plan and each of its windows, the summed token states of each pool."""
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
            packed = _packed(windows, load()) if windows else []
            started = []
            for batch in packed:
                work = [windows[i] for i in batch]
                if workers is None and len(packed) == 1:
                    # A lone batch, such as a query, runs here on all cores, and queues behind nothing.
                    future: Future[list[Vectors]] = Future()
                    future.set_result(load().pool(work, queries))
                else:
                    workers = workers or load().start_workers()
                    future = workers.submit(load().pool, work, queries, in_worker=True)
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
        return tokens / (_BATCHES_A_GROUP * load().tokens_at_once) if tokens else 1 / _MOST_IDLE_PLANS

    try:
        yield from batches(jobs, share=share)
    except Exception as error:
        failure.append(error)


def _packed(windows: Sequence[Window], runtime: Runtime) -> list[list[int]]:
    """Indices of windows, longest first, so that neighbours need little padding and workers end together."""
    lengths = [len(window.ids) for window in windows]
    budget = runtime.batch_budget(sum(lengths))
    packed: list[list[int]] = []
    tokens = 0
    for i in sorted(range(len(windows)), key=lambda i: -lengths[i]):
        batch = packed[-1] if packed else []
        padded = (len(batch) + 1) * lengths[batch[0]] if batch and runtime.pads else tokens + lengths[i]
        if not batch or padded > budget or tokens + lengths[i] < _LEAST_FILL * padded:
            packed.append([])
            tokens = 0
        packed[-1].append(i)
        tokens += lengths[i]
    return packed
