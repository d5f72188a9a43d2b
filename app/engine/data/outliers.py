"""Finds where the bulk of some values lies, so that a few odd ones do not move what is inferred from them."""

import numpy as np

from app.engine.arrays import Floats, Ints, Mask
from app.values import DAY, UNDATED

# Up to this share of the ratings at either end may be mistakes, such as 45 for 4.5 or −1 for "not rated".
ODD_RATINGS = 0.1
# One more step of a scale is believed once this share of the ratings, and this many, lie on or beyond it.
SUPPORTING_SHARE, SUPPORTING_RATINGS = 0.005, 3
USUAL_TOPS, USUAL_BOTTOMS = (1, 5, 10, 100), (0, -1, -5, -10, -100)
# Of times and numbers, the narrowest range that holds this share is never in doubt.
BULK_SHARE = 0.8
SAMPLED_VALUES = 200_000


def rating_range(ratings: Floats) -> tuple[float, float]:
    """The lowest and the highest rating that belong to the scale. There is at least one rating."""
    values, counts = np.unique(ratings, return_counts=True)
    up_to, total = np.cumsum(counts), len(ratings)
    doubted = max(int(ODD_RATINGS * total), 1) if total >= 5 else 0
    first, last = np.searchsorted(up_to, [doubted, total - 1 - doubted], "right").tolist()
    # The largest gap between two steps of the scale.
    core = values[first : last + 1]
    step = max(float(np.ptp(core)) / 4, float(np.diff(core).min()) if len(core) > 1 else 0, 1)
    support = max(SUPPORTING_SHARE * total, SUPPORTING_RATINGS)
    high = _end_of_scale(values[last:], (total - up_to + counts)[last:] >= support, step, USUAL_TOPS)
    # A scale that reaches below 0 is mostly symmetric, and has a usual bottom. One that does not begins at 1 anyway.
    bottoms = tuple(-bottom for bottom in USUAL_BOTTOMS) if values[first] < 1 else ()
    low = -_end_of_scale(-values[first::-1], up_to[first::-1] >= support, step, bottoms)
    is_thumbs = high == 1 and values[np.abs(values) <= 1].tolist() == [-1, 1]
    return -1 if is_thumbs else low, high


def _end_of_scale(values: Floats, supported: Mask, step: float, usual_ends: tuple[int, ...]) -> float:
    """Follows ascending values outwards from the first, as long as they are near each other and well used."""
    is_near = np.logical_and.accumulate(np.diff(values, prepend=values[0]) <= step)
    end = float(values[is_near & supported].max(initial=values[0]))
    # A rarely given rating still counts where it completes a usual scale.
    usual = next((usual for usual in usual_ends if usual >= end), end)
    return float(values[is_near & (values <= (usual if usual - end <= 2 * step else end))].max())


def bulk_range(values: Floats | Ints, gap_factor: float, least_gap: float = 0) -> tuple[float, float]:
    """The range of all values but those that a wide gap parts from the bulk. There is at least one value.

    A gap is wide if it is over `least_gap`, and over `gap_factor` times the range within it. Gaps are measured between
    percentiles, so that odd values do not count as near for being scattered all over.
    """
    sample = values[:: 1 + len(values) // SAMPLED_VALUES]
    points = np.quantile(sample, np.linspace(0, 1, min(len(sample), 101)), method="nearest").astype(np.float64)
    held = max(int(BULK_SHARE * len(points)), min(len(points), 2)) - 1
    first = int(np.argmin(points[held:] - points[: len(points) - held]))
    low, high = float(points[first]), float(points[first + held])
    if low == high and not least_gap and len(others := values[values != low]):
        # Nearly all have one value, such as a discount of 0. It is the others that have a range.
        ends = (low, *bulk_range(others, gap_factor))
        return min(ends), max(ends)
    while True:
        reach = max(gap_factor * (high - low), least_gap)
        near = points[(low - reach <= points) & (points <= high + reach)]
        if (near[0], near[-1]) == (low, high):
            return low - reach / 2, high + reach / 2
        low, high = float(near[0]), float(near[-1])


def usual_numbers(numbers: Floats) -> Floats:
    """Without those that are out of all proportion, such as a price of 1e300 or 999999."""
    if not len(numbers):
        return numbers
    low, high = bulk_range(numbers, gap_factor=10)
    return numbers[(low <= numbers) & (numbers <= high)]


def usual_times(times: Ints) -> Mask:
    """Which are dated, and not ages apart from the rest, as the 1970 is that stands for a missing date."""
    dated: Mask = times != UNDATED
    if not dated.any():
        return dated
    low, high = bulk_range(times[dated], gap_factor=1, least_gap=7 * DAY)
    return dated & (low <= times) & (times <= high)
