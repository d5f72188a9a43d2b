"""The items whose factors have the largest products with each of many users'."""

from typing import Any

import numpy as np

from app.engine import kernels
from app.engine.kernels import (
    F32Cube,
    F32s,
    F32Table,
    I32s,
    I64s,
    OutF32Table,
    OutI32s,
    OutI32Table,
    OutI64s,
    helper,
    reordered,
)

# So many items are scored at once, for four users at a time.
TILE = 32


@helper
def score_four(tile: Any, a: Any, b: Any, c: Any, d: Any, scores: Any) -> None:
    """`scores[k]` becomes the k-th user's factors times the tile, which is factors × items."""
    y = kernels.vectors.row_of(tile, 0, TILE)
    first, second, third, fourth = y * a[0], y * b[0], y * c[0], y * d[0]
    for factor in range(np.uint64(1), np.uint64(len(tile))):
        y = kernels.vectors.row_of(tile, factor, TILE)
        first, second = first + y * a[factor], second + y * b[factor]
        third, fourth = third + y * c[factor], fourth + y * d[factor]
    kernels.vectors.set_row(scores, 0, first)
    kernels.vectors.set_row(scores, 1, second)
    kernels.vectors.set_row(scores, 2, third)
    kernels.vectors.set_row(scores, 3, fourth)


@helper
def insert(item: int, score: float, items: Any, values: Any) -> None:
    """Puts the item in its place in a list that is best first, if it has one. Equal scores go by item."""
    place = len(items)
    while place and (
        values[place - 1] < score or (values[place - 1] == score and (items[place - 1] < 0 or item < items[place - 1]))
    ):
        place -= 1
        if place + 1 < len(items):
            items[place + 1], values[place + 1] = items[place], values[place]
    if place < len(items):
        items[place], values[place] = item, score


@reordered
def largest_products(
    tiles: F32Cube,
    order: I32s,
    bounds: F32s,
    users: F32Table,
    norms: F32s,
    skipped: I32s,
    ends: I64s,
    cursors: OutI64s,
    active: OutI32s,
    scores: OutF32Table,
    items: OutI32Table,
    values: OutF32Table,
) -> None:
    """Keeps in `items` and `values` (users × k) each user's best items. They start as −1 and the lowest score wanted.

    `tiles` has the factors of the items in `order`, and no item from tile t on has a norm over `bounds[t]`. User u
    leaves out the places in `order` that are in `skipped[cursors[u] : ends[u]]`, which ascend. `active` has room for
    four more than the users, and `scores` is 4 × TILE.
    """
    count, last = len(users), items.shape[1] - 1
    for user in range(count):
        active[user] = user
    for number in range(len(tiles)):
        kept = 0
        for k in range(count):
            user = active[kept] = active[k]
            kept += norms[user] * bounds[number] >= values[user, last]
        if not (count := kept):
            break
        for k in range(count, count + 3):
            active[k] = active[0]
        for at in range(0, count, 4):
            a, b, c, d = active[at], active[at + 1], active[at + 2], active[at + 3]
            score_four(tiles[number], users[a], users[b], users[c], users[d], scores)
            for k in range(min(4, count - at)):
                user, reaching = active[at + k], 0
                bar = values[user, last]
                for column in range(TILE):
                    reaching |= scores[k, column] >= bar
                if not reaching:
                    continue
                for column in range(min(TILE, len(order) - number * TILE)):
                    if scores[k, column] >= values[user, last]:
                        place = number * TILE + column
                        while cursors[user] < ends[user] and skipped[cursors[user]] < place:
                            cursors[user] += 1
                        if cursors[user] == ends[user] or skipped[cursors[user]] != place:
                            insert(order[place], scores[k, column], items[user], values[user])
