"""What histories say about each item: one entry for each user and item."""

from dataclasses import dataclass
from typing import Literal, Self

import numpy as np

from app.engine.arrays import Floats, Ints, Mask, Sparse, kept_offsets, sparse
from app.engine.data.interactions import Interactions
from app.engine.data.policy import DECISIVE_WEIGHT, Policy
from app.engine.kernels.evidence import merge_rows

MatrixKind = Literal["ratings", "evidence"]


# As many as are needed, in no memory.
_NO_RATINGS = np.broadcast_to(np.nan, 2**40)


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
        """Merges each user's rows on an item. `merge_rows` has the rules."""
        events = np.count_nonzero(rows.type)
        if not events:
            return cls(
                rows.indptr, rows.item, policy.scale.strength(rows.value), policy.scale.bounded(rows.value), rows.time
            )
        has_ratings = bool(events < len(rows.type))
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

    def matrix(self, kind: MatrixKind, items: int) -> Sparse:
        """Users × items."""
        kept = self.within(items)
        if kind == "ratings":
            kept = kept.where(kept.rated)
        values = kept.rating if kind == "ratings" else kept.strength
        return sparse(values, kept.item, kept.indptr, items).sorted_indices()

    def vector(self, kind: MatrixKind, items: int) -> tuple[Ints, Floats]:
        """The indices and values of one history's row of that matrix."""
        values = self.rating if kind == "ratings" else self.strength
        kept = ((self.item < items) & ~np.isnan(values)).nonzero()[0]
        kept = kept[self.item[kept].argsort()]
        return self.item[kept], values[kept]
