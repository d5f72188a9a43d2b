"""Reads the rows of queries from another database, and turns them into JSON Lines for the readers of files."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from datetime import date, time, timedelta
from decimal import Decimal
from typing import Any

import orjson
from sqlalchemy import Connection, Executable, TextClause, text
from sqlalchemy.exc import OperationalError

from app.errors import Invalid, Problem, Unavailable
from app.formats.sources.sql_url import SourceUrl

ROWS_AT_ONCE = 1000
Rows = Sequence[Sequence[Any]]
# What starts a transaction that cannot write. A SQLite file is opened read-only.
_READ_ONLY = {
    "postgresql": "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY",
    "mysql": "SET SESSION TRANSACTION READ ONLY",
    "mariadb": "SET SESSION TRANSACTION READ ONLY",
    "oracle": "SET TRANSACTION READ ONLY",
    "sqlite": "BEGIN",
}
_JSON = orjson.OPT_APPEND_NEWLINE | orjson.OPT_NON_STR_KEYS | orjson.OPT_SERIALIZE_NUMPY


class SqlSource:
    def __init__(self, connection: Connection, url: SourceUrl, cursors: ExitStack) -> None:
        self._connection, self._url, self._cursors = connection, url, cursors

    def batches(self, statement: Executable) -> Iterator[tuple[list[str], Rows]]:
        """Yields the names of the columns with each batch of rows. The rest wait in a cursor on the server."""
        with _explained(self._url):
            result = self._connection.execute(statement, execution_options={"yield_per": ROWS_AT_ONCE})
            self._cursors.enter_context(result)
            columns = _distinct(list(result.keys()))
            for rows in result.partitions(ROWS_AT_ONCE):
                yield columns, rows

    def columns(self, statement: Executable) -> list[str]:
        with _explained(self._url), self._connection.execute(statement) as result:
            return _distinct(list(result.keys()))

    def value(self, statement: Executable) -> Any:
        with _explained(self._url):
            return self._connection.scalar(statement)

    def open_transactions(self) -> range:
        """The ids of the other transactions that may be under way. Only PostgreSQL tells."""
        if self._url.backend != "postgresql":
            return range(0)
        return range(
            *(self.value(text(f"SELECT txid_snapshot_{end}(txid_current_snapshot())")) for end in ("xmin", "xmax"))
        )


@contextmanager
def reading(url: SourceUrl) -> Iterator[SqlSource]:
    """One transaction, which is never committed."""
    with _explained(url):
        engine = url.engine()
    with _explained(url, connecting=True):
        connection = engine.connect()
    cursors = ExitStack()
    try:
        if url.backend in _READ_ONLY:
            with _explained(url):
                connection.exec_driver_sql(_READ_ONLY[url.backend])
        yield SqlSource(connection, url, cursors)
    finally:
        # A connection that has broken fails again as it rolls back.
        with suppress(Exception), connection:
            cursors.close()


def as_written(query: str) -> TextClause:
    """The query with no colon taken for a parameter. It ends its line, so that a closing comment covers no more."""
    return text(query.rstrip("; \t\r\n").replace(":", r"\:") + "\n")


def json_lines(columns: Sequence[str], rows: Rows) -> list[bytes]:
    """One line for each row. Text loses the spaces with which a CHAR column pads it."""
    records = (
        {name: value.rstrip(" ") if type(value) is str else value for name, value in zip(columns, row, strict=True)}
        for row in rows
    )
    try:
        return [orjson.dumps(record, _plain, _JSON) for record in records]
    except orjson.JSONEncodeError as error:
        raise Invalid(f"The query gives a value that cannot be read ({error}). Cast its column to text.") from None


def _plain(value: object) -> object:
    """A value of a type that JSON lacks."""
    if isinstance(value, Decimal):
        if not value.is_finite():
            return None
        # A float would round a long id.
        return orjson.Fragment(str(int(value))) if value == value.to_integral_value() else float(value)
    if isinstance(value, timedelta):
        return value.total_seconds()
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, bytes | bytearray | memoryview):
        decoded = bytes(value).decode(errors="surrogateescape")
        return decoded if decoded.isprintable() else value.hex()
    return sorted(value) if isinstance(value, set | frozenset) else str(value)


def _distinct(columns: list[str]) -> list[str]:
    for name, count in Counter(columns).items():
        if count > 1:
            raise Invalid(f"The query has {count} columns named {name!r}. Leave some out, or rename them with AS.")
    return columns


@contextmanager
def _explained(url: SourceUrl, connecting: bool = False) -> Iterator[None]:
    """A driver may raise anything, and may quote the URL as it does. So no error of its gets past as it is."""
    try:
        yield
    except Problem:
        raise
    except Exception as error:
        cause = getattr(error, "orig", None) or error
        said = url.without_secrets(str(cause)).strip().partition("\n")[0].rstrip(".") or type(cause).__name__
        if url.backend == "sqlite":
            may_pass = getattr(cause, "sqlite_errorname", "").startswith("SQLITE_BUSY")
        else:
            is_lost = getattr(error, "connection_invalidated", False)
            may_pass = is_lost or (isinstance(error, OperationalError) and (connecting or url.backend == "postgresql"))
        if may_pass:
            raise Unavailable(f"The source database cannot be read now: {said}.") from None
        raise Invalid(f"The source database refused: {said}. Check the URL and the query.") from None
