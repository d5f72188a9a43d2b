"""Items or users that come one property to a row: an id, the property's name, its value and perhaps a time."""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial

import polars as pl

from app.errors import Invalid
from app.formats import names
from app.formats.cells.base import UNKNOWN, Column, about, as_ids, id_faults, is_missing
from app.formats.cells.numbers import is_number
from app.formats.cells.times import TimeReader
from app.formats.escaping import unescaped
from app.formats.options import NO_COLUMN, ImportOptions
from app.formats.rejections import refuse_if_unusable, sound_rows
from app.formats.rows import Report
from app.formats.sources.archives import check_size
from app.formats.sources.base import check_width
from app.formats.spill import Place, Spill
from app.formats.tables import contents
from app.formats.tables.header import given_position
from app.formats.tables.table import Table
from app.progress import Progress, within
from app.values import MAX_ID_LENGTH, Side

# The rows of this many ids are brought together at a time.
_IDS_AT_ONCE = 2_000
_CELL, _NAME = pl.col("cell"), pl.col("property")


def property_columns(table: Table, id_at: int, side: Side, options: ImportOptions) -> dict[str, int] | None:
    """The positions of the `id`, `property`, `value` and any `time`. None for a file with a column per attribute."""
    is_asked = options.layout == "properties"
    if options.layout and not is_asked:
        return None
    keys = {k: names.key(name) for k, name in enumerate(table.columns) if name}
    if not options.id_column and keys.get(id_at) == "id":
        # Beside the item's id, a bare `id` numbers the rows.
        owners = names.ITEM if side == "items" else names.USER
        id_at = next((k for group in owners for k, key in keys.items() if key in group), id_at)
    found = {"id": id_at}
    given = {"property": None, "value": options.value_column, "time": options.time_column}
    for role, ranked in {"value": names.PROPERTY_VALUE, "time": names.TIME, "property": names.PROPERTY}.items():
        named = [k for group in ranked for k, key in keys.items() if key in group and k not in found.values()]
        if (option := given[role]) and is_asked:
            named = [] if option == NO_COLUMN else [given_position(table.columns, role, option)]
        found |= {role: named[0]} if named else {}
    rest = [k for k, key in keys.items() if k not in found.values() and key not in ("id", "metaid", "umetaid")]
    if is_asked:
        return _completed(table, found, rest, options)
    if not found.keys() >= {"property", "value"}:
        return None
    ids = table.sampled(id_at)
    is_evident = keys[found["property"]] in names.PROPERTY[0] and not (table.is_own and len(set(ids)) == len(ids))
    do_repeat = len(set(ids)) < 0.8 * len(ids)
    if rest and is_evident and do_repeat:
        raise Invalid(
            f"Each row seems to hold one property, but there is also a column {table.columns[rest[0]]!r}. Set layout "
            "to properties to leave such columns out, or to long to take the last row of each id as it stands."
        )
    return found if not rest and (is_evident or do_repeat) else None


def _completed(table: Table, found: dict[str, int], rest: list[int], options: ImportOptions) -> dict[str, int]:
    """Where their names say nothing, the property comes before its value."""
    lacking = [role for role in ("property", "value") if role not in found]
    if "time" not in found and not options.time_column and len(rest) > len(lacking):
        for k in rest:
            if contents.are_dates(cells := table.sampled(k)) or contents.are_numeric_times(cells, contents.SINCE_1990):
                found["time"] = k
    rest = [k for k in rest if k != found.get("time")]
    if len(rest) < len(lacking):
        raise Invalid("With layout=properties, a row needs an id, a property and a value. Check delimiter.")
    return found | dict(zip(lacking, rest, strict=False))


class PropertyCells:
    """Gives the cells as `RecordCells` does. Its `headings` are known once the batches have been gone through."""

    def __init__(self, table: Table, columns: dict[str, int], options: ImportOptions) -> None:
        self._table, self._columns, self._options = table, columns, options
        self._report = Report()
        self.headings: list[str] = []

    def batches(self, progress: Progress) -> Iterator[tuple[pl.DataFrame, dict[str, pl.DataFrame]]]:
        with Spill() as spill:
            groups = self._grouped(spill, within(progress, 0, 0.6))
            for done, places in enumerate(groups, 1):
                rows = pl.concat(map(spill.get, places))
                ids = rows.group_by("row").agg(pl.first("line", "id", "written")).sort("row")
                cells = self._settled(rows).partition_by("property", as_dict=True, include_key=False)
                yield (
                    ids.select("line", "written", "id", fault=pl.lit(None, pl.String)),
                    {str(name): each for (name,), each in cells.items()},
                )
                progress(0.6 + 0.4 * done / len(groups))

    def account(self, report: Report) -> None:
        """Has the report count the rows of the file, where it has counted ids."""
        report.read = self._report.read
        report.rejected += self._report.rejected
        report.rejections[:0] = self._report.rejections
        columns = {role: self._table.columns[position] for role, position in self._columns.items()}
        report.understood |= {"layout": "properties", "columns": report.understood["columns"] | columns}

    def _grouped(self, spill: Spill, progress: Progress) -> list[list[Place]]:
        """Puts the sound rows on disk, so that all those of an id are in one group."""
        table, time = self._table, pl.col("time")
        at = self._columns.get("time", 0)
        times = TimeReader(Column(table.columns[at], partial(table.column, at), self._options, table.delimiter))
        faults = [
            (pl.col("id").is_null() | _NAME.is_null(), pl.lit("the id or the property is blank")),
            *id_faults("id", "id", "written"),
            (
                (_NAME.str.len_chars() > MAX_ID_LENGTH) | _NAME.str.contains("\x00"),
                pl.lit("the property's name is too long, or holds NUL"),
            ),
            (~time.str.contains(UNKNOWN) & pl.col("micros").is_null(), about(time, "the time", "is not a date")),
        ]
        codes: dict[str, int] = {}
        groups: dict[int, list[Place]] = defaultdict(list)
        size = 0
        for batch in table.batches(self._columns, progress):
            rows = batch if "time" in batch else batch.with_columns(time=pl.lit(None, pl.String))
            rows = rows.with_columns(
                unescaped(_NAME), written="id", id=as_ids(pl.col("id")), cell="value", micros=times.read(rows["time"])
            )
            rows = sound_rows(rows, faults, self._report, self._options.strict)
            check_size(size := size + int(rows["cell"].str.len_bytes().sum()))
            self.headings = list(dict.fromkeys([*self.headings, *rows["property"].unique(maintain_order=True)]))
            check_width(len(self.headings))
            code = pl.Series([codes.setdefault(id, len(codes)) for id in rows["id"].to_list()], dtype=pl.UInt32)
            rows = rows.select("line", "id", "written", "property", "cell", "micros", row=code % _IDS_AT_ONCE)
            for (group,), part in rows.with_columns(group=code // _IDS_AT_ONCE).group_by("group"):
                groups[group].append(spill.put(part))
        refuse_if_unusable(self._report)
        return [groups[group] for group in sorted(groups)]

    def _settled(self, rows: pl.DataFrame) -> pl.DataFrame:
        """One cell for each id and property: the latest. With no times, several words are a list of tags."""
        cells = rows.sort("micros", "line").group_by("row", "property", maintain_order=True)
        if "time" in self._columns:
            settled = cells.agg(_CELL.last())
        else:
            settled = cells.agg(_CELL.last(), every=_CELL.drop_nulls().unique(maintain_order=True).str.join("|"))
            is_single = is_number(settled["cell"]) | settled["property"].is_in(
                [*filter(names.names_text, self.headings)]
            )
            settled = settled.with_columns(cell=pl.when(is_single).then(_CELL).otherwise("every"))
        return (
            settled.filter(_CELL != "", ~is_missing(_CELL, self._options)).select("row", "property", "cell").sort("row")
        )
