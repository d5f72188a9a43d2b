"""The subject of a question: a stored user, a posted history, both or neither."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Self

import numpy as np
from pydantic import model_validator

from app.engine.data.interactions import Interactions
from app.engine.data.policy import RATING_TYPE, Scale
from app.engine.data.subject import Subject
from app.event_types import EventType
from app.service.live import Live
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


def subject_of(live: Live, user: str | None, posted: Sequence[HistoryEntry] = ()) -> Subject:
    """Posted entries count as the latest. Those for items that the dataset does not know are no evidence."""
    world = live.world
    position = None if user is None else world.roster.index.get(user)
    if not posted:
        return world.subject(position)
    given = np.array([entry.rating for entry in posted if entry.rating is not None])
    check_scale(live.dataset, given)
    known = [entry for entry in posted if entry.item in world.catalog.index]
    last_rating = {entry.item: entry for entry in known if entry.rating is not None}
    known = [entry for entry in known if entry.rating is None or last_rating[entry.item] is entry]

    names = [RATING if entry.rating is not None else entry.type or DEFAULT_EVENT for entry in known]
    policy = replace(world.policy, types=(*world.policy.types, *sorted(set(names).difference(world.policy.types))))
    types = {name: index for index, name in enumerate(policy.types)}
    if not world.has_ratings and live.dataset.settings.scale is None:
        policy = replace(policy, scale=Scale.inferred(given))
    added = {
        "item": [world.catalog.index[entry.item] for entry in known],
        "type": [types[name] for name in names],
        "value": [1 if entry.rating is None else entry.rating for entry in known],
        "time": [now()] * len(known),
        "order": [0] * len(known),
    }
    stored = world.history(position)
    rated_anew = np.isin(stored.item, [world.catalog.index[item] for item in last_rating])
    kept = stored.columns(~(rated_anew & (stored.type == RATING_TYPE)))
    columns = {name: np.concatenate([kept[name], np.array(added[name], kept[name].dtype)]) for name in kept}
    history = Interactions(np.array([0, len(columns["item"])]), **columns)
    attributes = None if position is None else world.roster.users[position].attributes
    subject = Subject.of(history, policy, position, attributes)
    # What is in the cart is not offered for it, however soon such items may repeat.
    posted_seen = np.array(added["item"], np.int32)[policy.seen_for[np.array(added["type"], int)] >= 0]
    return replace(subject, seen=np.concatenate([subject.seen, posted_seen]))
