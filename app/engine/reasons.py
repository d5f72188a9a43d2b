"""Why an item has its score: contributions that add up to it."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np

from app.engine.arrays import Floats, Ints, top

Kind = Literal["item", "feature", "neighbor", "factor", "popularity", "relevance", "baseline", "boost", "rest"]
SHOWN = 10
# Until it is summarised, an item's explanation can have a term for each entry of the history.
EXPLAINED_AT_ONCE = 200
# What sums in single precision leave over is no reason of its own.
ROUNDING = 1e-5
# A customer is told of no cause under the first share of the strongest, nor of any if all come to under the second
# share of the score's terms.
LEAST_CAUSE, LEAST_PERSONAL = 0.15, 0.05


class Terms(NamedTuple):
    """Contributions of one kind. An id is the index of an item or a user, or a name."""

    kind: Kind
    ids: Any
    amounts: Floats
    # By name, further figures for each id, which show how its amount came about.
    details: Mapping[str, Floats] = {}

    def times(self, factor: float) -> "Terms":
        return self._replace(amounts=self.amounts * factor)


Explanation = list[Terms]


class Reason(NamedTuple):
    kind: Kind
    id: int | str | None
    contribution: float
    details: Mapping[str, float] = {}


def single(kind: Kind, amount: float, name: str | None = None) -> Terms:
    return Terms(kind, [name], np.array([amount], np.float64))


def summarised(explanation: Sequence[Terms], total: float) -> list[Reason]:
    """The contributions that matter most, largest first. Last, `rest` holds the others and what clipping took off."""
    reasons = []
    for kind, ids, amounts, details in explanation:
        for place in top(np.abs(amounts), np.flatnonzero(amounts), SHOWN):
            id_, own = ids[place], {name: float(values[place]) for name, values in details.items()}
            reasons.append(Reason(kind, id_.item() if isinstance(id_, np.generic) else id_, float(amounts[place]), own))
    reasons = sorted(reasons, key=lambda reason: (reason.kind != "boost", -abs(reason.contribution)))[:SHOWN]
    rest = total - sum(reason.contribution for reason in reasons)
    if abs(rest) > ROUNDING * max(abs(total), 1):
        reasons.append(Reason("rest", None, rest))
    elif reasons and abs(rest) > 1e-9:
        reasons[0] = reasons[0]._replace(contribution=reasons[0].contribution + rest)
    return sorted(reasons, key=lambda reason: (reason.kind == "rest", -reason.contribution))


def causes(explanation: Sequence[Terms], liked: Ints) -> list[Reason]:
    """What a customer can be told is behind a score, strongest first: features, and items among those they `liked`."""
    sums: Counter[tuple[Kind, Any]] = Counter()
    for kind, ids, amounts, _ in explanation:
        if kind in ("item", "feature"):
            is_fit = (amounts > 0) & (kind == "feature" or np.isin(ids, liked))
            for place in top(amounts, np.flatnonzero(is_fit), SHOWN).tolist():
                sums[kind, int(ids[place]) if kind == "item" else ids[place]] += amounts[place]
    if sums.total() < LEAST_PERSONAL * sum(
        abs(terms.amounts.sum()) for terms in explanation if terms.kind != "relevance"
    ):
        return []
    least = LEAST_CAUSE * max(sums.values(), default=0)
    return [Reason(*key, float(amount)) for key, amount in sums.most_common(SHOWN) if amount >= least]
