"""The shape of a dataset: how it is rated, when, and how unevenly."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from typing_extensions import TypedDict

from app.engine.arrays import Ints, offsets
from app.engine.data.interactions import Interactions
from app.engine.data.outliers import usual_times
from app.engine.data.settled import rows_of, settled
from app.engine.data.state import DatasetState
from app.values import DAY, EARLIEST, RATING, UNDATED, iso

MAX_RATING_BARS, MAX_PERIODS, TAIL_POINTS = 20, 100, 100
# Which times are usual is judged from so many, evenly spaced in their order.
SAMPLED_TIMES = 10_001
HOUR = DAY // 24
# The periods' lengths, and the units in which numpy counts them.
PERIODS = {
    "hour": (HOUR, "h"),
    "day": (DAY, "D"),
    "week": (7 * DAY, "W"),
    "month": (31 * DAY, "M"),
    "year": (366 * DAY, "Y"),
}


class RatingCount(TypedDict):
    rating: float
    count: int


class PeriodCount(TypedDict):
    start: str | None
    count: int


class TailPoint(TypedDict):
    items: int
    """So many of the items with the most users…"""
    share: float
    """…have this share of all pairs of a user and an item."""


class Statistics(TypedDict):
    ratings: list[RatingCount]
    """With over 20 different ratings, each count is for the ratings nearest to its own."""
    event_types: dict[str, int]
    period: str | None
    activity: list[PeriodCount]
    """The dated rows in each period. The earliest and the latest thousandth do not stretch it."""
    long_tail: list[TailPoint]


class _Tally(NamedTuple):
    """Distinct values in order, and how often each occurs."""

    values: np.ndarray
    counts: Ints

    @classmethod
    def summed(cls, signed: Iterable[tuple[int, "_Tally"]]) -> "_Tally":
        values, counts = zip(*((tally.values, sign * tally.counts) for sign, tally in signed), strict=True)
        distinct, places = np.unique(np.concatenate(values), return_inverse=True)
        sums = np.bincount(places, np.concatenate(counts), len(distinct)).astype(np.int64)
        return cls(distinct[sums > 0], sums[sums > 0])

    def quantiles(self, shares: Any) -> np.ndarray:
        up_to = np.cumsum(self.counts)
        return np.asarray(self.values[up_to.searchsorted(np.rint(np.multiply(shares, up_to[-1] - 1)), "right")])


def _tallies(rows: Interactions) -> list[_Tally]:
    """Those of the types, of the ratings, and of the hours in which the dated rows fall."""
    hours = rows.time[rows.time != UNDATED] // HOUR * HOUR
    return [_Tally(*np.unique(column, return_counts=True)) for column in (rows.type, rows.ratings, hours)]


def _summed(signed: Sequence[tuple[int, list[_Tally]]]) -> list[_Tally]:
    return [_Tally.summed((sign, tallies[k]) for sign, tallies in signed) for k in range(3)]


def statistics_of(state: DatasetState) -> Statistics:
    now = state.histories.stored
    base, then, changed = settled(
        state,
        "statistics",
        lambda: _summed([(1, _tallies(rows)) for rows in now.parts()]),
        lambda tallies: sum(16 * len(tally.values) for tally in tallies),
    )
    before, after = (_tallies(rows_of(histories, changed)) for histories in (then.stored, now))
    types, ratings, hours = _summed([(1, base), (-1, before), (1, after)])
    counts = {state.policy.types[k]: count for k, count in zip(*(each.tolist() for each in types), strict=True)}
    period, activity = _activity(hours)
    return {
        "ratings": _spread(*ratings),
        "event_types": {name: count for name, count in counts.items() if name != RATING},
        "period": period,
        "activity": activity,
        "long_tail": _long_tail(state),
    }


def _spread(values: np.ndarray, counts: np.ndarray) -> list[RatingCount]:
    if len(values) > MAX_RATING_BARS:
        counts, edges = np.histogram(values, MAX_RATING_BARS, weights=counts)
        values = (edges[:-1] + edges[1:]) / 2
    return [{"rating": value, "count": int(count)} for value, count in zip(values.tolist(), counts, strict=True)]


def _activity(hours: _Tally) -> tuple[str | None, list[PeriodCount]]:
    if not len(hours.values):
        return None, []
    sample = hours.quantiles(np.linspace(0, 1, min(int(hours.counts.sum()), SAMPLED_TIMES)))
    # What has been sent live since an old export is far from the rest, and no mistake.
    kept = hours.values >= sample[usual_times(sample)].min()
    hours = _Tally(hours.values[kept], hours.counts[kept])
    first, last = hours.quantiles([0.001, 0.999])
    period = next((name for name, (length, _) in PERIODS.items() if last - first < MAX_PERIODS * length), "year")
    unit = f"datetime64[{PERIODS[period][1]}]"
    start, stop = np.array([first, last], "datetime64[us]").astype(unit)
    edges = np.arange(max(start, stop - 10 * MAX_PERIODS), stop + 2).astype("datetime64[us]").astype(np.int64)
    counts = np.diff(offsets(hours.counts)[hours.values.searchsorted(edges)]).tolist()
    return period, [
        {"start": iso(max(edge, EARLIEST)), "count": count} for edge, count in zip(edges.tolist(), counts, strict=False)
    ]


def _long_tail(state: DatasetState) -> list[TailPoint]:
    sums = np.cumsum(np.sort(state.item_stats.user_counts)[::-1])
    if not len(sums) or not sums[-1]:
        return []
    ranks = np.unique(np.ceil(np.linspace(0, len(sums), TAIL_POINTS + 1)[1:]).astype(int)).tolist()
    return [{"items": rank, "share": float(sums[rank - 1] / sums[-1])} for rank in ranks]
