"""Plays the demo's recorded shoppers into the list log, as if they had come in the last two weeks.

Their events are credited like any others, but are not stored in the dataset, so its models do not learn from them.
"""

import csv
import secrets
from collections import defaultdict
from importlib import resources
from typing import Any

from sqlalchemy import Connection

from app import list_ids
from app.engine.outcomes.attribution import Event
from app.service.outcomes import experiments
from app.service.outcomes.experiments import ExperimentBody
from app.service.runtime.loaded import LoadedDataset
from app.service.service import Service
from app.store.edit import editing
from app.store.log import lists, totals
from app.store.log.crediting import Crediting, Events
from app.store.log.lists import Served
from app.values import DAY, LATEST, SECOND, now

SPAN = 14 * DAY
EXPERIMENT = "simulated-personal-or-popular"
DEFINITION = {"scenario": "home", "variants": {"popular": {"model": "popular"}, "personal": {}}, "goal": "clicks"}
# The demo's weak and strong types of event, which stand for a click and a purchase.
CLICK, PURCHASE = "view", "watchlist"


def play(service: Service, name: str) -> None:
    """Does nothing if the last two weeks have simulated traffic already."""
    loaded, log, start = service.dataset_cache.get(name), service.installation.log, now() - SPAN
    dataset = loaded.dataset
    with log.reading() as connection:
        if totals.last_simulated(connection, dataset, start, LATEST) or {CLICK, PURCHASE} - set(dataset.event_types):
            return
    id_ = f"{EXPERIMENT}/{secrets.token_hex(4)}"
    served, events = _traffic(loaded, start, id_)
    with log.writing() as connection, service.installation.database.reading() as main:
        lists.append(connection, served)
        ids = {user: _id_of(-user) for user, _ in events}
        Crediting(main, connection, dataset, loaded.state).add_simulated(events, ids)
    end = max(list_ids.time_of(each.id) for each in served if each.experiment) + 60 * SECOND
    experiment = {"id": id_, **ExperimentBody.model_validate(DEFINITION).definition()}
    experiment |= {"started_at": start, "finished_at": end, "kept": "personal"}
    experiment["verdict"] = experiments.verdict_on(service, loaded, experiment, until=end)
    service.submit(_store, name, experiment).result()


def _traffic(loaded: LoadedDataset, start: int, experiment: str) -> tuple[list[Served], Events]:
    dataset, positions, served = loaded.dataset, loaded.state.catalog.index, []
    events = defaultdict[tuple[int, int], list[Event]](list)
    click, purchase = map(dataset.event_types.index, (CLICK, PURCHASE))
    with (resources.files("app.data") / "traffic.csv").open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    for k, row in enumerate(rows):
        # The rows of one visit are a microsecond apart.
        time, shopper, keys = start + int(row["second"]) * SECOND + k, int(row["shopper"]), row["items"].split()
        if not all(key in positions for key in keys):
            continue
        id_, items = list_ids.first_at(time), [positions[key] for key in keys]
        labels = (row["scenario"], row["model"], 0, experiment if row["variant"] else "", row["variant"])
        served.append(Served(dataset, id_, _id_of(shopper), *labels, items, {}))
        prices = dict(zip(row["bought"].split(), map(float, row["prices"].split()), strict=True))
        for place in row["clicked"].split():
            own = events[-shopper, items[int(place)]]
            own.append(Event(moment := time + 5 * SECOND, moment, click, 1, None, "", id_))
            if place in prices:
                own.append(Event(moment := time + 40 * SECOND, moment, purchase, 1, prices[place], "", id_))
    return served, events


def _id_of(shopper: int) -> str:
    return f"simulated-{shopper}"


def _store(connection: Connection, name: str, experiment: dict[str, Any]) -> None:
    with editing(connection, name, data=False) as edit:
        edit.dataset.experiments[EXPERIMENT] = experiment
