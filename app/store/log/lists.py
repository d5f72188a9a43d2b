"""Served lists, with their counts by the hour."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple, Self

import orjson
from sqlalchemy import Connection
from typing_extensions import TypedDict

from app import list_ids
from app.engine.rerank.explore import EXPLORE
from app.store import bulk
from app.store.datasets import Dataset
from app.store.erasures import person_of
from app.store.log import cursors, sql
from app.store.log.database import key_of
from app.store.log.tables import log_counts, log_lists, log_participants, log_people, log_trials
from app.values import HOUR, LATEST

LISTS_AT_ONCE = 5000
# The key of `tables.log_counts`, without the dataset.
Shape = tuple[int, str, str, str, int, int]


class Details(TypedDict, total=False):
    """What is unusual in a list. All but `start` have one entry for each place."""

    # How many items the pages before had.
    start: int
    sources: list[str]
    propensities: list[float]
    # In an interleaved list, the variant that chose the item, or '' if both did.
    variants: list[str]


class Served(NamedTuple):
    """A list on its way to the log. `dataset` is as the list saw it."""

    dataset: Dataset
    id: int
    user: str | None
    scenario: str
    model: str
    model_version: int
    experiment: str
    variant: str
    items: list[int]
    details: Details


class Logged(NamedTuple):
    """See `tables.log_lists`."""

    id: int
    person: int
    scenario: str
    model: str
    model_version: int
    experiment: str
    variant: str
    items: list[int]
    details: Details

    @classmethod
    def of(cls, row: Sequence[Any]) -> Self:
        return cls._make((*row[:-2], orjson.loads(row[-2]), orjson.loads(row[-1]) if row[-1] else {}))

    def place(self, k: int) -> tuple[int, str, float, str]:
        """The position from 1, the source, the propensity and the variant of the k-th item."""
        details = self.details
        return (
            details.get("start", 0) + k + 1,
            details["sources"][k] if "sources" in details else self.model,
            details["propensities"][k] if "propensities" in details else 1.0,
            details["variants"][k] if "variants" in details else self.variant,
        )


def shapes(lists: Iterable[Served | Logged]) -> Counter[Shape]:
    """How many of the lists there are for each key of `tables.log_counts`."""
    return Counter(
        (
            list_ids.time_of(each.id) // HOUR,
            each.scenario,
            each.model,
            " ".join(sorted(set(each.details["sources"])))
            if "sources" in each.details
            else each.model * bool(each.items),
            (start := each.details.get("start", 0)) + 1,
            start + len(each.items),
        )
        for each in lists
    )


def count(connection: Connection, dataset: Dataset, lists: Iterable[Served | Logged], sign: int = 1) -> None:
    rows = [(key_of(dataset), *shape, sign * number) for shape, number in shapes(lists).items()]
    sql.insert(connection, log_counts, rows, sql.adding_up(log_counts, "lists"))


def note_people(connection: Connection, dataset: Dataset, users: Iterable[str | None]) -> dict[str | None, int]:
    """Returns the `person` of each user."""
    people, key = {user: person_of(dataset, user) for user in set(users)}, key_of(dataset)
    sql.insert(connection, log_people, [(key, person, user) for user, person in people.items() if person])
    return people


def append(connection: Connection, lists: Sequence[Served]) -> None:
    """Stores lists of one dataset, oldest first."""
    dataset = min((each.dataset for each in lists), key=lambda seen: seen.version)
    key, people = key_of(dataset), note_people(connection, dataset, (each.user for each in lists))
    rows = [
        (
            key,
            id_,
            people[user],
            *labels,
            orjson.dumps(items).decode(),
            orjson.dumps(details).decode() if details else "",
        )
        for _, id_, user, *labels, items, details in lists
    ]
    written = sql.insert(connection, log_lists, rows)
    count(connection, dataset, lists)
    joined = [
        (key, people[each.user], each.experiment, each.variant, list_ids.time_of(each.id), 0)
        for each in lists
        if each.experiment and each.user is not None
    ]
    sql.insert(connection, log_participants, joined)
    explored = Counter(
        item
        for each in lists
        if "propensities" in each.details
        for item, source in zip(each.items, each.details["sources"], strict=True)
        if source == EXPLORE
    )
    trials = [(key, item, places) for item, places in explored.items()]
    sql.insert(connection, log_trials, trials, sql.adding_up(log_trials, "places"))
    cursors.note_additions(connection, dataset, list_ids.time_of(lists[0].id), lists=written)


def where(connection: Connection, dataset: Dataset, condition: str, *parameters: object) -> list[Logged]:
    """The lists that meet an SQL condition, oldest first."""
    rows = sql.select(
        connection, Logged._fields, f"FROM log_lists WHERE dataset = ? AND {condition}", key_of(dataset), *parameters
    )
    return list(map(Logged.of, sorted(rows)))


def of_people(connection: Connection, dataset: Dataset, people: Iterable[int], since: int, until: int) -> list[Logged]:
    index = _by_person(connection)
    rest = f"FROM log_lists {index} WHERE dataset = ? AND person IN {bulk.listed(people)} AND id >= ? AND id < ?"
    rows = sql.select(
        connection, Logged._fields, rest, key_of(dataset), list_ids.first_at(since), list_ids.first_at(until)
    )
    return list(map(Logged.of, sorted(rows)))


def latest_of(connection: Connection, dataset: Dataset, people: set[int], since: int, most: int) -> list[Logged]:
    """These people's lists from this time on, but no more than `most` for each."""
    oldest = f"""(
        SELECT id FROM log_lists l {_by_person(connection)} WHERE l.dataset = p.dataset AND l.person = p.person
        AND l.id >= ? ORDER BY l.id DESC LIMIT 1 OFFSET {most - 1}
    )"""
    rest = f"FROM log_people p WHERE dataset = ? AND person IN {bulk.listed(people)}"
    found = sql.select(connection, ("person", oldest), rest, list_ids.first_at(since), key_of(dataset))
    busy = {person: list_ids.time_of(id_) for person, id_ in found if id_}
    lists = of_people(connection, dataset, people - busy.keys(), since, LATEST)
    for person, start in busy.items():
        lists += of_people(connection, dataset, [person], start, LATEST)
    return lists


def _by_person(connection: Connection) -> str:
    """With no statistics, SQLite would rather read every list of a time than look people up."""
    return "" if bulk.is_postgres(connection) else "INDEXED BY log_lists_by_person"


def between(connection: Connection, dataset: Dataset, since: int, until: int) -> Iterator[list[Logged]]:
    """Batches of the lists of this time, oldest first."""
    start, stop = list_ids.first_at(since), list_ids.first_at(until)
    while batch := where(connection, dataset, f"id >= ? AND id < ? ORDER BY id LIMIT {LISTS_AT_ONCE}", start, stop):
        yield batch
        start = batch[-1].id + 1


def remove(connection: Connection, dataset: Dataset, lists: Sequence[Logged]) -> int:
    """Takes these lists out of the log and out of its counts."""
    count(connection, dataset, lists, -1)
    ids = bulk.listed(each.id for each in lists)
    return bulk.changed(connection, f"DELETE FROM log_lists WHERE dataset = ? AND id IN {ids}", key_of(dataset))
