"""Reduces the users of two variants to two effective counts, from which the lift and its interval follow.

A variant's total varies more than a count of independent events does, because users differ and so do prices. Divided
by its dispersion, which is its variance over its mean as measured between users, it varies like such a count. One user
who outspends all the others then counts as about one event.
"""

from dataclasses import dataclass
from math import exp, inf, log
from typing import NamedTuple

import numpy as np

from app.engine.arrays import Floats, Ints, totals
from app.engine.experiments.evidence import log_odds_interval

# Past this, rounding errors would show in the evidence.
LARGEST_COUNT = 1e12


class Interval(NamedTuple):
    """A relative lift with its bounds. Where the data sets no limit, a figure is infinite."""

    value: float
    low: float
    high: float


@dataclass(frozen=True)
class Contrast:
    """The effective counts of two variants, and the share of them that the second would get if it were no different."""

    control: float
    variant: float
    share: float
    dispersion: float

    @property
    def count(self) -> float:
        return self.control + self.variant

    def lift(self, error_rate: float) -> Interval:
        even = log(self.share / (1 - self.share))
        low, high = log_odds_interval(self.control, self.variant, self.share, error_rate)
        value = self.variant / self.control * (1 - self.share) / self.share - 1 if self.control else inf
        return Interval(value, exp(low - even) - 1, exp(high - even) - 1)


class Arm(NamedTuple):
    """Sums over the users of one variant, of their outcomes y and their expected outcomes e."""

    active: float  # The number of users whose y is not 0.
    y: float
    e: float
    yy: float
    ye: float
    ee: float

    def squared_error(self, scale: float) -> float:
        """Σ (y − scale × e)²."""
        return max(self.yy - 2 * scale * self.ye + scale**2 * self.ee, 0)


def arms(assigned: Ints, outcomes: Floats, expected: Floats, size: int) -> list[Arm]:
    columns = (outcomes != 0, outcomes, expected, outcomes * outcomes, outcomes * expected, expected * expected)
    return [Arm(*sums) for sums in zip(*(totals(assigned, column, size).tolist() for column in columns), strict=True)]


def split_contrast(control: Arm, variant: Arm) -> Contrast | None:
    """None until both variants have users and one has an outcome."""
    first, second = max(control.y, 0), max(variant.y, 0)
    total = first + second
    if not (control.e and variant.e and total):
        return None
    scale = total / (control.e + variant.e)
    if_alike = control.squared_error(scale) + variant.squared_error(scale)
    as_seen = 0.0
    if first and second:
        as_seen += control.squared_error(first / control.e) * second / first
        as_seen += variant.squared_error(second / variant.e) * first / second
    one_user = (control.yy + variant.yy) / (control.active + variant.active)
    return _contrast(first, second, variant.e / (control.e + variant.e), if_alike, as_seen, one_user)


def interleaved_contrast(outcomes: Floats) -> Contrast | None:
    """From what each user credited to each team. Every user sees both, so a user's own level cancels out."""
    first, second = (max(float(team.sum()), 0) for team in outcomes.T)
    if not first + second:
        return None
    products = outcomes.T @ outcomes

    def squared_difference(of_first: float, of_second: float) -> float:
        weights = np.array([of_first, -of_second])
        return max(float(weights @ products @ weights), 0)

    as_seen = squared_difference(second, first) / (first * second) if first and second else 0
    one_user = float(products.trace()) / np.count_nonzero(outcomes)
    return _contrast(first, second, 0.5, squared_difference(1, 1), as_seen, float(one_user))


def _contrast(first: float, second: float, share: float, if_alike: float, as_seen: float, one_user: float) -> Contrast:
    """The variance is estimated twice, as if the variants were alike and as they were seen, and the larger counts.

    The first protects a small variant that has had no purchase yet, and the second one that holds a very large order.
    One more typical user's worth is added, since a few users who happen to agree do not prove that all would.
    """
    total = first + second
    dispersion = max((max(if_alike, as_seen) + one_user) / total, total / LARGEST_COUNT)
    return Contrast(first / dispersion, second / dispersion, share, dispersion)
