"""Business rules that raise or lower the scores of some items."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from app.engine.arrays import Floats, Mask
from app.engine.scoring import Candidates, Scorer


class Boost(NamedTuple):
    name: str
    items: Mask
    factor: float
    add: float

    def of(self, scores: Floats, items: Any) -> Floats:
        """What it adds to these items' scores."""
        return np.asarray(self.items[items] * ((self.factor - 1) * np.abs(scores) + self.add))


def retrieve_boosted(scorer: Scorer, k: int, eligible: Mask, boosts: Sequence[Boost]) -> tuple[Candidates, Floats]:
    """The k best candidates by their boosted scores, and their scores before the boosts."""
    if not boosts:
        candidates = scorer.retrieve(k, eligible)
        return candidates, candidates.scores
    if scorer.is_exhaustive:
        items, scores = scorer.retrieve(len(eligible), eligible)
    else:
        # A boost can lift an item from far down or sink all of the best, so both sides of each are searched.
        plain = eligible & ~np.logical_or.reduce([boost.items for boost in boosts])
        parts = [scorer.retrieve(k, part) for part in (plain, *(eligible & boost.items for boost in boosts))]
        items, first = np.unique(np.concatenate([part.items for part in parts]), return_index=True)
        scores = np.concatenate([part.scores for part in parts])[first]
    boosted = scores + sum(boost.of(scores, items) for boost in boosts)
    best = np.argsort(-boosted, kind="stable")[:k]
    return Candidates(items[best], boosted[best]), scores[best]
