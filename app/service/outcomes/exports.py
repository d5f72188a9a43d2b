"""The list log as rows of a file."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

from sqlalchemy import Connection

from app import list_ids
from app.engine.outcomes.kinds import Kinds
from app.service.runtime.loaded import LoadedDataset
from app.store.log import impressions, lists, people, totals

ROWS_AT_ONCE = 50_000


def list_rows(connection: Connection, loaded: LoadedDataset, since: int, until: int) -> Iterator[list[Any]]:
    """Batches with a row for each place of each list, and one with no item for a list that was empty."""
    dataset, kinds, rows = loaded.dataset, Kinds.of(loaded.state.policy), []
    for batch in lists.between(connection, dataset, since, until):
        users = people.ids_of(connection, dataset, (each.person for each in batch))
        outcomes = totals.by_place(connection, dataset, kinds, (each.id for each in batch))
        for each in batch:
            about = (
                list_ids.as_text(each.id),
                list_ids.time_of(each.id),
                users.get(each.person),
                each.scenario or None,
            )
            labels = (each.model, each.model_version, each.experiment.partition("/")[0] or None)
            for k, item in enumerate(each.items):
                position, source, propensity, variant = each.place(k)
                sums = outcomes.get((each.id, position), (0, 0, 0))
                rows.append((*about, *labels, variant or None, position, _key(loaded, item), source, propensity, *sums))
            if not each.items:
                rows.append((*about, *labels, each.variant or None, None, None, None, None, 0, 0, 0))
            if len(rows) >= ROWS_AT_ONCE:
                yield rows
                rows = []
    yield rows


def impression_rows(connection: Connection, loaded: LoadedDataset, since: int, until: int) -> Iterator[list[Any]]:
    rows = (
        (user, _key(loaded, item), time, list_ids.as_text(list_id) if list_id else None)
        for user, item, time, list_id in impressions.between(connection, loaded.dataset, since, until)
    )
    return iter(lambda: list(islice(rows, ROWS_AT_ONCE)), [])


def _key(loaded: LoadedDataset, item: int) -> str | None:
    """None for an item that came after the export began."""
    return loaded.state.catalog.items[item].key if item < len(loaded.state.catalog) else None
