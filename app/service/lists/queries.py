"""The query of a request: a stored user, a posted history, both or neither."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Self

import numpy as np
from pydantic import model_validator

from app.engine.data.interactions import Interactions
from app.engine.data.policy import RATING_TYPE, Scale
from app.engine.data.query import Query
from app.event_types import EventType
from app.service.runtime.loaded import LoadedDataset
from app.store.interactions import check_scale
from app.values import DEFAULT_EVENT, RATING, Id, Number, Strict, now


class HistoryEntry(Strict):
    item: Id
    rating: Number | None = None
    type: EventType | None = None
    """A type of event. An entry with neither this nor a rating is strong evidence, like a purchase."""

    @model_validator(mode="after")
    def _rating_or_event(self) -> Self:
        if self.type is not None and (self.type == RATING) != (self.rating is not None):
            raise ValueError("give either a rating or a type of event")
        return self


def look_up(loaded: LoadedDataset, user: str | None) -> tuple[int | None, Interactions]:
    """The user's position and stored history. A guest or an unknown user has no position."""
    position = loaded.state.user_index.index.get(user)
    return position, loaded.state.stored_history(position)


def query_of(loaded: LoadedDataset, user: str | None, posted: Sequence[HistoryEntry] = ()) -> Query:
    return query_from(loaded, *look_up(loaded, user), posted)


def query_from(
    loaded: LoadedDataset, position: int | None, stored: Interactions, posted: Sequence[HistoryEntry]
) -> Query:
    """Posted entries count as the latest. Those for items that the dataset does not know are no evidence."""
    state = loaded.state
    attributes = {} if position is None else state.user_index.users[position].attributes
    if not posted:
        return state.by_product(Query(stored, state.policy, now(), position, attributes))
    given = np.array([entry.rating for entry in posted if entry.rating is not None])
    check_scale(loaded.dataset, given)
    known = [entry for entry in posted if entry.item in state.catalog.index]
    products = {entry.item: state.product_of(state.catalog.index[entry.item]) for entry in known}
    last_rating = {products[entry.item]: entry for entry in known if entry.rating is not None}
    known = [entry for entry in known if entry.rating is None or last_rating[products[entry.item]] is entry]

    names = [RATING if entry.rating is not None else entry.type or DEFAULT_EVENT for entry in known]
    policy = replace(state.policy, types=(*state.policy.types, *sorted(set(names).difference(state.policy.types))))
    types = {name: index for index, name in enumerate(policy.types)}
    if not state.has_ratings and loaded.dataset.settings.scale is None:
        policy = replace(policy, scale=Scale.inferred(given))
    added = {
        "item": [state.catalog.index[entry.item] for entry in known],
        "type": [types[name] for name in names],
        "value": [1 if entry.rating is None else entry.rating for entry in known],
        "time": [now()] * len(known),
        "order": [0] * len(known),
    }
    rated_anew = np.isin(state.product_of(stored.item), list(last_rating))
    kept = stored.columns(~(rated_anew & (stored.type == RATING_TYPE)))
    columns = {name: np.concatenate([kept[name], np.array(added[name], kept[name].dtype)]) for name in kept}
    history = Interactions(np.array([0, len(columns["item"])]), **columns)
    return state.by_product(Query(history, policy, now(), position, attributes, posted=len(known)))
