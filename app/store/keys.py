"""Access keys. Only a hash of each is stored."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection, delete, insert, select, update

from app.errors import NotFound
from app.store.tables import installation
from app.store.tables import keys as table
from app.store.writes import random_id


def add(connection: Connection, values: dict[str, Any]) -> None:
    connection.execute(insert(table).values(values))
    raise_version(connection)


def every(connection: Connection) -> list[dict[str, Any]]:
    query = select(*(column for column in table.c if column.name != "digest")).order_by(table.c.created_at)
    return [{str(name): value for name, value in row.items()} for row in connection.execute(query).mappings()]


def remove(connection: Connection, id_: str) -> None:
    if not connection.execute(delete(table).where(table.c.id == id_)).rowcount:
        raise NotFound(f"There is no key {id_!r}. A key's id is in the list of keys.")
    raise_version(connection)


def raise_version(connection: Connection) -> None:
    """Gives the keys a new version. It is random, since a database that has lost writes would repeat a count."""
    connection.execute(update(installation).values(keys_version=random_id()))


def with_digests(connection: Connection) -> tuple[int, str, Sequence[Any]]:
    """The keys' version, the secret for tokens, and each key's digest, scope, datasets and id."""
    version, secret = connection.execute(select(installation.c.keys_version, installation.c.token_secret)).one()
    return (
        version,
        secret,
        connection.execute(select(table.c.digest, table.c.scope, table.c.datasets, table.c.id)).all(),
    )
