"""One vector compared with a whole set, and each member of a set with its nearest others."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from app.engine.arrays import Floats, Sparse, looked_up, offsets, ratio, sparse, top
from app.engine.measures import measure
from app.engine.vectors import Pairs, Vectors

# Comparisons are made this many at a time, so that nothing ever holds a whole square matrix.
CELLS_AT_ONCE = 1 << 20


class Similarity(NamedTuple):
    value: float | None
    overlap: int
    reason: str | None = None


@dataclass(frozen=True)
class Likeness:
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
        """The scores of those that can be neighbors, and NaN for the rest."""
        return np.where(self.overlap >= max(self.min_overlap, self.needs_overlap), self.scores, np.nan)

    def to(self, other: int) -> Similarity:
        index = np.array([other])
        score, overlap = float(looked_up(self.scores, index, np.nan)[0]), int(looked_up(self.overlap, index, 0)[0])
        if overlap < self.min_overlap:
            return Similarity(None, overlap, f"they overlap in {overlap}, and min_overlap is {self.min_overlap}")
        if np.isnan(score):
            reason = measure(self.measure).undefined if overlap else "they have nothing in common"
            return Similarity(None, overlap, reason)
        return Similarity(0.0 - score if self.negated else score, overlap)


def plain_likeness(name: str, query: Sparse, others: Vectors, min_overlap: int = 0) -> Likeness:
    chosen, pairs = measure(name), Pairs(query, others)
    if pairs.complete and chosen.is_distance:
        described = (others.sizes > 0) & (query.nnz > 0)
        scores = np.where(described, chosen.scores(pairs)[0], np.nan)
        return Likeness(name, scores, pairs.overlap[0], min_overlap, negated=True, needs_overlap=False)
    return Likeness(name, chosen.scores(pairs)[0], pairs.overlap[0], min_overlap, chosen.is_distance)


@dataclass(frozen=True)
class Weighing:
    """How a neighborhood model turns a measure into weights."""

    measure: str
    min_overlap: int
    shrinkage: float

    def _weights(self, pairs: Pairs) -> Floats:
        weights = measure(self.measure).weights(pairs)
        return weights * ratio(pairs.overlap, pairs.overlap + self.shrinkage) if self.shrinkage else weights

    def likeness(self, query: Sparse, others: Vectors) -> Likeness:
        pairs = Pairs(query, others)
        return Likeness(self.measure, self._weights(pairs)[0], pairs.overlap[0], self.min_overlap)

    def own_weights(self, vectors: Vectors) -> Floats:
        """The weight of each row with itself, or 0 where that is undefined or the row is too short."""
        parts = []
        for start in range(0, len(vectors), 100):
            block = vectors.beside(vectors.rows[start : start + 100])
            parts.append(np.nan_to_num(np.diagonal(self._weights(Pairs(block.rows, block)))))
        return np.concatenate(parts) * (vectors.sizes >= self.min_overlap)

    def nearest(self, vectors: Vectors, k: int | None) -> tuple[Sparse, Floats]:
        """Each row's k heaviest other rows of positive weight, heaviest first, and the overlap of each entry."""
        size = len(vectors)
        step = max(1, CELLS_AT_ONCE // max(size, 1))
        indices, weights, overlaps = [], [], []
        for start in range(0, size, step):
            pairs = Pairs(vectors.rows[start : start + step], vectors)
            block = self._weights(pairs)
            usable = (block > 0) & (pairs.overlap >= max(self.min_overlap, 1))
            np.fill_diagonal(usable[:, start:], False)
            for row, overlap, candidates in zip(block, pairs.overlap, usable, strict=True):
                best = top(row, np.flatnonzero(candidates), k or size, overlap)
                indices.append(best.astype(np.int32))
                weights.append(row[best])
                overlaps.append(overlap[best].astype(np.float32))
        indptr = offsets([len(row) for row in indices])
        return sparse(np.concatenate(weights), np.concatenate(indices), indptr, size), np.concatenate(overlaps)
