"""Impressions that callers have reported, and the fatigue that they add up to."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection

from app.engine.rerank import fatigue
from app.store import bulk
from app.store.datasets import Dataset
from app.store.log import cursors, lists, sql
from app.store.log.database import key_of
from app.store.log.tables import log_fatigue, log_impressions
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
    known = sql.select(connection, ("person", "item", "mark"), f"FROM log_impressions {_of_pairs(new)}", key)
    for row in known:
        new.pop(tuple(row), None)
    sql.insert(connection, log_impressions, [(key, *own, each.time, each.list_id) for own, each in new.items()])
    tire(connection, dataset, [(person, item, each.time) for (person, item, _), each in new.items()])
    cursors.note_additions(connection, dataset, now(), impressions=len(new))


def _of_pairs(keys: Iterable[Sequence[int]]) -> str:
    """SQL for the rows of a dataset that have any of these keys' people and any of their items."""
    people, items = (bulk.listed({key[k] for key in keys}) for k in range(2))
    # The plus keeps the database from looking up every item for every person.
    return f"WHERE dataset = ? AND person IN {people} AND +item IN {items}"


def tire(connection: Connection, dataset: Dataset, shown: Sequence[Sequence[int]]) -> None:
    """Adds impressions, each as a person, an item and a time, to those people's fatigue."""
    key, moment = key_of(dataset), now()
    found = sql.select(
        connection, ("person", "item", "count", "time", "tired_at"), f"FROM log_fatigue {_of_pairs(shown)}", key
    )
    before = {(person, item): rest for person, item, *rest in found}
    after: dict[tuple[int, int], tuple[float, int, int]] = {}
    for person, item, time in shown:
        count, last, tired_at = after.get((person, item)) or before.get((person, item)) or (0.0, 0, 0)
        count, last = fatigue.added((count, last), time)
        after[person, item] = (count, last, moment if tired_at or count >= fatigue.TIRED_FROM else 0)
    rows = [(key, *pair, *entry) for pair, entry in after.items()]
    sql.insert(connection, log_fatigue, rows, sql.replacing(log_fatigue))


def remove(connection: Connection, dataset: Dataset, equal: Mapping[str, int], since: int, until: int) -> int:
    """Deletes the impressions of this time whose columns are `equal` to these values, and the fatigue from them."""
    key, condition = key_of(dataset), "".join(f" AND {column} = {value:d}" for column, value in equal.items())
    chosen, bounds = f"FROM log_impressions WHERE dataset = ? AND time >= ? AND time < ?{condition}", (since, until)
    pairs = sql.select(connection, ("person", "item"), f"{chosen} GROUP BY 1, 2", key, *bounds)
    if not (pairs and (cursor := cursors.find(connection, dataset))):
        return 0
    removed = bulk.changed(connection, f"DELETE {chosen}", key, *bounds)
    cursors.save(connection, dataset, cursor._replace(impressions=cursor.impressions - removed))
    # The rows stay, marked as changed, since that is how workers learn of it.
    rested = f"UPDATE log_fatigue SET count = 0, tired_at = CASE WHEN tired_at > 0 THEN {now()} ELSE 0 END"
    bulk.changed(connection, f"{rested} {_of_pairs(pairs)}", key)
    left = sql.select(connection, ("person", "item", "time"), f"FROM log_impressions {_of_pairs(pairs)}", key)
    tire(connection, dataset, left)
    return removed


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
