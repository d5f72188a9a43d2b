"""Notices rows that stand apart below a table of items or users, such as a spreadsheet's notes and workings."""

import polars as pl

from app.formats.sources.base import CELLS
from app.formats.tables.table import Table, cell_at

# A table has at least this many rows above its footer, and a footer has at most this many.
_FEWEST_ABOVE, _MOST_BELOW = 3, 20
_IDS_NAMED = 5


class Footer:
    """The rows after the first blank one, if they are few and all lack a column that every row above has.

    They may still be records, so they are only reported.
    """

    def __init__(self, table: Table, id_at: int) -> None:
        self._id_at, self._names = id_at, table.columns
        # The lines of other files have gaps where no row is blank.
        self._is_possible = table.source.columns is None and "export" not in table.understood()
        self._always_filled = {k for k, name in enumerate(table.columns) if name and k != id_at}
        self._above = 0
        self._next_line: int | None = None
        self._below: list[tuple[int, str | None]] = []

    def add(self, rows: pl.DataFrame) -> None:
        """Takes each batch of the table's rows, in order."""
        if not (self._is_possible and len(rows)):
            return
        start = 0 if self._below else self._first_after_gap(rows)
        above, below = rows.head(start), rows.slice(start)
        self._above += len(above)
        if len(self._below) + len(below) > _MOST_BELOW:
            self._is_possible = False
            return
        self._below += below.select("line", pl.when(pl.col("fault").is_null()).then(cell_at(self._id_at))).rows()
        fits = {k for k, count in self._filled(above).items() if count == len(above)}
        self._always_filled = fits - {k for k, count in self._filled(below).items() if count}
        self._is_possible = bool(self._always_filled)

    def warnings(self) -> list[str]:
        ids = [repr(key[:60]) for _, key in self._below if key]
        if not (self._is_possible and ids and self._above >= _FEWEST_ABOVE):
            return []
        return [
            f"The rows from line {self._below[0][0]} on stand below a blank row and have no "
            f"{self._names[min(self._always_filled)]!r}, so they may not belong to the table: "
            f"{', '.join(ids[:_IDS_NAMED])}. To leave them out, set range or remove them."
        ]

    def _first_after_gap(self, rows: pl.DataFrame) -> int:
        # A cell of delimited text may run over several lines.
        breaks = CELLS.list.join("").str.count_matches("\n", literal=True)
        next_lines = rows.select(pl.col("line") + breaks + 1).to_series()
        after_gaps = (rows["line"] > next_lines.shift(fill_value=self._next_line)).arg_true()
        self._next_line = next_lines[-1]
        return int(after_gaps[0]) if len(after_gaps) else len(rows)

    def _filled(self, rows: pl.DataFrame) -> dict[int, int]:
        """How many of the rows have a cell, for each column that is still in question."""
        counts = rows.select(cell_at(k).count().alias(str(k)) for k in self._always_filled)
        return {int(column.name): column.item() for column in counts}
