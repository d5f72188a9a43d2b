"""Sums over all histories. They are kept live by taking out a user's old history and adding the new one."""

from dataclasses import dataclass, field, fields
from typing import Self

from app.engine.arrays import Floats, padded, totals
from app.engine.evidence import Evidence
from app.engine.interactions import Interactions
from app.engine.policy import Policy
from app.engine.trends import Trend


@dataclass(frozen=True)
class Tallies:
    """Each array has one entry for each item."""

    rows: Floats
    # The users with any evidence for or against the item.
    audience: Floats
    rating_count: Floats
    rating_sum: Floats
    # By half-life: those that a model has asked for.
    trends: dict[float, Trend] = field(default_factory=dict)

    @classmethod
    def of(cls, rows: Interactions, policy: Policy, items: int) -> Self:
        return cls._of(rows, Evidence.of(rows, policy), items)

    @classmethod
    def _of(cls, rows: Interactions, evidence: Evidence, items: int) -> Self:
        rated = evidence.rated
        return cls(
            totals(rows.item, None, items),
            totals(evidence.item, None, items),
            totals(evidence.item[rated], None, items),
            totals(evidence.item[rated], evidence.rating[rated], items),
        )

    def updated(self, before: Interactions, after: Interactions, policy: Policy, items: int) -> "Tallies":
        change = Evidence.of(before, policy), Evidence.of(after, policy)
        old, new = Tallies._of(before, change[0], items), Tallies._of(after, change[1], items)
        names = (part.name for part in fields(self) if part.name != "trends")
        sums = {name: padded(getattr(self, name), items) - getattr(old, name) + getattr(new, name) for name in names}
        return Tallies(**sums, trends={key: trend.updated(*change, items) for key, trend in self.trends.copy().items()})

    @property
    def ratings(self) -> int:
        return int(self.rating_count.sum())

    @property
    def events(self) -> int:
        return int(self.rows.sum()) - self.ratings
