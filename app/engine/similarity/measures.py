"""How alike two vectors are. Each measure is a pure function of pairs, and is NaN where it is undefined."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, lru_cache
from importlib.metadata import EntryPoint, entry_points
from typing import Annotated, Any

import numpy as np
from pydantic import AfterValidator, Field

from app.engine.arrays import Floats, ratio
from app.engine.similarity.vectors import Pairs
from app.errors import choices

# A difference of sums that is this small, against the sums, is rounding error.
NOISE = 1e-12


def _difference(larger: Any, smaller: Any) -> Floats:
    return np.where(larger - smaller > NOISE * larger, larger - smaller, 0.0)


def _where_comparable(pairs: Pairs, distances: Floats) -> Floats:
    return distances if pairs.complete else np.where(pairs.overlap > 0, distances, np.nan)


def dot(pairs: Pairs) -> Floats:
    """Σ x·y"""
    return pairs.product


def cosine(pairs: Pairs) -> Floats:
    """Σ x·y / (‖x‖·‖y‖), where a missing rating counts as 0."""
    return ratio(pairs.product, np.outer(pairs.x.norms, pairs.y.norms))


def adjusted_cosine(pairs: Pairs) -> Floats:
    """The cosine, once each user's mean is taken from their ratings, or each feature's mean from that feature."""
    if not pairs.complete:
        return cosine(Pairs(pairs.y.less_user_means(pairs.x.rows), pairs.y.adjusted))
    means = pairs.y.column_means
    x_along, y_along, size = pairs.x.rows @ means, pairs.y.rows @ means, means @ means
    x_norms = np.sqrt(_difference(pairs.x.squares + size, 2 * x_along))
    y_norms = np.sqrt(_difference(pairs.y.squares + size, 2 * y_along))
    return ratio(pairs.product - x_along[:, None] - y_along + size, np.outer(x_norms, y_norms))


def pearson(pairs: Pairs) -> Floats:
    """Σ (x − x̄)(y − ȳ) / √(Σ (x − x̄)² · Σ (y − ȳ)²), with sums and means over the co-rated entries."""
    n, x, y, xx, yy = pairs.compared()
    spread = np.sqrt(_difference(n * xx, x * x) * _difference(n * yy, y * y))
    return ratio(n * pairs.product - x * y, spread).clip(-1, 1)


def jaccard(pairs: Pairs) -> Floats:
    """both / either"""
    return ratio(pairs.overlap, pairs.x.sizes[:, None] + pairs.y.sizes - pairs.overlap)


def dice(pairs: Pairs) -> Floats:
    """2 · both / (the size of x + the size of y)"""
    return ratio(2 * pairs.overlap, pairs.x.sizes[:, None] + pairs.y.sizes)


def euclidean(pairs: Pairs) -> Floats:
    """√Σ (x − y)²"""
    if pairs.complete:
        return np.sqrt(_difference(pairs.x.squares[:, None] + pairs.y.squares, 2 * pairs.product))
    return _where_comparable(pairs, np.sqrt(_difference(pairs.moment(2, 0) + pairs.moment(0, 2), 2 * pairs.product)))


def manhattan(pairs: Pairs) -> Floats:
    """Σ |x − y|"""
    if pairs.complete:
        shared = pairs.reduced(lambda x, y: np.abs(x) + np.abs(y) - np.abs(x - y))
        return _difference(pairs.x.magnitudes[:, None] + pairs.y.magnitudes, shared)
    return _where_comparable(pairs, pairs.reduced(lambda x, y: np.abs(x - y)))


def chebyshev(pairs: Pairs) -> Floats:
    """max |x − y|"""
    if pairs.complete:
        return pairs.largest_gap()
    return _where_comparable(pairs, pairs.reduced(lambda x, y: np.abs(x - y), np.maximum))


def _differ(x: Floats, y: Floats) -> Any:
    return np.abs(x - y) > NOISE * np.abs(x)


def hamming(pairs: Pairs) -> Floats:
    """The number of components that differ."""
    unshared = pairs.x.sizes[:, None] + pairs.y.sizes - 2 * pairs.overlap if pairs.complete else 0
    return _where_comparable(pairs, pairs.reduced(_differ) + unshared)


@dataclass(frozen=True)
class Measure:
    compute: Callable[[Pairs], Floats]
    # For reasons: a score is shared out over the components of two whole vectors, in proportion to these.
    parts: Callable[[Floats, Floats], Any]
    is_distance: bool = False
    # Why the value is undefined for two vectors that do overlap.
    undefined: str = "one of the two has only zeros"

    def values(self, pairs: Pairs) -> Floats:
        # Rounded, so that values which are equal on paper tie.
        return np.round(self.compute(pairs), 12) + 0.0

    def scores(self, pairs: Pairs) -> Floats:
        """Larger is more alike."""
        return 0.0 - self.values(pairs) if self.is_distance else self.values(pairs)

    def weights(self, pairs: Pairs) -> Floats:
        """As a neighbor's weight. A distance d weighs 1 / (1 + d)."""
        return 1 / (1 + self.values(pairs)) if self.is_distance else self.values(pairs)

    def shares(self, x: Floats, y: Floats, score: float) -> Floats:
        """The score of two whole vectors, shared out over their components."""
        parts = np.asarray(self.parts(x, y), np.float64)
        total = parts.sum()
        return parts * (score / total if abs(total) > 1e-6 * np.abs(parts).sum() else 0)


def _shared(x: Floats, y: Floats) -> Any:
    return (x != 0) & (y != 0)


MEASURES = {
    "dot": Measure(dot, np.multiply),
    "cosine": Measure(cosine, np.multiply),
    "adjusted-cosine": Measure(adjusted_cosine, np.multiply, undefined="one of the two never differs from the mean"),
    "pearson": Measure(
        pearson,
        lambda x, y: (x - x.mean()) * (y - y.mean()),
        undefined="a correlation needs two shared entries, and some variation in each side's",
    ),
    "jaccard": Measure(jaccard, _shared),
    "dice": Measure(dice, _shared),
    "euclidean": Measure(euclidean, lambda x, y: (x - y) ** 2, is_distance=True),
    "manhattan": Measure(manhattan, lambda x, y: np.abs(x - y), is_distance=True),
    "chebyshev": Measure(chebyshev, lambda x, y: np.abs(x - y) == np.abs(x - y).max(), is_distance=True),
    "hamming": Measure(hamming, _differ, is_distance=True),
}


@cache
def _installed() -> dict[str, EntryPoint]:
    return {point.name: point for point in entry_points(group="likewise.measures")}


@lru_cache(maxsize=128)
def measure(name: str) -> Measure:
    """A built-in measure, or one that an installed package provides."""
    if name in MEASURES:
        return MEASURES[name]
    if name not in _installed():
        raise ValueError(f"there is no measure {name!r}. {choices(name, [*MEASURES, *_installed()])}")
    function = _installed()[name].load()
    is_distance = getattr(function, "is_distance", False)
    parts = (lambda x, y: np.abs(x - y)) if is_distance else (lambda x, y: np.abs(x * y))
    return Measure(lambda pairs: pairs.each(function), parts, is_distance, f"{name} gives no value for these two")


def _known(name: str) -> str:
    measure(name)
    return name


MeasureName = Annotated[str, AfterValidator(_known), Field(examples=list(MEASURES))]
