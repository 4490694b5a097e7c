"""Cut a stream into batches that are worth handling together."""

from collections.abc import Callable, Iterable, Iterator
from math import inf
from typing import TypeVar

Item = TypeVar("Item")


def batches(
    items: Iterable[Item], most: float = inf, share: Callable[[Item], float] = lambda _: 0
) -> Iterator[list[Item]]:
    """Each ends at `most` items, or once their shares add up to 1. Items before a stream's failure still come."""
    batch, filled = [], 0.0
    try:
        for item in items:
            batch.append(item)
            filled += share(item)
            if filled >= 1 or len(batch) >= most:
                yield batch
                batch, filled = [], 0.0
    except Exception:
        if batch:
            yield batch
        raise
    if batch:
        yield batch
