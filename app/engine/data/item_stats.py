"""Sums over all histories. They are kept live by taking out a user's old history and adding the new one."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from app.engine.arrays import Floats, Ints, grown
from app.engine.data.clock import CALENDAR, CLOCK_SKEW, Clock
from app.engine.data.evidence import Evidence
from app.engine.data.funnel import count_looks
from app.engine.data.interactions import NO_HISTORY, Interactions
from app.engine.data.policy import Policy
from app.engine.data.trends import Trend
from app.values import LATEST, UNDATED, now

# A trend's half-life, and whether it keeps the dataset's own time or the calendar's.
TrendKey = tuple[float, bool]
_SUMS = ("rows", "user_counts", "rating_count", "rating_sum", "dated", "undated")


@dataclass(frozen=True)
class ItemStats:
    """Each array has one entry for each item."""

    rows: Floats
    # The users with any evidence for or against the item.
    user_counts: Floats
    rating_count: Floats
    rating_sum: Floats
    # The sum of the evidence that has a time, with no decay, and of that which has none.
    dated: Floats
    undated: Floats
    # The time of the item's first row: `UNDATED` if it has one with no time, and `LATEST` if it has none at all.
    first_times: Ints
    # Unlike the others, two rows with a column for each type of event: see `count_looks`.
    looks: Floats
    # How many rows there are in all, and how many of them are ratings.
    size: int = 0
    ratings: int = 0
    clock: Clock = CALENDAR
    # Those that a model has asked for.
    trends: dict[TrendKey, Trend] = field(default_factory=dict)

    @classmethod
    def of(cls, parts: Iterable[Interactions], policy: Policy, items: int) -> "ItemStats":
        sums = {name: np.zeros(items) for name in _SUMS}
        stats = cls(**sums, first_times=np.full(items, LATEST), looks=np.zeros((2, 0)))  # type: ignore[arg-type]
        for rows in parts:
            stats = stats.updated(NO_HISTORY, rows, policy, items, in_place=True)
        return replace(stats, looks=_widened(stats.looks, len(policy.types)))

    def copy(self) -> Self:
        arrays: dict[str, Any] = {name: getattr(self, name).copy() for name in (*_SUMS, "first_times")}
        return replace(self, **arrays, trends={key: trend.copy() for key, trend in self.trends.copy().items()})

    def updated(
        self, before: Interactions, after: Interactions, policy: Policy, items: int, in_place: bool = False
    ) -> "ItemStats":
        """With these histories in place of those. `in_place` changes this one's sums too, and costs only the change."""
        own, clock = self if in_place else self.copy(), self.clock.including(after.time)
        sums: dict[str, Any] = {name: grown(getattr(own, name), items) for name in _SUMS}
        first_times, ratings = grown(own.first_times, items, LATEST), self.ratings
        np.minimum.at(first_times, after.item, after.time)
        entries = []
        for rows, sign in ((before, -1), (after, 1)):
            if not len(rows):
                continue
            evidence = Evidence.of(rows, policy)
            np.add.at(sums["rows"], rows.item, float(sign))
            np.add.at(sums["user_counts"], evidence.item, float(sign))
            if len(rated := evidence.rated.nonzero()[0]):
                np.add.at(sums["rating_count"], evidence.item[rated], float(sign))
                np.add.at(sums["rating_sum"], evidence.item[rated], sign * evidence.rating[rated])
                ratings += sign * len(rated)
            if len(undated := (evidence.time == UNDATED).nonzero()[0]):
                np.add.at(sums["undated"], evidence.item[undated], sign * evidence.strength[undated].clip(-1, 1))
            entries.append(dated_entries(evidence, sign))
            np.add.at(sums["dated"], *entries[-1][:2])
        trends = {key: trend for key, trend in own.trends.copy().items() if not key[1] or clock.agrees_with(self.clock)}
        if trends:
            item, amount, time = map(np.concatenate, zip(*entries, _NO_ENTRIES, strict=True))
            times = {True: clock(time), False: time}
            for (_, own_time), trend in trends.items():
                trend.add(item, amount, times[own_time], items)
        looks = _widened(self.looks, len(policy.types)) + count_looks(after, policy) - count_looks(before, policy)
        size = self.size + len(after) - len(before)
        return ItemStats(
            **sums, first_times=first_times, looks=looks, size=size, ratings=ratings, clock=clock, trends=trends
        )

    def popularity(self, trend: Trend, memory: float) -> Floats:
        """Of what has decayed away, the item that has lost most keeps `memory` rows, and others their share."""
        decayed = trend.sums(len(self.rows))
        lost = self.dated - decayed
        kept = lost * min(1, memory / max(float(np.abs(lost).max(initial=0)), 1e-9))
        # Rounded, so that equal items tie whatever was added and taken out on the way.
        return np.round(decayed + self.undated + kept, 10) + 0.0


_NO_ENTRIES = (np.zeros(0, np.int32), np.zeros(0), np.zeros(0, np.int64))


def dated_entries(evidence: Evidence, sign: int = 1) -> tuple[Ints, Floats, Ints]:
    """The items, the amounts and the times that a trend counts."""
    present = now()
    kept = ((evidence.time != UNDATED) & (evidence.time < present + CLOCK_SKEW)).nonzero()[0]
    return evidence.item[kept], sign * evidence.strength[kept].clip(-1, 1), np.minimum(evidence.time[kept], present)


def _widened(looks: Floats, types: int) -> Floats:
    return looks if looks.shape[1] == types else np.pad(looks, ((0, 0), (0, types - looks.shape[1])))
