"""A Parquet file as a source of rows."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import polars as pl

from app.errors import Invalid, TooLarge
from app.formats.batching import BATCH_BYTES
from app.formats.sources.base import BATCH_CELLS, as_cells, as_text, bounded_rows, check_width, kept_exactly, text_sizes
from app.formats.sources.row_groups import RowGroup, row_groups
from app.progress import Progress

# Parquet packs so well that the size of a file says little about what it holds.
MAX_ROWS = 200_000_000
MAX_ROW_BYTES = 128 * 2**20
# The footer does not say where in a group of rows its text lies. A larger group is read in short steps, which is slow.
LARGE_GROUP_BYTES, SHORT_STEP = 256 * 2**20, 1000


class Parquet:
    def __init__(self, path: Path) -> None:
        with _refusing_damage():
            self.scan = pl.scan_parquet(path, glob=False, hive_partitioning=False)
            self.columns = self.scan.collect_schema().names()
            check_width(len(self.columns))
            self.length: int = self.scan.select(pl.len()).collect().item()
            self.groups = [group for group in row_groups(path) if group.rows > 0]
            if sum(group.rows for group in self.groups) != self.length:
                raise ValueError("its counts of rows disagree")
        if self.length > MAX_ROWS:
            raise TooLarge(f"The file has over {MAX_ROWS:,} rows. Split it into smaller files.")

    def understood(self) -> dict[str, object]:
        return {"format": "Parquet"}

    def batches(self, progress: Progress) -> Iterator[pl.DataFrame]:
        for start, stop in self._steps():
            with _refusing_damage():
                rows = self.scan.slice(start, stop - start).collect()
                sizes = text_sizes(rows.to_struct())
            if (sizes > MAX_ROW_BYTES).any():
                row = start + (sizes > MAX_ROW_BYTES).arg_true()[0] + 1
                raise TooLarge(f"Row {row} holds over {MAX_ROW_BYTES / 2**20:g} MiB. Remove its largest column.")
            # Rows share the text of a dictionary until it is converted, so the rows are parted again first.
            for part in bounded_rows(rows, sizes):
                with _refusing_damage():
                    batch = pl.select(as_cells([_texts(column) for column in part]))
                batch = batch.with_columns(line=pl.int_range(pl.len()) + start + 1)
                yield batch.filter(part.select(pl.any_horizontal(pl.all().is_not_null())).to_series())
                start += len(part)
            progress(stop / self.length)

    def _steps(self) -> Iterator[tuple[int, int]]:
        """Spans of rows that are few enough, and by the footer's word small enough, to be read at once."""
        most = max(BATCH_CELLS // max(len(self.columns), 1), 1)
        rows = np.cumsum([0, *(group.rows for group in self.groups)], dtype=float)
        sizes = np.cumsum([0, *map(_assumed_size, self.groups)], dtype=float)
        start = 0
        while start < self.length:
            fitting = round(np.interp(np.interp(start, rows, sizes) + 4 * BATCH_BYTES, sizes, rows))
            stop = min(max(fitting, start + 1), start + most, self.length)
            yield start, stop
            start = stop


def _assumed_size(group: RowGroup) -> float:
    is_small = group.is_size_known and group.size <= LARGE_GROUP_BYTES
    return max(group.size, 1 if is_small else group.rows * 4 * BATCH_BYTES / SHORT_STEP)


def _texts(column: pl.Series) -> pl.Expr:
    type, values = column.dtype, pl.lit(column)
    if type in (pl.String, pl.Categorical, pl.Enum):
        return kept_exactly(values.cast(pl.String))
    if type.is_float():
        return values.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    if isinstance(type, pl.Datetime):
        return values.dt.convert_time_zone("UTC").dt.to_string("%Y-%m-%dT%H:%M:%S%.fZ")
    if type.is_numeric() or type in (pl.Boolean, pl.Date):
        return values.cast(pl.String)
    return pl.lit(pl.Series([as_text(value) for value in column.to_list()], dtype=pl.String))


@contextmanager
def _refusing_damage() -> Iterator[None]:
    try:
        yield
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError, ValueError, OverflowError) as error:
        cause = str(error).partition("\n")[0][:200]
        raise Invalid(f"The Parquet file is damaged or cut short ({cause}). Export it again.") from None
