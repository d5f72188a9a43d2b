"""Many rows in one step of the database.

Python's driver for SQLite gives up the GIL for each row. Beside a busy event loop, getting it back takes far longer
than the row does. So rows go in and out as one JSON document.
"""

from collections.abc import Sequence
from typing import Any

import orjson
from sqlalchemy import Connection, Table

from app.store import bulk

KEEPING = "DO NOTHING"


def adding_up(table: Table, column: str) -> str:
    return f"DO UPDATE SET {column} = {table.name}.{column} + excluded.{column}"


def replacing(table: Table) -> str:
    return "DO UPDATE SET " + ", ".join(f'"{c.name}" = excluded."{c.name}"' for c in table.c if not c.primary_key)


def insert(connection: Connection, table: Table, rows: Sequence[Sequence[Any]], on_conflict: str = KEEPING) -> int:
    """Each row has every column, in the table's order. Returns how many were written."""
    if not rows:
        return 0
    if bulk.is_postgres(connection):
        values = (f"(value->>{k})::{column.type.compile(connection.dialect)}" for k, column in enumerate(table.c))
        source = "jsonb_array_elements(?::jsonb)"
    else:
        values, source = (f"json_extract(value, '$[{k}]')" for k in range(len(table.c))), "json_each(?)"
    names, keys = bulk.column_list(table), bulk.column_list(table.primary_key.columns.keys())
    statement = f"INSERT INTO {table.name} ({names}) SELECT {', '.join(values)} FROM {source} WHERE TRUE"
    return bulk.changed(
        connection, f"{statement} ON CONFLICT ({keys}) {on_conflict}", orjson.dumps(rows, tuple).decode()
    )


def select(connection: Connection, columns: Sequence[str], rest: str, *parameters: object) -> list[Any]:
    """The rows of `SELECT columns rest`, in no order."""
    named = ", ".join(f"{column} AS c{k}" for k, column in enumerate(columns))
    if bulk.is_postgres(connection):
        gathered = "coalesce(json_agg(json_build_array({})), '[]')::text"
    else:
        gathered = "json_group_array(json_array({}))"
    values = gathered.format(", ".join(f"c{k}" for k in range(len(columns))))
    [(document,)] = bulk.rows(connection, f"SELECT {values} FROM (SELECT {named} {rest}) AS found", *parameters)
    rows: list[Any] = orjson.loads(document)
    return rows
