"""Tells a row of totals in a file of items or users from a record whose id is `Total`."""

import math
import re

import polars as pl

from app.formats.cells.base import Column
from app.formats.cells.numbers import NumberReader, is_number
from app.formats.options import ImportOptions
from app.formats.sources.base import unheard
from app.formats.tables.table import Table, cell_at

FAULT = "a row of totals"
_LABEL = r"(?i)^((grand |sub-? ?)?totals?|sum|summe|gesamt(summe)?|totaal|totale|average|mean) ?:?$"
# A row of totals may say how many rows there are, as in `3 items`.
_COUNT = re.compile(r"\d+ (items|products|rows|records|users)|[-–—]", re.IGNORECASE)
# No more rows of a batch than this are looked into.
_MOST_ROWS = 1_000


class Totals:
    def __init__(self, table: Table, id_at: int, options: ImportOptions) -> None:
        self._table, self._id_at = table, id_at
        decimal = options.decimal or ("comma" if table.delimiter == ";" else "point")
        self._numbers = NumberReader(Column("", list, options.model_copy(update={"decimal": decimal}), None))
        self._sums: dict[int, tuple[float, int]] | None = None

    def marked(self, batch: pl.DataFrame) -> pl.DataFrame:
        """The batch, with a `fault` for each row of totals."""
        is_labelled = batch.select(cell_at(self._id_at).str.contains(_LABEL)).to_series()
        at = (is_labelled & batch["fault"].fill_null(FAULT).eq(FAULT)).arg_true().tail(_MOST_ROWS)
        if not len(at):
            return batch
        rows = [[cell.strip() for cell in row] for row in batch["cells"].gather(at).to_list()]
        figures = [self._figures(row) for row in rows]
        # Our own export may hold any id, so there the figures must add up.
        are_totals = not self._table.is_own or any(self._add_up(each) for each in figures if each)
        faults = [
            FAULT if each is not None and are_totals and (self._has_blank(row) or self._add_up(each)) else None
            for row, each in zip(rows, figures, strict=True)
        ]
        return batch.with_columns(batch["fault"].clone().scatter(at, pl.Series(faults, dtype=pl.String)))

    def _has_blank(self, row: list[str]) -> bool:
        return sum(map(bool, row)) < len(self._table.columns)

    def _figures(self, row: list[str]) -> dict[int, float] | None:
        """A row's numbers by position. None if it also has words, such as a title."""
        cells = {k: cell for k, cell in enumerate(row) if cell and k != self._id_at and not _COUNT.fullmatch(cell)}
        texts = pl.Series(list(cells.values()), dtype=pl.String).str.strip_suffix("%")
        if not is_number(texts).all():
            return None
        return {k: number for k, number in zip(cells, self._numbers.read(texts), strict=True) if number}

    def _add_up(self, figures: dict[int, float]) -> bool:
        """Whether one of them is the sum of its column."""
        if self._sums is None:
            self._sums = dict.fromkeys(list(figures)[:20], (0.0, 0))
            for batch in self._table.batches({"id": self._id_at} | {str(k): k for k in self._sums}, unheard):
                others = batch.filter(~pl.col("id").str.contains(_LABEL))
                for k, (total, count) in self._sums.items():
                    numbers = self._numbers.read(others[str(k)].drop_nulls())
                    self._sums[k] = total + float(numbers.sum()), count + numbers.count()
        sums = ((figures[k], *each) for k, each in self._sums.items() if k in figures)
        return any(count > 1 and math.isclose(figure, total, abs_tol=0.011) for figure, total, count in sums)
