"""A finished list: its items, where each came from, and why it has its score."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby, islice

import numpy as np

from app.engine.reasons import EXPLAINED_AT_ONCE, Explanation, single
from app.engine.rerank.boosts import Boost
from app.engine.scoring import Scorer

FATIGUE = "fatigue"


@dataclass(slots=True)
class ScoredItem:
    item: int
    score: float
    source: str
    unboosted: float
    # None for an item that was given its place, by a pin or by exploration.
    scorer: Scorer | None = field(default=None, compare=False, repr=False)
    # What fatigue added to the score, which is never positive.
    fatigue: float = 0.0
    # For an explored item, the probability that this list would give it a place.
    propensity: float = 1.0


class RankedList(list[ScoredItem]):
    # Whether eligible items are left for a next page.
    has_more = False

    def explanations(self, boosts: Sequence[Boost] = ()) -> Iterator[Explanation]:
        """For each item, terms that add up to its score."""
        for scorer, run in groupby(self, lambda entry: entry.scorer):
            while entries := list(islice(run, EXPLAINED_AT_ONCE)):
                if scorer is None:
                    yield from ([single("boost", entry.score, entry.source)] for entry in entries)
                    continue
                for entry, own in zip(entries, scorer.explain(np.array([e.item for e in entries])), strict=True):
                    added = [(float(boost.of(np.array(entry.unboosted), entry.item)), boost.name) for boost in boosts]
                    added += [(entry.fatigue, FATIGUE)] if entry.fatigue else []
                    yield [*own, *(single("boost", amount, name) for amount, name in added)]
