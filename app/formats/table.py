"""A file as named columns of text, read in batches."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from statistics import mode
from typing import Protocol

import polars as pl

from app.errors import Invalid, TooLarge
from app.formats import movielens
from app.formats.archives import unpacked
from app.formats.delimited import DelimitedText
from app.formats.header import find_start
from app.formats.options import ImportOptions
from app.formats.rows import Kind, Progress

MAX_COLUMNS = 5_000
_SAMPLE_ROWS = 100
_TOTAL = r"(?i)^\s*((grand |sub)?totals?|sum|average|mean):?\s*$"
_CELLS = pl.col("cells")


class Source(Protocol):
    """What a format has to provide."""

    def batches(self, progress: Progress) -> Iterator[pl.DataFrame]:
        """From the start on each call, the rows that are not blank: a `line` number and a list of text `cells`."""

    def understood(self) -> dict[str, object]: ...


class Table:
    def __init__(self, source: Source, filename: str, kind: Kind, options: ImportOptions) -> None:
        self.source = source
        self.delimiter = source.understood().get("delimiter")
        head = next((batch for batch in source.batches(_unheard) if len(batch)), pl.DataFrame()).head(_SAMPLE_ROWS)
        if not len(head):
            raise Invalid("The file is empty.")
        if (head["cells"].list.len() > MAX_COLUMNS).any():
            raise TooLarge(f"The file has over {MAX_COLUMNS:,} columns. Remove some, or check delimiter.")
        rows = [[cell.strip() for cell in row] for row in head["cells"].to_list()]
        published = movielens.layout(filename, mode(map(len, rows)))
        start, self.has_header = find_start(rows, kind, options, published is not None)
        self.published = None if self.has_header else published
        self.first_line: int = head["line"][start]
        self.sample = rows[start + self.has_header :]
        if self.has_header:
            self.columns = rows[start][: _width(rows[start])]
        elif published:
            self.columns = list(published.columns)
            if published.kind != kind and (published.kind, kind) != ("ratings", "events"):
                raise Invalid(f"{filename} is MovieLens's file of {published.kind}. Import it as {published.kind}.")
        else:
            usual = mode(map(len, self.sample))
            width = max(_width(row) for row in self.sample if len(row) == usual)
            self.columns = [f"column_{k + 1}" for k in range(width)]

    @property
    def is_named(self) -> bool:
        return self.has_header or self.published is not None

    def understood(self) -> dict[str, object]:
        return {**self.source.understood(), "header": self.has_header, "first_line": self.first_line}

    def sampled(self, position: int) -> list[str]:
        """The first cells of a column that are not blank."""
        return [row[position] for row in self.sample if position < len(row) and row[position]]

    def column(self, position: int) -> Iterator[pl.Series]:
        for batch in self.batches({"cell": position}, _unheard):
            yield batch.filter(pl.col("fault").is_null())["cell"]

    def batches(self, wanted: Mapping[str, int], progress: Progress) -> Iterator[pl.DataFrame]:
        """The wanted columns, trimmed and with null for blank, each row's `line`, and any `fault` in its shape."""
        for batch in self.source.batches(progress):
            rows = batch.filter(pl.col("line") >= self.first_line + self.has_header)
            if self.has_header:
                # Files that were joined end to end repeat their header.
                same = [_cell(k).eq_missing(name) for k, name in enumerate(self.columns) if name][:3]
                rows = rows.filter(~pl.all_horizontal(pl.col("line") > self.first_line, *same))
            yield rows.select("line", fault=self._fault(), **{name: _cell(k) for name, k in wanted.items()})

    def _fault(self) -> pl.Expr:
        width, count = len(self.columns), _CELLS.list.len()
        has_surplus = _CELLS.list.slice(width).list.join("").str.strip_chars() != ""
        # Some programs leave out the blank cells at the end of a row, so only a very short row is a fault.
        misshapen = has_surplus | (count * 2 <= width)
        has_blank = _CELLS.list.head(width).list.contains("") | (count < width)
        is_total = _CELLS.list.first().str.contains(_TOTAL) & has_blank & (pl.col("line") == pl.col("line").max())
        return (
            pl.when(misshapen)
            .then(pl.format(f"expected {width} cells, found {{}}", pl.when(misshapen).then(count)))
            .when(is_total)
            .then(pl.lit("a row of totals"))
        )


@contextmanager
def open_table(path: Path, filename: str, kind: Kind, options: ImportOptions) -> Iterator[Table]:
    with unpacked(path, filename) as (plain, name):
        yield Table(DelimitedText(plain, name, options), name, kind, options)


def _cell(position: int) -> pl.Expr:
    return _CELLS.list.get(position, null_on_oob=True).str.strip_chars().replace("", None)


def _width(row: list[str]) -> int:
    return max((k + 1 for k, cell in enumerate(row) if cell), default=1)


def _unheard(share: float) -> None:
    pass
