"""Writing and reading ratings and events. The bulk paths sort first, and go straight to the driver."""

from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from sqlalchemy import ColumnElement, Connection, delete, func, select

from app.engine.arrays import Ints, Mask, offsets
from app.engine.data.clock import CLOCK_SKEW
from app.engine.data.interactions import COLUMNS, Interactions, order_code
from app.engine.data.policy import RATING_TYPE
from app.errors import Invalid
from app.event_types import type_key
from app.formats.batching import bounded
from app.formats.groups import in_groups, whole_groups
from app.formats.rows import ABSENT, InteractionRows
from app.progress import Progress
from app.store import bulk, erasures, event_ids, event_types, upserts
from app.store.datasets import Dataset
from app.store.edit import RECORDS_IN_A_STEP, ROWS_IN_A_STEP, Edit
from app.store.tables import interactions as table
from app.store.tables import items, users
from app.values import EARLIEST

ROWS_AT_ONCE, USERS_AT_ONCE = 50_000, 5000
# Changing a user takes as long as changing this many rows.
USER_ROWS = ROWS_IN_A_STEP // RECORDS_IN_A_STEP

_OF_CHANGED_USERS = """
    SELECT "user", item, type, value, time, "order", arrival FROM interactions
    WHERE dataset = ? AND "user" IN (SELECT position FROM users WHERE dataset = ? AND version > ? AND +position <= ?)
    AND arrival >= ?
"""
_COPY = f"""
    INSERT INTO interactions ({bulk.COLUMNS})
    SELECT dataset, ?, item, type, "order", stamp, value, time, arrival, price, list_id
    FROM interactions WHERE dataset = ? AND "user" = ?
    {bulk.REPLACING} WHERE (excluded.time, excluded.arrival) > (interactions.time, interactions.arrival)
        AND (excluded.price IS NOT NULL OR interactions.price IS NULL)
"""
_EVERY = """
    SELECT "user", item, type, value, time, "order"{extras} FROM interactions
    WHERE dataset = ? AND "user" >= ? AND "user" < ? AND type {is_or_not} 0 ORDER BY "user", time, arrival
"""
_LINE = """
    SELECT value, price FROM interactions
    WHERE dataset = ? AND "user" = ? AND item = ? AND type = ? AND "order" = ? AND stamp = ?
"""
# A row as it is read for a history.
HISTORY_ROW = np.dtype([("user", np.int32), *COLUMNS.items(), ("arrival", np.int64)])


class Newcomers(NamedTuple):
    """The whole histories of all users from the position `first` on, who had no rows before these."""

    first: int
    rows: Interactions


class Stored(NamedTuple):
    """The outcome of `store`."""

    written: int
    # Ratings that were passed over, since the stored one is of a later time.
    outdated: int
    # How many stored rows were written over. Only an edit with a journal counts them.
    replaced: int
    # Which of the rows tell what a user did before they were erased. Those are left out.
    erased: Mask
    # Which of the rows have an id that has been seen. Those are left out too.
    duplicates: Mask
    new_types: list[str]
    newcomers: Callable[[], Newcomers]


def store(
    edit: Edit,
    rows: InteractionRows,
    progress: Progress = lambda _: None,
    keep_later: bool = True,
    whole_orders: bool = False,
    keep_priced: bool = False,
) -> Stored:
    """Each row replaces any stored row with its key, but with `keep_later` no rating replaces one of a later time.

    With `keep_priced`, none replaces a row that has a price.
    No two of `rows` share a key, unless they have ids. See `event_ids.sift` for those, and for `whole_orders`.
    """
    dataset = edit.dataset
    if (erased := erasures.old_rows(edit.connection, dataset, rows)).any():
        rows = rows.where(~erased)
    names = event_types.spelled_as_known(dataset.event_types, rows.type.names)
    if is_respelled := names != rows.type.names:
        rows = replace(rows, type=rows.type.renamed(names))
    duplicates = np.zeros(len(erased), bool)
    if rows.id is not None:
        sifted = event_ids.sift(edit.connection, dataset, rows, whole_orders)
        event_ids.remember(edit, sifted)
        duplicates[~erased] = sifted.duplicates
        rows = _with_stored_lines(edit, replace(rows, time=sifted.time, id=None), sifted.additions)
        rows = rows.where(np.append(~sifted.duplicates, np.ones(len(sifted.additions), bool))).merged()
    elif is_respelled:
        rows = rows.merged()
    if len(rows):
        dataset.data_version = dataset.version
    is_rating = rows.is_rating()
    check_scale(dataset, rows.value[is_rating])
    # Only users before this position can have stored rows.
    first_new = dataset.users if len(rows) < bulk.ROWS_IN_A_STATEMENT or are_stored(edit.connection, dataset) else 0
    user, item_of = _owners(edit, rows), edit.positions("items", rows.item.names)
    new_types = event_types.register(edit, rows.type.names)
    type_of = np.array([dataset.event_types.index(name) for name in rows.type.names], np.int16)
    order_ids = np.array([*rows.order.names, ""], object)
    by_user = in_groups(user)
    # A user whom this edit has created has its version already.
    edit.touch("users", np.unique(user[user < edit.first_position["users"]]).tolist())

    def orders(part: Ints) -> Ints:
        return np.where(is_rating[part], ABSENT, rows.order.codes[part])

    def batches() -> Iterator[upserts.Batch]:
        for start in range(0, len(rows), ROWS_IN_A_STEP):
            part = by_user[start : start + ROWS_IN_A_STEP]
            part = part[np.argsort(user[part].astype(np.int64) << 32 | item_of[rows.item.codes[part]])]
            time, order = rows.time[part], orders(part)
            numbers = {
                "item": item_of[rows.item.codes[part]],
                "type": type_of[rows.type.codes[part]],
                "stamp": np.where(is_rating[part] | (order != ABSENT), 0, time),
                "value": rows.value[part],
                "time": time,
            }
            columns = {
                "dataset": dataset.id,
                "user": user[part].tolist(),
                "order": order_ids[order].tolist() if (order != ABSENT).any() else "",
                "arrival": (part.astype(np.int64) + dataset.arrivals).tolist(),
                **{name: _list_or_one(column) for name, column in numbers.items()},
                **_prices_and_lists(rows, part, is_rating[part]),
            }
            yield upserts.Batch(columns, is_new=user[part[0]] >= first_new)
            progress((start + len(part)) / len(rows))

    only_if = _unless_outdated(edit.began_at) if keep_later else "TRUE"
    written, met = upserts.upsert(edit, batches(), only_if + (" AND interactions.price IS NULL" if keep_priced else ""))
    dataset.arrivals += len(rows)
    dataset.row_edits += len(rows)

    def newcomers() -> Newcomers:
        own, codes = by_user[np.count_nonzero(user < first_new) :], np.fromiter(map(order_code, order_ids), np.int64)
        columns = {name: np.empty(len(own), dtype) for name, dtype in COLUMNS.items()}
        sizes, start = np.zeros(dataset.users - first_new, np.int64), 0
        for part in whole_groups(own, user):
            part = part[np.lexsort((rows.time[part], owner := user[part]))]
            place, start = slice(start, start + len(part)), start + len(part)
            columns["item"][place], columns["type"][place] = (
                item_of[rows.item.codes[part]],
                type_of[rows.type.codes[part]],
            )
            columns["value"][place], columns["time"][place] = rows.value[part], rows.time[part]
            columns["order"][place] = codes[orders(part)]
            sizes[owner[0] - first_new : owner[-1] - first_new + 1] = np.bincount(owner - owner[0])
        return Newcomers(first_new, Interactions(offsets(sizes), **columns))

    outdated = len(rows) - written
    return Stored(written, outdated, met - outdated, erased, duplicates, new_types, newcomers)


def _list_or_one(column: Any) -> Any:
    """A column for `bulk`. Only a whole number is given once, since any other may not read back the same from SQL."""
    first = column.item(0)
    is_constant = len(column) >= bulk.ROWS_IN_A_STATEMENT and first == int(first) and abs(first) < 1e9
    return first if is_constant and (column == first).all() else column.tolist()


def _prices_and_lists(rows: InteractionRows, part: Ints, is_rating: Mask) -> dict[str, list[Any]]:
    """Those of the two columns that the rows have, with None for NULL. A rating has no price."""
    columns = {}
    if rows.price is not None:
        columns["price"] = np.ma.array(rows.price[part], mask=np.isnan(rows.price[part]) | is_rating).tolist()
    if rows.list_id is not None:
        columns["list_id"] = np.ma.masked_equal(rows.list_id[part], 0).tolist()
    return columns


def _with_stored_lines(edit: Edit, rows: InteractionRows, indices: list[int]) -> InteractionRows:
    """Appends the stored row that has the key of each of these rows, so that merging adds them up."""
    if not indices:
        return rows
    longer = rows.take(np.append(np.arange(len(rows)), indices))
    price = np.full(len(longer), np.nan) if longer.price is None else longer.price
    lines = longer.where(np.arange(len(longer)) >= len(rows))
    user, item = _owners(edit, lines), edit.positions("items", lines.item.names)[lines.item.codes]
    types = {name: index for index, name in enumerate(edit.dataset.event_types)}
    for k, (type_, order) in enumerate(zip(lines.type.codes, lines.order.codes, strict=True)):
        order_and_stamp = ("", int(lines.time[k])) if order == ABSENT else (lines.order.names[order], 0)
        key = (int(user[k]), int(item[k]), types.get(lines.type.names[type_], ABSENT), *order_and_stamp)
        # The row may have been deleted since.
        [(value, unit_price)] = list(bulk.rows(edit.connection, _LINE, edit.dataset.id, *key)) or [(0, None)]
        longer.value[len(rows) + k], price[len(rows) + k] = value, np.nan if unit_price is None else unit_price
    return replace(longer, price=price)


def _unless_outdated(present: int) -> str:
    """SQL for whether a row replaces the stored one of its key.

    Of two dated ratings the later stays. One with no time is as new as its arrival, and so is one that is dated in the
    future, or it could never be changed.
    """
    return (
        f"NOT (interactions.type = {RATING_TYPE} AND excluded.time >= {EARLIEST} AND excluded.time < {present} "
        f"AND excluded.time < interactions.time AND interactions.time < {present + CLOCK_SKEW})"
    )


def _owners(edit: Edit, rows: InteractionRows) -> Ints:
    anonymous = rows.user.codes == ABSENT
    user: Ints = np.append(edit.positions("users", rows.user.names), np.int32(ABSENT))[rows.user.codes]
    if anonymous.any():
        orders, basket = np.unique(rows.order.codes[anonymous], return_inverse=True)
        user[anonymous] = edit.positions("users", [rows.order.names[k] for k in orders], by="basket")[basket]
    return user


def check_scale(dataset: Dataset, ratings: Any) -> None:
    scale = dataset.settings.scale
    if scale and (outside := [r for r in np.unique(ratings).tolist() if not scale.low <= r <= scale.high]):
        raise Invalid(
            f"The rating {outside[0]:g} is outside the dataset's rating_scale, {scale.low:g} to {scale.high:g}."
        )


def rating_extremes(connection: Connection, dataset: Dataset) -> list[float]:
    ratings = (table.c.dataset == dataset.id, table.c.type == RATING_TYPE)
    extremes = connection.execute(select(func.min(table.c.value), func.max(table.c.value)).where(*ratings)).one()
    return [value for value in extremes if value is not None]


def remove(edit: Edit, *conditions: ColumnElement[bool]) -> int:
    chosen = (table.c.dataset == edit.dataset.id, *conditions)
    owners = edit.connection.scalars(select(table.c.user).distinct().where(*chosen)).all()
    edit.touch("users", owners, rewritten_version=edit.dataset.version)
    removed = edit.connection.execute(delete(table).where(*chosen)).rowcount
    edit.dataset.row_edits += removed
    return removed


def remove_matching(
    edit: Edit,
    *,
    user: str | None = None,
    item: str | None = None,
    type: str | None = None,
    order: str | None = None,
    since: int | None = None,
    until: int | None = None,
    with_ratings: bool = False,
) -> int:
    """Deletes the rows that match, and returns how many. Ratings match only by `type` or `with_ratings`."""
    conditions: list[ColumnElement[bool]] = []
    if user is not None:
        conditions.append(table.c.user == edit.find("users", [user]).get(user, ABSENT))
    if item is not None:
        conditions.append(table.c.item == edit.find("items", [item]).get(item, ABSENT))
    if type is not None:
        known = enumerate(edit.dataset.event_types)
        conditions.append(table.c.type.in_([index for index, name in known if type_key(name) == type_key(type)]))
    elif not with_ratings:
        conditions.append(table.c.type != RATING_TYPE)
    if order is not None:
        conditions.append(table.c.order == order)
    if since is not None or until is not None:
        conditions.append(table.c.time >= (EARLIEST if since is None else since))
    if until is not None:
        conditions.append(table.c.time < until)
    return remove(edit, *conditions)


def copy_history(edit: Edit, source: int, target: int) -> int:
    """Copies the rows of the user `source` to `target`. Where both have a row with one key, the later stays.

    A row with a price does not give way to one without, which may be a browser's claim of a larger quantity.
    """
    copied = bulk.changed(edit.connection, _COPY, target, edit.dataset.id, source)
    edit.touch("users", [target], rewritten_version=edit.dataset.version)
    return copied


def are_stored(connection: Connection, dataset: Dataset) -> bool:
    return connection.scalar(select(table.c.user).where(table.c.dataset == dataset.id).limit(1)) is not None


def owners_of(connection: Connection, dataset: int, version: int, first: int, last: int) -> Iterator[list[int]]:
    """The users who have rows with these arrival numbers, which were given out at this version, a step's at a time."""
    query = """
        SELECT "user", count(*) FROM interactions
        WHERE dataset = ? AND "user" IN (SELECT position FROM users WHERE dataset = ? AND version >= ?)
        GROUP BY "user" HAVING count(*) FILTER (WHERE arrival BETWEEN ? AND ?) > 0 ORDER BY "user"
    """
    found = bulk.rows(connection, query, dataset, dataset, version, first, last) if first <= last else ()
    sizes = np.fromiter(found, np.dtype((np.int64, 2)))
    for batch in bounded(map(np.ndarray.tolist, sizes), lambda pair: pair[1] + USER_ROWS, ROWS_IN_A_STEP // 2):
        yield [user for user, _ in batch]


def users_changed_since(connection: Connection, dataset: Dataset, since: int) -> Ints:
    query = select(users.c.position).where(users.c.dataset == dataset.id, users.c.version > since)
    return np.sort(np.array(connection.scalars(query).all(), np.int32))


def histories_of(connection: Connection, dataset: Dataset, changed: Ints, since: int, arrival: int = 0) -> Interactions:
    """The rows of the users who changed after version `since`, from the arrival number `arrival` on.

    `changed` holds their positions in ascending order, or the first of them. The result's k-th user is `changed[k]`.
    """
    found = bulk.rows(
        connection, _OF_CHANGED_USERS, dataset.id, dataset.id, since, int(changed.max(initial=-1)), arrival
    )
    coded = ((u, i, t, v, time, order_code(order) if order else 0, k) for u, i, t, v, time, order, k in found)
    rows = np.fromiter(coded, HISTORY_ROW)
    columns = {name: rows[name] for name in COLUMNS}
    return Interactions.of(np.searchsorted(changed, rows["user"]), len(changed), columns, rows["arrival"])


def history(connection: Connection, dataset: Dataset, user: int, skip: int, limit: int) -> Sequence[Any]:
    """A page of a user's rows, newest first."""
    # Not a join, for which SQLite would read every item while an import is under way. See `holds.hide_unfinished`.
    its_item = (items.c.dataset == table.c.dataset, items.c.position == table.c.item)
    query = (
        select(
            *(
                select(column).where(*its_item).scalar_subquery().label(column.name)
                for column in items.c["key", "attributes"]
            )
        )
        .add_columns(table.c.type, table.c.order, table.c.value, table.c.time, table.c.price, table.c.list_id)
        .where(table.c.dataset == dataset.id, table.c.user == user)
        .order_by(table.c.time.desc(), table.c.arrival.desc())
    )
    return connection.execute(query.offset(skip).limit(limit)).all()


def extras_in_use(connection: Connection, dataset: Dataset, ratings: bool) -> list[str]:
    """Those of the columns `price` and `list_id` that any rating, or any other event, has a value in."""
    names, kind = ("price", "list_id"), (table.c.type == RATING_TYPE if ratings else table.c.type != RATING_TYPE)
    query = select(*(func.count(table.c[name]) for name in names)).where(table.c.dataset == dataset.id, kind)
    return [name for name, filled in zip(names, connection.execute(query).one(), strict=True) if filled]


def every(connection: Connection, dataset: Dataset, ratings: bool, extras: Sequence[str]) -> Iterator[Sequence[Any]]:
    """Batches of the ratings, or of the other events, user by user and oldest first. Rows end with the `extras`."""
    query = _EVERY.format(is_or_not="=" if ratings else "!=", extras="".join(f", {name}" for name in extras))

    def rows() -> Generator[Any, None, None]:
        # A few users at a time, so that the database never sorts all rows.
        for first in range(0, dataset.users, USERS_AT_ONCE):
            yield from bulk.rows(connection, query, dataset.id, first, first + USERS_AT_ONCE)

    with closing(rows()) as each:
        while batch := list(islice(each, ROWS_AT_ONCE)):
            yield batch
