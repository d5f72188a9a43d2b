"""Splits text into rows and cells.

A quote counts only where it opens a cell and its partner closes that cell. Any other quote is part of the text,
so a stray one cannot swallow the rows below it, as it does in a strict CSV reader.
"""

import polars as pl

_DOUBLED = r'"(?:[^"]|"")*"'
_BACKSLASHED = r'"(?:[^"\\\n]|\\.)*"'
_CELL = rf"(?: *(?:{_DOUBLED}|{_BACKSLASHED}) *|[^\n]*?)"
_TEXT = pl.col("text")


def split_rows(text: str, delimiter: str, first_line: int, is_sound: bool = False) -> pl.DataFrame:
    """Each row's `text` and the `line` on which it starts. Text that `is_sound` has no stray quotes."""
    text = text.removesuffix("\n")
    if '"' in text:
        rows = pl.Series("text", [text + "\n"]).str.extract_all(rf"{_CELL}(?:{_mark(delimiter)}{_CELL})*\n").explode()
        rows = rows.str.strip_suffix("\n")
        rows = rows if is_sound else _part_swallowed_rows(rows, delimiter)
    else:
        rows = pl.Series("text", [text]).str.split("\n").explode()
    lines = _TEXT.str.count_matches("\n", literal=True).cast(pl.Int64) + 1
    return rows.to_frame().with_columns(line=lines.cum_sum() - lines + first_line)


def split_cells(rows: pl.DataFrame, delimiter: str) -> pl.DataFrame:
    """The `line` and the `cells` of each row that is not blank."""
    mark = _mark(delimiter)
    rows = rows.filter(~_TEXT.str.contains(rf'^(?:\s|{mark}|"")*$'))
    text = _TEXT.str.strip_chars() if delimiter == " " else _TEXT
    plain = text.str.split(mark, literal=False) if delimiter == " " else text.str.split(delimiter)
    cell = pl.element().str.strip_suffix(delimiter).str.strip_chars()
    quoted = (text + delimiter).str.extract_all(_CELL + mark).list.eval(cell).list.eval(_unquoted())
    # A plain split is ten times as fast, so only the rows that need more get it.
    has_quote = rows["text"].str.contains('"', literal=True)
    parts = (rows.filter(~has_quote).select("line", cells=plain), rows.filter(has_quote).select("line", cells=quoted))
    return pl.concat(parts).sort("line")


def _mark(delimiter: str) -> str:
    return " +" if delimiter == " " else pl.escape_regex(delimiter)


def _unquoted() -> pl.Expr:
    cell = pl.element()
    inside = cell.str.strip_prefix('"').str.strip_suffix('"')
    return (
        pl.when(cell.str.contains(f"^{_DOUBLED}$"))
        .then(inside.str.replace_all('""', '"', literal=True))
        .when(cell.str.contains(f"^{_BACKSLASHED}$"))
        .then(inside.str.replace_all('\\"', '"', literal=True))
        .otherwise(cell)
    )


def _part_swallowed_rows(rows: pl.Series, delimiter: str) -> pl.Series:
    """Two stray quotes can pass for one cell of many lines. They show in that those lines are whole rows."""
    spans_lines = rows.str.contains("\n", literal=True)
    if delimiter == " " or not spans_lines.any():
        return rows
    mark = _mark(delimiter)
    usual = rows.filter(~spans_lines).str.count_matches(mark).mode().max()
    if not usual:
        return rows
    # A comma with a space after it is prose.
    marks = pl.element().str.count_matches(mark) - pl.element().str.count_matches(mark + " ")
    lines = _TEXT.str.split("\n")
    are_rows = lines.list.eval(marks == usual).list.mean() > 0.8
    return rows.to_frame().select(pl.when(are_rows).then(lines).otherwise(pl.concat_list(_TEXT)))["text"].explode()
