"""Decides which column holds what, from the options and the column names."""

import re
from collections.abc import Mapping
from typing import Literal

from app.errors import Invalid
from app.formats import names
from app.formats.names import Ranked, Role, Roles
from app.formats.options import NO_COLUMN, ImportOptions
from app.formats.tables import contents
from app.formats.tables.baskets import Baskets
from app.formats.tables.guesses import Guesses
from app.formats.tables.header import given_position, only
from app.formats.tables.positions import by_position
from app.formats.tables.table import Table
from app.values import RATING, Side


def interaction_roles(
    table: Table, kind: Literal["ratings", "events"], options: ImportOptions, warnings: list[str]
) -> Roles:
    if isinstance(table.source, Baskets):
        return dict(table.source.roles)
    are_ratings = kind == "ratings" or options.event_type == RATING
    usual: dict[Role, Ranked] = {
        "user": (*names.USER[:2], *names.LASTING_USER, *names.USER[2:]),
        "item": names.ITEM + (names.PERSONAL_ITEM if options.user else names.ITEM_BY_NAME),
        "value": names.RATING_VALUE if are_ratings else names.EVENT_VALUE,
        "time": names.TIME,
        # Beside ratings, a plain `type` is the item's.
        "type": names.TYPE[:1] if kind == "ratings" else names.TYPE,
        "order": () if kind == "ratings" else names.ORDER,
    }
    optional: list[Role] = ["title", "list_id"] if are_ratings else ["title", "price", "list_id", "event_id"]
    # These are guessed last, by `_title` and `optional_roles`.
    usual |= dict.fromkeys(optional, ())
    roles = _by_name(table, usual, options)
    if not table.is_named:
        roles = by_position(table, roles, ["user", "item"], are_ratings, options, warnings)
    if options.user:
        _drop_the_one_user(table, roles)
    elif "user" not in roles and "order" not in roles:
        raise _not_found(table, "user", "users", " If the file is one person's, set user to their id.")
    if "item" not in roles:
        raise _not_found(table, "item", "items", " For a matrix or baskets, set layout.")
    if are_ratings and "value" not in roles:
        raise _not_found(table, "value", "ratings", " A file without ratings can be imported as events.")
    if not table.is_own:
        _refuse_nested_ids(table, roles)
    if table.is_named:
        _refuse_dates_as_ids(table, roles, options)
        Guesses(table, roles, options, warnings).check(are_ratings)
    return roles if options.title_column else roles | _title(table, roles)


def _drop_the_one_user(table: Table, roles: Roles) -> None:
    position = roles.pop("user", None)
    if position is not None and len(set(table.sampled(position))) > 1:
        raise Invalid(
            f"user is set, but {table.columns[position]!r} names several users. "
            "Leave user out, or set user_column to none if the rows are all one person's."
        )


def _refuse_dates_as_ids(table: Table, roles: Roles, options: ImportOptions) -> None:
    for role in ("user", "item"):
        is_guess = role in roles and not getattr(options, f"{role}_column") and not table.is_own
        if is_guess and contents.are_dates(table.sampled(roles[role])):
            raise Invalid(f"{table.columns[roles[role]]!r} holds dates, which are seldom ids. Set {role}_column.")


def optional_roles(table: Table, taken: Roles, are_ratings: bool, options: ImportOptions, warnings: list[str]) -> Roles:
    """Guesses the columns of prices, lists and event ids. One that is in doubt is left out, with a warning."""
    free = _free(table, taken)
    roles: Roles = {}

    def guess(role: Role, ranked: Ranked, among: dict[int, str], option: str) -> bool:
        """Whether the matter is settled, by the option or by a column of such a name."""
        if getattr(options, option):
            return True
        found = names.surest(among, ranked)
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


def _title(table: Table, roles: Roles) -> Roles:
    """The item's name beside its id. It is only a nicety, so one that is in doubt is left out."""
    free = _free(table, roles)
    ranked = names.ITEM_TITLE if names.REVIEW_TEXT.isdisjoint(map(names.key, free.values())) else names.ITEM_TITLE[:1]
    found = names.surest(free, [*ranked, {"description"} if "order" in roles else set()])
    return {"title": found[0]} if len(found) == 1 else {}


def _refuse_nested_ids(table: Table, roles: Roles) -> None:
    for role in ("user", "item"):
        cells = table.sampled(roles[role]) if role in roles else []
        are_nested = cells and all(re.fullmatch(r'\{".*\}|\[["{\d].*\]', cell) for cell in cells)
        if are_nested or (role == "item" and contents.are_lists_of_ids(cells)):
            raise Invalid(
                f"{table.columns[roles[role]]!r} holds lists or objects, not ids. "
                f"Give each row one {role} id, or set {role}_column. If each row is an order, set layout to baskets."
            )


def id_position(table: Table, side: Side, options: ImportOptions) -> int:
    if options.id_column == NO_COLUMN:
        raise Invalid(f"A file of {side} needs a column of ids. Set id_column to a name or a position.")
    if not table.is_named and options.id_column is None and options.header is None and options.layout != "properties":
        raise Invalid("The file has no header to name its attributes. Add one, or set id_column to a position.")
    if options.id_column is None and table.columns[0] == f"{side[:-1]}_id":
        return 0
    roles = _by_name(table, {"id": names.ITEM_ID if side == "items" else names.USER_ID}, options)
    if "id" not in roles and table.is_named and table.columns[0]:
        raise _not_found(table, "id", f"the ids of {side}")
    return roles.get("id", 0)


def _by_name(table: Table, usual: Mapping[Role, Ranked], options: ImportOptions) -> Roles:
    roles: Roles = {}
    usual = {role: ranked for role, ranked in usual.items() if getattr(options, f"{role}_column") != NO_COLUMN}
    for role in usual:
        if given := getattr(options, f"{role}_column"):
            position = given_position(table.columns, role, given)
            if position in roles.values():
                raise Invalid(f"{role}_column names a column that another option names too.")
            roles[role] = position
    for role, ranked in usual.items():
        if role not in roles and (found := names.surest(_free(table, roles), ranked)):
            roles[role] = only(table.columns, role, found)
    return roles


def _free(table: Table, taken: Roles) -> dict[int, str]:
    return {k: name for k, name in enumerate(table.columns) if k not in taken.values()}


def _not_found(table: Table, role: Role, what: str, advice: str = "") -> Invalid:
    listed = ", ".join(repr(name[:60]) for name in table.columns[:20])
    return Invalid(
        f"No column of {what} was found among {listed}. Set {role}_column to a name or a position, "
        f"or delimiter if those are not the file's columns.{advice}"
    )
