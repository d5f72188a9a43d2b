"""What histories say about each item: one entry for each user and item."""

from dataclasses import dataclass
from typing import Literal, Self

import numpy as np

from app.engine import kernels
from app.engine.arrays import Floats, Ints, Mask, Sparse, kept_offsets, offsets, row_ids, sparse
from app.engine.data.interactions import Interactions
from app.engine.data.policy import RATING_TYPE, Policy
from app.engine.kernels.evidence import merge_rows

Signal = Literal["ratings", "evidence"]
# An event of at least this weight, such as a purchase, overrules an earlier dislike or return. A view does not.
DECISIVE_WEIGHT = 0.5


# As many as are needed, in no memory.
_NO_RATINGS = np.broadcast_to(np.nan, 2**40)


def damped(count: Floats) -> Floats:
    """1 for one event, 1.6 for ten and 2.7 for a thousand. A negative total counts as one event against."""
    return np.where(count < 0, -1, np.minimum(count, 1) + np.log(np.maximum(count, 1)) / 4)


@dataclass
class Evidence:
    """Each user's items, in the order in which they were last touched.

    `strength` is about 1 for a liked item and −1 for a disliked one. `rating` is NaN where there are only events.
    """

    indptr: Ints
    item: Ints
    strength: Floats
    rating: Floats
    time: Ints

    @classmethod
    def of(cls, rows: Interactions, policy: Policy) -> Self:
        events = np.count_nonzero(rows.type)
        if not events:
            return cls(
                rows.indptr, rows.item, policy.scale.strength(rows.value), policy.scale.bounded(rows.value), rows.time
            )
        # Once a large dataset has had it compiled, it is the quicker for one history too.
        if merge_rows.is_loaded or len(rows) >= kernels.MANY_ROWS:
            return cls._by_kernel(rows, policy, bool(events < len(rows.type)))
        telling = (policy.weights[rows.type] != 0) | (rows.type == RATING_TYPE)
        if not telling.all():
            return cls.of(rows.where(telling), policy)

        user = row_ids(rows.indptr)
        pair = user.astype(np.int64) << 32 | rows.item
        by_pair = np.argsort(pair, kind="stable")
        starts = np.flatnonzero(np.diff(pair[by_pair], prepend=-1))
        weight = policy.weights[rows.type][by_pair]

        def latest(chosen: Mask) -> Ints:
            return np.maximum.reduceat(np.where(chosen, by_pair, -1), starts)

        best = np.maximum.reduceat(weight, starts).clip(min=1e-9)
        strength = best * damped(np.add.reduceat(weight.clip(min=0) * rows.value[by_pair], starts) / best)
        rated_at = latest(rows.type[by_pair] == RATING_TYPE)
        rating = np.where(rated_at >= 0, policy.scale.bounded(rows.value[rated_at]), np.nan)
        strength = np.where(rated_at >= 0, policy.scale.strength(rating), strength)
        refused = latest(weight < 0) > np.maximum(rated_at, latest(weight >= DECISIVE_WEIGHT))
        strength = np.where(refused, np.minimum.reduceat(weight, starts), strength)

        last = np.maximum.reduceat(by_pair, starts)
        in_time = np.argsort(last)
        last = last[in_time]
        indptr = offsets(np.bincount(user[last], minlength=rows.users))
        return cls(indptr, rows.item[last], strength[in_time], rating[in_time], rows.time[last])

    @classmethod
    def _by_kernel(cls, rows: Interactions, policy: Policy, has_ratings: bool) -> Self:
        longest = len(rows) if rows.users == 1 else int(np.diff(rows.indptr).max())
        indptr, sources, merged = (
            np.zeros(rows.users + 1, np.int64),
            np.empty(len(rows), np.int64),
            np.empty((1 + has_ratings, len(rows))),
        )
        scratch = (np.empty(rows.item.item(rows.item.argmax()) + 1, np.int32), np.empty((longest, 5)))
        count = merge_rows(
            rows.indptr,
            rows.item,
            rows.type,
            rows.value,
            policy.weights,
            DECISIVE_WEIGHT,
            *scratch,
            indptr,
            sources,
            merged,
        )
        strength, rating = merged[0, :count], merged[1, :count] if has_ratings else _NO_RATINGS[:count]
        if has_ratings:
            rating = policy.scale.bounded(rating)
            strength = np.where(np.isnan(strength), policy.scale.strength(rating), strength)
        kept = slice(None) if count == len(rows) else sources[:count]
        return cls(indptr, rows.item[kept], strength, rating, rows.time[kept])

    def __len__(self) -> int:
        return len(self.item)

    @property
    def users(self) -> int:
        return len(self.indptr) - 1

    @property
    def rated(self) -> Mask:
        return ~np.isnan(self.rating)

    def where(self, kept: Mask) -> "Evidence":
        if kept.all():
            return self
        return Evidence(
            kept_offsets(self.indptr, kept), self.item[kept], self.strength[kept], self.rating[kept], self.time[kept]
        )

    def of_users(self, first: int, stop: int) -> "Evidence":
        indptr = self.indptr[first : stop + 1]
        rows = slice(indptr[0], indptr[-1])
        return Evidence(indptr - indptr[0], self.item[rows], self.strength[rows], self.rating[rows], self.time[rows])

    def within(self, items: int) -> "Evidence":
        """Without the items that are newer than a model."""
        return self.where(self.item < items) if len(self.item) and self.item.item(self.item.argmax()) >= items else self

    def matrix(self, signal: Signal, items: int) -> Sparse:
        """Users × items."""
        kept = self.within(items)
        if signal == "ratings":
            kept = kept.where(kept.rated)
        values = kept.rating if signal == "ratings" else kept.strength
        return sparse(values, kept.item, kept.indptr, items).sorted_indices()

    def vector(self, signal: Signal, items: int) -> tuple[Ints, Floats]:
        """The indices and values of one history's row of that matrix."""
        values = self.rating if signal == "ratings" else self.strength
        kept = ((self.item < items) & ~np.isnan(values)).nonzero()[0]
        kept = kept[self.item[kept].argsort()]
        return self.item[kept], values[kept]
