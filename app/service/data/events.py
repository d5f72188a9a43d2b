"""Writing and taking back ratings and events."""

from collections.abc import Collection, Iterable, Sequence
from typing import Annotated, NamedTuple, NotRequired, Self

import numpy as np
from pydantic import Field, model_validator
from sqlalchemy import Connection
from typing_extensions import TypedDict

from app import list_ids
from app.engine.data.policy import DEFAULT_RULES, rule_for
from app.errors import Conflict, NotFound
from app.event_types import EventType, Meaning, meaning_of
from app.formats.rows import Coded, InteractionRows
from app.service.access.keys import UserToken
from app.service.runtime.batching import Batcher
from app.store import erasures, event_types, interactions
from app.store.datasets import Dataset
from app.store.edit import Edit, editing
from app.values import MAX_ID_LENGTH, MAX_VALUE, RATING, UNDATED, Id, Number, Strict, Time, iso

MAX_EVENTS = 10_000
NOTES: dict[Meaning | None, str] = {
    "none": "It counts for nothing, like an impression.",
    "weak": "It counts as weak interest, like a view.",
    "strong": "It counts as strong interest, like a purchase.",
    "second thought": "It counts a little against the item, like a removal from the cart.",
    "against": "It counts against the item, like a dislike.",
    None: "Its name is not known, so it counts as strong interest, like a purchase.",
}
# Any short text is taken, so that a page that sends "undefined" loses no event.
ListId = Annotated[str, Field(max_length=MAX_ID_LENGTH)]
Price = Annotated[float, Field(strict=True, ge=0, le=MAX_VALUE)]


class RatingBody(Strict):
    rating: Number
    time: Time | None = None
    """The default is the time of arrival."""
    list_id: ListId | None = None
    """The `list_id` of the list that led to it."""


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
    price: Price | None = None
    """The price of one unit. Revenue is value × price. A user token may not state one."""
    list_id: ListId | None = None
    """The `list_id` of the list that led to it. Anything that is not the id of a list is ignored."""
    id: Id | None = None
    """An id of yours. For 30 days, an event with the same id, user, item and type is left out as a duplicate."""

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if self.type == RATING and (self.user is None or self.value is None):
            raise ValueError("a rating needs a user and a value")
        if self.user is None and self.order is None:
            raise ValueError("an event needs a user, or an order for an anonymous basket")
        return self


Events = Annotated[list[Event], Field(max_length=MAX_EVENTS, fail_fast=True)]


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


class Counting(TypedDict):
    """How a type of event is counted."""

    weight: float
    marks_seen: bool
    note: str


class Stored(TypedDict):
    stored: int
    erased: NotRequired[int]
    """Events that were left out, since they are from before their user was erased."""
    duplicates: NotRequired[int]
    """Events that were left out, since their `id` has been seen."""
    new_event_types: NotRequired[dict[str, Counting]]
    """How each type that the dataset did not have before is counted."""


class Deleted(TypedDict):
    deleted: int


class Single(NamedTuple):
    """An event that came in a call of its own."""

    event: Event
    token: UserToken | None = None


class SingleOutcome(NamedTuple):
    reply: Stored
    time: int


def how_counted(dataset: Dataset, names: Iterable[str]) -> dict[str, Counting]:
    counted: dict[str, Counting] = {}
    for name in names:
        rule, meaning = rule_for(name, dataset.settings.event_types), meaning_of(name)
        if rule != DEFAULT_RULES[meaning or "strong"]:
            note = "It counts as `event_types` in the settings says."
        else:
            note = f"{NOTES[meaning]} `event_types` in the settings can change that."
        counted[name] = {"weight": rule.weight or 0, "marks_seen": bool(rule.marks_seen), "note": note}
    return counted


def _rows(edit: Edit, events: Sequence[Event], tokens: Sequence[UserToken | None]) -> InteractionRows:
    """`tokens` holds the token that each event came with."""
    for token in filter(None, set(tokens)):
        # Checked again here, since the erasure may have been just ahead in the queue of writes.
        erasures.require_none_after(edit, token.user, token.issued_at)
    times = np.array([UNDATED if event.time is None else event.time for event in events], np.int64)
    times[times == UNDATED] = edit.arrival_times(int(np.count_nonzero(times == UNDATED)))
    user, item, type_, order = (
        Coded.of(getattr(event, column) for event in events) for column in ("user", "item", "type", "order")
    )
    values = np.array([1 if event.value is None else event.value for event in events], np.float64)
    prices = np.array([event.price for event in events], np.float64)
    lists = np.array([list_ids.as_number(event.list_id) for event in events], np.int64)
    lists[[token is not None for token in tokens]] *= -1
    ids = Coded.of(event.id for event in events)
    rows = InteractionRows(
        user,
        item,
        type_,
        order,
        values,
        times,
        price=None if np.isnan(prices).all() else prices,
        list_id=lists if lists.any() else None,
        id=ids if ids.names else None,
    )
    interactions.check_scale(edit.dataset, values[rows.is_rating()])
    return rows


def _reply(dataset: Dataset, stored: int, erased: int, duplicates: int, new_types: Collection[str]) -> Stored:
    reply: Stored = {"stored": stored}
    if erased:
        reply["erased"] = erased
    if duplicates:
        reply["duplicates"] = duplicates
    if new_types:
        reply["new_event_types"] = how_counted(dataset, new_types)
    return reply


def add(connection: Connection, name: str, events: Sequence[Event], token: UserToken | None = None) -> Stored:
    """Stores all of one call's events, or none."""
    if not events:
        return {"stored": 0}
    # The store marks the data as changed unless it leaves every event out.
    with editing(connection, name, create=True, data=False) as edit:
        # A row keeps its price when it is replaced, so a token that raised its quantity would add revenue.
        rows = _rows(edit, events, [token] * len(events)).merged()
        stored = interactions.store(edit, rows, keep_priced=token is not None)
    return _reply(
        edit.dataset, stored.written, int(stored.erased.sum()), int(stored.duplicates.sum()), stored.new_types
    )


def store_singles(connection: Connection, name: str, singles: list[Single]) -> list[SingleOutcome]:
    """Stores events that came in separate calls, with as few statements as one call would take."""
    outcomes: list[SingleOutcome] = []
    run: dict[tuple[str | None, str], Single] = {}
    for single in singles:
        # Rows of one call add up, whereas a later call replaces.
        if (pair := (single.event.user, single.event.item)) in run:
            outcomes += _store_distinct(connection, name, list(run.values()))
            run = {}
        run[pair] = single
    return [*outcomes, *_store_distinct(connection, name, list(run.values()))]


def _store_distinct(connection: Connection, name: str, singles: list[Single]) -> list[SingleOutcome]:
    outcomes: dict[int, SingleOutcome] = {}
    with editing(connection, name, create=True, data=False) as edit:
        for by_token in dict.fromkeys(single.token is not None for single in singles):
            own = {k: single for k, single in enumerate(singles) if (single.token is not None) == by_token}
            rows = _rows(edit, [single.event for single in own.values()], [single.token for single in own.values()])
            stored = interactions.store(edit, rows, keep_later=False, keep_priced=by_token)
            columns = (column.astype(np.int64).tolist() for column in (rows.time, stored.erased, stored.duplicates))
            for k, time, erased, seen in zip(own, *columns, strict=True):
                new_types = {own[k].event.type} & {*stored.new_types}
                outcomes[k] = SingleOutcome(_reply(edit.dataset, 1 - erased - seen, erased, seen, new_types), time)
    return [outcomes[k] for k in range(len(singles))]


def may_join_singles(events: Sequence[Event]) -> bool:
    """Whether a call can be batched with others. A dated rating cannot, since a batch always replaces stored rows."""
    return len(events) == 1 and (events[0].type != RATING or events[0].time is None)


async def rate(
    singles: Batcher[Single, SingleOutcome], name: str, user: str, item: str, body: RatingBody, token: UserToken | None
) -> RatingReply:
    event = Event(user=user, item=item, type=RATING, value=body.rating, list_id=body.list_id)
    # Set apart, since it has been read already and is in microseconds.
    event.time = body.time
    outcome = await singles.submit(name, Single(event, token))
    if "erased" in outcome.reply:
        raise Conflict("This rating is dated before its user was erased, so it was not stored.")
    return {"user": user, "item": item, "rating": body.rating, "time": iso(outcome.time)}


def unrate(connection: Connection, name: str, user: str, item: str) -> None:
    with editing(connection, name) as edit:
        if not interactions.remove_matching(edit, user=user, item=item, type=RATING):
            raise NotFound(f"The user {user!r} has no rating of {item!r}.")


def remove(connection: Connection, name: str, choice: EventChoice) -> Deleted:
    with editing(connection, name) as edit:
        deleted = interactions.remove_matching(edit, **vars(choice))
        # Without a user, the deletion has had to read every row too.
        if deleted and choice.user is None:
            event_types.free_unused(edit)
    return {"deleted": deleted}
