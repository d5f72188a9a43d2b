"""Reads a file of ratings or events."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Literal

import numpy as np
import polars as pl

from app.engine.data.clock import CLOCK_SKEW
from app.event_types import LOWER_CASE_TYPES
from app.formats import names
from app.formats.cells.base import ROUNDED, UNKNOWN, Column, about, as_ids, id_faults, is_missing
from app.formats.cells.numbers import NumberReader
from app.formats.cells.times import TimeReader
from app.formats.escaping import unescaped, unpadded
from app.formats.interactions.gathering import ID_ROLES, Gathered
from app.formats.interactions.non_products import find_non_products
from app.formats.interactions.prices import PriceReader
from app.formats.interactions.refunds import RefundReader
from app.formats.interactions.stock_corrections import StockCorrections
from app.formats.interactions.unrated import check_unrated, is_shelf
from app.formats.known.table import open_described
from app.formats.options import ImportOptions
from app.formats.rejections import Fault, refuse_if_unusable, sound_rows
from app.formats.rows import ABSENT, Coded, InteractionRows, Report
from app.formats.tables import contents
from app.formats.tables.roles import interaction_roles, optional_roles
from app.formats.tables.table import Table
from app.progress import Progress
from app.values import DAY, MAX_VALUE, RATING, UNDATED, iso, now

# This is an average, and is over 1 since a few events are sent both as a guest's and as the user's.
MAX_USERS_PER_EVENT_ID = 1.5
_NOT_TEXT = ("value", "time", "clock", "price", "label")


def read_interactions(
    path: Path,
    filename: str,
    kind: Literal["ratings", "events"],
    options: ImportOptions,
    scale: tuple[float, float] | None,
    progress: Progress,
) -> tuple[InteractionRows, Report]:
    """The sound rows in file order, not merged, and what became of the others."""
    report, gathered, left_out = Report(), Gathered(), 0
    default_type = RATING if kind == "ratings" else options.event_type
    with open_described(path, filename, kind, options) as table:
        options = table.options
        found = interaction_roles(table, kind, options, report.warnings)
        found |= optional_roles(table, found, default_type == RATING, options, report.warnings)
        roles = {str(role): position for role, position in found.items()}
        roles |= _clock(table, roles)
        if has_unrated := default_type == RATING and is_shelf(table, roles["value"], options, scale):
            options = options.model_copy(update={"missing": "0"})
        numbers = NumberReader(_column(table, roles.get("value", 0), options))
        times = TimeReader(_column(table, roles.get("time", 0), options))
        faults = _faults(kind, scale, roles)
        wanted = {"price" if role == "line_total" else role: position for role, position in roles.items()}
        prices = PriceReader(_column(table, wanted.get("price", 0), options), "line_total" in roles, report.warnings)
        refunds = RefundReader({name: _column(table, k, options) for name, k in table.refund_columns.items()})
        for batch in table.batches(wanted, progress):
            rows = _tidied(batch, default_type)
            if options.user:
                rows = rows.with_columns(user=pl.lit(options.user))
            rows = rows.with_columns(number=numbers.read(rows["value"]), micros=times.read(rows["time"]))
            rows = rows.filter(~is_missing(pl.col("value"), options) | pl.col("fault").is_not_null())
            left_out += len(batch) - len(rows)
            rows = sound_rows(rows, faults, report, options.strict)
            refunds.add(rows)
            gathered.add(rows.with_columns(prices.read(rows)) if "price" in rows else rows)
    refuse_if_unusable(report)
    result = gathered.rows()
    if has_unrated and left_out:
        report.warnings.append(
            f'In {left_out:,} rows the rating is 0, which was taken for "not rated". If it is one, set missing to none.'
        )
    if options.missing is None and scale is None:
        check_unrated(
            result.value if kind == "ratings" else result.value[result.is_rating()], table, options, report.warnings
        )
    prices.warn_of_odd_cells()
    if prices.has_given_up:
        result = replace(result, price=None)
        roles = {role: position for role, position in roles.items() if position != wanted["price"]}
    if result.id and not options.event_id_column and not _are_event_ids(result, result.id):
        result = replace(result, id=None)
        report.warnings.append(
            f"Users share the ids in {table.columns[roles.pop('event_id')]!r}, so it was ignored. "
            "If they are ids of single events, set event_id_column."
        )
    corrections = StockCorrections(result)
    result = replace(result, titles=gathered.titles.commonest(corrections.items_with_notes()))
    report.non_products = find_non_products(result, gathered.negative_prices()) | corrections.never_sold()
    also_read = sorted(table.read_by_rules() - set(roles.values()))
    report.understood = {
        **table.understood(),
        "columns": {role: table.columns[position] for role, position in roles.items()},
        "ignored": [name for k, name in enumerate(table.columns) if name and k not in (*roles.values(), *also_read)],
        "date_order": times.date_order,
        "missing": left_out,
        **_ranges(result),
    }
    if also_read:
        report.understood["also_read"] = [table.columns[k] for k in also_read]
    if len(corrections):
        report.understood["stock_corrections"] = len(corrections)
    result = refunds.net(result, report)
    if "value" in roles and len(result) and not (result.value.any() or result.is_rating().any()):
        # Some programs write 0 for "no value", which would leave every event with no weight.
        result = replace(result, value=np.ones(len(result)))
        report.warnings.append("Every value is 0, so each event counts as 1.")
    if ahead := int(np.count_nonzero(result.time > now() + CLOCK_SKEW)):
        report.warnings.append(f"{ahead:,} rows are dated in the future. They are stored, but have no part in trends.")
    if 0 <= result.time.max(initial=UNDATED) < 365 * DAY:
        report.warnings.append(
            f"Every date in {table.columns[roles['time']]!r} falls in 1970, so it may hold durations, steps or times "
            "that were cut short. Set time_column to another column, or to none."
        )
    if options.user:
        report.understood["user"] = options.user
    if anonymous := int(np.count_nonzero(result.user.codes == ABSENT)):
        report.understood["anonymous_rows"] = anonymous
    if returns := int(np.count_nonzero((result.value < 0) & ~result.is_rating())):
        report.understood["returns"] = returns
    return result, report


def _column(table: Table, position: int, options: ImportOptions) -> Column:
    return Column(table.columns[position], lambda: map(unpadded, table.column(position)), options, table.delimiter)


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


def _are_event_ids(rows: InteractionRows, ids: Coded) -> bool:
    """False for a column that many users share, such as the id of a concert or the code of a type."""
    given = ids.codes != ABSENT
    pairs = pl.Series(rows.user.codes[given].astype(np.int64) << 32 | ids.codes[given])
    return pairs.n_unique() <= MAX_USERS_PER_EVENT_ID * len(ids.names)


def _tidied(batch: pl.DataFrame, default_type: str) -> pl.DataFrame:
    """Every role as a column of text."""
    batch = batch.with_columns(unpadded(batch[role]) for role in _NOT_TEXT if role in batch)
    time, type = pl.col("time"), pl.col("type")
    tidy = {role: as_ids(pl.col(role)) for role in ("user", "item")}
    # Most files have no id to tidy, and finding that out is quicker than tidying.
    for role in ("item",) if "visitor" in batch else ("user", "item"):
        if role in batch and not batch[role].str.contains_any([".", "'"]).any():
            tidy[role] = pl.col(role)
    if "visitor" in batch:
        user = pl.when(~pl.col("user").str.contains(r"^(NULL|null|\\N)$")).then(pl.col("user"))
        batch = batch.with_columns(user=user.fill_null(pl.col("visitor")))
    tidy["order"] = pl.when(~pl.col("order").str.contains(r"^(NULL|\\N)$")).then(as_ids(pl.col("order")))
    # Cells come trimmed, so a type of only spaces was escaped by an export, and is kept as the API keeps it.
    name = unescaped(type).str.strip_chars().replace("", None).fill_null(unescaped(type).replace("", None))
    tidy["type"] = (
        pl.when(name.str.to_lowercase().is_in(LOWER_CASE_TYPES)).then(name.str.to_lowercase()).otherwise(name)
    )
    tidy["time"] = pl.when(~time.str.contains(UNKNOWN)).then(
        pl.concat_str(time, "clock", separator=" ", ignore_nulls=True) if "clock" in batch else time
    )
    event_id = pl.col("event_id")
    tidy["event_id"] = pl.when(~event_id.str.contains(UNKNOWN) & ~event_id.str.contains(ROUNDED)).then(as_ids(event_id))
    absent = {role: pl.lit(None, pl.String) for role in (*ID_ROLES, "value", "time") if role not in batch}
    present = {role: cells for role, cells in tidy.items() if role in batch}
    present |= {f"written {role}": pl.col(role) for role in ID_ROLES if role in batch}
    type = type.fill_null(default_type)
    if "label" in batch:
        is_no = pl.col("label").str.to_lowercase().is_in(contents.NO).fill_null(True)
        type = pl.when(is_no & (type != RATING)).then(pl.lit("impression")).otherwise(type)
    return batch.with_columns(**absent, **present).with_columns(type=type)


def _faults(kind: str, scale: tuple[float, float] | None, roles: dict[str, int]) -> list[Fault]:
    value, number, time, type = pl.col("value"), pl.col("number"), pl.col("time"), pl.col("type")
    is_rating = type == RATING
    subject = "the rating" if kind == "ratings" else "the value"
    faults = [
        (pl.col("user").is_null() & (is_rating | pl.col("order").is_null()), pl.lit("the user is blank")),
        (pl.col("item").is_null(), pl.lit("the item is blank")),
        *(fault for role in ID_ROLES if role in roles for fault in id_faults(role, role, f"written {role}")),
        (is_rating & value.is_null(), pl.lit("the rating is blank" if "value" in roles else "no value_column is set")),
        (value.is_not_null() & number.is_null(), about(value, subject, "is not a finite number")),
        (number.abs() > MAX_VALUE, about(value, subject, f"is beyond ±{MAX_VALUE:g}")),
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
