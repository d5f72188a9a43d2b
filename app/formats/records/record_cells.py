"""The cells of a file of items or users, by heading. Blank cells are left out, so a sparse file costs little."""

import re
from collections.abc import Iterator

import polars as pl

from app.errors import Invalid
from app.formats import movielens, names
from app.formats.batching import CELL_BYTES, RECORD_CELLS
from app.formats.cells.base import as_ids, is_missing
from app.formats.escaping import unescaped
from app.formats.options import ImportOptions
from app.formats.records.columns import split_heading
from app.formats.records.footer import Footer
from app.formats.records.totals import Totals
from app.formats.sources.base import CELLS, bounded_rows
from app.formats.tables.table import Table, cell_at
from app.progress import Progress
from app.values import MAX_ID_LENGTH

_CELL = pl.col("cell")
_ROW_BYTES = CELLS.list.join("").str.len_bytes() + (CELLS.list.len().cast(pl.Int64) + RECORD_CELLS) * CELL_BYTES
_NO_CELLS = pl.DataFrame(schema={"row": pl.UInt32, "cell": pl.String})


class RecordCells:
    def __init__(self, table: Table, id_at: int, options: ImportOptions) -> None:
        self._table, self._id_at, self._options = table, id_at, options
        self._positions: dict[str, int] = {}
        self._spaced: list[int] = []
        for position, name in enumerate(pl.select(unescaped(pl.lit(pl.Series(table.columns)))).to_series()):
            if position == id_at or not name:
                continue
            if name in self._positions:
                raise Invalid(f"Two columns are named {name!r}. Rename or remove one.")
            if len(split_heading(name)[0]) > MAX_ID_LENGTH or "\0" in name:
                raise Invalid(
                    f"The name of column {position + 1} holds NUL or is over {MAX_ID_LENGTH} characters long."
                )
            # RecBole's headings end in a type, and its lists are parted by spaces.
            name, _, suffix = name.rpartition(":") if re.search(r".:(token|float)(_seq)?$", name) else (name, "", "")
            if suffix.endswith("_seq") and not names.names_text(name):
                name = f"{name}:{'tags' if suffix == 'token_seq' else 'vector'}"
                self._spaced.append(position)
            self._positions[name] = position
        self.headings = list(self._named({}))
        self.footer = Footer(table, id_at)

    def batches(self, progress: Progress) -> Iterator[tuple[pl.DataFrame, dict[str, pl.DataFrame]]]:
        """Each row's `line`, `fault`, `id` and id as `written`, and under each heading any `cell` with its `row`."""
        totals = Totals(self._table, self._id_at, self._options)
        for batch in map(totals.marked, self._table.rows(progress)):
            self.footer.add(batch)
            for part in bounded_rows(batch, batch.select(_ROW_BYTES).to_series()):
                rows = part.select("line", "fault", written=cell_at(self._id_at))
                rows = rows.with_columns(id=as_ids(pl.col("written")))
                # The cells of misshapen rows are left out, so that they do not sway the types.
                sound = part.with_row_index("row").filter(rows["fault"].is_null() & rows["id"].is_not_null())
                yield rows, {heading: cells for heading, cells in self._by_heading(sound).items() if len(cells)}

    def _by_heading(self, rows: pl.DataFrame) -> dict[str, pl.DataFrame]:
        cells = (
            rows.select("row", position=pl.int_ranges(CELLS.list.len(), dtype=pl.Int32), cell=CELLS)
            .explode("position", "cell")
            .filter(_CELL != "", pl.col("position") != self._id_at)
            .with_columns(_CELL.str.strip_chars())
            .filter(_CELL != "", ~is_missing(_CELL, self._options))
        )
        found = {key: each for (key,), each in cells.partition_by("position", as_dict=True).items()}
        for position in found.keys() & self._spaced:
            found[position] = found[position].with_columns(_CELL.str.replace_all(" +", "|"))
        return self._named(found)

    def _named(self, found: dict[int, pl.DataFrame]) -> dict[str, pl.DataFrame]:
        columns = {heading: found.get(position, _NO_CELLS) for heading, position in self._positions.items()}
        if self._id_at:
            return columns
        return movielens.with_derived(columns, self._table.columns, self._table.published)
