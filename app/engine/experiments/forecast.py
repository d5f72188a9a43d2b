"""How much longer an experiment needs."""

from math import exp, log

import numpy as np

# It loads `optimize` on first use, which would slow the start of every command.
import scipy

from app.engine.arrays import Floats
from app.engine.experiments.contrast import Contrast
from app.engine.experiments.evidence import log_evidence

# A lift within this distance of 0 is too small to matter.
NEGLIGIBLE = 0.02
MOST_GROWTH = 1e9
LONGEST_WAIT = 36_500.0


def days_left(contrast: Contrast, error_rate: float, days: float, joined: Floats, is_count: bool) -> float | None:
    """The days until the difference seen so far would be called. None if no amount of waiting would do."""
    if days <= 0:
        return None
    growth = _growth_needed(contrast, error_rate)
    # Chance in single events fades as outcomes come. The rest is how users differ, which only more users average out.
    # Revenue does not say how many events it came from, so all of its noise is taken to be of the first kind.
    chance = min(1 / contrast.dispersion, 1) if is_count else 1
    arrivals = np.count_nonzero(joined < days / 2) / len(joined) / (days / 2)

    def excess_variance(wait: float) -> float:
        return float(chance / (1 + wait / days) + (1 - chance) / (1 + wait * arrivals) - 1 / growth)

    if excess_variance(LONGEST_WAIT) > 0:
        return None
    return float(scipy.optimize.brentq(excess_variance, 0, LONGEST_WAIT)) if excess_variance(0) > 0 else 0.0


def _growth_needed(contrast: Contrast, error_rate: float) -> float:
    """By what factor the counts must grow. A smaller difference is taken to be the least that matters."""
    even, seen = contrast.share, contrast.variant / contrast.count
    least = NEGLIGIBLE * even * (1 - even)
    share = seen if abs(seen - even) > least else even + least

    def margin(log_growth: float) -> float:
        count = contrast.count * exp(log_growth)
        return log_evidence((count * (1 - share), count * share), (1 - even, even)) + log(error_rate)

    if margin(0) >= 0:
        return 1
    return (
        exp(scipy.optimize.brentq(margin, 0, log(MOST_GROWTH), xtol=1e-3))
        if margin(log(MOST_GROWTH)) > 0
        else MOST_GROWTH
    )
