"""What every format provides: numbered rows of text cells."""

import json
from collections.abc import Iterator, Sequence
from datetime import date, time
from typing import Protocol

import polars as pl

from app.errors import Invalid, TooLarge
from app.formats import batching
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
    """The `Progress` of a pass over a file that is not reported."""


def head(source: Source) -> tuple[list[int], list[Row]]:
    """The first rows, trimmed, and their lines."""
    first = next((batch.head(SAMPLE_ROWS) for batch in source.batches(unheard) if len(batch)), None)
    if first is None:
        raise Invalid("The file is empty.")
    return first["line"].to_list(), [[cell.strip() for cell in row] for row in first["cells"].to_list()]


def text_sizes(values: pl.Series) -> pl.Series:
    """About how many bytes each value takes as text. Whatever is in a list counts as a cell of its own."""
    type = values.dtype
    if isinstance(type, pl.Struct):
        return sum(map(text_sizes, values.struct.unnest()), pl.zeros(len(values), pl.Int64, eager=True))
    if isinstance(type, pl.List | pl.Array):
        lists = values.arr.to_list() if isinstance(type, pl.Array) else values
        lengths = lists.list.len().fill_null(0).cast(pl.Int64)
        elements = text_sizes(lists.explode(empty_as_null=False, keep_nulls=False)) + batching.CELL_BYTES
        totals, ends = pl.concat([pl.Series([0]), elements.cum_sum()]), lengths.cum_sum()
        return totals.gather(ends) - totals.gather(ends - lengths)
    if type == pl.String:
        return values.str.len_bytes().fill_null(0).cast(pl.Int64)
    if type in (pl.Categorical, pl.Enum):
        return values.cat.len_bytes().fill_null(0).cast(pl.Int64)
    if type == pl.Binary:
        return values.bin.size().fill_null(0).cast(pl.Int64)
    return pl.zeros(len(values), pl.Int64, eager=True)


def bounded_rows(rows: pl.DataFrame, sizes: pl.Series, limit: int | None = None) -> Iterator[pl.DataFrame]:
    """In order, in parts whose sizes come to about the limit at most, which is `BATCH_BYTES` unless given."""
    start = 0
    for length in ((sizes.cum_sum() - sizes) // (limit or batching.BATCH_BYTES)).rle().struct.field("len"):
        yield rows.slice(start, length)
        start += length


def check_width(count: int) -> None:
    if count > MAX_COLUMNS:
        raise TooLarge(f"The file has over {MAX_COLUMNS:,} columns. Remove some, or check delimiter.")


def as_text(value: object) -> str:
    """A typed value as a CSV file would hold it."""
    if type(value) is int:
        return str(value)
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
