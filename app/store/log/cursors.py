"""How far each dataset's events have been credited to lists."""

from typing import NamedTuple, Self

from sqlalchemy import Connection

from app.store.datasets import Dataset
from app.store.log import sql
from app.store.log.database import key_of
from app.store.log.tables import log_cursors
from app.values import DAY

# A dataset of more rows than this is not searched for events that came in the day before its first list.
SEARCHED_ROWS = 1_000_000


class Point(NamedTuple):
    """A dataset's counters at one version. None of them ever falls."""

    version: int = 0
    arrivals: int = 0
    erasures: int = 0

    @classmethod
    def of(cls, dataset: Dataset) -> Self:
        return cls(dataset.version, dataset.arrivals, dataset.erasures)


class Cursor(NamedTuple):
    """See `tables.log_cursors`."""

    began_at: int
    point: Point
    lists: int = 0
    impressions: int = 0


def every(connection: Connection, rest: str = "", *parameters: object) -> dict[int, Cursor]:
    rows = sql.select(connection, log_cursors.c.keys(), f"FROM log_cursors {rest}", *parameters)
    return {key: Cursor(began_at, Point(*point), lists, shown) for key, began_at, *point, lists, shown in rows}


def find(connection: Connection, dataset: Dataset) -> Cursor | None:
    """None until the dataset has something in the log."""
    return every(connection, "WHERE dataset = ?", key_of(dataset)).get(key_of(dataset))


def save(connection: Connection, dataset: Dataset, cursor: Cursor) -> None:
    row = (key_of(dataset), cursor.began_at, *cursor.point, cursor.lists, cursor.impressions)
    sql.insert(connection, log_cursors, [row], sql.replacing(log_cursors))


def note_additions(connection: Connection, oldest: Dataset, time: int, lists: int = 0, impressions: int = 0) -> None:
    """Counts new rows, of which the first is from this `time`, when the dataset was as `oldest` has it.

    The cursor goes back to that version. Whatever has happened since, such as a click, a login or an erasure, is then
    applied to these rows too, however late they have reached the log.
    """
    first = Cursor(max(time - DAY, oldest.created_at), Point.of(oldest) if oldest.arrivals > SEARCHED_ROWS else Point())
    cursor = find(connection, oldest) or first
    point = min(cursor.point, Point.of(oldest))
    save(connection, oldest, Cursor(cursor.began_at, point, cursor.lists + lists, cursor.impressions + impressions))
