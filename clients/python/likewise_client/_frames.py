"""Frames to Parquet, which keeps their types, and replies to frames. Neither library is imported until it is used."""

from __future__ import annotations

import io
import sys
from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any

from likewise_client._encoding import id_text

if TYPE_CHECKING:
    import pandas
    import polars

Rows = Mapping[str, Any] | Iterable[Mapping[str, Any]]


def as_parquet(frame: Any) -> bytes:
    file = io.BytesIO()
    pandas, polars = sys.modules.get("pandas"), sys.modules.get("polars")
    if polars and isinstance(frame, polars.DataFrame | polars.LazyFrame):
        frame.lazy().collect().write_parquet(file)
    elif pandas and isinstance(frame, pandas.DataFrame):
        _storable(frame).to_parquet(file, index=False)
    else:
        raise TypeError(f"Give a pandas or Polars frame, a path or bytes, and not a {type(frame).__name__}.")
    return file.getvalue()


def _storable(frame: Any) -> Any:
    from pandas.api.types import infer_dtype

    # An index with a name holds data, such as ids. One with no name only numbers the rows.
    named = [name for name in frame.index.names if name is not None and name not in frame.columns]
    frame = (frame.reset_index(named) if named else frame).rename(columns=str)
    if frame.columns.has_duplicates:
        raise ValueError(f"The frame has two columns named {frame.columns[frame.columns.duplicated()][0]!r}.")
    for name in frame.columns:
        column = frame[name]
        if column.dtype == "category" and column.cat.categories.dtype == object:
            column = column.astype(object)
        # A Parquet column has one type, but a spreadsheet gives ids such as 85123 and "85123A" side by side.
        if column.dtype == object and infer_dtype(column).startswith("mixed"):
            cells = column.dropna()
            if not any(isinstance(cell, Iterable) and not isinstance(cell, str) for cell in cells):
                frame[name] = column.map(_text, na_action="ignore")
    return frame


def _text(cell: object) -> str:
    return id_text(cell) if isinstance(cell, float) else str(cell)


def to_pandas(rows: Rows | bytes) -> pandas.DataFrame:
    """A frame of a reply's `results`, of the rows or lists that an iterator gives, or of a Parquet export."""
    import pandas

    return pandas.read_parquet(io.BytesIO(rows)) if isinstance(rows, bytes) else pandas.DataFrame(_columns(rows))


def to_polars(rows: Rows | bytes) -> polars.DataFrame:
    """A frame of a reply's `results`, of the rows or lists that an iterator gives, or of a Parquet export."""
    import polars

    return polars.read_parquet(rows) if isinstance(rows, bytes) else polars.DataFrame(_columns(rows), strict=False)


def _columns(rows: Rows) -> dict[str, list[Any]]:
    records = list(_records([rows] if isinstance(rows, Mapping) else rows))
    if not records and isinstance(rows, Mapping) and "list_id" in rows:
        return {"id": [], "score": [], "source": [], "list_id": []}
    own = dict.fromkeys(name for record in records for name in record if name != "attributes")
    columns = {name: [record.get(name) for record in records] for name in own}
    attributes = [record.get("attributes") or {} for record in records]
    for name in dict.fromkeys(name for values in attributes for name in values):
        column = [values.get(name) for values in attributes]
        # An attribute may be called `score` or `id` too.
        columns[name if columns.get(name, column) == column else f"attributes.{name}"] = column
    return columns


def _records(rows: Iterable[Mapping[str, Any]]) -> Iterator[Mapping[str, Any]]:
    for row in rows:
        if "results" not in row:
            yield row
            continue
        shared = {name: row[name] for name in ("user", "list_id") if name in row}
        for result in row["results"]:
            yield {**result, **shared}
