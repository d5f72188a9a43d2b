"""Writing and taking back ratings and events."""

from collections.abc import Sequence
from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator
from sqlalchemy import Connection
from typing_extensions import TypedDict

from app.errors import NotFound
from app.formats.rows import Coded, InteractionRows
from app.service.gathering import Gatherer
from app.store import interactions
from app.store.edit import editing
from app.values import RATING, UNDATED, EventType, Id, Number, Strict, Time, iso

MAX_EVENTS = 10_000


class RatingBody(Strict):
    rating: Number
    time: Time | None = None
    """The default is the time of arrival."""


class Event(Strict):
    user: Id | None = None
    """An event with an order and no user is part of an anonymous basket."""
    item: Id
    type: EventType
    value: Number | None = None
    """A quantity, 1 by default. For the type `rating`, the rating."""
    time: Time | None = None
    """The default is the time of arrival."""
    order: Id | None = None
    """An invoice or any id of yours. An event that is sent again with the same order, or time, counts once."""

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if self.type == RATING and (self.user is None or self.value is None):
            raise ValueError("a rating needs a user and a value")
        if self.user is None and self.order is None:
            raise ValueError("an event needs a user, or an order for an anonymous basket")
        return self


Events = Annotated[list[Event], Field(max_length=MAX_EVENTS)]


class EventChoice(Strict):
    user: Id | None = None
    item: Id | None = None
    type: EventType | None = None
    """Ratings are deleted only if this is `rating`."""
    order: Id | None = None
    """The id of an order."""
    since: Time | None = None
    """From this time on: ISO 8601, or a Unix time."""
    until: Time | None = None
    """Before this time."""

    @model_validator(mode="after")
    def _chooses(self) -> Self:
        if not self.model_fields_set:
            raise ValueError("give at least one of user, item, type, order, since and until")
        return self


class RatingReply(TypedDict):
    user: str
    item: str
    rating: float
    time: str | None


class Stored(TypedDict):
    stored: int


class Deleted(TypedDict):
    deleted: int


def _store(connection: Connection, name: str, events: Sequence[Event]) -> InteractionRows:
    with editing(connection, name, create=True) as edit:
        times = np.array([UNDATED if event.time is None else event.time for event in events], np.int64)
        times[times == UNDATED] = edit.arrival_times(int(np.count_nonzero(times == UNDATED)))
        texts = (Coded.of(getattr(event, column) for event in events) for column in ("user", "item", "type", "order"))
        values = np.array([1 if event.value is None else event.value for event in events], np.float64)
        user, item, type_, order = texts
        rows = InteractionRows(user, item, type_, order, values, times)
        interactions.check_scale(edit.dataset, values[rows.is_rating()])
        interactions.store(edit, rows := rows.merged())
    return rows


def add(connection: Connection, name: str, events: Sequence[Event]) -> Stored:
    return {"stored": len(_store(connection, name, events)) if events else 0}


def store_singles(connection: Connection, name: str, events: list[Event]) -> list[int]:
    """Stores events that came in separate calls, and returns their times."""
    times: list[int] = []
    run: dict[tuple[str | None, str], Event] = {}
    for event in events:
        # Rows of one call add up, whereas a later call replaces.
        if (event.user, event.item) in run:
            times += _store(connection, name, list(run.values())).time.tolist()
            run = {}
        run[event.user, event.item] = event
    return [*times, *_store(connection, name, list(run.values())).time.tolist()]


async def rate(singles: Gatherer[Event, int], name: str, user: str, item: str, body: RatingBody) -> RatingReply:
    event = Event(user=user, item=item, type=RATING, value=body.rating)
    # Set apart, since it has been read already and is in microseconds.
    event.time = body.time
    return {"user": user, "item": item, "rating": body.rating, "time": iso(await singles.submit(name, event))}


def unrate(connection: Connection, name: str, user: str, item: str) -> None:
    with editing(connection, name) as edit:
        if not interactions.remove_matching(edit, user=user, item=item, type=RATING):
            raise NotFound(f"The user {user!r} has no rating of {item!r}.")


def remove(connection: Connection, name: str, choice: EventChoice) -> Deleted:
    with editing(connection, name) as edit:
        return {"deleted": interactions.remove_matching(edit, **vars(choice))}
