"""A layer's steps on a CPU: int8 products from oneDNN, and fused kernels for all that lies between them."""

from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from lc_integrations.encoders.local.hardware import cpu_has, has_bfloat16
from lc_integrations.encoders.local.tuned import attention_kernel, row_kernels
from lc_integrations.encoders.local.tuned.float_steps import Norm
from lc_integrations.encoders.local.tuned.heads import Columns
from lc_integrations.encoders.local.tuned.lanes import LANES
from lc_integrations.encoders.local.tuned.packing import Attention, Packing
from lc_integrations.encoders.local.tuned.row_kernels import Array

# oneDNN builds a kernel for each number of rows, so few numbers should occur.
_ROW_STEP = 16
_SHARED_ATTENTION_TOKENS = 256
_NO_NORM = (np.empty(0, np.float32), np.empty(0, np.float32), 0.0)
_NOTHING = np.empty((0, 0), np.float32)


def activation_steps() -> int:
    """Without VNNI, pairs of products are summed in 16 bits, which only 7-bit inputs cannot overflow."""
    return 127 if cpu_has("avx512_vnni", "avx_vnni") else 63


class Quantised(NamedTuple):
    """A weight for inputs that are multiplied by `evening` and mixed by a Hadamard matrix."""

    weight: Tensor
    scales: Tensor
    bias: Tensor
    evening: Tensor


class Product(NamedTuple):
    unscaled: Array
    row_scales: Array
    bias: Array


class Int8Linear:
    def __init__(self, quantised: Quantised, top: int) -> None:
        self._weight = torch.ops.onednn.qlinear_prepack(quantised.weight, [1024, quantised.weight.shape[1]])
        self._scales, self._zeros = (
            quantised.scales.clone(),
            torch.zeros(len(quantised.scales), dtype=torch.long),
        )
        self._bias, self.evening, self.top = (
            quantised.bias.numpy().copy(),
            quantised.evening.numpy().copy(),
            top,
        )
        # bfloat16 halves what the next kernel must read, and errs far less than the inputs' rounding.
        halved = has_bfloat16(Int8Steps.device)
        self._dtype, self._held_as = (
            (torch.bfloat16, torch.uint16) if halved else (torch.float32, torch.float32)
        )

    def inputs(self, rows: int) -> tuple[Array, Array]:
        """Room for quantised rows and their scales. Rows added to round up the count are never read back."""
        padded = rows if rows < 2 * _ROW_STEP else -(-rows // _ROW_STEP) * _ROW_STEP
        return np.empty((padded, len(self.evening)), np.uint8), np.empty(rows, np.float32)

    def __call__(self, inputs: Array, row_scales: Array) -> Product:
        unscaled = torch.ops.onednn.qlinear_pointwise.default(
            torch.from_numpy(inputs), 1.0, self.top + 1, self._weight, self._scales, self._zeros,
            None, 1.0, 0, self._dtype, "none", [], "",
        )  # fmt: skip
        return Product(unscaled.view(self._held_as).numpy(), row_scales, self._bias)


class Int8Steps:
    precision = "int8"
    dtype = torch.float32
    device = torch.device("cpu")

    def __init__(self, weights: dict[str, Quantised]) -> None:
        self._weights, self._top = weights, activation_steps()
        # Having once freed a block this large, glibc keeps smaller ones for reuse. Otherwise it hands each
        # product's memory back to the kernel, and page faults take a quarter of the time.
        np.empty(31 << 20, np.uint8)

    def linear(self, name: str, read: object) -> Int8Linear:
        return Int8Linear(self._weights.pop(name), self._top)

    @staticmethod
    def project(states: Tensor, linear: Int8Linear, norm: Norm | None = None) -> Product:
        inputs = linear.inputs(len(states))
        row_kernels.quantise(states.numpy(), *_arrays(norm), linear.evening, linear.top, *inputs)
        return linear(*inputs)

    def project_gelu(self, hidden: Product, linear: Int8Linear, gated: bool) -> Product:
        inputs = linear.inputs(len(hidden.row_scales))
        row_kernels.quantise_gelu(*hidden, linear.evening, linear.top, *inputs)
        return linear(*inputs)

    def add(self, states: Tensor, update: Product, norm: Norm | None = None) -> Tensor:
        row_kernels.add(states.numpy(), *update, *_arrays(norm))
        return states

    @staticmethod
    def attend(qkv: Product, packing: Packing, attention: Attention) -> Tensor:
        width = qkv.unscaled.shape[1] // 3
        thirds = [Columns(*qkv, first) for first in (0, width, 2 * width)]
        return attend(thirds, packing, attention, width // attention.heads)


def attend(qkv: list[Columns], packing: Packing, attention: Attention, size: int, group: int = 1) -> Tensor:
    """Heads have `size` channels, and each `group` of them shares a key and a value."""
    heads = attention.heads
    out = torch.empty(len(packing.positions), heads * size)
    cos, sin = [part.numpy() for part in attention.rotation] if attention.rotation else [_NOTHING] * 2
    if 2 * cos.shape[1] == LANES:
        cos, sin = np.hstack([cos, cos]), np.hstack([-sin, sin])
    edges = packing.edges.numpy().astype(np.intp)
    bias = _NOTHING if attention.bias is None else attention.bias.contiguous().numpy()
    arguments = tuple(qkv), edges, cos, sin, bias, attention.reach or 0, group, size

    def attend_share(share: int) -> None:
        attention_kernel.attend(
            *arguments, heads * share // shares, heads * (share + 1) // shares, out.numpy()
        )

    shares = min(heads, torch.get_num_threads()) if packing.longest >= _SHARED_ATTENTION_TOKENS else 1
    if shares == 1:
        attend_share(0)
    else:
        with ThreadPoolExecutor(shares) as threads:
            list(threads.map(attend_share, range(shares)))
    return out


def _arrays(norm: Norm | None) -> tuple[Array, Array, float]:
    return (norm.weight.numpy(), norm.bias.numpy(), norm.eps) if norm else _NO_NORM
