"""Access keys. Only a hash of each is stored."""

from typing import Any

import orjson
from sqlalchemy import Connection, delete, insert, select

from app.errors import NotFound
from app.store.database import Database
from app.store.tables import keys as table


def add(connection: Connection, values: dict[str, Any]) -> None:
    connection.execute(insert(table).values(values))


def every(connection: Connection) -> list[dict[str, Any]]:
    query = select(*(column for column in table.c if column.name != "digest")).order_by(table.c.created_at)
    return [{str(name): value for name, value in row.items()} for row in connection.execute(query).mappings()]


def remove(connection: Connection, id_: str) -> None:
    if not connection.execute(delete(table).where(table.c.id == id_)).rowcount:
        raise NotFound(f"There is no key {id_!r}. A key's id is in the list of keys.")


def any_exist(database: Database) -> bool:
    return database.first_row("SELECT 1 FROM keys LIMIT 1") is not None


def find(database: Database, digest: str) -> tuple[str, list[str] | None, str] | None:
    """A key's scope, datasets and id. Every request asks, so a revocation holds at once on every worker."""
    row = database.first_row("SELECT scope, datasets, id FROM keys WHERE digest = ?", digest)
    return row and (row[0], row[1] and orjson.loads(row[1]), row[2])


def digest_of(database: Database, id_: str) -> str | None:
    row = database.first_row("SELECT digest FROM keys WHERE id = ?", id_)
    return str(row[0]) if row else None


def token_secret(database: Database) -> str:
    return str(database.first_row("SELECT token_secret FROM installation")[0])
