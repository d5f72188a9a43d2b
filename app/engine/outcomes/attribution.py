"""Credits one user's events on one item to the lists that led to them."""

from bisect import bisect_right
from collections.abc import Callable, Sequence
from typing import NamedTuple

from app import list_ids
from app.engine.data.policy import RATING_TYPE, Scale
from app.engine.outcomes.kinds import Kinds
from app.values import DAY, SECOND


class Event(NamedTuple):
    """As in the table of interactions."""

    time: int
    arrival: int
    type: int
    value: float
    price: float | None
    order: str
    list_id: int | None


class Place(NamedTuple):
    """Where an item was in a list. The position is 0 if an event names a list that did not have its item."""

    list_id: int = 0
    scenario: str = ""
    model: str = ""
    source: str = ""
    position: int = 0
    experiment: str = ""
    variant: str = ""


class Outcome(NamedTuple):
    arrival: int
    type: int
    time: int
    revenue: float
    place: Place


def latest_moment(time: int) -> int:
    """An export may give a time only to the second, the minute or the day. The event may be at the end of that."""
    return time + next((unit - 1 for unit in (DAY, 60 * SECOND, SECOND) if time % unit == 0), 0)


def credit(
    events: Sequence[Event],
    places: Sequence[Place],
    named: Callable[[int], Place | None],
    kinds: Kinds,
    scale: Scale,
    window: int,
) -> list[Outcome]:
    """The clicks and purchases among the events, each with its place or with a blank one.

    `events` and `places` are oldest first, and the places are those in the user's own lists. `named` finds the item's
    place in anybody's list. A user token is believed only about its own lists, and marks its ids as negative.
    """
    own, outcomes = {place.list_id: place for place in places}, []
    times = [list_ids.time_of(place.list_id) for place in places]
    for event, revenue in zip(events, _revenues(events, kinds), strict=True):
        if event.type == RATING_TYPE:
            counts = event.value > scale.neutral
        else:
            counts = event.value > 0 and (event.type in kinds.clicks or event.type in kinds.purchases)
        if not counts:
            continue
        said, latest = event.list_id or 0, latest_moment(event.time)
        last = bisect_right(times, latest) - 1
        shown = places[last] if last >= 0 and times[last] >= event.time - window else Place()
        place = own.get(abs(said)) or (named(said) if said > 0 else None) or shown
        outcomes.append(Outcome(event.arrival, event.type, latest, revenue, place))
    return outcomes


def _revenues(events: Sequence[Event], kinds: Kinds) -> list[float]:
    """Each event's value × price, less its refunds.

    A refund comes off the purchase with its order, or else off the latest ones before it. With no price of its own, it
    gives back what was paid.
    """
    revenues = [max(event.value, 0) * (event.price or 0) for event in events]
    units = {
        k: e.value for k, e in enumerate(events) if e.type in kinds.purchases and e.type != RATING_TYPE and e.value > 0
    }
    for refund in events:
        if refund.type not in kinds.refunds and not (
            refund.value < 0 and refund.type in kinds.purchases - {RATING_TYPE}
        ):
            continue
        of_order = [k for k in units if refund.order and events[k].order == refund.order]
        earlier = [k for k in reversed(units) if events[k].time <= latest_moment(refund.time)]
        left = abs(refund.value)
        for k in of_order or earlier:
            taken = min(left, units[k])
            price = events[k].price or 0 if refund.price is None else refund.price
            revenues[k], units[k], left = max(revenues[k] - taken * price, 0), units[k] - taken, left - taken
    return [round(revenue, 6) for revenue in revenues]
