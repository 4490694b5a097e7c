"""A window's attention heads, rounded to bytes with a unit for each token, and laid out for the kernel.

The processor multiplies four bytes at a time. Such a quad is kept in the bits of one float.
"""

from typing import Any, NamedTuple

import numpy as np

from lc_integrations.encoders.local.tuned.lanes import (
    HAS_VNNI,
    LANES,
    fill,
    hadamard,
    inlined,
    item,
    kernel,
    larger,
    largest,
    load,
    prefetch,
    push_byte,
    store,
    swap_halves,
)
from lc_integrations.encoders.local.tuned.packing import HIDDEN
from lc_integrations.encoders.local.tuned.row_kernels import Array, scaled

STEP = LANES // 4
"""How many keys or queries are taken at once: as many sums as stay in registers."""
KEY_ZERO = 128 if HAS_VNNI else 64
"""Keys are unsigned. Without VNNI, more than 7 bits of them could overflow."""
_SIGNED_TOP = 127
_LEAST_PEAK = 1e-4  # With less, a hidden key could count.


class Columns(NamedTuple):
    """Queries, keys or values: a product, and the column at which their heads begin."""

    products: Array
    scales: Array
    bias: Array
    first: int


class Head(NamedTuple):
    queries: Array
    keys: Array
    """A row a token, as for queries."""
    values: Array
    """For each vector of channels, a vector for every four tokens."""
    query_units: Array
    key_units: Array
    log_value_units: Array
    """In base 2; `HIDDEN` for the tokens that fill up the last step."""
    per_value_unit: Array


@inlined
def round_up(count: int, step: int) -> int:
    return (count + step - 1) // step * step


@kernel
def aligned_zeros(rows: int, columns: int) -> Array:
    """They start on a cache line: a vector that straddles two takes twice as long to load."""
    block = np.zeros(rows * columns + 16, np.float32)
    skip = -np.int64(block.ctypes.data) % 64 // 4
    return block[skip : skip + rows * columns].reshape(rows, columns)


@inlined
def _read_head(columns: Columns, row: int, head: int, cos: Array, sin: Array, half: int, out: Array) -> None:
    """One head of one row, rotated unless `half` is 0."""
    products, scales, bias, first_column = columns
    size = len(out)
    column = first_column + head * size
    for i in range(0, size, LANES):
        prefetch(products, (row + 1) * products.shape[1] + column + i)
        store(out, i, scaled(products, item(scales, row), bias, row, column + i))
    if half == size:  # The head is one vector, so the tables cover both its halves.
        store(
            out, 0, load(out, 0) * load(cos, row * size) + swap_halves(load(out, 0)) * load(sin, row * size)
        )
    else:
        for i in range(0, half, LANES):
            first, second = load(out, i), load(out, half + i)
            cosines, sines = load(cos, row * half + i), load(sin, row * half + i)
            store(out, i, first * cosines - second * sines)
            store(out, half + i, second * cosines + first * sines)


@inlined
def _mix(head: Array) -> float:
    """Spread its outliers, in place. Returns the largest magnitude."""
    peak = fill(_LEAST_PEAK)
    for i in range(0, len(head), LANES):
        mixed = hadamard(load(head, i))
        store(head, i, mixed)
        peak = larger(peak, larger(0.0 - mixed, mixed))
    return largest(peak)


@inlined
def _median(a: Any, b: Any, c: Any) -> Any:
    return a + b + c - larger(a, larger(b, c)) + larger(0.0 - a, larger(0.0 - b, 0.0 - c))


@kernel
def round_heads(
    qkv: tuple[Columns, Columns, Columns],
    start: int,
    length: int,
    first: int,
    last: int,
    group: int,
    size: int,
    cos: Array,
    sin: Array,
) -> list[Head]:
    """Heads `first:last`, of which each `group` shares a key and a value. Whole rows in order read quickest."""
    count, first_shared, half = last - first, first // group, cos.shape[1]
    shared = (last - 1) // group + 1 - first_shared
    room = round_up(length, LANES) + STEP  # The extra step keeps the heads out of each other's cache sets.
    quads = aligned_zeros(count + 2 * shared, room * size // 4).reshape(-1, size, room // 4)
    query_quads, key_quads, values = quads[:count], quads[count : count + shared], quads[count + shared :]
    queries, keys = query_quads.view(np.uint8), key_quads.view(np.uint8)
    query_units, units = aligned_zeros(count, room), aligned_zeros(3 * shared, room).reshape(shared, 3, room)
    floats, usual_keys = aligned_zeros(3, size), aligned_zeros(shared, size)
    query, key, value = floats[0], floats[1], floats[2]

    # What all keys share changes no softmax, but would take most of their bits. A median ignores one odd key.
    for head in range(shared):
        for sample in range(3):
            row = start + length * (2 * sample + 1) // 6
            _read_head(qkv[1], row, first_shared + head, cos, sin, half, floats[sample])
        for i in range(0, size, LANES):
            store(
                usual_keys,
                head * size + i,
                _median(load(floats, i), load(floats, size + i), load(floats, 2 * size + i)),
            )

    for token in range(round_up(length, STEP)):
        row = start + min(token, length - 1)
        for head in range(count):
            _read_head(qkv[0], row, first + head, cos, sin, half, query)
            query_units[head, token] = unit = _mix(query) / _SIGNED_TOP
            for i in range(0, size, LANES):
                store(queries, (head * room + token) * size + i, load(query, i) * (1 / unit))
        for head in range(shared):
            _read_head(qkv[1], row, first_shared + head, cos, sin, half, key)
            _read_head(qkv[2], row, first_shared + head, cos, sin, 0, value)
            for i in range(0, size, LANES):
                store(key, i, load(key, i) - load(usual_keys, head * size + i))
            key_unit, value_unit = _mix(key) / (KEY_ZERO - 1), _mix(value) / _SIGNED_TOP
            for i in range(0, size, LANES):
                store(keys, (head * room + token) * size + i, load(key, i) * (1 / key_unit) + KEY_ZERO)
                at = (head * size + i) * (room // 4) + token // 4 * LANES
                store(values, at, push_byte(load(values, at), load(value, i) * (1 / value_unit)))
            units[head, 0, token] = key_unit
            units[head, 1, token] = np.log2(np.float32(value_unit)) if token < length else HIDDEN
            units[head, 2, token] = 1 / value_unit
    return [
        Head(query_quads[i], key_quads[j], values[j], query_units[i], units[j, 0], units[j, 1], units[j, 2])
        for i, j in enumerate(np.arange(first, last) // group - first_shared)
    ]
