"""Attention over windows laid end to end: fused, banded, and never holding a square of scores.

Each head of each token is rounded to bytes, with a unit of its own. Both products multiply four bytes at a time,
and such a quad is kept in the bits of one float.
"""

import math
from typing import Any

import numpy as np

from lc_integrations.encoders.local.tuned.lanes import (
    HAS_VNNI,
    LANES,
    add_byte_products,
    exp2,
    fill,
    from_integers,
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

_KEYS_A_TILE = 64
_ROWS = LANES // 4  # as many sums as stay in registers
_SAMPLED_KEYS = 4
_LOG2_E = math.log2(math.e)

# Queries and values are signed. Keys and shares are not, and without VNNI only 7 bits of them cannot overflow.
_SIGNED_TOP, _KEY_ZERO = 127, 128 if HAS_VNNI else 64
_KEY_ZEROS = np.full(4, _KEY_ZERO, np.uint8).view(np.float32)[0]
_SHARE_BITS = math.log2(2 * _KEY_ZERO - 1)
_LEAST_PEAK = 1e-4  # With less, a hidden key could count.
# The rows of a head's units, which have a column for each token.
_QUERY_UNIT, _KEY_UNIT, _LOG_VALUE_UNIT, _PER_VALUE_UNIT = range(4)


@inlined
def _round_up(count: int, step: int) -> int:
    return (count + step - 1) // step * step


@inlined
def _sums(vectors: Array, first: int, count: int, factors: Array, start: int, step: int, apart: int) -> Any:
    """`_ROWS` weighted sums of `count` vectors; factor i of sum n is `factors[start + i * step + n * apart]`."""
    a = b = c = d = e = f = g = h = fill(0)
    for i in range(count):
        vector, at = load(vectors, first + i * LANES), start + i * step
        a = add_byte_products(a, item(factors, at), vector)
        b = add_byte_products(b, item(factors, at + apart), vector)
        c = add_byte_products(c, item(factors, at + 2 * apart), vector)
        d = add_byte_products(d, item(factors, at + 3 * apart), vector)
        if _ROWS == 8:
            e = add_byte_products(e, item(factors, at + 4 * apart), vector)
            f = add_byte_products(f, item(factors, at + 5 * apart), vector)
            g = add_byte_products(g, item(factors, at + 6 * apart), vector)
            h = add_byte_products(h, item(factors, at + 7 * apart), vector)
    return a, b, c, d, e, f, g, h


@inlined
def _read_head(product: Any, row: int, column: int, cos: Array, sin: Array, half: int, out: Array) -> None:
    """One head of one row, rotated unless `half` is 0."""
    products, scales, bias = product
    size = len(out)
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
def _round_window(
    product: Any,
    start: int,
    length: int,
    first_column: int,
    cos: Array,
    sin: Array,
    floats: Array,
    rounded: Any,
) -> None:
    """Fills `rounded`. The last token is repeated up to a whole step of keys, and those copies are hidden."""
    queries, keys, values, units = rounded
    (heads, room, size), width, half = keys.shape, product[0].shape[1] // 3, cos.shape[1]
    query, key, value, usual_keys = floats[0], floats[1], floats[2], floats[3:]
    # What all keys share changes no softmax, but would take most of their bits.
    usual_keys[:] = 0
    for sample in range(_SAMPLED_KEYS):
        row = start + length * (2 * sample + 1) // (2 * _SAMPLED_KEYS)
        for head in range(heads):
            _read_head(product, row, width + first_column + head * size, cos, sin, half, key)
            for i in range(0, size, LANES):
                store(usual_keys[head], i, load(usual_keys[head], i) + load(key, i) * (1 / _SAMPLED_KEYS))
    for token in range(_round_up(length, _ROWS)):
        row = start + min(token, length - 1)
        for head in range(heads):
            column = first_column + head * size
            _read_head(product, row, column, cos, sin, half, query)
            _read_head(product, row, width + column, cos, sin, half, key)
            _read_head(product, row, 2 * width + column, cos, sin, 0, value)
            for i in range(0, size, LANES):
                store(key, i, load(key, i) - load(usual_keys[head], i))
            query_unit, value_unit = _mix(query) / _SIGNED_TOP, _mix(value) / _SIGNED_TOP
            key_unit = _mix(key) / (_KEY_ZERO - 1)
            for i in range(0, size, LANES):
                at = (head * room + token) * size + i
                store(queries, at, load(query, i) * (1 / query_unit))
                store(keys, at, load(key, i) * (1 / key_unit) + _KEY_ZERO)
                # A quad of values is one channel of four tokens.
                at = (head * size + i) * (room // 4) + token // 4 * LANES
                store(values, at, push_byte(load(values, at), load(value, i) * (1 / value_unit)))
            units[head, _QUERY_UNIT, token], units[head, _KEY_UNIT, token] = query_unit, key_unit
            units[head, _LOG_VALUE_UNIT, token] = (
                math.log2(np.float32(value_unit)) if token < length else HIDDEN
            )
            units[head, _PER_VALUE_UNIT, token] = 1 / value_unit


@inlined
def _add_values(
    values: Array, tile: int, keys: int, shares: Array, factors: Array, queries: int, sums: Array
) -> None:
    """Fade each query's sum by its first factor, and add a tile's values by their shares and its second factor."""
    size = sums.shape[1]
    for i in range(0, size, LANES):
        for first in range(0, queries, _ROWS):
            added = _sums(values, i * values.shape[1] + tile // 4 * LANES, keys // 4, shares, first, LANES, 1)
            for n in range(_ROWS):
                at, fade, gain = (
                    (first + n) * size + i,
                    item(factors, first + n),
                    item(factors, LANES + first + n),
                )
                store(sums, at, load(sums, at) * fade + from_integers(added[n]) * gain)


@inlined
def _attend_block(
    head: Any, first: int, length: int, reach: int, band: Array, scratch: Any, out: Array, at: int
) -> None:
    """For the queries from `first` on, a running softmax over tiles of keys. Each lane is one query."""
    all_queries, keys, values, units = head
    queries, scores, sums, factors = scratch
    quads, size, count = len(queries), sums.shape[1], min(LANES, length - first)
    for lane in range(count):
        for i in range(quads):
            queries[i, np.uint64(lane)] = item(all_queries, (first + lane) * quads + i)
    query_unit = load(units[_QUERY_UNIT], first) * (_LOG2_E / math.sqrt(size) / LANES)
    peak, weight, zero = fill(HIDDEN), fill(0), fill(0)
    for i in range(quads):
        zero = add_byte_products(zero, _KEY_ZEROS, load(queries, i * LANES))
    zero = from_integers(zero) * query_unit
    for i in range(0, sums.size, LANES):
        store(sums, i, fill(0))

    end = _round_up(min(length, first + LANES + reach), _ROWS)
    for tile in range(max(0, first - reach) // _ROWS * _ROWS, end, _KEYS_A_TILE):
        tile_keys, tile_peak, tile_weight = min(_KEYS_A_TILE, end - tile), fill(HIDDEN), fill(0)
        for step in range(tile, tile + tile_keys, _ROWS):
            products = _sums(queries, 0, quads, keys, step * quads, 1, quads)
            for n in range(_ROWS):
                key = step + n
                score = (from_integers(products[n]) * query_unit - zero) * item(units[_KEY_UNIT], key)
                # A share carries its value's unit, so that values of any size can be summed as integers.
                score = score + item(units[_LOG_VALUE_UNIT], key)
                if len(band):
                    score = score + load(band, _ROWS + LANES - 1 + reach + first - key)
                store(scores, (key - tile) * LANES, score)
                tile_peak = larger(tile_peak, score)
        # Shares are rounded against their own tile's peak, so that one dominant key elsewhere costs no bits.
        for step in range(0, tile_keys, 4):
            shares = fill(0)
            for n in range(4):
                share = exp2(load(scores, (step + n) * LANES) - (tile_peak - _SHARE_BITS))
                tile_weight = tile_weight + share * item(units[_PER_VALUE_UNIT], tile + step + n)
                shares = push_byte(shares, share)
            store(scores, step // 4 * LANES, shares)
        earlier, peak = peak, larger(peak, tile_peak)
        fade, gain = exp2(earlier - peak), exp2(tile_peak - peak)
        weight = weight * fade + tile_weight * gain
        store(factors, 0, fade)
        store(factors, LANES, gain)
        _add_values(values, tile, tile_keys, scores, factors, count, sums)

    store(factors, 0, 1 / LANES / weight)
    for lane in range(count):
        for i in range(0, size, LANES):
            unmixed = hadamard(load(sums, lane * size + i))
            store(out, at + lane * out.shape[1] + i, unmixed * item(factors, lane))


@kernel
def _buffer(layers: int, rows: int, columns: int) -> Array:
    """Zeros that start on a cache line: a vector that straddles two takes twice as long to load."""
    count = layers * rows * columns
    block = np.zeros(count + 16, np.float32)
    skip = -np.int64(block.ctypes.data) % 64 // 4
    return block[skip : skip + count].reshape(layers, rows, columns)


@kernel
def attend(
    products: Array,
    scales: Array,
    bias: Array,
    edges: Array,
    cos: Array,
    sin: Array,
    score_bias: Array,
    reach: int,
    size: int,
    first_head: int,
    last_head: int,
    out: Array,
) -> None:
    """`products` holds queries, keys and values side by side. `cos`, `score_bias` and `reach` may be empty or 0."""
    heads, quads, room = last_head - first_head, size // 4, 0
    for window in range(len(edges) - 1):
        # The extra step keeps the heads out of each other's cache sets.
        room = max(room, _round_up(edges[window + 1] - edges[window], LANES) + _ROWS)
    queries, keys, values = (
        _buffer(heads, room, quads),
        _buffer(heads, room, quads),
        _buffer(heads, size, room // 4),
    )
    units, floats = _buffer(heads, 4, room), _buffer(1, 3 + heads, size)[0]
    rounded = queries.view(np.uint8), keys.view(np.uint8), values, units
    scratch = (
        _buffer(1, quads, LANES)[0],
        _buffer(1, _KEYS_A_TILE, LANES)[0],
        _buffer(1, LANES, size)[0],
        _buffer(1, 2, LANES)[0],
    )
    # Each key's mask is a slice of this: open for the queries within its reach.
    band = np.zeros(2 * (_ROWS + LANES + reach) if reach else 0, np.float32)
    for i in range(len(band)):
        band[i] = 0 if 0 <= i - (_ROWS + LANES - 1) <= 2 * reach else HIDDEN

    for window in range(len(edges) - 1):
        start, length = edges[window], edges[window + 1] - edges[window]
        _round_window((products, scales, bias), start, length, first_head * size, cos, sin, floats, rounded)
        for head in range(heads):
            for i in range(score_bias.shape[1]):
                band[_ROWS + LANES - 1 + i] = score_bias[first_head + head, i] * _LOG2_E
            own = queries[head], keys[head], values[head], units[head]
            for first in range(0, length, LANES):
                at = (start + first) * out.shape[1] + (first_head + head) * size
                _attend_block(own, first, length, reach or length, band, scratch, out, at)
