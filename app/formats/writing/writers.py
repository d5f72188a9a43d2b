"""Rows to files that import again as they were."""

import io
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from app import list_ids
from app.formats.batching import BATCH_BYTES, CELL_BYTES, bounded
from app.formats.escaping import escaped
from app.formats.rows import FileFormat, Sink
from app.formats.scratch import temporary_folder
from app.values import UNDATED

TIME = pl.Datetime("us", "UTC")
_ISO = "%Y-%m-%dT%H:%M:%S%.fZ"
COLUMNS: dict[str, dict[str, Any]] = {
    "recommendations": {
        **{"user_id": pl.String, "rank": pl.Int32, "item_id": pl.String, "title": pl.String},
        **{"score": pl.Float64, "source": pl.String},
    },
    "lists": {
        **{"list_id": pl.String, "timestamp": pl.Int64, "user_id": pl.String, "scenario": pl.String},
        **{"model": pl.String, "model_version": pl.Int64, "experiment": pl.String, "variant": pl.String},
        **{"position": pl.Int32, "item_id": pl.String, "source": pl.String, "propensity": pl.Float64},
        **{"clicks": pl.Int64, "purchases": pl.Int64, "revenue": pl.Float64},
    },
    "impressions": {"user_id": pl.String, "item_id": pl.String, "timestamp": pl.Int64, "list_id": pl.String},
}


def interaction_frames(
    batches: Iterable[Sequence[Any]],
    users: Sequence[str | None],
    items: Sequence[str],
    types: Sequence[str],
    ratings: bool,
    extras: Sequence[str],
) -> Iterator[pl.DataFrame]:
    """From rows of (user, item, type, value, time, order, *extras), whose first three are positions in these lists."""
    user_keys, item_keys, type_names = (pl.Series(keys, dtype=pl.String) for keys in (users, items, types))
    schema = {
        "user": pl.Int32,
        "item": pl.Int32,
        "type": pl.Int32,
        "value": pl.Float64,
        "time": pl.Int64,
        "order": pl.String,
        **{name: pl.Float64 if name == "price" else pl.Int64 for name in extras},
    }
    for batch in chain([[]], batches):
        rows = pl.DataFrame(batch, schema, orient="row")
        frame = rows.select(
            user_id=user_keys.gather(rows["user"]),
            item_id=item_keys.gather(rows["item"]),
            type=type_names.gather(rows["type"]),
            value="value",
            timestamp=pl.when(pl.col("time") != UNDATED).then("time").cast(TIME),
            order=pl.col("order").replace("", None),
        )
        if ratings:
            frame = frame.select("user_id", "item_id", pl.col("value").alias("rating"), "timestamp")
        if "price" in extras:
            frame = frame.with_columns(rows["price"])
        if "list_id" in extras:
            texts = [number and list_ids.as_text(number) for number in rows["list_id"].abs().to_list()]
            frame = frame.with_columns(pl.Series("list_id", texts, pl.String))
        yield frame


def frames_of(kind: str, batches: Iterable[Sequence[Any]]) -> Iterator[pl.DataFrame]:
    """From rows with the `COLUMNS` of this kind of export. Times are in microseconds."""
    for batch in chain([[]], batches):
        frame = pl.DataFrame(batch, COLUMNS[kind], orient="row")
        yield frame.cast({"timestamp": TIME}) if "timestamp" in frame else frame


def as_texts(column: pl.Series) -> pl.Series:
    """Text and times as CSV holds them. Numbers and flags are left as they are."""
    if not column.count():
        return pl.Series(column.name, dtype=pl.String).clear(len(column))
    if column.dtype == pl.String:
        return pl.select(escaped(pl.lit(column))).to_series().alias(column.name)
    return column.dt.to_string(_ISO) if column.dtype == TIME else column


def write_frames(frames: Iterable[pl.DataFrame], format: FileFormat, sink: Sink) -> None:
    """The first frame, which may be empty, gives the columns."""
    if format == "parquet":
        _write_parquet(frames, sink)
        return
    for number, frame in enumerate(frames):
        chunk = io.BytesIO()
        if format == "jsonl":
            pl.DataFrame([c.dt.to_string(_ISO) if c.dtype == TIME else c for c in frame]).write_ndjson(chunk)
        else:
            text = pl.DataFrame([as_texts(column) for column in frame])
            text.columns = as_texts(pl.Series(frame.columns)).to_list()
            text.write_csv(chunk, include_header=number == 0)
        sink.write(chunk.getvalue())


class _Part(NamedTuple):
    path: Path
    rows: int
    size: int


def _write_parquet(frames: Iterable[pl.DataFrame], sink: Sink) -> None:
    """Polars writes one file only from a query, so the frames go to files of their own for it to read."""
    with temporary_folder() as folder:
        parts = []
        for number, frame in enumerate(frames):
            size = int(frame.estimated_size()) + frame.height * frame.width * CELL_BYTES // 2
            parts.append(_Part(Path(folder, str(number)), len(frame), size))
            # Python does the writing, since its errors tell a full disk from other faults.
            frame.write_parquet(packed := io.BytesIO())
            parts[-1].path.write_bytes(packed.getbuffer())
        # A group of rows is put together in memory, so the stretch with the largest rows sets how many it has.
        stretches = [sum(part.rows for part in run) for run in bounded(parts, lambda part: part.size, 2 * BATCH_BYTES)]
        whole, file = pl.scan_parquet([part.path for part in parts], glob=False), _File(sink)
        try:
            whole.sink_parquet(file, row_group_size=max(min(stretches[:-1] or stretches), 1))  # type: ignore[call-overload]
        except (pl.exceptions.PolarsError, OSError) as error:
            raise file.failure or error from None


class _File(io.RawIOBase):
    """A sink as the file that Polars wants. It keeps any error, of which Polars would pass on only the text."""

    def __init__(self, sink: Sink) -> None:
        self._sink = sink
        self.failure: Exception | None = None

    def write(self, data: Any) -> int:
        try:
            return self._sink.write(data)
        except Exception as error:
            self.failure = error
            raise
