"""Tells the columns of a file with no header apart, by their order and their cells."""

import re

from app.errors import Invalid
from app.formats.names import Role, Roles
from app.formats.options import NO_COLUMN, ImportOptions
from app.formats.tables import contents
from app.formats.tables.table import Table

_SHAPES: dict[Role, str] = {
    "time": r"\d{8,}(\.\d+)?|\w+[-/. ]\w+,?[-/. ]\d+.*",
    "value": r"[-+]?[\d.,]+(e[-+]?\d+)?",
    "type": r"[^\W\d]\D*",
}
# Quantities are seldom as large as this, and those in the thousands seldom repeat. Codes and prices in cents do both.
_HUGE, _LARGE = 50_000, 1_000
_MOST_TYPES = 12


def by_position(
    table: Table, given: Roles, ids: list[Role], are_ratings: bool, options: ImportOptions, warnings: list[str]
) -> Roles:
    """The `ids` come first, though a time may stand before or between them. Other columns are known by their cells."""
    roles = dict(given)
    settled = {role for role in ("user", *_SHAPES) if getattr(options, f"{role}_column") == NO_COLUMN} | set(given)
    settled |= {"user"} if options.user else set()
    ids = [role for role in ids if role not in settled]
    free = [k for k in range(len(table.columns)) if k not in given.values()]
    early = [k for k in free[: len(ids)] if _is_time_among_ids(table, k, free, len(ids), are_ratings, options)]
    if early and "time" not in settled:
        roles["time"] = early[0]
    free = [k for k in free if k not in early]
    roles |= zip(ids, free, strict=False)
    if "item" not in roles:
        return roles
    for position in free[len(ids) :]:
        cells = table.sampled(position)
        shape = _shape(cells, are_ratings)
        if not cells or shape in settled or (are_ratings and shape == "type") or (shape is None and not ids):
            continue
        if shape == "value" and not are_ratings and not _is_quantity(table, roles, position, bool(early), warnings):
            continue
        if shape is None or shape in roles:
            raise _unclear(position, "Set user_column, item_column, value_column and time_column to positions")
        if shape == "type" and not _may_be_types(table, roles, position):
            raise _unclear(position, f"Set type_column to {position + 1} or none, or layout to baskets")
        roles[shape] = position
    return roles


def _unclear(position: int, remedy: str) -> Invalid:
    return Invalid(
        f"The file has no header, and it is not clear what column {position + 1} holds. {remedy}, or add a header."
    )


def _is_time_among_ids(
    table: Table, position: int, free: list[int], ids: int, are_ratings: bool, options: ImportOptions
) -> bool:
    cells = table.sampled(position)
    if contents.are_dates(cells):
        return True
    # Long ids look like Unix times. They are ids if the file has another time, or no column to spare.
    others = [table.sampled(k) for k in free[ids:]]
    if options.time_column or len(others) <= are_ratings or any(_is_time(each) for each in others):
        return False
    if not contents.are_numeric_times(cells, contents.SINCE_2005):
        return False
    shape = _shape(others[0], are_ratings)
    if shape == "type" and contents.are_event_types(others[0]):
        return False
    if shape in ("type", None):
        return bool(others[0])
    if contents.typical_whole_number(others[0]) < 10:
        return False
    raise _unclear(position, "It may be ids or times. Set user_column, item_column and time_column to positions")


def _is_time(cells: list[str]) -> bool:
    return contents.are_dates(cells) or contents.are_numeric_times(cells, contents.SINCE_1990)


def _shape(cells: list[str], are_ratings: bool) -> Role | None:
    for role, pattern in _SHAPES.items():
        if sum(bool(re.fullmatch(pattern, cell, re.IGNORECASE)) for cell in cells if len(cell) < 64) * 2 > len(cells):
            is_code = role == "time" and not are_ratings and contents.typical_whole_number(cells) > 0
            return "value" if is_code and not contents.are_numeric_times(cells, contents.SINCE_1990) else role
    return None


def _is_quantity(table: Table, roles: Roles, position: int, is_unusual: bool, warnings: list[str]) -> bool:
    """False for numbers that plainly are none, such as the ids of categories. Those in doubt refuse the file."""
    cells = table.sampled(position)
    typical, zeros = contents.typical_whole_number(cells), cells.count("0")
    if zeros == len(cells):
        if "value" in roles or not any((each != "0").any() for each in table.column(position)):
            return False
        is_doubtful = True
    else:
        has_non_quantities = zeros > 0 or any(cell.isalpha() for cell in cells)
        repeats = typical >= _LARGE and len(set(cells)) <= 0.8 * len(cells)
        follows_item = contents.describes_the_item(table.sample, roles.get("user"), roles["item"], position)
        if typical >= _HUGE and (repeats or follows_item):
            warnings.append(
                f"Column {position + 1} seems to hold codes, such as those of categories, so it was ignored. "
                f"If it holds quantities, set value_column to {position + 1}."
            )
            return False
        is_doubtful = typical >= _HUGE or repeats or follows_item or (is_unusual and has_non_quantities)
    if is_doubtful:
        raise _unclear(position, "Set value_column to the position of the quantities or to none")
    return True


def _may_be_types(table: Table, roles: Roles, position: int) -> bool:
    """Names of artists or products are words too, but there are many, and each goes with its item."""
    cells = table.sampled(position)
    if contents.are_event_types(cells):
        return True
    count = len(set(cells))
    is_varied = count > _MOST_TYPES or (count > 2 and count > 0.6 * len(cells))
    if any(cell.isdigit() for cell in cells):
        return False
    return not is_varied and not contents.describes_the_item(table.sample, roles.get("user"), roles["item"], position)
