"""What the log has of one person besides their lists. Each row starts with its time, and the oldest comes first."""

from typing import Any

from sqlalchemy import Connection

from app.store.datasets import Dataset
from app.store.log import sql
from app.store.log.database import key_of


def _rows(connection: Connection, dataset: Dataset, table: str, columns: str, by: str, own: int) -> list[Any]:
    rest = f'FROM {table} WHERE dataset = ? AND "{by}" = ?'
    return sorted(sql.select(connection, [f'"{name}"' for name in columns.split()], rest, key_of(dataset), own))


def shown(connection: Connection, dataset: Dataset, person: int) -> list[Any]:
    return _rows(connection, dataset, "log_impressions", "time item list_id", "person", person)


def fatigue(connection: Connection, dataset: Dataset, person: int) -> list[Any]:
    return _rows(connection, dataset, "log_fatigue", "time item count", "person", person)


def participations(connection: Connection, dataset: Dataset, person: int) -> list[Any]:
    return _rows(connection, dataset, "log_participants", "joined_at experiment variant", "person", person)


def outcomes(connection: Connection, dataset: Dataset, position: int) -> list[Any]:
    return _rows(connection, dataset, "log_outcomes", "time item list_id type revenue position", "user", position)
