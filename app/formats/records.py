"""Reads a file of items or users."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Literal

import polars as pl

from app.errors import Invalid
from app.formats import movielens, names
from app.formats.cells import Column, as_ids, id_faults, is_missing
from app.formats.columns import column_type, first_non_number, split_heading, stored_values
from app.formats.escaping import unescaped
from app.formats.long_tags import read_long_tags, tag_position
from app.formats.options import ImportOptions
from app.formats.rejections import refuse_if_unusable, sound_rows
from app.formats.roles import id_position
from app.formats.rows import STATE_TYPES, RecordRows, Report
from app.formats.table import Table, open_table
from app.progress import Progress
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
        if kind == "items" and (tag_at := tag_position(table)) is not None:
            return read_long_tags(table, position, tag_at, options, progress)
        wanted = {str(k): k for k in range(len(table.columns))}
        frame = pl.concat(table.batches(wanted, lambda share: progress(share / 2)))
    columns = _attribute_cells(frame, table, position, options)
    title = (
        _title_column([heading for heading in columns if not split_heading(heading)[1]]) if kind == "items" else None
    )
    rows = frame.select("line", "fault", id=as_ids(pl.col(str(position))), written=str(position)).with_row_index()
    has_id = rows["id"].is_not_null()
    faults: list[str | None] = rows["fault"].to_list()

    report, ignored = Report(), []
    types: dict[str, AttributeType] = {}
    values: dict[str, list[object]] = {}
    states: dict[str, list[object]] = {}
    for done, (heading, cells) in enumerate(columns.items(), 1):
        name, declared = ("title", None) if heading == title else split_heading(heading)
        cells, is_state = cells.set(~has_id, None), kind == "items" and heading in STATE_TYPES
        if (type := STATE_TYPES[name] if is_state else declared or column_type(name, cells, known.get(name))) is None:
            ignored.append(heading)
            continue
        stored = stored_values(Column(heading, [cells].copy, options, table.delimiter), cells, type)
        for row, value in enumerate(stored):
            if isinstance(value, ValueError):
                faults[row] = faults[row] or f"{heading} is {cells[row][:60]!r}: {value}"
        if is_state:
            states[name] = stored
        else:
            types[name], values[name] = type, stored
        if type == "category" and not (declared or name in known) and (cell := first_non_number(cells)):
            report.warnings.append(f"{heading} is a category, not a number, because of cells such as {cell[:60]!r}.")
        progress((1 + done / len(columns)) / 2)

    every_id = frozenset(rows["id"].drop_nulls())
    rows = rows.with_columns(fault=pl.Series(faults, dtype=pl.String))
    id_is_blank = (pl.col("id").is_null(), pl.lit("the id is blank"))
    rows = sound_rows(rows, [id_is_blank, *id_faults("id", "id", "written")], report, options.strict)
    refuse_if_unusable(report)
    roles = {"id": table.columns[position]} | ({"title": title} if title else {}) | {name: name for name in states}
    report.understood = {**table.understood(), "columns": roles, "ignored": ignored, "types": types}
    last = {id: row for row, id in rows["index", "id"].iter_rows()}
    attributes = {id: {name: values[name][row] for name in types} for id, row in last.items()}
    availability = {id: {name: states[name][row] for name in states} for id, row in last.items()} if states else {}
    return RecordRows(attributes, types, availability, every_id - last.keys()), report


def _attribute_cells(frame: pl.DataFrame, table: Table, id_at: int, options: ImportOptions) -> dict[str, pl.Series]:
    """The cells under each name. Those of misshapen rows are left out, so that they do not sway the types."""
    columns: dict[str, pl.Series] = {}
    for position, name in enumerate(pl.select(unescaped(pl.lit(pl.Series(table.columns)))).to_series()):
        if position == id_at or not name:
            continue
        if name in columns:
            raise Invalid(f"Two columns are named {name!r}. Rename or remove one.")
        if len(split_heading(name)[0]) > MAX_ID_LENGTH or "\0" in name:
            raise Invalid(f"The name of column {position + 1} holds NUL or is over {MAX_ID_LENGTH} characters long.")
        cells = pl.col(str(position))
        is_value = pl.col("fault").is_null() & ~is_missing(cells, options)
        # RecBole's headings end in a type, and its lists are parted by spaces.
        name, _, suffix = name.rpartition(":") if re.search(r".:(token|float)(_seq)?$", name) else (name, "", "")
        if suffix.endswith("_seq") and not names.names_text(name):
            name, cells = f"{name}:{'tags' if suffix == 'token_seq' else 'vector'}", cells.str.replace_all(" +", "|")
        columns[name] = frame.select(pl.when(is_value).then(cells)).to_series()
    return movielens.with_derived(columns, table.columns, table.published) if id_at == 0 else columns


def _title_column(columns: list[str]) -> str | None:
    if "title" in columns:
        return "title"
    return next((name for group in names.TITLE for name in columns if names.key(name) in group), None)
