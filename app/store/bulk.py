"""Many rows in or out, straight through the driver. Statements mark their parameters with `?`."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from sqlalchemy import Connection

REQUIRED_COLUMNS = 'dataset, "user", item, type, "order", stamp, value, time, arrival'
COLUMNS = f"{REQUIRED_COLUMNS}, price, list_id"
REPLACING = """
    ON CONFLICT (dataset, "user", item, type, "order", stamp)
    DO UPDATE SET value = excluded.value, time = excluded.time, arrival = excluded.arrival,
        price = COALESCE(excluded.price, interactions.price), list_id = COALESCE(excluded.list_id, interactions.list_id)
"""
_TYPES = ["int4", "int4", "int4", "int2", "text", "int8", "float8", "int8", "int8", "float8", "int8"]
COPIED_FROM_ROWS = 1000


def _is_postgres(connection: Connection) -> bool:
    return connection.dialect.name == "postgresql"


def _marked(connection: Connection, statement: str) -> str:
    return statement.replace("?", "%s") if _is_postgres(connection) else statement


def changed(connection: Connection, statement: str, *parameters: object) -> int:
    """Runs a statement, and returns how many rows it changed."""
    return connection.exec_driver_sql(_marked(connection, statement), parameters).rowcount


def for_each(connection: Connection, statement: str, parameters: Iterable[Sequence[Any]]) -> None:
    """Runs a statement once for each row of parameters."""
    cursor: Any = connection.connection.cursor()
    cursor.executemany(_marked(connection, statement), parameters)


def rows(connection: Connection, query: str, *parameters: object) -> Iterator[Any]:
    """Yields a query's rows as they come. Until the last, the connection takes no other statement."""
    cursor: Any = connection.connection.cursor()
    if _is_postgres(connection):
        yield from cursor.stream(_marked(connection, query), parameters, binary=True, size=10_000)
    else:
        yield from cursor.execute(query, parameters)


def upsert_interactions(
    connection: Connection, batches: Iterable[Sequence[Any]], count: int, only_if: str = "TRUE", columns: str = COLUMNS
) -> int:
    """About `count` rows with the `COLUMNS` or the `REQUIRED_COLUMNS`. Returns how many were written.

    No two share a key. A row replaces the stored one of its key `only_if` this SQL condition holds.
    """
    cursor: Any = connection.connection.cursor()
    written, replacing = 0, f"{REPLACING} WHERE {only_if}"
    types = _TYPES[: len(columns.split(","))]
    if not _is_postgres(connection) or count < COPIED_FROM_ROWS:
        statement = f"INSERT INTO interactions ({columns}) VALUES ({', '.join('?' * len(types))}) {replacing}"
        for batch in batches:
            cursor.executemany(_marked(connection, statement), batch)
            written += cursor.rowcount
        return written
    cursor.execute(f"CREATE TEMPORARY TABLE arriving AS SELECT {columns} FROM interactions WITH NO DATA")
    for batch in batches:
        with cursor.copy("COPY arriving FROM STDIN (FORMAT BINARY)") as copy:
            copy.set_types(types)
            for row in batch:
                copy.write_row(row)
        written += cursor.execute(f"INSERT INTO interactions ({columns}) SELECT * FROM arriving {replacing}").rowcount
        cursor.execute("TRUNCATE arriving")
    cursor.execute("DROP TABLE arriving")
    return written


def refresh_statistics(connection: Connection, tables: str = "interactions, users, items") -> None:
    """Updates PostgreSQL's statistics, without which it would scan a new dataset to find one row."""
    if _is_postgres(connection):
        connection.exec_driver_sql(f"ANALYZE {tables}")
