"""Keeps the log within its time and its size."""

from collections.abc import Iterable

from sqlalchemy import Connection

from app import list_ids
from app.store import bulk, purges
from app.store.datasets import Dataset
from app.store.log import cursors, sql
from app.store.log.crediting import OUTCOMES_KEPT_FOR
from app.store.log.database import key_of
from app.store.log.tables import LOG, log_people
from app.values import HOUR, now

# One step removes no more rows than this, so that new lists do not wait for long.
ROWS_AT_ONCE = 100_000


def datasets_with_expired(connection: Connection, kept_for: int) -> set[int]:
    """Those that have a list or an impression which is too old to be kept."""
    rest = """
        FROM log_cursors c WHERE EXISTS (SELECT 1 FROM log_lists l WHERE l.dataset = c.dataset AND l.id < ?)
        OR EXISTS (SELECT 1 FROM log_impressions i WHERE i.dataset = c.dataset AND i.time < ?)
    """
    expired = now() - kept_for
    return {key for (key,) in sql.select(connection, ["dataset"], rest, list_ids.first_at(expired), expired)}


def trim(connection: Connection, dataset: Dataset, kept_for: int, most_rows: int) -> bool:
    """Removes the oldest lists and impressions that are over the limits. Returns whether more may be left to remove."""
    if (cursor := cursors.find(connection, dataset)) is None:
        return False
    key, expired = key_of(dataset), now() - kept_for
    lists = _trim(connection, key, "log_lists", "id", list_ids.first_at(expired), cursor.lists - most_rows)
    shown = _trim(connection, key, "log_impressions", "time", expired, cursor.impressions - most_rows)
    if lists or shown:
        cursors.save(
            connection, dataset, cursor._replace(lists=cursor.lists - lists, impressions=cursor.impressions - shown)
        )
    return max(lists, shown) >= ROWS_AT_ONCE


def _trim(connection: Connection, key: int, table: str, age: str, expired: int, excess: int) -> int:
    """`age` is the column that orders the rows."""

    def first_kept(removed: int, otherwise: int) -> int:
        found = sql.select(
            connection, [age], f"FROM {table} WHERE dataset = ? ORDER BY {age} LIMIT 1 OFFSET {removed}", key
        )
        return int(found[0][0]) if found else otherwise

    limit = max(expired, first_kept(excess - 1, 0) + 1 if excess > 0 else 0)
    if first_kept(0, limit) >= limit:
        return 0
    limit = min(limit, first_kept(ROWS_AT_ONCE, limit) + 1)
    return bulk.changed(connection, f"DELETE FROM {table} WHERE dataset = ? AND {age} < ?", key, limit)


def sweep(connection: Connection, dataset: Dataset, running: Iterable[str]) -> None:
    """Removes old sums, and the participants of all but the `running` experiments. It reads whole tables."""
    key, old = key_of(dataset), now() - OUTCOMES_KEPT_FOR
    bulk.changed(connection, "DELETE FROM log_outcomes WHERE dataset = ? AND time < ?", key, old)
    bulk.changed(connection, "DELETE FROM log_counts WHERE dataset = ? AND hour < ?", key, old // HOUR)
    oldest_kept = "coalesce((SELECT min(time) FROM log_impressions WHERE dataset = ?), ?)"
    bulk.changed(connection, f"DELETE FROM log_fatigue WHERE dataset = ? AND time < {oldest_kept}", key, key, now())
    names = ["", *running]
    # An experiment that has only just begun may not be among the running ones yet.
    ended = f"joined_at < ? AND experiment NOT IN ({', '.join('?' * len(names))})"
    bulk.changed(connection, f"DELETE FROM log_participants WHERE dataset = ? AND {ended}", key, now() - HOUR, *names)


def remove_dataset(connection: Connection, key: int) -> None:
    for table in LOG:
        bulk.changed(connection, f"DELETE FROM {table.name} WHERE dataset = ?", key)
    purges.rewrite(connection, log_people)
