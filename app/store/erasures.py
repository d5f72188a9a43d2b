"""Keeps an erased user's old data from coming back, through a nightly import, a retried call or an old token.

Only hashes and the time of the erasure are kept. What the user does after that time is stored like a new user's.
"""

from collections.abc import Iterable, Sequence
from hashlib import blake2b
from typing import NamedTuple

import numpy as np
from sqlalchemy import Connection, delete, insert, select

from app.engine.arrays import Mask
from app.errors import Unauthenticated
from app.formats.rows import ABSENT, InteractionRows
from app.store.datasets import Dataset
from app.store.edit import Edit, batches
from app.store.tables import erasures as table
from app.store.tables import interactions
from app.values import UNDATED, now

TOKEN_ENDED = "This token's user was erased after it was issued. Ask your backend for a new one."


class Erasure(NamedTuple):
    erased_at: int
    row_digests: frozenset[str]


def digest(dataset: Dataset, *parts: object) -> str:
    """A hash of `parts` that is keyed by the dataset, so that one person's hashes in two datasets differ."""
    return blake2b("\0".join(map(str, parts)).encode(), digest_size=16, key=dataset.uid.encode()).hexdigest()


def person_in(digest: str) -> int:
    """The number by which the list log knows the user of this digest."""
    return int(digest[:15], 16)


def person_of(dataset: Dataset, user: str | None) -> int:
    """The number by which the list log knows the user of this id. It is 0 for nobody."""
    return 0 if user is None else person_in(digest(dataset, user))


def record(edit: Edit, user: str, position: int | None) -> None:
    """Records a user's erasure. Call it before their rows are deleted."""
    connection, dataset, moment = edit.connection, edit.dataset, now()
    own = (interactions.c.dataset == dataset.id, interactions.c.user == position)
    earlier = find(connection, dataset, [user]).get(user)
    # A row's time alone cannot show that it is old if it has none, or if a clock or a time zone has put it ahead.
    digests = set(earlier.row_digests if earlier else ())
    for order, time in connection.execute(select(interactions.c.order, interactions.c.time).distinct().where(*own)):
        if order or time > moment:
            digests.add(_row_digest(dataset, user, order, time))
    key = {"dataset": dataset.id, "digest": digest(dataset, user)}
    connection.execute(delete(table).filter_by(**key))
    connection.execute(insert(table).values(**key, erased_at=moment, row_digests=sorted(digests)))
    dataset.erasures += 1
    # So that whatever arrives later is dated later, even if the clock steps back.
    dataset.last_arrival_time = max(dataset.last_arrival_time, moment)


def _row_digest(dataset: Dataset, user: str, order: str, time: int) -> str:
    return digest(dataset, user, "order", order) if order else digest(dataset, user, "time", time)


def find(connection: Connection, dataset: Dataset, users: Iterable[str]) -> dict[str, Erasure]:
    """The latest erasure of each of these users who has had one."""
    by_digest = {digest(dataset, user): user for user in users} if dataset.erasures else {}
    found = {}
    for batch in batches(list(by_digest)):
        for row in connection.execute(select(table).where(table.c.dataset == dataset.id, table.c.digest.in_(batch))):
            found[by_digest[row.digest]] = Erasure(row.erased_at, frozenset(row.row_digests))
    return found


def since(connection: Connection, dataset: Dataset, moment: int) -> dict[str, int]:
    """The time of each erasure after this moment, by the digest of the user's id."""
    query = select(table.c.digest, table.c.erased_at).where(table.c.dataset == dataset.id, table.c.erased_at > moment)
    return {row.digest: row.erased_at for row in connection.execute(query)} if dataset.erasures else {}


def latest(connection: Connection, dataset: Dataset, count: int) -> list[tuple[int, int]]:
    """The person and the time of the last so many erasures."""
    query = select(table.c.digest, table.c.erased_at).where(table.c.dataset == dataset.id)
    rows = connection.execute(query.order_by(table.c.erased_at.desc()).limit(count)) if count > 0 else ()
    return [(person_in(row.digest), row.erased_at) for row in rows]


def old_rows(connection: Connection, dataset: Dataset, rows: InteractionRows) -> Mask:
    """The rows that tell what a user did before they were erased.

    An undated row is taken for old, unless it is part of an order that the user did not have then.
    """
    old, erased = np.zeros(len(rows), bool), find(connection, dataset, rows.user.names)
    codes = [code for code, user in enumerate(rows.user.names) if user in erased] if erased else []
    for row in np.flatnonzero(np.isin(rows.user.codes, codes)).tolist() if codes else ():
        user, time, code = rows.user.names[rows.user.codes[row]], int(rows.time[row]), rows.order.codes[row]
        order, erasure = "" if code == ABSENT else rows.order.names[code], erased[user]
        is_early = not order if time == UNDATED else time <= erasure.erased_at
        old[row] = is_early or _row_digest(dataset, user, order, time) in erasure.row_digests
    return old


def still_gone(edit: Edit, users: Sequence[str]) -> set[str]:
    """Those of `users` who were erased and have not come back. A file of attributes alone brings nobody back."""
    erased = find(edit.connection, edit.dataset, users)
    return erased.keys() - edit.find("users", list(erased)).keys()


def require_none_after(edit: Edit, user: str, token_issued_at: int) -> None:
    erasure = find(edit.connection, edit.dataset, [user]).get(user)
    if erasure and erasure.erased_at >= token_issued_at:
        raise Unauthenticated(TOKEN_ENDED)
