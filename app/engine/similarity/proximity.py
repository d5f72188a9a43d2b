"""How alike the members of one set are, or two sets are."""

from typing import Literal, NamedTuple

import numpy as np

from app.engine.arrays import Floats, Sparse, sparse, totals
from app.engine.similarity.measures import measure
from app.engine.similarity.vectors import Pairs, Vectors

Linkage = Literal["single", "complete", "average", "centroid"]


class Proximity(NamedTuple):
    # None if no pair has a value.
    value: float | None
    pairs: int
    undefined: int


def compared(name: str, these: Vectors, those: Vectors, min_overlap: int = 0) -> tuple[Floats, Floats]:
    """Two arrays of these × those: the measure's value, NaN where it is undefined, and the overlap."""
    pairs = Pairs(these.rows, those)
    return np.where(pairs.overlap >= min_overlap, measure(name).values(pairs), np.nan), pairs.overlap


def proximity(name: str, linkage: Linkage, these: Vectors, those: Vectors | None, min_overlap: int = 0) -> Proximity:
    """The measure between two sets, or within `these` if `those` is None, as one figure.

    `single` is the most alike pair and `complete` the least, for distances too. Undefined pairs are left out.
    """
    if those is not None and linkage == "centroid":
        if name == "adjusted-cosine" and these.layout != "complete":
            name, these, those = "cosine", these.adjusted, those.adjusted
        these, those = (side.beside(_centroid(side, name)) for side in (these, those))
    values, _ = compared(name, these, these if those is None else those, min_overlap)
    values = values[np.triu_indices(len(these), 1)] if those is None else values.ravel()
    defined = values[~np.isnan(values)]
    if not len(defined):
        return Proximity(None, len(values), len(values))
    if linkage in ("single", "complete"):
        value = defined.max() if (linkage == "single") != measure(name).is_distance else defined.min()
    else:
        value = defined.mean()
    return Proximity(float(value), len(values), len(values) - len(defined))


def _centroid(vectors: Vectors, name: str) -> Sparse:
    """The mean vector, 1 × width. A missing rating counts as 0 for `dot` and `cosine`, and is else left out."""
    rows = vectors.rows
    sums, counts = totals(rows.indices, rows.data, vectors.width), totals(rows.indices, None, vectors.width)
    components = np.flatnonzero(sums if vectors.layout == "complete" else counts)
    whole = vectors.layout == "complete" or name in ("dot", "cosine")
    means = sums[components] / (len(vectors) if whole else counts[components])
    return sparse(means, components, [0, len(components)], vectors.width)
