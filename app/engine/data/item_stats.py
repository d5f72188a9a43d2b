"""Sums over all histories. They are kept live by taking out a user's old history and adding the new one."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np

from app.engine.arrays import Floats, Ints, padded
from app.engine.data.clock import CALENDAR, Clock
from app.engine.data.evidence import Evidence
from app.engine.data.funnel import count_looks
from app.engine.data.interactions import Interactions
from app.engine.data.policy import Policy
from app.engine.data.trends import Trend
from app.values import LATEST


@dataclass(frozen=True)
class ItemStats:
    """Each array has one entry for each item."""

    rows: Floats
    # The users with any evidence for or against the item.
    user_counts: Floats
    rating_count: Floats
    rating_sum: Floats
    # The time of the item's first row: `UNDATED` if it has one with no time, and `LATEST` if it has none at all.
    first_times: Ints
    # Unlike the others, two rows with a column for each type of event: see `count_looks`.
    looks: Floats
    clock: Clock = CALENDAR
    # Those that a model has asked for, by their half-life and by whether they keep the dataset's own time.
    trends: dict[tuple[float, bool], Trend] = field(default_factory=dict)

    @classmethod
    def of(cls, parts: Iterable[Interactions], policy: Policy, items: int) -> Self:
        row_counts, users, ratings, sums = np.zeros((4, items))
        first_times, looks, clock = np.full(items, LATEST), np.zeros((2, len(policy.types))), CALENDAR
        stats = cls(row_counts, users, ratings, sums, first_times, looks)
        for rows in parts:
            stats._add(rows, Evidence.of(rows, policy), 1.0)
            stats.looks[:] += count_looks(rows, policy)
            clock = clock.including(rows.time)
        return replace(stats, clock=clock)

    def _add(self, rows: Interactions, evidence: Evidence, sign: float) -> None:
        np.add.at(self.rows, rows.item, sign)
        np.minimum.at(self.first_times, rows.item, rows.time)
        np.add.at(self.user_counts, evidence.item, sign)
        if len(rated := evidence.rated.nonzero()[0]):
            np.add.at(self.rating_count, evidence.item[rated], sign)
            np.add.at(self.rating_sum, evidence.item[rated], sign * evidence.rating[rated])

    def updated(self, before: Interactions, after: Interactions, policy: Policy, items: int) -> "ItemStats":
        old, new = Evidence.of(before, policy), Evidence.of(after, policy)
        sums = (
            padded(each, items).copy() for each in (self.rows, self.user_counts, self.rating_count, self.rating_sum)
        )
        clock = self.clock.including(after.time)
        trends = {
            (half_life, own_time): trend.updated(old, new, items, clock if own_time else CALENDAR)
            for (half_life, own_time), trend in self.trends.copy().items()
            if not own_time or clock.agrees_with(self.clock)
        }
        looks = count_looks(after, policy) - count_looks(before, policy)
        looks[:, : self.looks.shape[1]] += self.looks
        first_times = padded(self.first_times, items, LATEST).copy()
        item_stats = ItemStats(*sums, first_times, looks, clock, trends)  # type: ignore[call-arg, arg-type]
        item_stats._add(before, old, -1.0)
        item_stats._add(after, new, 1.0)
        return item_stats

    @cached_property
    def ratings(self) -> int:
        return int(self.rating_count.sum())
