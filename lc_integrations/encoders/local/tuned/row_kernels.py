"""The steps between two int8 products, each in one pass over a token's row.

A product arrives unscaled: its value is `products[row] * scales[row] + bias`.
"""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from lc_integrations.encoders.local.tuned.lanes import (
    LANES,
    exp2,
    fill,
    hadamard,
    inlined,
    kernel,
    larger,
    largest,
    load,
    store,
    total,
)

Array: TypeAlias = NDArray[Any]


@inlined
def scaled(products: Array, scale: float, bias: Array, row: int, column: int) -> Any:
    return load(products, row * products.shape[1] + column) * scale + load(bias, column)


@inlined
def _normalise(
    source: Array, start: int, weight: Array, bias: Array, eps: float, out: Array, at: int
) -> None:
    width = len(weight)
    sums, squares = fill(0), fill(0)
    for column in range(0, width, LANES):
        sums = sums + load(source, start + column)
    mean = total(sums) / width
    for column in range(0, width, LANES):
        centred = load(source, start + column) - mean
        squares = squares + centred * centred
    inverse = 1 / np.sqrt(total(squares) / width + eps)
    for column in range(0, width, LANES):
        standard = (load(source, start + column) - mean) * inverse
        store(out, at + column, standard * load(weight, column) + load(bias, column))


@inlined
def _gelu(value: Any) -> Any:
    """The tanh form, as a sigmoid in base 2; its error is far below one step of int8."""
    low = larger(-8.0, value)
    return low / (1.0 + exp2(low * (low * low * -0.10294324 - 2.3022082)))


@inlined
def _quantise(
    source: Array, start: int, evening: Array, top: int, scratch: Array, out: Array, row: int
) -> float:
    """Even out the channels, spread what outliers remain, and round to `top` steps either side of `top + 1`."""
    width = len(evening)
    peak = fill(1e-20)
    for column in range(0, width, LANES):
        mixed = hadamard(load(source, start + column) * load(evening, column))
        store(scratch, column, mixed)
        peak = larger(peak, larger(0.0 - mixed, mixed))
    scale = largest(peak) / top
    inverse = 1 / scale
    for column in range(0, width, LANES):
        store(out, row * width + column, load(scratch, column) * inverse + (top + 1))
    return scale


@kernel
def quantise(
    states: Array, weight: Array, bias: Array, eps: float, evening: Array, top: int, out: Array, scales: Array
) -> None:
    """Quantise each row, after a layer norm unless `weight` is empty."""
    width = states.shape[1]
    scratch = np.empty(width, np.float32)
    for row in range(len(states)):
        if len(weight):
            _normalise(states, row * width, weight, bias, eps, scratch, 0)
            scales[row] = _quantise(scratch, 0, evening, top, scratch, out, row)
        else:
            scales[row] = _quantise(states, row * width, evening, top, scratch, out, row)


@kernel
def quantise_gelu(
    products: Array, scales: Array, bias: Array, evening: Array, top: int, out: Array, out_scales: Array
) -> None:
    """GELU, gated if the product is twice as wide as the output."""
    width = len(evening)
    scratch = np.empty(width, np.float32)
    for row in range(len(scales)):
        for column in range(0, width, LANES):
            active = _gelu(scaled(products, scales[row], bias, row, column))
            if products.shape[1] > width:
                active = active * scaled(products, scales[row], bias, row, width + column)
            store(scratch, column, active)
        out_scales[row] = _quantise(scratch, 0, evening, top, scratch, out, row)


@kernel
def add(
    states: Array, products: Array, scales: Array, bias: Array, weight: Array, shift: Array, eps: float
) -> None:
    """Add a product to `states` in place, then take the layer norm unless `weight` is empty."""
    width = states.shape[1]
    for row in range(len(states)):
        start = row * width
        for column in range(0, width, LANES):
            update = scaled(products, scales[row], bias, row, column)
            store(states, start + column, load(states, start + column) + update)
        if len(weight):
            _normalise(states, start, weight, shift, eps, states, start)


@kernel
def value_of(products: Array, scales: Array, bias: Array) -> Array:
    width = products.shape[1]
    out = np.empty((len(scales), width), np.float32)
    for row in range(len(scales)):
        for column in range(0, width, LANES):
            store(out, row * width + column, scaled(products, scales[row], bias, row, column))
    return out


@kernel
def gelu(states: Array) -> Array:
    out = np.empty_like(states)
    for i in range(0, states.size, LANES):
        store(out, i, _gelu(load(states, i)))
    return out


@kernel
def root_mean_square_norm(states: Array, gains: Array, eps: float) -> Array:
    width, out = states.shape[1], np.empty_like(states)
    for start in range(0, states.size, width):
        squares = fill(0)
        for column in range(0, width, LANES):
            squares = squares + load(states, start + column) * load(states, start + column)
        inverse = 1 / np.sqrt(total(squares) / width + eps)
        for column in range(0, width, LANES):
            store(out, start + column, load(states, start + column) * inverse * load(gains, column))
    return out
