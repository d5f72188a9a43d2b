"""Ranking and error measures, and confidence intervals over users."""

import numpy as np
from typing_extensions import TypedDict

from app.engine.arrays import Floats, Mask

# Intervals are at 95%.
ERROR_RATE = 0.05


class Estimate(TypedDict):
    value: float
    low: float | None
    high: float | None


def ndcg(hits: Mask, wanted: int, n: int) -> float:
    """Binary nDCG at `n`, from which places of a list are hits and how many items were wanted."""
    gains = 1 / np.log2(np.arange(n) + 2)
    return float(gains[: len(hits)] @ hits / gains[:wanted].sum())


def estimate_of_ratio(sums: Floats, counts: Floats, error_rate: float = ERROR_RATE) -> Estimate:
    """Σ sums / Σ counts, with one entry for each user. Users are independent, whereas one user's rows are not."""
    value = float(sums.sum() / counts.sum())
    if len(sums) < 2:
        return {"value": value, "low": None, "high": None}
    from scipy.special import stdtrit

    error = np.std(sums - value * counts, ddof=1) / np.sqrt(len(sums)) / counts.mean()
    margin = float(stdtrit(len(sums) - 1, 1 - error_rate / 2) * error)
    return {"value": value, "low": value - margin, "high": value + margin}


def estimate(values: Floats, error_rate: float = ERROR_RATE) -> Estimate:
    """The mean of one value for each user, with its t interval."""
    return estimate_of_ratio(values, np.ones(len(values)), error_rate)


def root(squared: Estimate) -> Estimate:
    """The square root of an estimate, such as RMSE from the mean squared error."""
    low, high = (None if end is None else max(end, 0) ** 0.5 for end in (squared["low"], squared["high"]))
    return {"value": squared["value"] ** 0.5, "low": low, "high": high}
