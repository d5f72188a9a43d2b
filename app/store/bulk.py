"""Many rows in or out, straight through the driver. Statements mark their parameters with `?`."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import repeat
from typing import Any

from sqlalchemy import Connection, Table

KEY = 'dataset, "user", item, type, "order", stamp'
COLUMNS = f"{KEY}, value, time, arrival, price, list_id"
REPLACING = f"""
    ON CONFLICT ({KEY})
    DO UPDATE SET value = excluded.value, time = excluded.time, arrival = excluded.arrival,
        price = COALESCE(excluded.price, interactions.price), list_id = COALESCE(excluded.list_id, interactions.list_id)
"""
# SQLite takes rows several times faster when a statement holds many.
ROWS_IN_A_STATEMENT = 500
# PostgreSQL's names of the columns' types. JSON is given as text.
_TYPES = {"small_integer": "int2", "integer": "int4", "big_integer": "int8", "double": "float8", "boolean": "bool"}
# By name, each column's list of values, or the one value that all rows have.
Columns = Mapping[str, Any]


def listed(numbers: Iterable[int]) -> str:
    """SQL for the right side of IN."""
    return f"({','.join(map(str, map(int, numbers))) or 'NULL'})"


def column_list(names: Table | Iterable[str], prefix: str = "") -> str:
    return ", ".join(f'{prefix}"{name}"' for name in (names.c.keys() if isinstance(names, Table) else names))


def same_key(one: str, other: str) -> str:
    """SQL for whether the rows of interactions that have these two names have one key."""
    return " AND ".join(f"{one}.{column} = {other}.{column}" for column in KEY.split(", "))


def is_postgres(connection: Connection) -> bool:
    return connection.dialect.name == "postgresql"


def _marked(connection: Connection, statement: str) -> str:
    return statement.replace("?", "%s") if is_postgres(connection) else statement


def changed(connection: Connection, statement: str, *parameters: object) -> int:
    """Runs a statement, and returns how many rows it changed."""
    return connection.exec_driver_sql(_marked(connection, statement), parameters).rowcount


def for_each(connection: Connection, statement: str, parameters: Iterable[Sequence[Any]]) -> int:
    """Runs a statement once for each row of parameters, and returns how many rows it changed."""
    cursor: Any = connection.connection.cursor()
    cursor.executemany(_marked(connection, statement), parameters)
    return int(cursor.rowcount)


def rows(connection: Connection, query: str, *parameters: object) -> Iterator[Any]:
    """Yields a query's rows as they come. Until the last, the connection takes no other statement."""
    cursor: Any = connection.connection.cursor()
    if is_postgres(connection):
        yield from cursor.stream(_marked(connection, query), parameters, binary=True, size=10_000)
    else:
        yield from cursor.execute(query, parameters)


def as_rows(columns: Columns) -> Iterator[tuple[Any, ...]]:
    return zip(*(each if isinstance(each, list) else repeat(each) for each in columns.values()), strict=False)


def insert(connection: Connection, table: Table, columns: Columns, into: str | None = None) -> None:
    """Adds rows whose keys are new to the table, or to the one named `into`, which has the same columns."""
    cursor: Any = connection.connection.cursor()
    target = f"{into or table.name} ({column_list(columns)})"
    lists = [each for each in columns.values() if isinstance(each, list)]
    if (count := len(lists[0])) < ROWS_IN_A_STATEMENT:
        for_each(connection, f"INSERT INTO {target} VALUES ({','.join('?' * len(columns))})", as_rows(columns))
    elif is_postgres(connection):
        with cursor.copy(f"COPY {target} FROM STDIN (FORMAT BINARY)") as copy:
            copy.set_types([_TYPES.get(table.c[name].type.__visit_name__, "text") for name in columns])
            for row in as_rows(columns):
                copy.write_row(row)
    else:
        values: list[Any] = [None] * (count * len(lists))
        for k, column in enumerate(lists):
            values[k :: len(lists)] = column
        # A value that all rows share is part of the statement, and need not be bound again and again.
        marks = ",".join("?" if isinstance(each, list) else _literal(cursor, each) for each in columns.values())
        for start in range(0, len(values), size := ROWS_IN_A_STATEMENT * len(lists)):
            some = values[start : start + size]
            cursor.execute(f"INSERT INTO {target} VALUES " + ",".join([f"({marks})"] * (len(some) // len(lists))), some)


def _literal(cursor: Any, value: object) -> str:
    return str(cursor.execute("SELECT quote(?)", (value,)).fetchone()[0])


def refresh_statistics(connection: Connection, tables: str = "interactions, users, items") -> None:
    """Updates PostgreSQL's statistics, without which it would scan a new dataset to find one row."""
    if is_postgres(connection):
        connection.exec_driver_sql(f"ANALYZE (SKIP_LOCKED) {tables}")
