"""Queries that are about an item or a cart, on behalf of whoever asks."""

from dataclasses import replace

import numpy as np

from app.engine.arrays import Mask
from app.engine.data.interactions import Interactions
from app.engine.data.query import Query
from app.engine.data.state import DatasetState
from app.values import DEFAULT_EVENT

# Among favorites, an item counts this much less for each liked item that came after it.
RECENCY = 0.95
# With this many users, half is known of an item that can be known. One that hardly anyone has makes a poor row.
HALF_KNOWN = 3


def about_item(asker: Query, item: int, state: DatasetState) -> Query:
    """A query with one strong event, on this item."""
    # A type of its own, since the dataset may have given the usual one another weight.
    policy = replace(asker.policy, types=(asker.policy.types[0], DEFAULT_EVENT), overrides={})
    events = Interactions.of(
        np.zeros(1, int), 1, {"item": [item], "type": [1], "value": [1], "time": [asker.time], "order": [0]}
    )
    return state.by_product(Query(events, policy, asker.time, posted=1, anchor=state.product_of(item), asker=asker))


def about_cart(asker: Query) -> Query:
    """A query of the posted events alone."""
    events = asker.events.where(np.arange(len(asker.events)) >= len(asker.events) - asker.posted)
    return Query(events, asker.policy, asker.time, posted=asker.posted, asker=asker, variants=asker.variants)


def favorite(query: Query, state: DatasetState, nameable: Mask) -> int | None:
    """The item that the user has liked best of late, among the `nameable` ones. None if they have liked none."""
    evidence = query.evidence.where(np.isin(query.evidence.item, query.liked))
    users = state.item_stats.user_counts[evidence.item] + 1
    merit = evidence.strength.clip(max=1.2) ** 2 * users / (users + HALF_KNOWN)
    merit *= RECENCY ** np.arange(len(evidence))[::-1].clip(max=2000)
    own = query.own_variants(evidence.item)
    return int(own[np.where(nameable[own], merit, -1).argmax()]) if nameable[own].any() else None
