"""How much is held in memory at once."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

T = TypeVar("T")

# A count of rows or cells bounds nothing, since one cell may hold 100,000 characters.
BATCH_BYTES = 8 * 2**20
# What a cell counts for besides its text.
CELL_BYTES = 32
# An item or a user takes as much memory besides its values as this many cells.
RECORD_CELLS = 16


def bounded(things: Iterable[T], size: Callable[[T], int], limit: int | None = None) -> Iterator[list[T]]:
    """In order, in lists that end once their sizes reach the limit, which is `BATCH_BYTES` unless given."""
    batch: list[T] = []
    total, limit = 0, limit or BATCH_BYTES
    for thing in things:
        batch.append(thing)
        total += size(thing)
        if total >= limit:
            yield batch
            batch, total = [], 0
    if batch:
        yield batch
