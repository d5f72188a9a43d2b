"""Impressions that callers have reported, and the fatigue that they add up to."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection

from app.engine.rerank import fatigue
from app.store import bulk, tables
from app.store.datasets import Dataset
from app.store.log import cursors, lists, sql
from app.store.log.database import key_of
from app.values import now


class Shown(NamedTuple):
    """An impression on its way to the log. See `tables.log_impressions`."""

    dataset: Dataset
    user: str
    item: int
    mark: int
    time: int
    list_id: int


def append(connection: Connection, shown: Sequence[Shown]) -> None:
    """Stores impressions of one dataset, but for those that it has already."""
    dataset = min((each.dataset for each in shown), key=lambda seen: seen.version)
    key, people = key_of(dataset), lists.note_people(connection, dataset, (each.user for each in shown))
    new = {(people[each.user], each.item, each.mark): each for each in reversed(shown)}
    known = sql.select(connection, ("person", "item", "mark"), _of_pairs("log_impressions", new), key)
    for row in known:
        new.pop(tuple(row), None)
    sql.insert(connection, tables.log_impressions, [(key, *own, each.time, each.list_id) for own, each in new.items()])
    tire(connection, dataset, [(person, item, each.time) for (person, item, _), each in new.items()])
    cursors.note_additions(connection, dataset, now(), impressions=len(new))


def _of_pairs(table: str, keys: Iterable[Sequence[int]]) -> str:
    """SQL for the rows of a dataset that have any of these keys' people and any of their items."""
    people, items = (sql.among({key[k] for key in keys}) for k in range(2))
    # The plus keeps the database from looking up every item for every person.
    return f"FROM {table} WHERE dataset = ? AND person IN {people} AND +item IN {items}"


def tire(connection: Connection, dataset: Dataset, shown: Sequence[Sequence[int]]) -> None:
    """Adds impressions, each as a person, an item and a time, to those people's fatigue."""
    key, moment = key_of(dataset), now()
    found = sql.select(
        connection, ("person", "item", "count", "time", "tired_at"), _of_pairs("log_fatigue", shown), key
    )
    before = {(person, item): rest for person, item, *rest in found}
    after: dict[tuple[int, int], tuple[float, int, int]] = {}
    for person, item, time in shown:
        count, last, tired_at = after.get((person, item)) or before.get((person, item)) or (0.0, 0, 0)
        count, last = fatigue.added((count, last), time)
        after[person, item] = (count, last, moment if tired_at or count >= fatigue.TIRED_FROM else 0)
    rows = [(key, *pair, *entry) for pair, entry in after.items()]
    sql.insert(connection, tables.log_fatigue, rows, sql.replacing(tables.log_fatigue))


def tired_since(connection: Connection, moment: int, most: int) -> list[Any]:
    """The dataset, person, item, count and time of the latest entries that matter to lists."""
    rest = f"FROM log_fatigue WHERE tired_at > ? ORDER BY tired_at DESC LIMIT {most}"
    return sql.select(connection, ("dataset", "person", "item", "count", "time"), rest, max(moment, 0))


def between(connection: Connection, dataset: Dataset, since: int, until: int) -> Iterator[Any]:
    """Yields the user, the item, the time and the list of each impression of this time, oldest first."""
    query = """
        SELECT p."user", i.item, i.time, i.list_id FROM log_impressions i
        LEFT JOIN log_people p ON p.dataset = i.dataset AND p.person = i.person
        WHERE i.dataset = ? AND i.time >= ? AND i.time < ? ORDER BY i.time
    """
    return bulk.rows(connection, query, key_of(dataset), since, until)
