"""A dataset at one moment. Models are trained on one, and later answer in another."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

from app.engine.arrays import Floats, Sparse
from app.engine.baseline import Baseline
from app.engine.catalog import Catalog, Roster
from app.engine.evidence import Evidence, Signal
from app.engine.interactions import NO_HISTORY, Histories, Interactions
from app.engine.policy import Policy
from app.engine.subject import Subject
from app.engine.tallies import Tallies


@dataclass(frozen=True, eq=False)
class World:
    catalog: Catalog
    roster: Roster
    policy: Policy
    histories: Histories
    tallies: Tallies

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
