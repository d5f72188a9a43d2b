"""What every format provides: numbered rows of text cells."""

import json
from collections.abc import Iterator, Sequence
from datetime import date, time
from typing import Protocol

import polars as pl

from app.errors import Invalid, TooLarge
from app.formats.escaping import escaped
from app.progress import Progress

MAX_COLUMNS = 5_000
BATCH_CELLS = 1_000_000
SAMPLE_ROWS = 100
CELLS = pl.col("cells")
HAS_CONTENT = CELLS.list.join("").str.strip_chars() != ""
Row = list[str]


class Source(Protocol):
    @property
    def columns(self) -> Row | None:
        """The names, in a format that keeps them apart from the rows."""

    def batches(self, progress: Progress) -> Iterator[pl.DataFrame]:
        """From the start on each call, the rows that are not blank: a `line` number and a list of text `cells`.

        A source that has `columns` may add a `fault`, which says why a row could not be read.
        """

    def understood(self) -> dict[str, object]: ...


def unheard(share: float) -> None:
    pass


def head(source: Source) -> tuple[list[int], list[Row]]:
    """The first rows, trimmed, and their lines."""
    first = next((batch.head(SAMPLE_ROWS) for batch in source.batches(unheard) if len(batch)), None)
    if first is None:
        raise Invalid("The file is empty.")
    return first["line"].to_list(), [[cell.strip() for cell in row] for row in first["cells"].to_list()]


def check_width(count: int) -> None:
    if count > MAX_COLUMNS:
        raise TooLarge(f"The file has over {MAX_COLUMNS:,} columns. Remove some, or check delimiter.")


def as_text(value: object) -> str:
    """A typed value as a CSV file would hold it."""
    if isinstance(value, float):
        # A larger float keeps its exponent, by which an id is known to have been rounded.
        return str(int(value)) if value.is_integer() and abs(value) < 2**53 else repr(value) if value == value else ""
    if isinstance(value, bool | list | tuple | dict):
        return json.dumps(value, ensure_ascii=False, default=as_text)
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    return "" if value is None else str(value)


def kept_exactly(strings: pl.Expr) -> pl.Expr:
    """Strings as they must be to come through trimming unchanged. A signed number stays readable as one."""
    return pl.when(strings.str.contains(r"^[-+][0-9.,]+$")).then(strings).otherwise(escaped(strings))


def as_cells(columns: Sequence[pl.Expr]) -> pl.Expr:
    return pl.concat_list(column.fill_null("") for column in columns).alias("cells")
