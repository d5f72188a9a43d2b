"""Reads a column of numbers, as they are written around the world."""

from functools import cached_property

import polars as pl

from app.errors import Invalid
from app.formats.cells.base import Column
from app.formats.escaping import unpadded


def _spelling(decimal: str, thousands: str) -> str:
    grouped = rf"[1-9]\d{{0,2}}(?:[{thousands} ']\d{{3}})+"
    return rf"^[-+]?(?:(?:\d+|{grouped})(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:[eE][-+]?\d+)?$"


_WITH_POINT, _WITH_COMMA = _spelling(".", ","), _spelling(",", ".")
_EITHER = r"^[-+]?[1-9]\d{0,2}[.,]\d{3}$"
# Three capitals are as often a unit or the start of a product's code, so only the codes of much used currencies count.
_CODES = (
    "USD|EUR|GBP|JPY|CNY|RMB|INR|CAD|AUD|NZD|CHF|SEK|NOK|DKK|ISK|PLN|CZK|HUF|RON|BGN|RUB|UAH|TRY|BRL|MXN|ARS|CLP|COP|"
    "PEN|ZAR|NGN|KES|EGP|MAD|AED|SAR|QAR|KWD|ILS|PKR|BDT|LKR|KRW|HKD|TWD|SGD|MYR|THB|IDR|VND|PHP"
)
_BEFORE = rf"(?:[A-Z]{{0,2}}\p{{Sc}} ?|(?:{_CODES.removesuffix('|PHP')}) |Rs\.? ?)"
_AFTER = rf" ?(?:\p{{Sc}}|{_CODES}|usd|eur|gbp|zł|Kč|kr\.?|[円元원])"


def is_number(cells: pl.Series) -> pl.Series:
    text = _plain(cells)
    return text.str.contains(_WITH_POINT) | text.str.contains(_WITH_COMMA)


class NumberReader:
    def __init__(self, column: Column) -> None:
        self.column = column
        self._in_doubt = ""

    def read(self, cells: pl.Series) -> pl.Series:
        """Finite numbers, and null for any other cell."""
        numbers = cells.cast(pl.Float64, strict=False)
        if numbers.null_count() > cells.null_count() or cells.str.contains(_EITHER).any():
            text = _plain(cells)
            has_comma = text.str.contains(_WITH_COMMA)
            has_point = text.str.contains(_WITH_POINT)
            by_point = text.str.replace_all("[, ']", "").cast(pl.Float64, strict=False).set(~has_point, None)
            by_comma = text.str.replace_all("[. ']", "").str.replace(",", ".").cast(pl.Float64, strict=False)
            by_comma = by_comma.set(~has_comma, None)
            numbers = by_point.fill_null(by_comma)
            if len(in_doubt := text.filter(text.str.contains(_EITHER))):
                self._in_doubt = in_doubt[0]
                if self._has_decimal_comma:
                    numbers = by_comma.fill_null(by_point)
        return numbers.set(~numbers.is_finite(), None)

    @cached_property
    def _has_decimal_comma(self) -> bool:
        if self.column.options.decimal:
            return self.column.options.decimal == "comma"
        points = commas = any_comma = False
        for cells in self.column.all_cells():
            text = _plain(cells.unique())
            has_point, has_comma = text.str.contains(_WITH_POINT), text.str.contains(_WITH_COMMA)
            points |= (has_point & ~has_comma).any()
            commas |= (has_comma & ~has_point).any()
            any_comma |= (has_comma & text.str.contains(",")).any()
        if points != commas:
            return commas
        # Semicolons part the cells where the comma is the decimal mark, so there 1.250 may well be 1250.
        if not any_comma and self.column.delimiter != ";":
            return False
        raise Invalid(
            f"In {self.column.name!r}, the mark in {self._in_doubt} may set off decimals or thousands. "
            "Set decimal to point or comma."
        )


def _plain(cells: pl.Series) -> pl.Series:
    """Without a currency, and with an accountant's or a typographer's minus as `-`."""
    text = unpadded(cells).str.normalize("NFKC").str.replace("[−–]", "-").str.replace_all("\u2019", "'")
    # A string of JSON, Parquet or a database such as "4.0" or "-$5" comes escaped, so that it stays exact as an id.
    text = text.str.replace(r"^'(\d+\.0+$|-.*\p{Sc})", "$1")
    text = text.str.replace(rf"^([-(]?){_BEFORE}|{_AFTER}$", "$1")
    return text.str.replace(r"^\((\d.*)\)$|^(\d.*)-$", "-$1$2")
