"""Reads a file of ratings or events."""

import re
from collections import defaultdict
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Literal

import numpy as np
import polars as pl
from numpy.typing import NDArray

from app.engine.data.clock import CLOCK_SKEW
from app.event_types import LOWER_CASE_TYPES
from app.formats import names
from app.formats.cells import UNKNOWN, Column, about, as_ids, id_faults, is_missing
from app.formats.escaping import unescaped
from app.formats.non_products import find_non_products
from app.formats.numbers import NumberReader
from app.formats.options import ImportOptions
from app.formats.rejections import Fault, refuse_if_unusable, sound_rows
from app.formats.roles import interaction_roles, known_export
from app.formats.rows import ABSENT, Coded, InteractionRows, Report
from app.formats.table import Table, open_table
from app.formats.times import TimeReader
from app.formats.titles import Titles
from app.progress import Progress
from app.values import MAX_VALUE, RATING, UNDATED, iso, now

_ID_ROLES = ("user", "item", "type", "order")
_NEGATIVE = r"^\p{Sc}? ?[-−(].*[1-9]"


def read_interactions(
    path: Path,
    filename: str,
    kind: Literal["ratings", "events"],
    options: ImportOptions,
    scale: tuple[float, float] | None,
    progress: Progress,
) -> tuple[InteractionRows, Report]:
    """The sound rows in file order, not merged, and what became of the others."""
    report, gathered, left_out = Report(), _Gathered(), 0
    default_type = RATING if kind == "ratings" else options.event_type
    with open_table(path, filename, kind, options) as table:
        roles = {str(role): position for role, position in interaction_roles(table, kind, options).items()}
        roles |= _clock(table, roles)
        numbers = NumberReader(_column(table, roles.get("value", 0), options))
        times = TimeReader(_column(table, roles.get("time", 0), options))
        faults = _faults(kind, scale, roles)
        guest = names.GUESTS.get(known_export(table))
        for batch in table.batches(roles | _price(table, roles), progress):
            rows = _tidied(batch, default_type)
            if guest:
                rows = rows.with_columns(pl.col("user").replace(guest, None))
            rows = rows.with_columns(number=numbers.read(rows["value"]), micros=times.read(rows["time"]))
            rows = rows.filter(~is_missing(pl.col("value"), options) | pl.col("fault").is_not_null())
            left_out += len(batch) - len(rows)
            gathered.add(sound_rows(rows, faults, report, options.strict))
    refuse_if_unusable(report)
    result = gathered.rows()
    report.non_products = find_non_products(result, gathered.negative_prices())
    report.understood = {
        **table.understood(),
        "columns": {role: table.columns[position] for role, position in roles.items()},
        "ignored": [name for k, name in enumerate(table.columns) if name and k not in roles.values()],
        "date_order": times.date_order,
        "missing": left_out,
        **_ranges(result),
    }
    if "value" in roles and not (result.value.any() or result.is_rating().any()):
        # Some programs write 0 for "no value", which would leave every event with no weight.
        result = replace(result, value=np.ones(len(result)))
        report.warnings.append("Every value is 0, so each event counts as 1.")
    if ahead := int(np.count_nonzero(result.time > now() + CLOCK_SKEW)):
        report.warnings.append(f"{ahead:,} rows are dated in the future. They are stored, but have no part in trends.")
    if anonymous := int(np.count_nonzero(result.user.codes == ABSENT)):
        report.understood["anonymous_rows"] = anonymous
    return result, report


def _column(table: Table, position: int, options: ImportOptions) -> Column:
    return Column(table.columns[position], partial(table.column, position), options, table.delimiter)


def _clock(table: Table, roles: dict[str, int]) -> dict[str, int]:
    """The column with the time of day, where the date has one to itself."""
    if "time" not in roles or any(":" in cell or cell.isdigit() for cell in table.sampled(roles["time"])):
        return {}
    for position, name in enumerate(table.columns):
        cells = table.sampled(position) if names.key(name).endswith("time") else []
        is_ours = names.key(name) in ("time", names.key(table.columns[roles["time"]]).removesuffix("date") + "time")
        if is_ours and cells and re.match(r"\d\d?:\d\d", cells[0]):
            return {"clock": position}
    return {}


def _price(table: Table, roles: dict[str, int]) -> dict[str, int]:
    """The column with the price of an order line, if there is one."""
    found = [position for position, name in enumerate(table.columns) if names.key(name) in names.PRICE]
    return {"price": found[0]} if found and "order" in roles else {}


def _tidied(batch: pl.DataFrame, default_type: str) -> pl.DataFrame:
    """Every role as a column of text."""
    time, type = pl.col("time"), pl.col("type")
    tidy = {role: as_ids(pl.col(role)) for role in ("user", "item")}
    tidy["order"] = pl.when(~pl.col("order").str.contains(r"^(NULL|\\N)$")).then(as_ids(pl.col("order")))
    name = unescaped(type).str.strip_chars().replace("", None)
    tidy["type"] = (
        pl.when(name.str.to_lowercase().is_in(LOWER_CASE_TYPES)).then(name.str.to_lowercase()).otherwise(name)
    )
    tidy["time"] = pl.when(~time.str.contains(UNKNOWN)).then(
        pl.concat_str(time, "clock", separator=" ", ignore_nulls=True) if "clock" in batch else time
    )
    absent = {role: pl.lit(None, pl.String) for role in (*_ID_ROLES, "value", "time") if role not in batch}
    present = {role: cells for role, cells in tidy.items() if role in batch}
    present |= {f"written {role}": pl.col(role) for role in _ID_ROLES if role in batch}
    return batch.with_columns(**absent, **present).with_columns(type.fill_null(default_type))


def _faults(kind: str, scale: tuple[float, float] | None, roles: dict[str, int]) -> list[Fault]:
    value, number, time, type = pl.col("value"), pl.col("number"), pl.col("time"), pl.col("type")
    is_rating = type == RATING
    query = "the rating" if kind == "ratings" else "the value"
    faults = [
        (pl.col("user").is_null() & (is_rating | pl.col("order").is_null()), pl.lit("the user is blank")),
        (pl.col("item").is_null(), pl.lit("the item is blank")),
        *(fault for role in _ID_ROLES if role in roles for fault in id_faults(role, role, f"written {role}")),
        (is_rating & value.is_null(), pl.lit("the rating is blank" if "value" in roles else "no value_column is set")),
        (value.is_not_null() & number.is_null(), about(value, query, "is not a finite number")),
        (number.abs() > MAX_VALUE, about(value, query, f"is beyond ±{MAX_VALUE:g}")),
        (time.is_not_null() & pl.col("micros").is_null(), about(time, "the time", "is not a date or a Unix time")),
    ]
    if kind == "ratings":
        faults.insert(0, (~is_rating, about(type, "the type", "is not a rating: import the file as events")))
    if scale:
        off_scale = about(value, "the rating", f"is off the scale of {scale[0]:g} to {scale[1]:g}")
        faults.append((is_rating & ~number.is_between(*scale), off_scale))
    return faults


def _ranges(rows: InteractionRows) -> dict[str, object]:
    ratings, dated = rows.is_rating(), rows.time != UNDATED
    lowest, highest = rows.value.min(where=ratings, initial=np.inf), rows.value.max(where=ratings, initial=-np.inf)
    first, last = rows.time.min(where=dated, initial=rows.time.max()), rows.time.max()
    return {
        "scale": [float(lowest), float(highest)] if ratings.any() else None,
        "dates": [iso(int(first)), iso(int(last))] if dated.any() else None,
        "types": rows.type.names[:100],
    }


class _Gathered:
    """Sound rows as arrays, in a fraction of the memory that their text takes."""

    def __init__(self) -> None:
        self.codes: dict[str, dict[str, int]] = defaultdict(dict)
        self.arrays: dict[str, list[NDArray[Any]]] = defaultdict(list)
        self.titles = Titles()

    def add(self, rows: pl.DataFrame) -> None:
        for role in _ID_ROLES:
            known, distinct = self.codes[role], rows[role].drop_nulls().unique(maintain_order=True)
            codes = pl.Series([known.setdefault(name, len(known)) for name in distinct.to_list()], dtype=pl.Int32)
            coded = rows[role].replace_strict(distinct, codes, default=ABSENT, return_dtype=pl.Int32)
            self.arrays[role].append(coded.to_numpy())
        if "title" in rows:
            self.titles.add(rows)
        self.arrays["value"].append(rows["number"].fill_null(1.0).to_numpy())
        self.arrays["time"].append(rows["micros"].fill_null(UNDATED).to_numpy())
        if "price" in rows:
            self.arrays["negative"].append(rows["price"].str.contains(_NEGATIVE).fill_null(False).to_numpy())
        else:
            self.arrays["negative"].append(np.zeros(len(rows), bool))

    def negative_prices(self) -> NDArray[np.bool_]:
        return self._joined("negative")

    def rows(self) -> InteractionRows:
        user, item, type, order = (Coded(self._joined(role), list(self.codes[role])) for role in _ID_ROLES)
        titles = self.titles.commonest()
        return InteractionRows(user, item, type, order, self._joined("value"), self._joined("time"), titles)

    def _joined(self, role: str) -> NDArray[Any]:
        return np.concatenate(self.arrays.pop(role))
