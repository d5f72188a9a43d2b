"""Reads a column of dates and times as microseconds since 1970."""

import polars as pl

from app.errors import Invalid
from app.formats.cells.base import Column
from app.formats.escaping import unpadded
from app.formats.options import DateOrder
from app.values import DAY, EARLIEST, LATEST, SECOND

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = rf"(?:{'|'.join(_MONTHS)})[a-z]*"
_DATE = rf"""(?ix-u)^
    (?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,?\ )?
    (?<first>\d{{4}}|\d\d?|{_MONTH}) (?:st|nd|rd|th)? [-/.\ ]+
    (?<second>\d\d?|{_MONTH}) (?:st|nd|rd|th)? [-/.,\ ]+
    (?<third>\d{{4}}|\d\d?)
    (?: (?:T|,?\ +(?:at\ )?) (?<hour>\d\d?) : (?<minute>[0-5]\d) (?: : (?<seconds>[0-5]\d) (?:[.,](?<fraction>\d+))? )?
        \ ?(?<half>[ap]m)? \ ?(?:Z|UTC|GMT)? (?:(?<sign>[-+]) (?<zone_hours>[01]\d) :? (?<zone_minutes>[0-5]\d)?)? )?
$"""
# Polars reads these. It is not left to judge a cell's form, since it takes 24-03-25 to be in the year 24.
_ISO = r"(?-u)^\d{4}-\d\d-\d\d([T ]\d\d:\d\d:[0-5]\d(\.\d{1,9})?(Z| ?[-+][01]\d(:?[0-5]\d)?)?)?$"
_ISO_FORMATS = ("%Y-%m-%d %H:%M:%S", "%Y-%m-%d", "%Y-%m-%d %H:%M:%S%.f", "%Y-%m-%d %H:%M:%S%.f%#z")
_COMPACT = r"^((?:19|20)\d\d)(0[1-9]|1[0-2])([0-3]\d)(?:T?([0-2]\d)([0-5]\d)([0-5]\d)Z?)?$"
# Spreadsheets count days from 1899-12-30. This range is 1927 to 2100.
_SERIALS = (10_000, 73_050)
_SERIAL_OF_1970 = 25_569
_MOST_COMPARED = 1_000_000


def is_date(cells: pl.Series) -> pl.Series:
    return unpadded(cells).str.contains(_DATE)


def is_calendar_date(cells: pl.Series) -> pl.Series:
    """Stricter than `is_date`: the day exists, and the cell is no code or version such as 10-11-12 or 1.2.10."""
    exists = _midnight("dmy").is_not_null() | _midnight("mdy").is_not_null()
    return _parts(unpadded(cells)).select(exists & pl.col("cell").str.contains(r"(19|20)\d\d|[/:A-Za-z]")).to_series()


class TimeReader:
    def __init__(self, column: Column) -> None:
        self.column = column
        self.date_order = column.options.date_order
        self.number_form: str | None = None

    def read(self, cells: pl.Series) -> pl.Series:
        """Null for a cell that is not a time."""
        numbers = cells.cast(pl.Float64, strict=False)
        micros = self._from_numbers(cells, numbers)
        if numbers.null_count() > cells.null_count():
            micros = micros.fill_null(self._from_text(cells.set(numbers.is_not_null(), None)))
        return micros.set(~micros.is_between(EARLIEST, LATEST), None)

    def survey(self) -> None:
        """Lets all the distinct numbers of the column say what they are, where otherwise the first batch would."""
        seen = None
        for cells in self.column.all_cells():
            numbers = cells.filter(cells.cast(pl.Float64, strict=False).is_not_null())
            forms = _forms(numbers).with_columns(hash=numbers.hash())
            # Where there are too many to keep, those with the lowest hashes are a fair sample.
            seen = pl.concat([forms] if seen is None else [seen, forms]).unique("hash")
            seen = seen.bottom_k(_MOST_COMPARED, by="hash")
        if seen is not None and len(seen):
            self.number_form = _number_form(seen.drop("hash"))

    def _from_numbers(self, cells: pl.Series, numbers: pl.Series) -> pl.Series:
        if self.number_form is None and numbers.count():
            self.number_form = _number_form(_forms(cells.filter(numbers.is_not_null())))
        if self.number_form == "yyyymmdd":
            return self._from_text(cells)
        if self.number_form == "year":
            return self._from_text(cells + "-01-01")
        if self.number_form == "spreadsheet serial":
            seconds = ((numbers - _SERIAL_OF_1970) * (DAY // SECOND)).round()
            return (seconds * SECOND).cast(pl.Int64, strict=False)
        number, size = pl.lit(numbers), pl.lit(numbers.abs())
        scaled = number * pl.when(size < 1e11).then(SECOND).when(size < 1e14).then(1000).when(size < 1e17).then(1)
        # Nanoseconds have more digits than a float holds.
        nanos = pl.lit(cells.cast(pl.Int64, strict=False)) // 1000
        rounded = (each.round().cast(pl.Int64, strict=False) for each in (scaled, number / 1000))
        return pl.select(pl.coalesce(next(rounded), nanos, next(rounded))).to_series()

    def _from_text(self, cells: pl.Series) -> pl.Series:
        if cells.str.contains(_ISO).all():
            return _from_iso(cells)
        parts = _parts(cells)
        if self.date_order is None and parts.select(_order_matters().any()).item():
            self.date_order = self._evident_order()
        return parts.select(_midnight(self.date_order) + _time_of_day()).to_series()

    def _evident_order(self) -> DateOrder:
        examples: dict[str, str] = {}
        for cells in self.column.all_cells():
            parts = _parts(cells.unique(maintain_order=True)).filter(_order_matters())
            dmy, mdy = _midnight("dmy").is_not_null(), _midnight("mdy").is_not_null()
            # 24-03-25 may also have the year first, so it settles nothing.
            telling = ~pl.col("cell").str.contains(r"^\d\d-\d\d-\d\d\b")
            for reading, fits in {"dmy": dmy & ~mdy & telling, "mdy": mdy & ~dmy & telling, "any": dmy | mdy}.items():
                for cell in parts.filter(fits)["cell"].head(1):
                    examples.setdefault(reading, cell)
        if "dmy" in examples and "mdy" in examples:
            doubt = f"{examples['dmy']} has the day first and {examples['mdy']} the month"
        elif "mdy" in examples:
            return "mdy"
        elif "dmy" in examples or not examples:
            return "dmy"
        else:
            doubt = f"{examples['any']} may have the day or the month first"
        raise Invalid(f"In {self.column.name!r}, {doubt}. Set date_order to dmy or mdy.")


def _from_iso(cells: pl.Series) -> pl.Series:
    """Tries each format in turn, until every cell has been read."""
    text = cells.str.replace("T", " ", literal=True).str.strip_suffix("Z")
    micros = pl.repeat(None, len(cells), dtype=pl.Int64, eager=True)
    for format in _ISO_FORMATS:
        micros = micros.fill_null(text.str.to_datetime(format, time_unit="us", strict=False).cast(pl.Int64))
        if micros.count() == cells.count():
            break
    return micros


def _forms(cells: pl.Series) -> pl.DataFrame:
    """Which forms of date each of these numbers could have."""
    numbers = cells.cast(pl.Float64)
    return pl.DataFrame(
        {
            "yyyymmdd": cells.str.contains(_COMPACT),
            "year": numbers.is_between(1900, 2100),
            "spreadsheet serial": numbers.is_between(*_SERIALS),
        }
    )


def _number_form(forms: pl.DataFrame) -> str:
    """Dates written as numbers would be absurd as Unix times, most of them in the first hours of 1970."""
    return next((fits.name for fits in forms if fits.sum() > 0.8 * len(fits)), "unix")


def _parts(cells: pl.Series) -> pl.DataFrame:
    # Go writes a zone twice, as in `+0000 UTC`.
    text = (
        cells.str.normalize("NFKC")
        .str.replace(r"([+-]\d{4}) [A-Z]{3,5}$", "$1")
        .str.replace(_COMPACT, "$1-$2-$3 $4:$5:$6")
        .str.strip_suffix(" ::")
    )
    return text.str.extract_groups(_DATE).struct.unnest().with_columns(cell=cells)


def _integer(part: str) -> pl.Expr:
    return pl.col(part).cast(pl.Int64, strict=False)


def _order_matters() -> pl.Expr:
    return (pl.col("first").str.len_bytes() <= 2) & (_integer("first") != _integer("second"))


def _midnight(order: DateOrder | None) -> pl.Expr:
    first, second, third = pl.col("first"), pl.col("second"), pl.col("third")
    year_first = first.str.contains(r"^\d{4}$")
    month_first = _integer("first").is_null() | (~year_first & _integer("second").is_not_null() & (order == "mdy"))
    year = pl.when(year_first).then(first).otherwise(third)
    century = pl.when(year.str.len_bytes() == 4).then(pl.lit("")).when(year >= "69").then(pl.lit("19"))
    year = pl.when(year.str.len_bytes() > 1).then(century.otherwise(pl.lit("20")) + year)
    month = pl.when(month_first).then(first).otherwise(second).str.head(3).str.to_lowercase()
    month = month.replace({name: str(k) for k, name in enumerate(_MONTHS, 1)})
    day = pl.when(year_first).then(third).when(month_first).then(second).otherwise(first)
    return pl.concat_str(year, month, day, separator="-").str.to_date("%Y-%m-%d", strict=False).cast(pl.Int64) * DAY


def _time_of_day() -> pl.Expr:
    """In UTC, so it may be negative or run past midnight."""
    hour, half = _integer("hour").fill_null(0), pl.col("half").str.to_lowercase()
    hour = pl.when(half.is_null() & (hour < 24)).then(hour).when(hour <= 12).then(hour % 12 + 12 * (half == "pm"))
    offset = (_integer("zone_hours") * 60 + _integer("zone_minutes").fill_null(0)).fill_null(0)
    minutes = (
        hour * 60 + _integer("minute").fill_null(0) + pl.when(pl.col("sign") == "-").then(offset).otherwise(-offset)
    )
    fraction = pl.col("fraction").str.pad_end(6, "0").str.head(6).cast(pl.Int64).fill_null(0)
    return (minutes * 60 + _integer("seconds").fill_null(0)) * SECOND + fraction
