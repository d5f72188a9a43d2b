"""Sums over all histories. They are kept live by taking out a user's old history and adding the new one."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import numpy as np

from app.engine.arrays import Floats, padded
from app.engine.data.evidence import Evidence
from app.engine.data.interactions import Interactions
from app.engine.data.policy import Policy
from app.engine.data.trends import Trend


@dataclass(frozen=True)
class ItemStats:
    """Each array has one entry for each item."""

    rows: Floats
    # The users with any evidence for or against the item.
    user_counts: Floats
    rating_count: Floats
    rating_sum: Floats
    # By half-life: those that a model has asked for.
    trends: dict[float, Trend] = field(default_factory=dict)

    @classmethod
    def of(cls, parts: Iterable[Interactions], policy: Policy, items: int) -> Self:
        item_stats = cls(*np.zeros((4, items)))
        for rows in parts:
            item_stats._add(rows, Evidence.of(rows, policy), 1.0)
        return item_stats

    def _add(self, rows: Interactions, evidence: Evidence, sign: float) -> None:
        np.add.at(self.rows, rows.item, sign)
        np.add.at(self.user_counts, evidence.item, sign)
        if len(rated := evidence.rated.nonzero()[0]):
            np.add.at(self.rating_count, evidence.item[rated], sign)
            np.add.at(self.rating_sum, evidence.item[rated], sign * evidence.rating[rated])

    def updated(self, before: Interactions, after: Interactions, policy: Policy, items: int) -> "ItemStats":
        old, new = Evidence.of(before, policy), Evidence.of(after, policy)
        sums = (
            padded(each, items).copy() for each in (self.rows, self.user_counts, self.rating_count, self.rating_sum)
        )
        trends = {key: trend.updated(old, new, items) for key, trend in self.trends.copy().items()}
        item_stats = ItemStats(*sums, trends=trends)  # type: ignore[misc, arg-type]
        item_stats._add(before, old, -1.0)
        item_stats._add(after, new, 1.0)
        return item_stats

    @cached_property
    def ratings(self) -> int:
        return int(self.rating_count.sum())

    @property
    def events(self) -> int:
        return int(self.rows.sum()) - self.ratings
