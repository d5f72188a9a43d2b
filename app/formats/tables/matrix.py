"""A matrix of ratings as a source of rows, one for each cell that is filled."""

import re
from collections import Counter
from collections.abc import Iterator

import polars as pl

from app.errors import Invalid
from app.formats import names
from app.formats.cells.base import UNKNOWN
from app.formats.sources.base import CELLS, Source, bounded_rows, text_sizes, unheard
from app.formats.sources.ranges import Range
from app.formats.tables.grids import Grid
from app.progress import Progress
from app.values import MAX_ID_LENGTH

_TITLED = r"(?s)^(\d+): +(.+)$"


class Matrix:
    def __init__(self, source: Source, grid: Grid, has_user_rows: bool, value: str) -> None:
        self.source, self.grid = source, grid
        self.down, self.across = ("user", "item") if has_user_rows else ("item", "user")
        # The start of a label tells whether it is a summary or has a title.
        start = pl.col("label").unique(maintain_order=True).str.head(2 * MAX_ID_LENGTH)
        labels = {
            self.across: grid.labels,
            self.down: [label for rows in self._rows(unheard) for label in rows.select(start).to_series()],
        }
        self.left_out = {side: names.summaries(labels[side]) for side in labels}
        kept = {
            side: [label for label in labels[side] if label and label not in self.left_out[side]] for side in labels
        }
        if twice := [label for label, count in Counter(kept[self.across]).items() if count > 1]:
            raise Invalid(f"Two columns of the matrix are named {twice[0]!r}. Remove one, or set range.")
        if not isinstance(source, Range):
            self._refuse_tables_side_by_side(set(kept[self.across]))
        # One `2001: A Space Odyssey` among plain titles is a title.
        self.titled = {side for side in kept if _are_titled(kept[side])}
        self.columns = ["user", "item", value, *(["title"] if "item" in self.titled else [])]

    def _refuse_tables_side_by_side(self, kept: set[str]) -> None:
        labels = self.grid.labels
        used = [k for k, label in enumerate(labels) if label in kept]
        for gap in [k for k in range(used[0], used[-1]) if not labels[k]][:5] if used else ():
            is_filled = (CELLS.list.get(gap, null_on_oob=True).str.strip_chars() != "").any()
            if not any(rows.select(is_filled).item() for rows in self._rows(unheard)):
                raise Invalid(
                    f"An empty column after {labels[gap - 1]!r} seems to part two tables. "
                    "Set range to the ids and the ratings, as in A1:K21 or A1:A21,O1:P21."
                )

    def understood(self) -> dict[str, object]:
        left_out = {"rows": self.left_out[self.down], "columns": self.left_out[self.across]}
        return {**self.source.understood(), "layout": f"{self.down}-rows", "left_out": left_out}

    def batches(self, progress: Progress) -> Iterator[pl.DataFrame]:
        labels = pl.lit(pl.Series([*self.grid.labels, ""]))
        value = pl.col("cells").str.strip_chars()
        ids = {
            side: pl.col(side).str.replace(_TITLED, "$1") if side in self.titled else pl.col(side)
            for side in ("user", "item")
        }
        title = [pl.col("item").str.extract(_TITLED, 2).fill_null("")] if "item" in self.titled else []
        for rows in self._rows(progress):
            cells = (
                rows.filter(CELLS.list.len() > 0)
                .with_columns(position=pl.int_ranges(CELLS.list.len()))
                .explode("cells", "position")
                .filter(value != "", ~value.str.contains(UNKNOWN))
                .rename({"label": self.down})
                # A cell under no label gets a blank one, and so is reported as a bad row.
                .with_columns(labels.gather(pl.col("position").clip(0, len(self.grid.labels))).alias(self.across))
                .filter(~pl.col(side).is_in(summaries) for side, summaries in self.left_out.items())
            )
            # Each cell now has both of its labels, and a label may be a long title.
            for part in bounded_rows(cells, text_sizes(cells["user"]) + text_sizes(cells["item"])):
                yield part.select("line", cells=pl.concat_list(*ids.values(), value, *title), **_faults(part))

    def _rows(self, progress: Progress) -> Iterator[pl.DataFrame]:
        for batch in self.source.batches(progress):
            rows = batch.filter(pl.col("line") > self.grid.line)
            label = CELLS.list.get(self.grid.margin, null_on_oob=True).fill_null("").str.strip_chars()
            cells = CELLS.list.slice(self.grid.margin + 1)
            if "fault" in rows:
                # A row that could not be read keeps one cell, to be reported by.
                cells = pl.when(pl.col("fault").is_null()).then(cells).otherwise(pl.concat_list("fault"))
            yield rows.with_columns(label=label, cells=cells)


def _faults(cells: pl.DataFrame) -> dict[str, pl.Expr]:
    return {"fault": pl.col("fault")} if "fault" in cells else {}


def _are_titled(labels: list[str]) -> bool:
    return sum(bool(re.match(_TITLED, label)) for label in labels) * 2 > len(labels)
