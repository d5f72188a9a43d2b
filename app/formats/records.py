"""Reads a file of items or users."""

from collections.abc import Mapping
from pathlib import Path
from typing import Literal

import polars as pl

from app.errors import Invalid
from app.formats import movielens, names
from app.formats.cells import Column, as_ids, id_faults, is_missing
from app.formats.columns import column_type, first_non_number, stored_values
from app.formats.options import ImportOptions
from app.formats.rejections import refuse_if_unusable, sound_rows
from app.formats.roles import id_position
from app.formats.rows import Progress, RecordRows, Report
from app.formats.table import Table, open_table
from app.values import MAX_ID_LENGTH, AttributeType


def read_records(
    path: Path,
    filename: str,
    kind: Literal["items", "users"],
    options: ImportOptions,
    known: Mapping[str, AttributeType],
    progress: Progress,
) -> tuple[RecordRows, Report]:
    """The sound rows, of which the last wins for each id, and what became of the others."""
    with open_table(path, filename, kind, options) as table:
        position = id_position(table, kind, options)
        wanted = {str(k): k for k in range(len(table.columns))}
        frame = pl.concat(table.batches(wanted, lambda share: progress(share / 2)))
    columns = _attribute_cells(frame, table, position, options)
    title = _title_column(list(columns)) if kind == "items" else None
    rows = frame.select("line", "fault", id=as_ids(pl.col(str(position)))).with_row_index()
    has_id = rows["id"].is_not_null()
    faults: list[str | None] = rows["fault"].to_list()

    types: dict[str, AttributeType] = {}
    values: dict[str, list[object]] = {}
    notes = []
    for done, (heading, cells) in enumerate(columns.items(), 1):
        name, cells = "title" if heading == title else heading, cells.set(~has_id, None)
        if type := column_type(name, cells, known.get(name)):
            types[name] = type
            values[name] = stored_values(Column(heading, [cells].copy, options, table.delimiter), cells, type)
            for row, value in enumerate(values[name]):
                if isinstance(value, ValueError):
                    faults[row] = faults[row] or f"{heading} is {cells[row][:60]!r}: {value}"
        if type == "category" and name not in known and (cell := first_non_number(cells)):
            notes.append(f"{heading} is a category, not a number, because of cells such as {cell[:60]!r}")
        progress((1 + done / len(columns)) / 2)

    report = Report()
    rows = rows.with_columns(fault=pl.Series(faults, dtype=pl.String))
    id_is_blank = (pl.col("id").is_null(), pl.lit("the id is blank"))
    rows = sound_rows(rows, [id_is_blank, *id_faults("id", "id")], report, options.strict)
    refuse_if_unusable(report)
    report.understood = {
        **table.understood(),
        "columns": {"id": table.columns[position]} | ({"title": title} if title else {}),
        "ignored": [heading for heading in columns if ("title" if heading == title else heading) not in types],
        "types": types,
        "notes": notes,
    }
    attributes = {id: {name: values[name][row] for name in types} for row, id in rows["index", "id"].iter_rows()}
    return RecordRows(attributes, types), report


def _attribute_cells(frame: pl.DataFrame, table: Table, id_at: int, options: ImportOptions) -> dict[str, pl.Series]:
    """The cells under each name. Those of misshapen rows are left out, so that they do not sway the types."""
    columns: dict[str, pl.Series] = {}
    for position, name in enumerate(table.columns):
        if position == id_at or not name:
            continue
        if name in columns:
            raise Invalid(f"Two columns are named {name!r}. Rename or remove one.")
        if len(name) > MAX_ID_LENGTH or "\0" in name:
            raise Invalid(f"The name of column {position + 1} holds NUL or is over {MAX_ID_LENGTH} characters long.")
        cells = pl.col(str(position))
        is_value = pl.col("fault").is_null() & ~is_missing(cells, options)
        columns[name] = frame.select(pl.when(is_value).then(cells)).to_series()
    return movielens.with_derived(columns, table.columns, table.published) if id_at == 0 else columns


def _title_column(columns: list[str]) -> str | None:
    if "title" in columns:
        return "title"
    return next((name for group in names.TITLE for name in columns if names.key(name) in group), None)
