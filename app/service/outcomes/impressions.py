"""Impressions: a caller's word that a user has really seen an item in a list."""

import asyncio
from collections.abc import Sequence
from hashlib import blake2b

from app import list_ids
from app.engine.data.policy import rule_for
from app.errors import NotFound
from app.event_types import is_impression
from app.service.data.events import Event, EventChoice
from app.service.runtime.loaded import LoadedDataset
from app.service.service import Service
from app.store import erasures
from app.store.log import impressions
from app.store.log.impressions import Shown
from app.values import EARLIEST, LATEST, now


async def take_out(service: Service, name: str, events: Sequence[Event]) -> tuple[list[Event], list[Shown]]:
    """Parts the events that are to be stored from the impressions, which go to the log alone.

    A type stays an ordinary event if the dataset's settings give it a weight or have it mark items as seen. So does an
    impression of an item that the dataset does not have yet, which creates it.
    """
    if not any(is_impression(event.type) for event in events):
        return list(events), []
    try:
        loaded = await service.loaded(name)
    except NotFound:
        return list(events), []
    rules = {type_: rule_for(type_, loaded.dataset.settings.event_types) for type_ in {event.type for event in events}}
    silent = {type_ for type_, rule in rules.items() if is_impression(type_) and not (rule.weight or rule.marks_seen)}
    others, shown, arrival = [], [], now()
    for place, event in enumerate(events):
        if event.type in silent and event.user is not None and event.item in loaded.state.catalog.index:
            time = arrival if event.time is None else min(event.time, arrival)
            # As for any event: a retry has the same id, order or time. With none of those, each one counts.
            mark = _mark(event.id or event.order or event.time or (arrival, place))
            item, number = loaded.state.catalog.index[event.item], list_ids.as_number(event.list_id)
            shown.append(Shown(loaded.dataset, event.user, item, mark, time, number))
        else:
            others.append(event)
    if loaded.dataset.erasures and any(each.time < arrival for each in shown):
        shown = await asyncio.to_thread(_after_erasures, service, loaded, shown)
    return others, shown


def _mark(identity: object) -> int:
    return int.from_bytes(blake2b(repr(identity).encode(), digest_size=7).digest())


def _after_erasures(service: Service, loaded: LoadedDataset, shown: list[Shown]) -> list[Shown]:
    with service.installation.database.reading() as connection:
        erased = erasures.find(connection, loaded.dataset, {each.user for each in shown})
    return [each for each in shown if each.user not in erased or each.time > erased[each.user].erased_at]


async def record(service: Service, shown: list[Shown]) -> None:
    """Waits until this worker's lists know of them, unless the log is slow."""
    service.recorder.show(shown)
    await service.recorder.settled(with_upkeep=False)


async def remove(service: Service, name: str, choice: EventChoice) -> int:
    """Deletes the impressions that match. The log does not keep their type, so any type of impression means all."""
    if choice.type is not None and not is_impression(choice.type):
        return 0
    loaded, equal = await service.loaded(name), {}
    if choice.user is not None:
        equal["person"] = erasures.person_of(loaded.dataset, choice.user)
    if choice.item is not None:
        equal["item"] = loaded.state.catalog.index.get(choice.item, -1)
    if choice.order is not None:
        equal["mark"] = _mark(choice.order)
    period = (EARLIEST if choice.since is None else choice.since, LATEST if choice.until is None else choice.until)

    def delete() -> int:
        with service.installation.log.writing() as connection:
            return impressions.remove(connection, loaded.dataset, equal, *period)

    if removed := await asyncio.to_thread(delete):
        await service.recorder.settled()
    return removed
