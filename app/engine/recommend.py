"""The one ranking step. Every list of items is made here, so whatever keeps an item out holds for all of them."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from app.engine.arrays import NO_INDICES, Floats, Ints, Mask, padded, top
from app.engine.catalog import Catalog
from app.engine.models.base import Model
from app.engine.subject import Subject
from app.engine.world import World

# The sources of a list.
MODEL, POPULAR = "model", "popular"


@dataclass(frozen=True)
class Wishes:
    n: int
    now: int
    excluded: Ints = field(default_factory=lambda: NO_INDICES)
    candidates: Ints | None = None

    def eligible(self, catalog: Catalog) -> Mask:
        eligible = catalog.available(self.now)
        if self.candidates is not None:
            eligible &= np.bincount(self.candidates, minlength=len(catalog)) > 0
        eligible[self.excluded] = False
        return eligible


class Source(NamedTuple):
    """Scores by item, NaN where there is no evidence. They may stop short of the newest items."""

    name: str
    scores: Floats
    ties: Floats | None = None


class Pick(NamedTuple):
    item: int
    score: float
    source: str


def rank(sources: Iterable[Source], catalog: Catalog, wishes: Wishes) -> list[Pick]:
    """Takes the best eligible items of each source in turn. A source is not consulted once the list is full."""
    eligible = wishes.eligible(catalog)
    picks: list[Pick] = []
    for name, scores, ties in sources:
        scores = scores[: len(eligible)]
        best = top(scores, np.flatnonzero(eligible[: len(scores)] & ~np.isnan(scores)), wishes.n - len(picks), ties)
        picks += [Pick(item, score, name) for item, score in zip(best.tolist(), scores[best].tolist(), strict=True)]
        if len(picks) == wishes.n:
            break
        eligible[best] = False
    return picks


def recommend(model: Model | None, subject: Subject, world: World, wishes: Wishes) -> list[Pick]:
    """The model's items, then popular ones that it knows nothing about, and last those that it advises against."""

    def sources() -> Iterator[Source]:
        scores = None if model is None else model.score(subject, world)
        if model is None or scores is None:
            yield Source(POPULAR, world.popularity)
            return
        against = scores < model.against_below
        yield Source(MODEL, np.where(against, np.nan, scores))
        yield Source(POPULAR, np.where(padded(against, len(world.catalog)), np.nan, world.popularity))
        yield Source(MODEL, scores)

    return rank(sources(), world.catalog, wishes)
