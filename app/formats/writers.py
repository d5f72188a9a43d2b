"""Rows to files that import again as they were."""

import io
from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import orjson
import polars as pl

from app.formats import names
from app.formats.columns import column_type, split_heading
from app.formats.escaping import escaped
from app.formats.rows import STATE_TYPES, FileFormat
from app.values import UNDATED, Attributes, AttributeType, as_time

ROWS_AT_ONCE = 50_000
_TIME = pl.Datetime("us", "UTC")
_ISO = "%Y-%m-%dT%H:%M:%S%.fZ"
_DTYPES: dict[str, Any] = {"flag": pl.Boolean, "time": _TIME, "tags": pl.List(pl.String), "vector": pl.List(pl.Float64)}
LIST_COLUMNS = {
    "user_id": pl.String,
    "rank": pl.Int32,
    "item_id": pl.String,
    "title": pl.String,
    "score": pl.Float64,
    "source": pl.String,
}


def interaction_frames(
    batches: Iterable[Sequence[Any]],
    users: Sequence[str | None],
    items: Sequence[str],
    types: Sequence[str],
    ratings: bool,
) -> Iterator[pl.DataFrame]:
    """From rows of (user, item, type, value, time, order), whose first three are positions in these lists."""
    user_keys, item_keys, type_names = (pl.Series(keys, dtype=pl.String) for keys in (users, items, types))
    schema = {
        "user": pl.Int32,
        "item": pl.Int32,
        "type": pl.Int32,
        "value": pl.Float64,
        "time": pl.Int64,
        "order": pl.String,
    }
    for batch in chain([[]], batches):
        rows = pl.DataFrame(batch, schema, orient="row")
        frame = rows.select(
            user_id=user_keys.gather(rows["user"]),
            item_id=item_keys.gather(rows["item"]),
            type=type_names.gather(rows["type"]),
            value="value",
            timestamp=pl.when(pl.col("time") != UNDATED).then("time").cast(_TIME),
            order=pl.col("order").replace("", None),
        )
        yield frame.select("user_id", "item_id", pl.col("value").alias("rating"), "timestamp") if ratings else frame


def record_frames(
    id_column: str,
    records: Mapping[str, Attributes],
    types: Mapping[str, AttributeType],
    states: Mapping[str, Sequence[Any]],
) -> Iterator[pl.DataFrame]:
    """A heading gets its type after a colon, as in `zip:category`, where reading it back would come to another."""
    columns = [pl.Series(id_column, list(records), pl.String)]
    for name, type_ in types.items():
        values = [record.get(name) for record in records.values()]
        column = _column(name, values, type_)
        cells = _as_text(column.to_frame()).to_series().cast(pl.String)
        is_special = name in (id_column, *STATE_TYPES) or split_heading(name)[1] or name != name.strip()
        is_special = is_special or (
            name != "title" and any(names.key(name) in group for group in (*names.TITLE, {"tag", "id"}))
        )
        columns.append(
            column.alias(
                f"{name}:{type_}" if is_special or column_type(name, [cells.drop_nulls()], None) != type_ else name
            )
        )
    for name, state in states.items():
        if any(value is not None and value is not False for value in state):
            columns.append(pl.Series(name, state).cast(_DTYPES[STATE_TYPES[name]]))
    frame = pl.DataFrame(columns)
    yield frame.head(0)
    yield from frame.iter_slices(ROWS_AT_ONCE)


def _column(name: str, values: list[Any], type_: AttributeType) -> pl.Series:
    if type_ == "time":
        return pl.Series(name, [value and as_time(value) for value in values], pl.Int64).cast(_TIME)
    if type_ == "number":
        return pl.Series(
            name, values, pl.Float64 if any(isinstance(value, float) for value in values) else pl.Int64, strict=False
        )
    return pl.Series(name, values, _DTYPES.get(type_, pl.String))


def list_frames(batches: Iterable[Sequence[Any]]) -> Iterator[pl.DataFrame]:
    return (pl.DataFrame(batch, LIST_COLUMNS, orient="row") for batch in chain([[]], batches))


def _as_text(frame: pl.DataFrame) -> pl.DataFrame:
    columns = []
    for column in frame:
        if column.dtype == pl.List:
            texts = [None if value is None else orjson.dumps(value).decode() for value in column.to_list()]
            columns.append(pl.Series(column.name, texts, pl.String))
        else:
            columns.append(
                _escaped(column)
                if column.dtype == pl.String
                else column.dt.to_string(_ISO)
                if column.dtype == _TIME
                else column
            )
    return pl.DataFrame(columns)


def _escaped(texts: pl.Series) -> pl.Series:
    return pl.select(escaped(pl.lit(texts))).to_series().alias(texts.name)


def written(frames: Iterable[pl.DataFrame], format: FileFormat, scratch: Path) -> Generator[bytes]:
    """The first frame, which may be empty, gives the columns."""
    if format == "parquet":
        yield from _parquet(frames, scratch)
        return
    for number, frame in enumerate(frames):
        chunk = io.BytesIO()
        if format == "jsonl":
            pl.DataFrame([c.dt.to_string(_ISO) if c.dtype == _TIME else c for c in frame]).write_ndjson(chunk)
        else:
            text = _as_text(frame)
            text.columns = _escaped(pl.Series(frame.columns)).to_list()
            text.write_csv(chunk, include_header=number == 0)
        yield chunk.getvalue()


def _parquet(frames: Iterable[pl.DataFrame], scratch: Path) -> Iterator[bytes]:
    """A Parquet file ends with its index, so it is put together on disk before it is sent."""
    with TemporaryDirectory(dir=scratch) as folder:
        parts, whole = [], Path(folder, "whole")
        for number, frame in enumerate(frames):
            parts.append(Path(folder, str(number)))
            frame.write_parquet(parts[-1])
        pl.scan_parquet(parts, glob=False).sink_parquet(whole)
        with whole.open("rb") as file:
            yield from iter(lambda: file.read(1 << 20), b"")
