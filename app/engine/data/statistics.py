"""The shape of a dataset: how it is rated, when, and how unevenly."""

import numpy as np
from typing_extensions import TypedDict

from app.engine.data.outliers import usual_times
from app.engine.data.policy import RATING_TYPE
from app.engine.data.state import DatasetState
from app.values import DAY, EARLIEST, LATEST, RATING, iso

MAX_RATING_BARS, MAX_PERIODS, TAIL_POINTS = 20, 100, 100
# Their lengths, and the units in which numpy counts them.
PERIODS = {
    "hour": (DAY / 24, "h"),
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


def statistics_of(state: DatasetState) -> Statistics:
    rows, types = state.histories.stored.whole(), state.policy.types
    counts = np.bincount(rows.type, minlength=len(types)).tolist()
    usual = usual_times(rows.time)
    # What has been sent live since an old export is far from the rest, and no mistake.
    period, activity = _activity(rows.time[rows.time >= rows.time.min(where=usual, initial=LATEST)])
    return {
        "ratings": _spread(rows.value[rows.type == RATING_TYPE]),
        "event_types": {name: count for name, count in zip(types, counts, strict=True) if count and name != RATING},
        "period": period,
        "activity": activity,
        "long_tail": _long_tail(state),
    }


def _spread(ratings: np.ndarray) -> list[RatingCount]:
    values, counts = np.unique(ratings, return_counts=True)
    if len(values) > MAX_RATING_BARS:
        counts, edges = np.histogram(values, MAX_RATING_BARS, weights=counts)
        values = (edges[:-1] + edges[1:]) / 2
    return [{"rating": value, "count": int(count)} for value, count in zip(values.tolist(), counts, strict=True)]


def _activity(times: np.ndarray) -> tuple[str | None, list[PeriodCount]]:
    if not len(times):
        return None, []
    first, last = np.quantile(times, [0.001, 0.999], method="nearest")
    period = next((name for name, (length, _) in PERIODS.items() if last - first < MAX_PERIODS * length), "year")
    unit = f"datetime64[{PERIODS[period][1]}]"
    start, stop = np.array([first, last], "datetime64[us]").astype(unit)
    edges = np.arange(max(start, stop - 10 * MAX_PERIODS), stop + 2).astype("datetime64[us]").astype(np.int64)
    counts = np.bincount(np.searchsorted(edges, times, "right"), minlength=len(edges))[1 : len(edges)].tolist()
    return period, [
        {"start": iso(max(edge, EARLIEST)), "count": count} for edge, count in zip(edges.tolist(), counts, strict=False)
    ]


def _long_tail(state: DatasetState) -> list[TailPoint]:
    sums = np.cumsum(np.sort(state.item_stats.user_counts)[::-1])
    if not len(sums) or not sums[-1]:
        return []
    ranks = np.unique(np.ceil(np.linspace(0, len(sums), TAIL_POINTS + 1)[1:]).astype(int)).tolist()
    return [{"items": rank, "share": float(sums[rank - 1] / sums[-1])} for rank in ranks]
