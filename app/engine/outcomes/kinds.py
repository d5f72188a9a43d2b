"""Which types of event are clicks, purchases and refunds."""

from typing import NamedTuple, Self

from app.engine.data.policy import DECISIVE_WEIGHT, RATING_TYPE, Policy
from app.event_types import is_before_buying, is_buying, is_refund


class Kinds(NamedTuple):
    """Each has indices of types. A rating that is a like counts as a purchase."""

    clicks: frozenset[int]
    purchases: frozenset[int]
    refunds: frozenset[int]

    @classmethod
    def of(cls, policy: Policy) -> Self:
        """A weak event is a click and a strong one a purchase.

        But where a dataset has real purchases, a step towards one, such as `add_to_cart`, is a click. It often carries
        the price too, and the sale would count twice.
        """
        weights = {k: (name, weight) for k, (name, weight) in enumerate(zip(policy.types, policy.weights, strict=True))}
        strong = {k: name for k, (name, weight) in weights.items() if weight >= DECISIVE_WEIGHT}
        sells = any(map(is_buying, strong.values()))
        purchases = {k for k, name in strong.items() if not (sells and is_before_buying(name))}
        return cls(
            frozenset({k for k, (_, weight) in weights.items() if weight > 0} - purchases),
            frozenset({RATING_TYPE, *purchases}),
            frozenset(k for k, (name, weight) in weights.items() if weight <= 0 and is_refund(name)),
        )
