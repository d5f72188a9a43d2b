"""Everything that is stored about one user, as one document."""

from typing import Any

from sqlalchemy import Connection
from typing_extensions import TypedDict

from app import list_ids
from app.service.data.records import HistoryRow, history_row
from app.service.runtime.loaded import LoadedDataset
from app.service.service import Service
from app.store import datasets, erasures, factors, interactions, records, replaced
from app.store.datasets import Dataset
from app.store.edit import Edit
from app.store.log import lists, people, personal
from app.values import LATEST, RATING, Attributes, iso, now

NO_LIMIT = 2**62


class Place(TypedDict):
    position: int
    item: str
    source: str
    propensity: float
    variant: str | None


class ServedList(TypedDict):
    list_id: str
    time: str | None
    scenario: str | None
    model: str
    model_version: int
    experiment: str | None
    variant: str | None
    results: list[Place]


class Impression(TypedDict):
    item: str
    time: str | None
    list_id: str | None


class Fatigue(TypedDict):
    item: str
    time: str | None
    count: float


class Outcome(Impression):
    type: str
    revenue: float
    position: int | None


class Participation(TypedDict):
    experiment: str
    variant: str
    joined_at: str | None


class Replaced(TypedDict):
    attributes: list[Attributes]
    history: list[HistoryRow]


class UserExport(TypedDict):
    id: str
    exported_at: str | None
    attributes: Attributes
    ratings: list[HistoryRow]
    events: list[HistoryRow]
    factors: dict[str, list[float]]
    """Imported factors, by model."""
    replaced: Replaced
    """What recent imports have overwritten or removed, which is kept so that they can be undone."""
    lists: list[ServedList]
    impressions: list[Impression]
    fatigue: list[Fatigue]
    """The decayed count of impressions of each item, as of the last one."""
    outcomes: list[Outcome]
    """Clicks and purchases, each with the list that it is credited to."""
    experiments: list[Participation]


def export(service: Service, name: str, user: str) -> UserExport:
    installation = service.installation
    service.recorder.settle()
    with installation.database.reading() as connection:
        dataset = datasets.get(connection, name)
        position = Edit(connection, dataset).find("users", [user]).get(user)
        rows = () if position is None else interactions.history(connection, dataset, position, 0, NO_LIMIT)
        given = {} if position is None else factors.of_user(connection, dataset, position)
        old_attributes, old_rows = ([], []) if position is None else replaced.of_user(connection, dataset, position)
    person = erasures.person_of(dataset, user)
    with installation.log.reading() as connection:
        if not people.is_known(connection, dataset, person) and position is None:
            raise records.unknown("users", user)
        # It is loaded after both reads have begun, so it has every item that they name.
        loaded = service.dataset_cache.get(name)
        if loaded.dataset.uid != dataset.uid:
            raise datasets.missing(name)
        logged = _logged(connection, loaded, dataset, person, position)
    history = [history_row(row, dataset.event_types) for row in reversed(rows)]
    reply: UserExport = {
        "id": user,
        "exported_at": iso(now()),
        "attributes": {} if position is None else loaded.state.user_index.users[position].attributes,
        "ratings": [row for row in history if row["type"] == RATING],
        "events": [row for row in history if row["type"] != RATING],
        "factors": given,
        "replaced": {
            "attributes": old_attributes,
            "history": [history_row(row, dataset.event_types) for row in old_rows],
        },
    } | logged
    return reply


def _logged(connection: Connection, loaded: LoadedDataset, dataset: Dataset, person: int, position: int | None) -> Any:
    items, types = loaded.state.catalog.items, loaded.dataset.event_types

    def about(item: int, time: int, list_id: int) -> dict[str, Any]:
        return {"item": items[item].key, "time": iso(time), "list_id": list_ids.as_text(list_id) if list_id else None}

    outcomes = [] if position is None else personal.outcomes(connection, dataset, position)
    return {
        "lists": [_served(loaded, each) for each in lists.of_people(connection, dataset, [person], 0, LATEST)],
        "impressions": [about(item, time, id_) for time, item, id_ in personal.shown(connection, dataset, person)],
        "fatigue": [
            {"item": items[item].key, "time": iso(time), "count": count}
            for time, item, count in personal.fatigue(connection, dataset, person)
        ],
        "outcomes": [
            about(item, time, list_id) | {"type": types[type_], "revenue": revenue, "position": place or None}
            for time, item, list_id, type_, revenue, place in outcomes
        ],
        "experiments": [
            {"experiment": experiment.partition("/")[0], "variant": variant, "joined_at": iso(joined_at)}
            for joined_at, experiment, variant in personal.participations(connection, dataset, person)
        ],
    }


def _served(loaded: LoadedDataset, logged: lists.Logged) -> ServedList:
    results: list[Place] = []
    for k, item in enumerate(logged.items):
        position, source, propensity, variant = logged.place(k)
        key = loaded.state.catalog.items[item].key
        results.append(
            Place(position=position, item=key, source=source, propensity=propensity, variant=variant or None)
        )
    return {
        "list_id": list_ids.as_text(logged.id),
        "time": iso(list_ids.time_of(logged.id)),
        "scenario": logged.scenario or None,
        "model": logged.model,
        "model_version": logged.model_version,
        "experiment": logged.experiment.partition("/")[0] or None,
        "variant": logged.variant or None,
        "results": results,
    }
