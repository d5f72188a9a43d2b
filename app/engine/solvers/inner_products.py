"""An exact search for the items whose factors have the largest products with each of many users'.

Items are scored from the longest vector down. A product is at most that of the two lengths, so a user is done once no
item that is left could reach their list. Most of a catalog has few rows, and so short vectors.
"""

from collections.abc import Sequence

import numpy as np

from app.engine.arrays import NO_INDICES, Floats, Ints, Mask, kept_offsets, offsets, padded, pair_codes, row_ids
from app.engine.kernels.inner_products import TILE, largest_products
from app.engine.runtime.cache import DERIVED
from app.engine.runtime.threads import in_parts
from app.engine.solvers.least_squares import in_cache_lines

USERS_AT_ONCE = 128
# A bound is raised by this factor, which is far more than rounding can add to a product.
ROUNDING = 1.001


class InnerProducts:
    """Searches the eligible items, but for those whose factors are all 0."""

    def __init__(self, factors: Floats, eligible: Mask) -> None:
        self.eligible, norms = eligible.copy(), np.sqrt(np.einsum("ij,ij->i", factors, factors, dtype=np.float64))
        searched = np.flatnonzero(padded(eligible, len(factors)) & (norms > 0))
        self._order = searched[np.argsort(-norms[searched])].astype(np.int32)
        self._bounds = (norms[self._order[::TILE]] * ROUNDING).astype(np.float32)
        self._places = np.full(len(eligible), -1, np.int32)
        self._places[self._order] = np.arange(len(searched))
        shape = (len(self._bounds), factors.shape[1], TILE)
        filled = np.resize(self._order, len(self._bounds) * TILE).reshape(-1, TILE)
        self._tiles = in_cache_lines(factors[filled].transpose(0, 2, 1).reshape(-1, TILE)).reshape(shape)

    def best(self, users: Floats, skipped: Sequence[Ints], k: int, floor: float) -> tuple[Ints, Floats]:
        """Users × k: each one's best items from the floor up, but for those that they skip, and the products.

        Equal products go by item, and a place that stays empty holds −1.
        """
        users = np.ascontiguousarray(users, np.float32)
        norms = np.linalg.norm(users.astype(np.float64), axis=1).astype(np.float32)
        indptr, places = offsets(list(map(len, skipped))), self._places[np.concatenate([NO_INDICES, *skipped])]
        places, indptr = places[places >= 0], kept_offsets(indptr, places >= 0)
        places = np.sort(pair_codes(row_ids(indptr), places)).astype(np.int32)
        items, values = np.full((len(users), k), -1, np.int32), np.full((len(users), k), floor, np.float32)

        def search(start: int, stop: int) -> None:
            own = slice(start, stop)
            scratch = (indptr[own].copy(), np.empty(stop - start + 4, np.int32), np.empty((4, TILE), np.float32))
            largest_products(
                self._tiles, self._order, self._bounds, users[own], norms[own], places, indptr[1:][own],
                *scratch, items[own], values[own],
            )  # fmt: skip

        in_parts(len(users), USERS_AT_ONCE, search)
        return items, values


def kept_search(model: object, items: Floats, eligible: Mask) -> InnerProducts:
    """The search of a model's eligible items. It is kept for the next call, until other items are eligible."""
    search: InnerProducts | None = DERIVED.peek(model, InnerProducts)
    if search is None or not np.array_equal(search.eligible, eligible):
        DERIVED.put(model, InnerProducts, search := InnerProducts(items, eligible), items.nbytes)
    return search
