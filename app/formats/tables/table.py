"""A file as named columns of text, read in batches."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from statistics import mode

import polars as pl

from app.errors import Invalid
from app.formats import movielens
from app.formats.escaping import escaped
from app.formats.options import ImportOptions
from app.formats.rows import Kind
from app.formats.sources.archives import ZIP_STARTS, unpacked
from app.formats.sources.base import CELLS, Row, Source, check_width, head, unheard
from app.formats.sources.delimited import DelimitedText
from app.formats.sources.json_text import JsonText, is_json
from app.formats.sources.parquet import Parquet
from app.formats.sources.ranges import Range
from app.formats.sources.workbooks import Workbook
from app.formats.spill import Spill
from app.formats.tables.baskets import Baskets, are_evident_baskets
from app.formats.tables.blocks import Blocks, evident_blocks
from app.formats.tables.grids import evident_layout, find_grid
from app.formats.tables.header import find_start, names_the_ids
from app.formats.tables.matrix import Matrix
from app.formats.tables.nested_columns import NestedColumns
from app.progress import Progress
from app.values import RATING

_TOTAL = r"(?i)^\s*((grand |sub)?totals?|sum|average|mean):?\s*$"
_XLS_START = b"\xd0\xcf\x11\xe0"


class Table:
    def __init__(self, source: Source, filename: str, kind: Kind, options: ImportOptions) -> None:
        lines, rows = head(source)
        if reshaped := _as_long_rows(source, lines, rows, kind, options):
            source = reshaped
            lines, rows = head(source)
        self.source = source
        self.delimiter = source.understood().get("delimiter")
        self.published: movielens.PublishedFile | None = None
        self.has_header, self.first_line, self.sample = True, lines[0], rows
        # Names are read back as cells are.
        self.columns: Row = (
            pl.select(escaped(pl.lit(pl.Series(source.columns or [], dtype=pl.String)))).to_series().to_list()
        )
        if source.columns is None:
            self._find_columns(lines, rows, filename, kind, options)

    def _find_columns(self, lines: list[int], rows: list[Row], name: str, kind: Kind, options: ImportOptions) -> None:
        check_width(max(map(len, rows)))
        published = movielens.published_file(name, mode(map(len, rows)))
        start, self.has_header = find_start(rows, kind, options, published is not None)
        self.published = None if self.has_header else published
        self.first_line = lines[start]
        self.sample = rows[start + self.has_header :]
        if self.has_header:
            self.columns = rows[start][: _width(rows[start])]
        elif published:
            self.columns = list(published.columns)
            if published.kind != kind and (published.kind, kind) != ("ratings", "events"):
                raise Invalid(f"{name} is MovieLens's file of {published.kind}. Import it as {published.kind}.")
        else:
            usual = mode(map(len, self.sample))
            width = max(_width(row) for row in self.sample if len(row) == usual)
            self.columns = [f"column_{k + 1}" for k in range(width)]

    @property
    def is_own(self) -> bool:
        """Whether the header may be that of our own export, in which any text can be an id."""
        return self.columns[0] in ("user_id", "item_id")

    @property
    def is_named(self) -> bool:
        return self.has_header or self.published is not None

    def understood(self) -> dict[str, object]:
        return {**self.source.understood(), "header": self.has_header, "first_line": self.first_line}

    def sampled(self, position: int) -> list[str]:
        """The first cells of a column that are not blank."""
        return [row[position] for row in self.sample if position < len(row) and row[position]]

    def column(self, position: int) -> Iterator[pl.Series]:
        for batch in self.batches({"cell": position}, unheard):
            yield batch.filter(pl.col("fault").is_null())["cell"]

    def batches(self, wanted: Mapping[str, int], progress: Progress) -> Iterator[pl.DataFrame]:
        """The wanted columns, trimmed and with null for blank, each row's `line`, and any `fault` in its shape."""
        cells = {name: cell_at(k) for name, k in wanted.items()}
        return (rows.select("line", "fault", **cells) for rows in self.rows(progress))

    def rows(self, progress: Progress) -> Iterator[pl.DataFrame]:
        """Batches of the rows of data, each with its `line`, any `fault` in its shape, and its `cells` as written."""
        for batch in self.source.batches(progress):
            if self.source.columns is not None:
                yield batch.select("line", "cells", fault="fault" if "fault" in batch else pl.lit(None, pl.String))
                continue
            rows = batch.filter(pl.col("line") >= self.first_line + self.has_header)
            if self.has_header:
                # Files that were joined end to end repeat their header.
                same = [cell_at(k).eq_missing(name) for k, name in enumerate(self.columns) if name][:4]
                rows = rows.filter(~pl.all_horizontal(pl.col("line") > self.first_line, *same))
            yield rows.select("line", "cells", fault=self._fault())

    def _fault(self) -> pl.Expr:
        width, count = len(self.columns), CELLS.list.len()
        has_surplus = CELLS.list.slice(width).list.join("").str.strip_chars() != ""
        # Some programs leave out the blank cells at the end of a row, so only a very short row is a fault.
        misshapen = has_surplus | (count * 2 <= width)
        has_blank = CELLS.list.head(width).list.contains("") | (count < width)
        is_total = CELLS.list.first().str.contains(_TOTAL) & has_blank & (pl.col("line") == pl.col("line").max())
        return (
            pl.when(misshapen)
            .then(pl.format(f"expected {width} cells, found {{}}", pl.when(misshapen).then(count)))
            .when(is_total & (not self.is_own))
            .then(pl.lit("a row of totals"))
        )


@contextmanager
def open_table(path: Path, filename: str, kind: Kind, options: ImportOptions) -> Iterator[Table]:
    with unpacked(path, filename) as (plain, name), Spill() as spill:
        source = _source(plain, name, options, spill)
        table = Table(Range(source, options.range) if options.range else source, name, kind, options)
        yield _with_nested_columns(table, name, kind, options)


def _with_nested_columns(table: Table, name: str, kind: Kind, options: ImportOptions) -> Table:
    if kind in ("items", "users") or not table.has_header:
        return table
    nested = NestedColumns(table, kind == "ratings" or options.event_type == RATING, options)
    return Table(nested, name, kind, options.model_copy(update={"layout": "long"})) if nested.paths else table


def _source(path: Path, name: str, options: ImportOptions, spill: Spill) -> Source:
    with path.open("rb") as file:
        start = file.read(4096)
    if start.startswith((_XLS_START, *ZIP_STARTS)):
        return Workbook(path, options)
    if options.sheet is not None:
        raise Invalid("sheet is set, but the file is not a workbook. Leave it out.")
    # A page or the footer follows the mark, and neither starts with text, as a cell such as PAR1001 would.
    if start.startswith(b"PAR1") and not start[4:5].isalnum():
        return Parquet(path)
    if options.delimiter is None and is_json(start):
        return JsonText(path, options, spill)
    return DelimitedText(path, name, options)


def _as_long_rows(
    source: Source, lines: list[int], rows: list[Row], kind: Kind, options: ImportOptions
) -> Source | None:
    """A file in another layout, as a source with one rating or event in each row. None if it needs no reshaping."""
    layout: str | None = options.layout
    if layout == "long":
        return None
    if kind in ("items", "users"):
        if layout not in (None, "properties"):
            raise Invalid(f"layout={layout} is for ratings and events. Leave it out for a file of {kind}.")
        return None
    if layout == "properties":
        raise Invalid(f"layout=properties is for items and users. Leave it out for a file of {kind}.")
    top = rows if source.columns is None else [source.columns]
    is_described = options.user or options.user_column or options.item_column
    if not (layout or is_described or any(names_the_ids(row, kind, options) for row in top)):
        layout = evident_blocks(rows) if source.columns is None else None
        layout = layout or ("baskets" if kind == "events" and are_evident_baskets(top) else None)
    if layout == "baskets":
        if kind == "ratings" or options.event_type == RATING:
            raise Invalid("Baskets hold no ratings. Import the file as events.")
        return Baskets(source, lines, rows, options)
    if layout in ("item-blocks", "user-blocks"):
        if source.columns is not None:
            raise Invalid(f"layout={layout} applies only to workbooks and delimited text. Leave it out.")
        return Blocks(source, layout)
    return _as_matrix(source, lines, rows, kind, options) if layout or kind == "ratings" else None


def _as_matrix(source: Source, lines: list[int], rows: list[Row], kind: Kind, options: ImportOptions) -> Matrix | None:
    if source.columns is not None:
        lines, rows = [0, *lines], [source.columns, *rows]
    grid = find_grid(lines, rows)
    layout = options.layout or evident_layout(rows, grid, options)
    if layout == "long":
        return None
    return Matrix(source, grid, layout == "user-rows", "rating" if kind == "ratings" else "value")


def cell_at(position: int) -> pl.Expr:
    return CELLS.list.get(position, null_on_oob=True).str.strip_chars().replace("", None)


def _width(row: list[str]) -> int:
    return max((k + 1 for k, cell in enumerate(row) if cell), default=1)
