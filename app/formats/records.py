"""Reads a file of items or users.

All of a column's cells decide how each is read, and a file may not fit in memory. So its cells go to disk, are
converted a column at a time, and are then put together as rows again, which wait on disk to be stored.
"""

from collections.abc import Iterator, Mapping
from itertools import chain, islice
from pathlib import Path
from typing import Any, Literal

import polars as pl

from app.formats import names
from app.formats.archives import check_size
from app.formats.cells import Column, id_faults
from app.formats.columns import Misfit, column_type, first_non_number, split_heading, value_reader
from app.formats.known.table import open_described
from app.formats.long_tags import read_long_tags, tag_position
from app.formats.options import ImportOptions
from app.formats.properties import PropertyCells, property_columns
from app.formats.record_cells import RecordCells
from app.formats.rejections import refuse_if_unusable, sound_rows
from app.formats.roles import id_position
from app.formats.rows import STATE_TYPES, RecordRows, Report
from app.formats.spill import ByColumn, Place, Replay, Spill, Spilled
from app.progress import Progress, within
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
    with Spill() as written, Spill() as converted:
        reading = _Reading(ByColumn(written), converted)
        with open_described(path, filename, kind, options) as table:
            options, known = table.options, {**table.types, **known}
            reading.report.product_attribute = table.product_attribute
            position = id_position(table, kind, options)
            if kind == "items" and (tag_at := tag_position(table)) is not None:
                return read_long_tags(table, position, tag_at, options, progress)
            long = property_columns(table, position, kind, options)
            source = PropertyCells(table, long, options) if long else RecordCells(table, position, options)
            reading.gather(source, within(progress, 0, 0.4))

        report, ignored = reading.report, []
        title = _title_column(source.headings) if kind == "items" else None
        for done, heading in enumerate(source.headings, 1):
            name, declared = ("title", None) if heading == title else split_heading(heading)
            is_state = kind == "items" and heading in STATE_TYPES
            with Spill() as spill:
                cells = Replay(map(_joined, reading.cells.runs(heading)), spill)
                type = STATE_TYPES[name] if is_state else declared or column_type(name, cells, known.get(name))
                if type is None:
                    ignored.append(heading)
                    continue
                reading.convert(Column(heading, cells.__iter__, options, table.delimiter), name, type, is_state)
                if type == "category" and not (declared or name in known) and (cell := first_non_number(cells)):
                    doubt = f"{heading} is a category, not a number, because of cells such as {cell[:60]!r}."
                    report.warnings.append(doubt)
            progress(0.4 + 0.4 * done / len(source.headings))
        written.close()
        records = reading.records(options.strict, within(progress, 0.8, 1), blanks_clear=not long)

    refuse_if_unusable(report)
    roles = {"id": table.columns[position]} | ({"title": title} if title else {}) | {n: n for n in reading.states}
    report.understood = {**table.understood(), "columns": roles, "ignored": ignored, "types": records.types}
    if isinstance(source, PropertyCells):
        source.account(report)
    return records, report


class _Reading:
    """A file on its way from cells to records: `gather` it, `convert` each column, and then take its `records`."""

    def __init__(self, cells: ByColumn, spill: Spill) -> None:
        self.cells, self.report = cells, Report()
        self.states: list[str] = []
        self._spill, self._values = spill, ByColumn(spill)
        # Each batch is its rows' lines, faults and ids, and for each heading the rows that have a cell under it.
        self._batches: list[Place] = []
        self._types: dict[str, AttributeType] = {}
        # Of two columns for one attribute, such as `zip` and `zip:id`, the later one gives the values.
        self._headings: dict[str, str] = {}
        self._converted: list[str] = []

    def gather(self, source: RecordCells | PropertyCells, progress: Progress) -> None:
        size = 0
        for rows, columns in source.batches(progress):
            self._batches.append(self._spill.put((rows, {key: each["row"].to_list() for key, each in columns.items()})))
            for heading, each in columns.items():
                self.cells.add(heading, cells := each["cell"].to_list())
                size += sum(map(len, cells))
            # A Parquet file may hold far more text than its size suggests.
            check_size(size)

    def convert(self, column: Column, name: str, type: AttributeType, is_state: bool) -> None:
        read = value_reader(column, type)
        for pieces, joined in zip(self.cells.runs(column.name), column.all_cells(), strict=True):
            stored = iter(read(joined))
            for piece in pieces:
                self._values.add(column.name, list(islice(stored, len(piece))))
        self._converted.append(column.name)
        if is_state:
            self.states.append(name)
        else:
            self._types[name], self._headings[name] = type, column.name

    def records(self, strict: bool, progress: Progress, blanks_clear: bool) -> RecordRows:
        kept = Spill()
        last: dict[str, Place] = {}
        rejected: set[str] = set()
        faults = [(pl.col("id").is_null(), pl.lit("the id is blank")), *id_faults("id", "id", "written")]
        for done, (rows, attributes, states) in enumerate(self._rows(), 1):
            sound = sound_rows(rows.with_row_index(), faults, self.report, strict)
            winners = dict(zip(sound["id"].to_list(), sound["index"].to_list(), strict=True))
            last.update((id, kept.put((attributes[row], states[row]))) for id, row in winners.items())
            if len(sound) < len(rows):
                ids = rows["id"].filter(rows["id"].str.len_chars() <= MAX_ID_LENGTH)
                rejected.update(id for id in ids.unique().to_list() if id not in last)
            progress(done / len(self._batches))
        no_attributes, no_states = (dict.fromkeys(each if blanks_clear else ()) for each in (self._types, self.states))
        return RecordRows(
            Spilled(last, lambda place: no_attributes | kept.get(place)[0]),
            self._types,
            Spilled(last, lambda place: no_states | kept.get(place)[1]) if self.states else {},
            frozenset(id for id in rejected if id not in last),
        )

    def _rows(self) -> Iterator[tuple[pl.DataFrame, list[dict[str, Any]], list[dict[str, Any]]]]:
        """Batches of rows, each row with its first fault, its attributes and its states."""
        pieces = {heading: self._values.pieces(heading) for heading in self._converted}
        named = {heading: name for name, heading in self._headings.items()} | {name: name for name in self.states}
        for rows, filled in map(self._spill.get, self._batches):
            faults: list[str | None] = rows["fault"].to_list()
            attributes: list[dict[str, Any]] = [{} for _ in faults]
            states: list[dict[str, Any]] = [{} for _ in faults]
            for heading in filter(pieces.__contains__, filled):
                name, target = named.get(heading), states if heading in self.states else attributes
                for row, value in zip(filled[heading], next(pieces[heading]), strict=True):
                    if isinstance(value, Misfit):
                        faults[row] = faults[row] or f"{heading} is {value.start!r}: {value.reason}"
                    elif name is not None:
                        target[row][name] = value
            yield rows.with_columns(fault=pl.Series(faults, dtype=pl.String)), attributes, states


def _title_column(headings: list[str]) -> str | None:
    columns = [heading for heading in headings if not split_heading(heading)[1]]
    if "title" in columns:
        return "title"
    return next((name for group in names.TITLE for name in columns if names.key(name) in group), None)


def _joined(pieces: list[list[str]]) -> pl.Series:
    return pl.Series(list(chain.from_iterable(pieces)), dtype=pl.String)
