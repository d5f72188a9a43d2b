"""How far each query of another database has been imported into a dataset."""

from dataclasses import asdict, dataclass, field

from sqlalchemy import Connection, delete, insert, select

from app.store.datasets import Dataset
from app.store.tables import bookmarks as table


@dataclass(frozen=True)
class Bookmark:
    """See `tables.bookmarks`."""

    seen: bytes
    start: str | None = None
    next_start: str | None = None
    moved_at: int = 0
    roles: dict[str, str] = field(default_factory=dict)
    ranges: list[tuple[str, int]] = field(default_factory=list)
    awaited: int = 0


def every(connection: Connection, dataset: Dataset, queries: list[str]) -> dict[str, Bookmark]:
    """The bookmarks that these queries have, by the digest of each."""
    rows = connection.execute(select(table).where(table.c.dataset == dataset.id, table.c.query.in_(queries)))
    return {
        row.query: Bookmark(
            row.seen, row.start, row.next_start, row.moved_at, row.roles, list(map(tuple, row.ranges)), row.awaited
        )
        for row in rows
    }


def save(connection: Connection, dataset: Dataset, query: str, bookmark: Bookmark) -> None:
    connection.execute(delete(table).where(table.c.dataset == dataset.id, table.c.query == query))
    connection.execute(insert(table), {"dataset": dataset.id, "query": query, **asdict(bookmark)})
