"""Attention over windows laid end to end: fused, banded, in bytes, and never holding a square of scores."""

import math
from typing import Any, NamedTuple

import numpy as np

from lc_integrations.encoders.local.tuned.heads import (
    KEY_ZERO,
    STEP,
    Columns,
    Head,
    aligned_zeros,
    round_heads,
    round_up,
)
from lc_integrations.encoders.local.tuned.lanes import (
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
    load,
    push_byte,
    store,
)
from lc_integrations.encoders.local.tuned.packing import HIDDEN
from lc_integrations.encoders.local.tuned.row_kernels import Array

_KEYS_A_TILE = 64
_LOG2_E = math.log2(math.e)
_KEY_ZEROS = np.full(4, KEY_ZERO, np.uint8).view(np.float32)[0]
_SHARE_BITS = math.log2(2 * KEY_ZERO - 1)  # Shares are unsigned, like keys.


class _Scratch(NamedTuple):
    queries: Array
    scores: Array
    sums: Array
    factors: Array


@inlined
def _sums(vectors: Array, first: int, count: int, factors: Array, start: int, step: int, apart: int) -> Any:
    """`STEP` weighted sums of `count` vectors; factor i of sum n is `factors[start + i * step + n * apart]`."""
    a = b = c = d = e = f = g = h = fill(0)
    for i in range(count):
        vector, at = load(vectors, first + i * LANES), start + i * step
        a = add_byte_products(a, item(factors, at), vector)
        b = add_byte_products(b, item(factors, at + apart), vector)
        c = add_byte_products(c, item(factors, at + 2 * apart), vector)
        d = add_byte_products(d, item(factors, at + 3 * apart), vector)
        if STEP == 8:
            e = add_byte_products(e, item(factors, at + 4 * apart), vector)
            f = add_byte_products(f, item(factors, at + 5 * apart), vector)
            g = add_byte_products(g, item(factors, at + 6 * apart), vector)
            h = add_byte_products(h, item(factors, at + 7 * apart), vector)
    return a, b, c, d, e, f, g, h


@inlined
def _add_values(
    values: Array, tile: int, keys: int, shares: Array, factors: Array, queries: int, sums: Array
) -> None:
    """Fade each query's sum by its first factor, and add a tile's values by their shares and its second factor."""
    size = sums.shape[1]
    for i in range(0, size, LANES):
        for first in range(0, queries, STEP):
            added = _sums(values, i * values.shape[1] + tile // 4 * LANES, keys // 4, shares, first, LANES, 1)
            for n in range(STEP):
                at = (first + n) * size + i
                fade, gain = item(factors, first + n), item(factors, LANES + first + n)
                store(sums, at, load(sums, at) * fade + from_integers(added[n]) * gain)


@inlined
def _attend_block(
    head: Head, first: int, length: int, reach: int, band: Array, scratch: _Scratch, out: Array, at: int
) -> None:
    """For the queries from `first` on, a running softmax over tiles of keys. Each lane is one query."""
    queries, scores, sums, factors = scratch
    quads, size, count = len(queries), sums.shape[1], min(LANES, length - first)
    for lane in range(count):
        for i in range(quads):
            queries[i, np.uint64(lane)] = item(head.queries, (first + lane) * quads + i)
    query_unit = load(head.query_units, first) * (_LOG2_E / math.sqrt(size) / LANES)
    peak, weight, zero = fill(HIDDEN), fill(0), fill(0)
    for i in range(quads):
        zero = add_byte_products(zero, _KEY_ZEROS, load(queries, i * LANES))
    zero = from_integers(zero) * query_unit
    for i in range(0, sums.size, LANES):
        store(sums, i, fill(0))

    end = round_up(min(length, first + LANES + reach), STEP)
    for tile in range(max(0, first - reach) // STEP * STEP, end, _KEYS_A_TILE):
        tile_keys, tile_peak, tile_weight = min(_KEYS_A_TILE, end - tile), fill(HIDDEN), fill(0)
        for step in range(tile, tile + tile_keys, STEP):
            products = _sums(queries, 0, quads, head.keys, step * quads, 1, quads)
            for n in range(STEP):
                key = step + n
                score = (from_integers(products[n]) * query_unit - zero) * item(head.key_units, key)
                # A share carries its value's unit, so that values of any size can be summed as integers.
                score = score + item(head.log_value_units, key)
                if len(band):
                    score = score + load(band, STEP + LANES - 1 + reach + first - key)
                store(scores, (key - tile) * LANES, score)
                tile_peak = larger(tile_peak, score)
        # Shares are rounded against their own tile's peak, so that one dominant key elsewhere costs no bits.
        for step in range(0, tile_keys, 4):
            shares = fill(0)
            for n in range(4):
                share = exp2(load(scores, (step + n) * LANES) - tile_peak + _SHARE_BITS)
                tile_weight = tile_weight + share * item(head.per_value_unit, tile + step + n)
                shares = push_byte(shares, share)
            store(scores, step // 4 * LANES, shares)
        earlier, peak = peak, larger(peak, tile_peak)
        fade, gain = exp2(earlier - peak), exp2(tile_peak - peak)
        weight = weight * fade + tile_weight * gain
        store(factors, 0, fade)
        store(factors, LANES, gain)
        _add_values(head.values, tile, tile_keys, scores, factors, count, sums)

    store(factors, 0, 1 / LANES / weight)
    for lane in range(count):
        for i in range(0, size, LANES):
            unmixed = hadamard(load(sums, lane * size + i))
            store(out, at + lane * out.shape[1] + i, unmixed * item(factors, lane))


@kernel
def attend(
    qkv: tuple[Columns, Columns, Columns],
    edges: Array,
    cos: Array,
    sin: Array,
    score_bias: Array,
    reach: int,
    group: int,
    size: int,
    first_head: int,
    last_head: int,
    out: Array,
) -> None:
    """`cos`, `score_bias` and `reach` may be empty or 0."""
    scratch = _Scratch(
        aligned_zeros(size // 4, LANES),
        aligned_zeros(_KEYS_A_TILE, LANES),
        aligned_zeros(LANES, size),
        aligned_zeros(2, LANES),
    )
    # Each key's mask is a slice of this: open for the queries within its reach.
    band = np.zeros(2 * (STEP + LANES + reach) if reach else 0, np.float32)
    for i in range(len(band)):
        band[i] = 0 if 0 <= i - (STEP + LANES - 1) <= 2 * reach else HIDDEN

    for window in range(len(edges) - 1):
        start, length = edges[window], edges[window + 1] - edges[window]
        heads = round_heads(qkv, start, length, first_head, last_head, group, size, cos, sin)
        for number, head in enumerate(heads, first_head):
            for i in range(score_bias.shape[1]):
                band[STEP + LANES - 1 + i] = score_bias[number, i] * _LOG2_E
            for first in range(0, length, LANES):
                at = (start + first) * out.shape[1] + number * size
                _attend_block(head, first, length, reach or length, band, scratch, out, at)
