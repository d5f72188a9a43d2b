"""Reads the price of one unit from a column of prices, or of line totals."""

from dataclasses import replace

import polars as pl

from app.errors import Invalid
from app.event_types import meaning_of
from app.formats.cells.base import UNKNOWN, Column, is_missing
from app.formats.cells.numbers import NumberReader
from app.values import MAX_VALUE

# A code such as USD, a sign with its country such as R$, or a common abbreviation. `NumberReader` drops a bare sign.
_CURRENCY = r"(?:[A-Z]{3}|[A-Z]{1,3}\p{Sc}|(?i:usd|eur|euros?|gbp|kr\.?|rs\.?|rp\.?|fr\.|zł|kč|ft|lei)|[円元원])"
_AROUND = rf"^([-−(]?){_CURRENCY}\s?|\s?{_CURRENCY}(\)?)$"


class PriceReader:
    """A cell that holds no price gives null, and its row is kept."""

    def __init__(self, column: Column, is_line_total: bool, warnings: list[str]) -> None:
        self._column, self._is_line_total, self._warnings = column, is_line_total, warnings
        self._numbers = NumberReader(replace(column, all_cells=lambda: map(_bare, column.all_cells())))
        self._odd, self._first_odd = 0, ""
        # Set once the decimal mark has proved to be in doubt. No price of the file is to be kept then.
        self.has_given_up = False

    def read(self, rows: pl.DataFrame) -> pl.DataFrame:
        """From rows with a `price` as text, a `number` and a `type`, the columns `price` and `is_negative`.

        A line that gives something back says so by its quantity or its type, so its price loses any minus sign.
        Any other negative price is a credit, such as a discount, and stays negative.
        """
        cell, price, quantity = pl.col("price"), pl.col("amount"), pl.col("number").fill_null(1.0)
        is_blank = cell.is_null() | cell.str.contains(UNKNOWN) | is_missing(cell, self._column.options)
        rows = rows.with_columns(price=pl.when(~is_blank).then(cell))
        rows = rows.with_columns(amount=self._amounts(rows["price"]))
        if len(odd := rows.filter(cell.is_not_null() & (price.abs() <= MAX_VALUE).fill_null(False).not_())):
            self._odd += len(odd)
            self._first_odd = self._first_odd or f"{odd['price'][0][:60]!r} on line {odd['line'][0]}"
        if self._is_line_total:
            price /= quantity
        refunds = [name for name in rows["type"].unique() if meaning_of(name) in ("against", "second thought")]
        gives_back = (quantity < 0) | pl.col("type").is_in(refunds)
        return rows.select(
            price=pl.when(price.abs() <= MAX_VALUE).then(pl.when(gives_back).then(price.abs()).otherwise(price)),
            is_negative=(pl.col("amount") < 0).fill_null(False),
        )

    def _amounts(self, cells: pl.Series) -> pl.Series:
        if not self.has_given_up:
            try:
                are_plain = cells.cast(pl.Float64, strict=False).null_count() == cells.null_count()
                return self._numbers.read(cells if are_plain else _bare(cells))
            except Invalid as doubt:
                if self._column.options.price_column or self._column.options.strict:
                    raise
                self.has_given_up = True
                self._warnings.append(f"No prices were read. {doubt}")
        return pl.Series(dtype=pl.Float64).clear(len(cells))

    def warn_of_odd_cells(self) -> None:
        if self._odd and not self.has_given_up:
            self._warnings.append(
                f"In {self._column.name!r}, {self._odd:,} of the cells hold no price, such as {self._first_odd}. "
                "Their rows are stored without one."
            )


def _bare(cells: pl.Series) -> pl.Series:
    return cells.str.replace_all(_AROUND, "$1$2")
