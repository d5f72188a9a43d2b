"""A dataset at one moment. Models are trained on one, and later answer in another."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from app.engine.arrays import Floats, Ints, Sparse
from app.engine.baseline import Baseline
from app.engine.catalog import Catalog, Roster
from app.engine.evidence import Evidence, Signal
from app.engine.interactions import NO_HISTORY, Histories, Interactions
from app.engine.policy import Policy
from app.engine.subject import Subject
from app.engine.tallies import Tallies
from app.engine.trends import Trend
from app.values import EARLIEST

FRESH_AFTER_SHARE, FRESH_AUDIENCE = 0.9, 3


@dataclass(frozen=True, eq=False)
class World:
    catalog: Catalog
    roster: Roster
    policy: Policy
    histories: Histories
    tallies: Tallies
    # How many rows have ever arrived.
    arrivals: int = 0

    @classmethod
    def of(cls, catalog: Catalog, roster: Roster, policy: Policy, rows: Interactions) -> Self:
        return cls(catalog, roster, policy, Histories(rows), Tallies.of(rows, policy, len(catalog)))

    def history(self, user: int | None) -> Interactions:
        return NO_HISTORY if user is None else self.histories.of_user(user)

    def subject(self, user: int | None) -> Subject:
        attributes = None if user is None else self.roster.users[user].attributes
        return Subject.of(self.history(user), self.policy, user, attributes)

    @property
    def counts(self) -> dict[str, int]:
        users, items = len(self.roster.index), len(self.catalog) - self.catalog.deleted
        return {"users": users, "items": items, "ratings": self.tallies.ratings, "events": self.tallies.events}

    @cached_property
    def has_ratings(self) -> bool:
        return self.tallies.ratings > 0

    @cached_property
    def popularity(self) -> Floats:
        return self.tallies.popularity

    def trending(self, half_life: float) -> Floats:
        """All-time popularity breaks ties, and is all there is where no row is dated."""
        if half_life not in self._trending:
            trends = self.tallies.trends
            if half_life not in trends:
                trends[half_life] = Trend.of(self.evidence, half_life, len(self.catalog))
            trend = trends[half_life]
            dated = trend.newest > EARLIEST
            self._trending[half_life] = np.round(trend.sums, 7) + self.popularity * (1e-12 if dated else 1)
        return self._trending[half_life]

    @cached_property
    def _trending(self) -> dict[float, Floats]:
        return {}

    @cached_property
    def fresh_items(self) -> Ints:
        """Those with hardly any history, that came after nearly all of the dataset's rows."""
        late = self.catalog.arrivals > FRESH_AFTER_SHARE * self.arrivals
        return np.flatnonzero(late & (self.tallies.audience < FRESH_AUDIENCE))

    @cached_property
    def baseline(self) -> Baseline:
        return Baseline.of(self.tallies)

    @cached_property
    def evidence(self) -> Evidence:
        """Everyone's. This reads every row."""
        return Evidence.of(self.histories.whole(), self.policy)

    def signal(self, wanted: Signal) -> Signal:
        """Where there are no ratings, the evidence of events stands in for them."""
        return wanted if self.has_ratings else "evidence"

    def matrix(self, signal: Signal) -> Sparse:
        return self.evidence.matrix(signal, len(self.catalog))
