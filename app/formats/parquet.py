"""A Parquet file as a source of rows."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import polars as pl

from app.errors import Invalid, TooLarge
from app.formats.sources import BATCH_CELLS, as_cells, as_text, check_width, kept_exactly
from app.progress import Progress

# Parquet packs so well that the size of a file says little about what it holds.
MAX_ROWS = 200_000_000


class Parquet:
    def __init__(self, path: Path) -> None:
        with _refusing_damage():
            self.scan = pl.scan_parquet(path, glob=False, hive_partitioning=False)
            self.columns = self.scan.collect_schema().names()
            check_width(len(self.columns))
            self.length: int = self.scan.select(pl.len()).collect().item()
        if self.length > MAX_ROWS:
            raise TooLarge(f"The file has over {MAX_ROWS:,} rows. Split it into smaller files.")

    def understood(self) -> dict[str, object]:
        return {"format": "Parquet"}

    def batches(self, progress: Progress) -> Iterator[pl.DataFrame]:
        step = BATCH_CELLS // max(len(self.columns), 1)
        for start in range(0, self.length, step):
            with _refusing_damage():
                rows = self.scan.slice(start, step).collect()
                batch = pl.select(as_cells([_texts(column) for column in rows]))
            batch = batch.with_columns(line=pl.int_range(pl.len()) + start + 1)
            yield batch.filter(rows.select(pl.any_horizontal(pl.all().is_not_null())).to_series())
            progress((start + len(rows)) / self.length)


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
