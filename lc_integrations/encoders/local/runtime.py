"""A model loaded on a device: windows in, pooled token states out."""

import warnings
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from itertools import accumulate, pairwise
from typing import Any, Protocol, cast
from weakref import WeakSet

import numpy as np
import torch
from torch import Tensor

from lc_integrations.documents import Vectors
from lc_integrations.encoders.local import hardware
from lc_integrations.encoders.local.model import LocalModel
from lc_integrations.encoders.local.stock import load_stock
from lc_integrations.encoders.local.tuned import load_tuned
from lc_integrations.errors import LateChunkingError, LateChunkingWarning
from lc_integrations.planning.plans import Window

# A larger batch outgrows the memory that the allocator keeps for reuse. A narrow model has room for twice as many.
_CPU_BATCH_TOKENS = 512
_NARROW_DIMENSIONS = 384
_GPU_BATCH_TOKENS = 32_768
_SMALLEST_SHARED_BATCH = 256


class Backbone(Protocol):
    precision: str
    pads: bool

    def __call__(self, ids: Tensor, lengths: list[int]) -> Tensor:
        """A float32 state for each token of windows laid end to end."""


class Runtime:
    def __init__(self, model: LocalModel, precision: str, device: str | None) -> None:
        self.device = hardware.resolve_device(device)
        self._live_workers: WeakSet[ThreadPoolExecutor] = WeakSet()
        with torch.no_grad():
            tuned = _tuned_backbone(model, precision, self.device)
            self.backbone: Backbone = tuned or load_stock(model, precision, self.device)
        self.pads, self.precision = self.backbone.pads, self.backbone.precision
        self._projection = load_projection(model)
        on_cpu = _CPU_BATCH_TOKENS * (2 if model.dimensions <= _NARROW_DIMENSIONS else 1)
        self._batch_tokens = on_cpu if self.device.type == "cpu" else _GPU_BATCH_TOKENS

    @property
    def _workers(self) -> int:
        return hardware.cpu_workers() if self.device.type == "cpu" else 1

    @property
    def group_tokens(self) -> int:
        """How many are sorted by length together. A larger group pads less, but is read further ahead."""
        return (8 if self.pads else 4) * self._workers * self._batch_tokens

    def batch_budget(self, tokens: int) -> int:
        """Tokens a batch, when this many are waiting: fewer than usual if a worker would stay idle."""
        return min(self._batch_tokens, max(_SMALLEST_SHARED_BATCH, -(-tokens // self._workers)))

    def start_workers(self) -> ThreadPoolExecutor:
        workers = hardware.start_workers(self._workers)
        self._live_workers.add(workers)
        return workers

    def pool(self, windows: Sequence[Window], in_worker: bool = False) -> list[Vectors]:
        """For each window, the sum of the token states in each of its pools."""
        # While workers hold the cores, another caller's threads would wait for each other at every step.
        threads = 1 if self._live_workers and not in_worker else hardware.cpu_threads()
        limited = threads < torch.get_num_threads()
        try:
            with (
                torch.inference_mode(),
                hardware.openmp().limit(limits=threads) if limited else nullcontext(),
            ):
                sums = pooled_states(self.backbone, self.device, windows).cpu().numpy()
            edges = accumulate((window.rows for window in windows), initial=0)
            return [sums[start:end] for start, end in pairwise(edges)]
        except torch.OutOfMemoryError:
            if len(windows) == 1:
                raise LateChunkingError(
                    f"{self.device} ran out of memory on one window of {len(windows[0].ids)} tokens. "
                    'Free some, or pass a smaller window or device="cpu".'
                ) from None
        # Retried out here, where the error no longer holds the failed batch's tensors.
        self._batch_tokens = min(self._batch_tokens, sum(len(window.ids) for window in windows) // 2)
        half = len(windows) // 2
        return self.pool(windows[:half], in_worker) + self.pool(windows[half:], in_worker)

    def project(self, means: Vectors) -> Vectors:
        """Apply the layers that the model has after its pooling."""
        if self._projection is None:
            return means
        with torch.inference_mode():
            return projected(self._projection, torch.from_numpy(means)).numpy()


def _tuned_backbone(model: LocalModel, precision: str, device: torch.device) -> Backbone | None:
    """It uses private operators of torch and numba. A short pass shows whether this build has them all."""
    try:
        if network := load_tuned(model, precision, device):
            network(torch.zeros(4, dtype=torch.long, device=device), [4])
    except (LateChunkingError, torch.OutOfMemoryError):
        raise
    except Exception as error:
        cause = f"{type(error).__name__}: {error}".partition("\n")[0][:200]
        message = f"Our faster forward pass cannot run here ({cause}), so transformers runs {model.name}."
        warnings.warn(LateChunkingWarning(message), stacklevel=1)
        return None
    return network


def pooled_states(backbone: Backbone, device: torch.device, windows: Sequence[Window]) -> Tensor:
    """The sum of the token states in each pool of each window."""
    lengths = [len(window.ids) for window in windows]
    ranges = np.array(
        [
            (offset + start, end - start)
            for window, offset in zip(windows, accumulate(lengths, initial=0), strict=False)
            for pool in window.pools
            for start, end in pairwise(pool.edges)
        ]
    )
    starts, sizes = ranges.T
    bags = sizes.cumsum() - sizes
    members = np.arange(sizes.sum()) + np.repeat(starts - bags, sizes)
    ids = np.concatenate([window.ids for window in windows], dtype=np.int64)
    ids_there, members_there, bags_there = (torch.from_numpy(a).to(device) for a in (ids, members, bags))
    states = backbone(ids_there, lengths)
    return torch.nn.functional.embedding_bag(members_there, states, bags_there, mode="sum")


def projected(projection: torch.nn.Module, means: Tensor) -> Tensor:
    features = projection({"sentence_embedding": means.flatten(0, 1)})
    return features["sentence_embedding"].reshape(*means.shape[:2], -1)


def load_projection(model: LocalModel) -> torch.nn.Module | None:
    if not model.projections:
        return None
    from sentence_transformers.util import import_from_string

    layers = (cast(Any, import_from_string(kind)).load(str(folder)) for kind, folder in model.projections)
    return torch.nn.Sequential(*layers).float().eval()
