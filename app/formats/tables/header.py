"""Finds where a table starts, and whether its first row names the columns."""

import re
from statistics import median_high

from app.errors import Invalid, choices
from app.formats import names
from app.formats.options import NO_COLUMN, ImportOptions
from app.formats.rows import Kind
from app.formats.sources.base import Row

# A number, a date or a time of day.
_FIGURE = re.compile(r"[-+]?\.?\d[-+\d.,/: TZeE]*")
_ANY_NAME = frozenset[str]().union(
    *names.USER_ID, *names.ITEM, *names.RATING_VALUE, *names.EVENT_VALUE, *names.TIME, *names.TITLE
)
# These are as likely to be cells, such as an item's kind, as to be names.
_BARE_NOUNS = names.ITEM[-1] | names.USER[3] | names.USER[4]


def find_start(rows: list[Row], kind: Kind, options: ImportOptions, is_published: bool) -> tuple[int, bool]:
    """The index of the first row that belongs to the table, and whether that is a header."""
    filled = [sum(map(bool, row)) for row in rows]
    usual = median_high(filled)
    if options.header is not False:
        for index, row in enumerate(rows):
            if filled[index] * 2 > min(usual, 4) and names_the_ids(row, kind, options):
                return index, True
    start = next(index for index, count in enumerate(filled) if count >= min(usual, 2))
    if options.header is not None:
        return start, options.header
    return start, not is_published and _is_header(rows[start], rows[start + 1 :])


def names_the_ids(row: Row, kind: Kind, options: ImportOptions) -> bool:
    keys = {names.key(cell) for cell in row}

    def has(option: str | None, usual: names.Ranked) -> bool:
        if option and option != NO_COLUMN and not option.isdecimal():
            return names.key(option) in keys
        return any(keys & group for group in usual)

    if kind in ("ratings", "events"):
        if options.user:
            return has(options.item_column, names.ITEM[:-1] + names.PERSONAL_ITEM[:-1])
        has_user = has(options.user_column, names.USER + names.LASTING_USER + names.ORDER)
        return has_user and has(options.item_column, names.ITEM + names.ITEM_BY_NAME)
    keys -= _BARE_NOUNS
    return has(options.id_column, names.ITEM_ID if kind == "items" else names.USER_ID)


def _is_header(first: Row, rest: list[Row]) -> bool:
    columns = [[row[k] for row in rest if k < len(row) and row[k]] for k in range(len(first))]
    pairs = [(cell, column) for cell, column in zip(first, columns, strict=True) if cell]
    above_figures = [cell for cell, column in pairs if sum(map(is_figure, column)) * 2 > len(column)]
    if above_figures:
        return not is_figure(above_figures[0]) and sum(map(is_figure, above_figures)) * 2 <= len(above_figures)
    if any(map(is_figure, first)) or any(cell in column for cell, column in pairs):
        return False
    if any(names.key(cell) in _ANY_NAME for cell in first):
        return True
    if all(re.search(r"\d", cell) for cell, _ in pairs):
        return False
    raise Invalid(
        f"The first row ({', '.join(first[:5])[:200]}) may be a header or data. Set header to true or false, "
        "and delimiter if the cells are not parted as they should be. If each line is an order, set layout to baskets."
    )


def is_figure(cell: str) -> bool:
    return bool(_FIGURE.fullmatch(cell))


def given_position(columns: Row, role: str, given: str) -> int:
    """The column that an option names, by its name or its position from 1."""
    if found := [k for k, name in enumerate(columns) if name == given]:
        return only(columns, role, found)
    if re.fullmatch(r"[0-9]{1,9}", given):
        if not 1 <= int(given) <= len(columns):
            raise Invalid(f"{role}_column is {given}, but the columns are numbered 1 to {len(columns)}.")
        return int(given) - 1
    if found := [k for k, name in enumerate(columns) if names.key(name) == names.key(given)]:
        return only(columns, role, found)
    raise Invalid(f"{role}_column: the file has no column {given!r}. {choices(given, columns)}")


def only(columns: Row, role: str, positions: list[int]) -> int:
    if len(positions) > 1:
        rivals = " or ".join(f"{columns[k]!r} (column {k + 1})" for k in positions[:5])
        raise Invalid(f"The {role} may be in {rivals}. Set {role}_column.")
    return positions[0]
