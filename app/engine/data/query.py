"""What a list or a prediction is asked for. A stored user, a new user, a guest and a cart are all queries."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import numpy as np

from app.engine.arrays import Ints
from app.engine.data.evidence import Evidence
from app.engine.data.interactions import Interactions
from app.engine.data.policy import DECISIVE_WEIGHT, RATING_TYPE, Policy
from app.values import Attributes, now

# The evidence of a rating a little under 3.5 of 5 stars.
CLEARLY_LIKED = 0.35


@dataclass
class Query:
    # One user's ratings and events, oldest first, with every repeat and its time.
    events: Interactions
    policy: Policy
    time: int
    # The user's position, or None for a guest.
    user: int | None = None
    attributes: Attributes = field(default_factory=dict)
    # How many of the last events came with the request, as a cart does.
    posted: int = 0
    # The item that the list is about, as on its page. It is then the one event.
    anchor: int | None = None
    # Where the events are an anchor's or a cart's, the query of the person who asks, whose items are left out.
    asker: "Query | None" = None
    # Whether the list is of what the user has had, by what is due again.
    wants_repeats: bool = False
    # Where the events are of products: by product, the variant that the user had last.
    variants: Mapping[int, int] = field(default_factory=dict)
    # Decides exploration's draws, so that asking twice gives the same list. Where there is an asker, theirs counts.
    seed: int = 0
    # By the position of the very variant shown: the decayed count of reported impressions as of the last one, and that
    # one's time. Where there is an asker, theirs count.
    impressions: Mapping[int, tuple[float, int]] = field(default_factory=dict)

    @classmethod
    def of(
        cls,
        events: Interactions,
        policy: Policy,
        user: int | None = None,
        attributes: Attributes | None = None,
        moment: int | None = None,
    ) -> Self:
        return cls(events, policy, now() if moment is None else moment, user, attributes or {})

    @cached_property
    def evidence(self) -> Evidence:
        """The events as one strength for each item."""
        return Evidence.of(self.events, self.policy)

    @cached_property
    def liked(self) -> Ints:
        """The items with events for them, or with a rating that is clearly above the middle of the scale."""
        evidence = self.evidence
        return evidence.item[evidence.strength > np.where(evidence.rated, CLEARLY_LIKED, 0)]

    def own_variants(self, products: Ints) -> Ints:
        return np.array([self.variants.get(p, p) for p in products.tolist()], int) if self.variants else products

    @property
    def had(self) -> Ints:
        """The items that the user took and did not dislike or return, in order of position."""
        taken = self.events.item[self.events.are_taken(self.policy)]
        return np.intersect1d(taken, self.evidence.item[self.evidence.strength > 0])

    @property
    def cart_size(self) -> int:
        """How many of the last items of the evidence were posted on top of a stored history. 0 for a guest."""
        if not 0 < self.posted < len(self.events):
            return 0
        items, types = self.events.item[-self.posted :], self.events.type[-self.posted :]
        return len(set(items[(self.policy.weights[types] != 0) | (types == RATING_TYPE)].tolist()))

    @property
    def cart(self) -> Ints:
        """The items that were posted on top of a stored history."""
        return self.evidence.item[len(self.evidence) - self.cart_size :]

    @property
    def seen(self) -> Ints:
        """The items that a list leaves out, unless it is asked to include them. An item may be named twice."""
        if self.asker:
            return self.asker.seen
        events, policy = self.events, self.policy
        if not policy.has_repeats:
            return events.item if policy.all_mark_seen else events.item[policy.seen_for[events.type] > 0]
        spans, weights = policy.seen_for[events.type], policy.weights[events.type]
        # What is in the cart is not offered for it, however soon such items may repeat.
        in_cart = (np.arange(len(events)) >= len(events) - self.posted) & (spans >= 0)
        if (repeats := np.isfinite(spans)).any():
            # People look at what they buy. Where the purchase may repeat, such a look must not bar it for ever.
            by_item = dict(zip(events.item[repeats].tolist(), spans[repeats].tolist(), strict=True))
            looks = (spans == np.inf) & (weights > 0) & (weights < DECISIVE_WEIGHT)
            spans[looks] = [by_item.get(item, np.inf) for item in events.item[looks].tolist()]
        return events.item[in_cart | (events.time + spans > self.time)]
