"""Decides which column holds what, from the options and the column names."""

import re
from collections.abc import Mapping
from typing import Literal

from app.errors import Invalid, choices
from app.formats import names
from app.formats.names import Ranked, Role
from app.formats.options import ImportOptions
from app.formats.table import Table
from app.values import RATING, Side

Roles = dict[Role, int]
NO_COLUMN = "none"
_SHAPES: dict[Role, str] = {
    "time": r"\d{8,}(\.\d+)?|\w+[-/. ]\w+,?[-/. ]\d+.*",
    "value": r"[-+]?[\d.,]+(e[-+]?\d+)?",
    "type": r"[^\W\d]\D*",
}


def known_export(table: Table) -> str:
    """Its name in `SHAPES`, or else an empty one."""
    keys = {names.key(name) for name in table.columns}
    return next((name for name, shape in names.SHAPES.items() if keys.issuperset(shape.values())), "")


def interaction_roles(table: Table, kind: Literal["ratings", "events"], options: ImportOptions) -> Roles:
    are_ratings = kind == "ratings" or options.event_type == RATING
    usual: dict[Role, Ranked] = {
        "user": names.USER,
        "item": names.ITEM,
        "value": names.RATING_VALUE if are_ratings else names.EVENT_VALUE,
        "time": names.TIME,
        # Beside ratings, a plain `type` is the item's.
        "type": names.TYPE[:1] if kind == "ratings" else names.TYPE,
        "order": () if kind == "ratings" else names.ORDER,
    }
    shape = names.SHAPES.get(known_export(table), {})
    for role in usual:
        if role in shape and usual[role] and not (role == "value" and are_ratings):
            # An item's own id outranks the shape, which may have matched by chance.
            surer = usual[role][:1] if role == "item" else ()
            usual[role] = (*surer, frozenset({shape[role]}), *usual[role])
    optional: list[Role] = ["list_id"] if are_ratings else ["price", "list_id", "event_id"]
    # These are guessed last, by `optional_roles`.
    usual |= {role: () for role in optional if getattr(options, f"{role}_column") != NO_COLUMN}
    roles = _by_name(table, usual, options)
    if not table.is_named:
        roles = _by_position(table, roles, are_ratings)
    if "user" not in roles and "order" not in roles:
        raise _not_found(table, "user", "users")
    if "item" not in roles:
        raise _not_found(table, "item", "items", " For a matrix, set layout.")
    if are_ratings and "value" not in roles:
        raise _not_found(table, "value", "ratings", " A file without ratings can be imported as events.")
    if not table.is_own:
        _refuse_nested_ids(table, roles)
    return roles | _title(table, roles, shape.get("title"))


def optional_roles(table: Table, taken: Roles, are_ratings: bool, options: ImportOptions, warnings: list[str]) -> Roles:
    """Guesses the columns of prices, lists and event ids. One that is in doubt is left out, with a warning."""
    free = {k: name for k, name in enumerate(table.columns) if k not in taken.values()}
    roles: Roles = {}

    def guess(role: Role, ranked: Ranked, among: dict[int, str], option: str) -> bool:
        """Whether the matter is settled, by the option or by a column of such a name."""
        if getattr(options, option):
            return True
        matches = ([k for k, name in among.items() if names.key(name) in group] for group in ranked)
        found = next(filter(None, matches), [])
        if len(found) == 1:
            roles[role] = found[0]
        elif found:
            rivals = " or ".join(repr(table.columns[k]) for k in found[:5])
            warnings.append(f"The {role.replace('_', ' ')} may be in {rivals}, so none was read. Set {option}.")
        return bool(found)

    if not are_ratings:
        unit = {k: name for k, name in free.items() if not names.NOT_A_UNIT_PRICE.search(name)}
        if not guess("price", names.PRICE, unit, "price_column"):
            guess("line_total", names.LINE_TOTAL, free, "price_column")
        guess("event_id", names.EVENT_ID, free, "event_id_column")
    guess("list_id", names.LIST_ID, free, "list_id_column")
    quantities = [name for name in free.values() if names.key(name) in names.EVENT_VALUE[1]]
    if quantities and "price" in taken | roles and "value" in taken and not options.value_column:
        warnings.append(
            f"Revenue is {table.columns[taken['value']]!r} × the price. "
            f"If the quantity is in {quantities[0]!r}, set value_column."
        )
    return roles


def _title(table: Table, roles: Roles, known: str | None) -> Roles:
    """The item's name beside its id. It is only a nicety, so one that is in doubt is left out."""
    free = {k: names.key(name) for k, name in enumerate(table.columns) if k not in roles.values()}
    ranked = names.ITEM_TITLE if names.REVIEW_TEXT.isdisjoint(free.values()) else names.ITEM_TITLE[:1]
    groups = [{known}, *ranked, {"description"} if "order" in roles else set()]
    found = next(filter(None, ([k for k, key in free.items() if key in group] for group in groups)), [])
    return {"title": found[0]} if len(found) == 1 else {}


def _refuse_nested_ids(table: Table, roles: Roles) -> None:
    for role in ("user", "item"):
        cells = table.sampled(roles[role]) if role in roles else []
        if cells and all(re.fullmatch(r'\{".*\}|\[["{\d].*\]', cell) for cell in cells):
            raise Invalid(
                f"{table.columns[roles[role]]!r} holds lists or objects, not ids. "
                f"Give each row one {role} id, or set {role}_column."
            )


def id_position(table: Table, side: Side, options: ImportOptions) -> int:
    if not table.is_named and options.id_column is None and options.header is None:
        raise Invalid("The file has no header to name its attributes. Add one, or set id_column to a position.")
    if options.id_column is None and table.columns[0] == f"{side[:-1]}_id":
        return 0
    roles = _by_name(table, {"id": names.ITEM_ID if side == "items" else names.USER_ID}, options)
    if "id" not in roles and table.is_named and table.columns[0]:
        raise _not_found(table, "id", f"the ids of {side}")
    return roles.get("id", 0)


def _by_name(table: Table, usual: Mapping[Role, Ranked], options: ImportOptions) -> Roles:
    roles: Roles = {}
    for role in usual:
        if given := getattr(options, f"{role}_column"):
            position = _given_position(table, role, given)
            if position in roles.values():
                raise Invalid(f"{role}_column names a column that another option names too.")
            roles[role] = position
    for role, ranked in usual.items():
        free = {k: names.key(name) for k, name in enumerate(table.columns) if k not in roles.values()}
        matches = ([k for k, key in free.items() if key in group] for group in ranked)
        if role not in roles and (found := next(filter(None, matches), None)):
            roles[role] = _only(table, role, found)
    return roles


def _given_position(table: Table, role: Role, given: str) -> int:
    if found := [k for k, name in enumerate(table.columns) if name == given]:
        return _only(table, role, found)
    if re.fullmatch(r"[0-9]{1,9}", given):
        if not 1 <= int(given) <= len(table.columns):
            raise Invalid(f"{role}_column is {given}, but the columns are numbered 1 to {len(table.columns)}.")
        return int(given) - 1
    if found := [k for k, name in enumerate(table.columns) if names.key(name) == names.key(given)]:
        return _only(table, role, found)
    raise Invalid(f"{role}_column: the file has no column {given!r}. {choices(given, table.columns)}")


def _only(table: Table, role: Role, positions: list[int]) -> int:
    if len(positions) > 1:
        rivals = " or ".join(f"{table.columns[k]!r} (column {k + 1})" for k in positions[:5])
        raise Invalid(f"The {role} may be in {rivals}. Set {role}_column.")
    return positions[0]


def _by_position(table: Table, given: Roles, are_ratings: bool) -> Roles:
    """Without a header the user comes first, then the item. The other columns are told apart by their cells."""
    roles = dict(given)
    free = [k for k in range(len(table.columns)) if k not in given.values()]
    ids: list[Role] = ["item", "user"] if _has_item_first(table) else ["user", "item"]
    for role in ids:
        if role not in roles and free:
            roles[role] = free.pop(0)
    for position in free:
        shape = _shape(table.sampled(position))
        if shape in given or (are_ratings and shape == "type") or not table.sampled(position):
            continue
        if shape is None or shape in roles:
            if shape is None and {"user", "item"} <= given.keys():
                continue
            raise Invalid(
                f"The file has no header, and it is not clear what column {position + 1} holds. "
                "Add a header, or set user_column, item_column, value_column and time_column to positions."
            )
        roles[shape] = position
    return roles


def _has_item_first(table: Table) -> bool:
    columns = [(pattern, table.sampled(k)) for k, pattern in enumerate(names.ITEM_THEN_USER)]
    return all(cells and all(re.fullmatch(pattern, cell) for cell in cells) for pattern, cells in columns)


def _shape(cells: list[str]) -> Role | None:
    for role, pattern in _SHAPES.items():
        if sum(bool(re.fullmatch(pattern, cell, re.IGNORECASE)) for cell in cells if len(cell) < 64) * 2 > len(cells):
            return role
    return None


def _not_found(table: Table, role: Role, what: str, advice: str = "") -> Invalid:
    listed = ", ".join(repr(name[:60]) for name in table.columns[:20])
    return Invalid(
        f"No column of {what} was found among {listed}. Set {role}_column to a name or a position, "
        f"or delimiter if those are not the file's columns.{advice}"
    )
