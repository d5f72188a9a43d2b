"""One vector compared with a whole set."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from app.engine.arrays import Floats, Sparse, looked_up
from app.engine.similarity.measures import measure
from app.engine.similarity.vectors import Pairs, Vectors


class Similarity(NamedTuple):
    value: float | None
    overlap: int
    reason: str | None = None


@dataclass(frozen=True)
class Similarities:
    """How alike each user or item is to one of them. Scores are NaN where the measure is undefined."""

    measure: str
    scores: Floats
    overlap: Floats
    min_overlap: int = 0
    # Whether `scores` are the negatives of distances.
    negated: bool = False
    # Whether two vectors can be neighbors with nothing in common, as with a distance between attributes.
    needs_overlap: bool = True
    # Whether this holds just the neighbors that a model keeps.
    partial: bool = False

    def evident(self) -> Floats:
        """`scores`, with NaN for those that overlap too little to be neighbors."""
        return np.where(self.overlap >= max(self.min_overlap, self.needs_overlap), self.scores, np.nan)

    def to(self, other: int) -> Similarity:
        """The measure's value for one of the set, or the reason why it has none."""
        index = np.array([other])
        score, overlap = float(looked_up(self.scores, index, np.nan)[0]), int(looked_up(self.overlap, index, 0)[0])
        if overlap < self.min_overlap:
            return Similarity(None, overlap, f"they overlap in {overlap}, and min_overlap is {self.min_overlap}")
        if np.isnan(score):
            reason = measure(self.measure).undefined if overlap else "they have nothing in common"
            return Similarity(None, overlap, reason)
        return Similarity(0.0 - score if self.negated else score, overlap)


def plain_similarities(name: str, query: Sparse, others: Vectors, min_overlap: int = 0) -> Similarities:
    """The named measure between one vector (1 × width) and each of `others`, with no shrinkage."""
    chosen, pairs = measure(name), Pairs(query, others)
    if pairs.complete and chosen.is_distance:
        described = (others.sizes > 0) & (query.nnz > 0)
        scores = np.where(described, chosen.scores(pairs)[0], np.nan)
        return Similarities(name, scores, pairs.overlap[0], min_overlap, negated=True, needs_overlap=False)
    return Similarities(name, chosen.scores(pairs)[0], pairs.overlap[0], min_overlap, chosen.is_distance)
