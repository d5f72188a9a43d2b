"""Whom a question is about. A stored user, a new user, a guest and a basket are all subjects."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np

from app.engine.arrays import NO_INDICES, Ints
from app.engine.data.evidence import DECISIVE_WEIGHT, Evidence
from app.engine.data.interactions import Interactions
from app.engine.data.policy import Policy
from app.values import Attributes, now


@dataclass
class Query:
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
        return cls(Evidence.of(history, policy), _seen(history, policy, moment), user, attributes or {})


def _seen(history: Interactions, policy: Policy, moment: int | None) -> Ints:
    if not policy.has_repeats:
        return history.item if policy.all_mark_seen else history.item[policy.seen_for[history.type] > 0]
    spans, weights = policy.seen_for[history.type], policy.weights[history.type]
    if (repeats := np.isfinite(spans)).any():
        # People look at what they buy. Where the purchase may repeat, such a look must not bar it for ever.
        by_item = dict(zip(history.item[repeats].tolist(), spans[repeats].tolist(), strict=True))
        looks = (spans == np.inf) & (weights > 0) & (weights < DECISIVE_WEIGHT)
        spans[looks] = [by_item.get(item, np.inf) for item in history.item[looks].tolist()]
    return history.item[history.time + spans > (now() if moment is None else moment)]
