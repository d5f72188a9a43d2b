"""Whom a question is about. A stored user, a new user, a guest and a basket are all subjects."""

from dataclasses import dataclass, field
from typing import Self

from app.engine.arrays import NO_INDICES, Ints
from app.engine.evidence import Evidence
from app.engine.interactions import Interactions
from app.engine.policy import Policy
from app.values import Attributes, now


@dataclass(frozen=True)
class Subject:
    evidence: Evidence
    seen: Ints = field(default_factory=lambda: NO_INDICES)
    user: int | None = None
    attributes: Attributes = field(default_factory=dict)

    @classmethod
    def of(
        cls,
        history: Interactions,
        policy: Policy,
        user: int | None = None,
        attributes: Attributes | None = None,
        moment: int | None = None,
    ) -> Self:
        seen = history.time + policy.seen_for[history.type] > (now() if moment is None else moment)
        return cls(Evidence.of(history, policy), history.item[seen], user, attributes or {})
