"""Reads a file of items or users.

All of a column's cells decide how each is read, and a file may not fit in memory. So its cells go to disk, are
converted a column at a time, and are then put together as rows again, which wait on disk to be stored.
"""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import chain, islice
from pathlib import Path
from typing import Any, Literal

import polars as pl

from app.errors import Invalid
from app.formats import names
from app.formats.cells.base import PLACEHOLDER, Column, id_faults
from app.formats.known.table import open_described
from app.formats.options import ImportOptions
from app.formats.records.columns import Misfit, Reader, first_non_number, split_heading, value_reader
from app.formats.records.long_tags import read_long_tags, tag_position
from app.formats.records.meanings import as_meant, attribute_type
from app.formats.records.nested_attributes import NestedAttributes
from app.formats.records.properties import PropertyCells, property_columns
from app.formats.records.record_cells import RecordCells
from app.formats.rejections import refuse_if_unusable, sound_rows
from app.formats.rows import STATE_TYPES, RecordRows, Report
from app.formats.sources.archives import check_size
from app.formats.spill import ByColumn, Place, Replay, Spill, Spilled
from app.formats.tables.roles import id_position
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
            nested = NestedAttributes(known, options, written)
            reading.gather(source, nested, within(progress, 0, 0.4))

        report, ignored = reading.report, []
        headings = [*source.headings, *nested.chosen]
        title = _title_column(source.headings) if kind == "items" else None
        for done, heading in enumerate(headings, 1):
            name, declared = (heading, None) if heading in nested.chosen else split_heading(heading)
            name = "title" if heading == title else name
            is_state = kind == "items" and heading in STATE_TYPES
            with Spill() as spill:
                cells = Replay(map(_joined, reading.cells.runs(heading)), spill)
                type = STATE_TYPES[name] if is_state else declared or attribute_type(name, cells, known.get(name))
                if type is None:
                    ignored += [] if heading in nested.parents else [heading]
                    continue
                column = as_meant(Column(heading, cells.__iter__, options, table.delimiter), type)
                try:
                    reading.convert(column, name, type, is_state, is_set=bool(declared) or name in known)
                except Invalid as doubt:
                    if heading not in nested.chosen or options.strict:
                        raise
                    report.warnings.append(f"{heading} is left out. {doubt}")
                if type == "category" and not (declared or name in known) and (cell := first_non_number(cells)):
                    report.warnings.append(
                        f"{heading} is a category, not a number, because of cells such as {cell[:60]!r}."
                    )
            progress(0.4 + 0.4 * done / len(headings))
        written.close()
        records = reading.records(options.strict, within(progress, 0.8, 1), blanks_clear=not long)

    refuse_if_unusable(report)
    roles = {"id": table.columns[position]} | ({"title": title} if title else {}) | {n: n for n in reading.states}
    report.understood = {**table.understood(), "columns": roles, "ignored": ignored, "types": records.types}
    if isinstance(source, PropertyCells):
        source.account(report)
    else:
        report.warnings += source.footer.warnings()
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
        # Under these headings a cell that does not fit costs its row. Under the others it is blank, and is counted.
        self._vital: set[str] = set()
        self._odd: Counter[str] = Counter()
        self._first_odd: dict[str, str] = {}

    def gather(self, source: RecordCells | PropertyCells, nested: NestedAttributes, progress: Progress) -> None:
        size = 0
        for rows, columns in source.batches(progress):
            # A Parquet file may hold far more text than its size suggests.
            size += sum(int(each["cell"].str.len_chars().sum()) for each in columns.values())
            check_size(size)
            self._batches.append(self._spill.put((rows, self._keep(nested.take(columns)))))
        nested.choose(source.headings, self.report.warnings)
        for k, columns in enumerate(nested.batches() if nested.chosen else ()):
            rows, filled = self._spill.get(self._batches[k])
            self._batches[k] = self._spill.put((rows, filled | self._keep(columns)))

    def _keep(self, columns: dict[str, pl.DataFrame]) -> dict[str, list[int]]:
        """Keeps a batch's cells, and gives the rows that have one under each heading."""
        for heading, each in columns.items():
            self.cells.add(heading, each["cell"].to_list())
        return {heading: each["row"].to_list() for heading, each in columns.items()}

    def convert(self, column: Column, name: str, type: AttributeType, is_state: bool, is_set: bool) -> None:
        """`is_set` says that the type comes from the dataset or the heading, and not from the cells."""
        read = value_reader(column, type)
        count = misfits = 0
        for pieces, joined in zip(self.cells.runs(column.name), column.all_cells(), strict=True):
            values = _read_filled(read, joined)
            count += len(values)
            if is_set:
                misfits += sum(isinstance(v, Misfit) and not re.match(PLACEHOLDER, v.start) for v in values)
            stored = iter(values)
            for piece in pieces:
                self._values.add(column.name, list(islice(stored, len(piece))))
        self._converted.append(column.name)
        # A column that mostly does not fit is the wrong column, and must not clear the stored values.
        if is_state or misfits > max(count / 2, 2):
            self._vital.add(column.name)
        if is_state:
            self.states.append(name)
        else:
            self._types[name], self._headings[name] = type, column.name

    def records(self, strict: bool, progress: Progress, blanks_clear: bool) -> RecordRows:
        kept = Spill()
        last: dict[str, Place] = {}
        rejected: set[str] = set()
        faults = [(pl.col("id").is_null(), pl.lit("the id is blank")), *id_faults("id", "id", "written")]
        for done, (rows, attributes, states) in enumerate(self._rows(strict), 1):
            sound = sound_rows(rows.with_row_index(), faults, self.report, strict)
            winners = dict(zip(sound["id"].to_list(), sound["index"].to_list(), strict=True))
            last.update((id, kept.put((attributes[row], states[row]))) for id, row in winners.items())
            if len(sound) < len(rows):
                ids = rows["id"].filter(rows["id"].str.len_chars() <= MAX_ID_LENGTH)
                rejected.update(id for id in ids.unique().to_list() if id not in last)
            progress(done / len(self._batches))
        self.report.warnings += [
            f"In {heading!r}, {count:,} of the cells cannot be stored, such as {self._first_odd[heading]}. "
            "Their rows are stored with that cell blank."
            for heading, count in self._odd.items()
        ]
        no_attributes, no_states = (dict.fromkeys(each if blanks_clear else ()) for each in (self._types, self.states))
        return RecordRows(
            Spilled(last, lambda place: no_attributes | kept.get(place)[0]),
            self._types,
            Spilled(last, lambda place: no_states | kept.get(place)[1]) if self.states else {},
            frozenset(id for id in rejected if id not in last),
        )

    def _rows(self, strict: bool) -> Iterator[tuple[pl.DataFrame, list[dict[str, Any]], list[dict[str, Any]]]]:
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
                    if not isinstance(value, Misfit):
                        if name is not None:
                            target[row][name] = value
                    elif strict or heading in self._vital:
                        faults[row] = faults[row] or f"{heading} is {value.start!r}: {value.reason}"
                    else:
                        self._odd[heading] += 1
                        if heading not in self._first_odd:
                            self._first_odd[heading] = f"{value.start!r} on line {rows['line'][row]} ({value.reason})"
            yield rows.with_columns(fault=pl.Series(faults, dtype=pl.String)), attributes, states


def _read_filled(read: Reader, cells: pl.Series) -> list[object]:
    if not cells.has_nulls():
        return read(cells)
    values = iter(read(cells.drop_nulls()))
    return [next(values) if is_filled else None for is_filled in cells.is_not_null().to_list()]


def _title_column(headings: list[str]) -> str | None:
    columns = [heading for heading in headings if not split_heading(heading)[1]]
    if "title" in columns:
        return "title"
    return next((name for group in names.TITLE for name in columns if names.key(name) in group), None)


def _joined(pieces: list[list[str]]) -> pl.Series:
    return pl.Series(list(chain.from_iterable(pieces)), dtype=pl.String)
