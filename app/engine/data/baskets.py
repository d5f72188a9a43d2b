"""What was bought at one time: an order, or else one user's strong events in one visit."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array, vstack

from app.engine.arrays import Ints, Mask, Sparse, pair_codes, row_ids, with_values
from app.engine.data.interactions import Interactions
from app.engine.data.policy import DECISIVE_WEIGHT
from app.engine.data.state import DatasetState
from app.values import DAY, UNDATED

# A longer pause between two events ends a visit.
VISIT_PAUSE = DAY // 24
# More items than this are a bulk load or a robot, and their pairs would cost more than all the others.
LARGEST_BASKET = 1000


class Baskets(NamedTuple):
    """The baskets of two items or more, user by user and oldest first."""

    # Baskets × items, with 1 for each item however many were bought.
    matrix: Sparse
    user: Ints
    time: Ints

    def latest(self, most_items: int) -> "Baskets":
        """The latest baskets, with up to so many items in all."""
        if self.matrix.nnz <= most_items:
            return self
        order = np.argsort(self.time)[::-1]
        kept = np.sort(order[: np.cumsum(np.diff(self.matrix.indptr)[order]).searchsorted(most_items, "right")])
        return Baskets(self.matrix[kept], self.user[kept], self.time[kept])


def baskets_of(state: DatasetState) -> Baskets:
    """Weak events such as views count only if they were sent with an order, and strong ones make no basket at all."""
    for only_strong in (True, False):
        parts, first_user = [], 0
        for rows in state.histories.parts():
            weights = state.policy.weights[rows.type] * (rows.value > 0)
            counted: Mask = (weights > 0) & (rows.order != 0)
            if only_strong:
                counted = (weights >= DECISIVE_WEIGHT) & ((rows.order != 0) | (rows.time != UNDATED))
            parts.append(_grouped(rows.where(counted), first_user, len(state.catalog)))
            first_user += rows.users
        matrices, users, times = zip(*parts, strict=True)
        if any(map(len, users)):
            break
    return Baskets(vstack(matrices, format="csr"), np.concatenate(users), np.concatenate(times))


def _grouped(rows: Interactions, first_user: int, items: int) -> Baskets:
    user, loose = row_ids(rows.indptr).astype(np.int64), rows.order == 0
    # Orders get the first codes, and visits those after them.
    code, times = np.unique(rows.order, return_inverse=True)[1], rows.time[loose]
    code[loose] = len(rows) + np.cumsum(np.diff(times, prepend=times[:1]) > VISIT_PAUSE)
    # Two users may each have an order of one id.
    _, first_row, basket = np.unique(pair_codes(user, code), return_index=True, return_inverse=True)
    matrix = coo_array((np.ones(len(rows), np.float32), (basket, rows.item)), shape=(len(first_row), items)).tocsr()
    sizes = np.diff(matrix.indptr)
    kept = np.flatnonzero((sizes > 1) & (sizes <= LARGEST_BASKET))
    kept = kept[np.argsort(first_row[kept])]
    matrix, first_row = matrix[kept], first_row[kept]
    ones = with_values(matrix, np.ones(matrix.nnz, np.float32))
    return Baskets(ones, first_user + user[first_row], rows.time[first_row])
