"""CSV in which users' text stays text when a spreadsheet opens it, and still imports unchanged."""

import csv
import io
from collections.abc import Iterable

import polars as pl

# A spreadsheet runs a cell that starts with a sign, and reading tidies spaces and `.0` away. Such text gets an
# apostrophe at that end. So does text that already has some there, so that reading can take exactly one off.
RISKY_START = r"^('*(?:[=+\-@\s]|NULL$|\\N$|[0-9]+\.0+$|[0-9][.,][0-9]+[eE]\+[0-9][0-9]$))"
RISKY_END = r"(\s'*)$"


def escaped(cells: pl.Expr) -> pl.Expr:
    return cells.str.replace(RISKY_START, "'${1}").str.replace(RISKY_END, "${1}'")


def unescaped(cells: pl.Expr) -> pl.Expr:
    return cells.str.replace(r"(\s'*)'$", "${1}").str.replace("^'" + RISKY_START[1:], "${1}")


def csv_text(rows: Iterable[Iterable[object]]) -> str:
    """None is a blank cell."""
    table = [list(row) for row in rows]
    texts = pl.DataFrame(
        {"text": [cell for row in table for cell in row if isinstance(cell, str)]}, {"text": pl.String}
    )
    safe, text = iter(texts.select(escaped(pl.col("text")))["text"]), io.StringIO()
    csv.writer(text).writerows([next(safe) if isinstance(cell, str) else cell for cell in row] for row in table)
    return text.getvalue()
