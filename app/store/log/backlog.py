"""Users whose events have yet to be credited. After a large import they are taken a batch at a time."""

from collections.abc import Iterable

from sqlalchemy import Connection

from app.store import bulk
from app.store.datasets import Dataset
from app.store.log import sql
from app.store.log.database import key_of
from app.store.log.tables import log_backlog


def add(connection: Connection, dataset: Dataset, users: Iterable[int]) -> None:
    key = key_of(dataset)
    sql.insert(connection, log_backlog, [(key, user) for user in users])


def take(connection: Connection, dataset: Dataset, most: int) -> list[int]:
    own, key = "FROM log_backlog WHERE dataset = ?", key_of(dataset)
    if users := [user for (user,) in sql.select(connection, ['"user"'], f'{own} ORDER BY "user" LIMIT {most}', key)]:
        bulk.changed(connection, f'DELETE {own} AND "user" <= ?', key, max(users))
    return users


def datasets_with_any(connection: Connection) -> set[int]:
    rest = "FROM log_cursors c WHERE EXISTS (SELECT 1 FROM log_backlog b WHERE b.dataset = c.dataset)"
    return {key for (key,) in sql.select(connection, ["dataset"], rest)}
