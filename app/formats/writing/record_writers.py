"""Items or users to files that import again as they were."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import orjson
import polars as pl

from app.formats import names
from app.formats.records.columns import split_heading
from app.formats.records.meanings import attribute_type, is_rewritten
from app.formats.rows import STATE_TYPES, FileFormat, Sink
from app.formats.spill import ByColumn, Place, Replay, Spill
from app.formats.writing.writers import TIME, as_texts, write_frames
from app.values import Attributes, AttributeType, as_time, iso

# CSV and Parquet have a cell for every attribute of every record, whether it is blank or not.
CELLS_AT_ONCE = 2_000_000
_DTYPES: dict[str, Any] = {
    "number": pl.Int64,
    "flag": pl.Boolean,
    "time": TIME,
    "tags": pl.List(pl.String),
    "vector": pl.List(pl.Float64),
}


class Record(NamedTuple):
    id: str
    attributes: Attributes
    # The values of the `STATE_TYPES`, with times in microseconds.
    states: dict[str, Any]


class RecordWriter:
    """The headings depend on every record. So it takes them all first, and they wait on disk to be written."""

    def __init__(self, id_column: str, types: Mapping[str, AttributeType], batches: Iterable[Sequence[Record]]) -> None:
        self._id_column, self._types = id_column, types
        self._dtypes = {name: _DTYPES.get(type, pl.String) for name, type in types.items()}
        self._spill, self._by_column = Spill(), Spill()
        self._values = ByColumn(self._by_column)
        self._batches: list[Place] = []
        self._unused, states = set(types), set[str]()
        for batch in batches:
            self._batches.append(self._spill.put(batch))
            columns = defaultdict(list)
            for record in batch:
                for name, value in record.attributes.items():
                    columns[name].append(value)
                states.update(name for name, value in record.states.items() if value is not None and value is not False)
            for name in columns.keys() & types.keys():
                self._values.add(name, columns[name])
                self._unused.discard(name)
                if types[name] == "number" and any(isinstance(value, float) for value in columns[name]):
                    self._dtypes[name] = pl.Float64
        self._states = [name for name in STATE_TYPES if name in states]

    def write(self, format: FileFormat, sink: Sink) -> None:
        with self._by_column:
            headings = {name: self._heading(name) for name in self._types}
        with self._spill:
            batches = map(self._spill.get, self._batches)
            if format == "jsonl":
                for chunk in self._lines(batches, headings):
                    sink.write(chunk)
            else:
                write_frames(self._frames(batches, headings, format), format, sink)

    def _heading(self, name: str) -> str:
        """It gets its type after a colon, as in `zip:category`, where reading it back would come to another."""
        type = self._types[name]
        is_special = name in (self._id_column, *STATE_TYPES) or split_heading(name)[1] or name != name.strip()
        if is_special or (name != "title" and any(names.key(name) in group for group in (*names.TITLE, {"tag", "id"}))):
            return f"{name}:{type}"
        runs = ([value for piece in run for value in piece] for run in self._values.runs(name))
        with Spill() as spill:
            cells = Replay((as_texts(self._column(name, values, "csv")).cast(pl.String) for values in runs), spill)
            is_evident = attribute_type(name, cells, None) == type and not is_rewritten(cells, type)
            return name if is_evident else f"{name}:{type}"

    def _column(self, name: str, values: list[Any], format: FileFormat) -> pl.Series:
        if format == "csv" and self._types[name] in ("tags", "vector"):
            return pl.Series(
                name, [None if each is None else orjson.dumps(each).decode() for each in values], pl.String
            )
        if self._types[name] == "time":
            return pl.Series(name, [value and as_time(value) for value in values], pl.Int64).cast(TIME)
        return pl.Series(name, values, self._dtypes[name], strict=self._types[name] != "number")

    def _lines(self, batches: Iterable[Sequence[Record]], headings: Mapping[str, str]) -> Iterator[bytes]:
        # An attribute that no record has is null in the first line, so that an import still learns of it.
        unused = {heading: None for name, heading in headings.items() if name in self._unused}
        ranks = {name: rank for rank, name in enumerate(headings)}
        for batch in batches:
            # Each result of `orjson.dumps` holds a buffer of some kilobytes, so none is kept.
            lines = bytearray()
            for id, attributes, states in batch:
                line: dict[str, Any] = {self._id_column: id}
                for name in sorted((name for name in attributes if name in ranks), key=ranks.__getitem__):
                    line[headings[name]] = attributes[name]
                for name in self._states:
                    if (value := states[name]) is not None:
                        line[name] = iso(value) if STATE_TYPES[name] == "time" else value
                lines += orjson.dumps(line | unused, option=orjson.OPT_APPEND_NEWLINE)
                unused = {}
            yield bytes(lines)

    def _frames(
        self, batches: Iterable[Sequence[Record]], headings: Mapping[str, str], format: FileFormat
    ) -> Iterator[pl.DataFrame]:
        yield self._frame([], headings, format)
        step = CELLS_AT_ONCE // (len(headings) + 1)
        for batch in batches:
            for start in range(0, len(batch), step):
                yield self._frame(batch[start : start + step], headings, format)

    def _frame(self, records: Sequence[Record], headings: Mapping[str, str], format: FileFormat) -> pl.DataFrame:
        columns = [pl.Series(self._id_column, [record.id for record in records], pl.String)]
        used = set[str]().union(*(record.attributes for record in records))
        blanks = {dtype: pl.Series(dtype=dtype).clear(len(records)) for dtype in set(self._dtypes.values())}
        for name, heading in headings.items():
            if name in used:
                values = [record.attributes.get(name) for record in records]
                columns.append(self._column(name, values, format).alias(heading))
            else:
                columns.append(blanks[self._dtypes[name]].alias(heading))
        for name in self._states:
            columns.append(pl.Series(name, [each.states[name] for each in records]).cast(_DTYPES[STATE_TYPES[name]]))
        return pl.DataFrame(columns)
