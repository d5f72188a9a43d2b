"""Users' text stays text when a spreadsheet opens it, and still imports unchanged."""

import polars as pl

# A spreadsheet runs a cell that starts with a sign, and reading tidies spaces and `.0` away. Such text gets an
# apostrophe at that end. So does text that already has some there, so that reading can take exactly one off.
_RISKY_START = r"^('*(?:[=+\-@\s]|NULL$|\\N$|[0-9]+\.0+$|[0-9][.,][0-9]+[eE]\+[0-9][0-9]$))"
_RISKY_END = r"(\s'*)$"


def escaped(cells: pl.Expr) -> pl.Expr:
    return cells.str.replace(_RISKY_START, "'${1}").str.replace(_RISKY_END, "${1}'")


def unescaped(cells: pl.Expr) -> pl.Expr:
    return cells.str.replace(r"(\s'*)'$", "${1}").str.replace("^'" + _RISKY_START[1:], "${1}")


def unpadded(cells: pl.Series) -> pl.Series:
    """For numbers, times and flags: without the spaces that escaping has kept around them, and null if that is all."""
    if not (cells.str.starts_with("'") | cells.str.ends_with("'")).any():
        return cells
    text = pl.lit(cells)
    trimmed = unescaped(text).str.strip_chars().replace("", None)
    is_padded = text.str.contains(r"^'\s|\s'$")
    return pl.select(pl.when(is_padded).then(trimmed).otherwise(text)).to_series().alias(cells.name)
