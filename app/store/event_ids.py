"""Makes an event that has an `id` count once, and keeps events with different ids from replacing each other.

Two kinds of digest are kept for 30 days. One is of an event: its id, user, item and type. The other is of the key of
the row that the event went into. An event that finds its key taken in this way is a further event. One that does not
replaces the stored row as usual, since that row may be the same event from an export that has no ids.
"""

from collections import defaultdict
from collections.abc import Iterable
from hashlib import blake2b
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection

from app.engine.arrays import Ints, Mask, places_in
from app.event_types import type_key
from app.formats.rows import ABSENT, Coded, InteractionRows
from app.store import bulk, tables
from app.store.datasets import Dataset
from app.store.edit import RECORDS_IN_A_STEP, ROWS_IN_A_STEP, Edit, batches
from app.values import DAY, LATEST, UNDATED, now

KEPT_FOR = 30 * DAY
# A write deletes this many expired digests beyond the number that it adds, so that no one write waits for a backlog.
TRIMMED_AT_ONCE = 1000
# A digest goes into the table and into its index.
DIGESTS_IN_A_STEP = ROWS_IN_A_STEP // 2
Digests = NDArray[np.int64]

# Each stored digest, and whether it counts. An expired one or an undone import's does not, but may still be there.
_FIND = """
    SELECT digest, arrived_at >= ?
        AND arrived_at NOT IN (SELECT created_at FROM imports WHERE dataset = ? AND undone_version IS NOT NULL)
    FROM event_ids WHERE dataset = ? AND digest IN ({marks})
"""
_TRIM = """
    DELETE FROM event_ids WHERE dataset = ? AND digest IN (
        SELECT digest FROM event_ids WHERE dataset = ? AND arrived_at BETWEEN ? AND ? ORDER BY arrived_at LIMIT ?
    )
"""


class Sifted(NamedTuple):
    """What the ids say of some rows."""

    duplicates: Mask
    # Each row's time. Of different events with one time and no order, each further one is a microsecond later.
    time: NDArray[np.int64]
    # For each stored row that is to be added to and not replaced, the index of one row with its key.
    additions: list[int]
    # For `remember`: the new digests in ascending order, and the stored ones that were found to count no more.
    digests: Digests
    lapsed: list[int]


def sift(connection: Connection, dataset: Dataset, rows: InteractionRows, whole_orders: bool) -> Sifted:
    """Finds the rows whose ids have been seen, and a place for each of the others. It writes nothing.

    With `whole_orders`, as in a file, an order line that has been seen is no duplicate but replaces the stored one.
    That is how a nightly export corrects a quantity or brings a price.
    """
    duplicates, time = np.zeros(len(rows), bool), rows.time.copy()
    ids, ledger = rows.id or Coded.of([None] * len(rows)), _Ledger(connection, dataset, rows)
    with_id = np.flatnonzero(ids.codes != ABSENT)
    events = ledger.digests(with_id, "id", _texts(ids, with_id))
    is_first, is_new = _firsts(events), ledger.are_free(events)
    ledger.claim(events[is_new])
    duplicates[with_id] = ~is_new

    is_event, has_order = ~rows.is_rating()[with_id], rows.order.codes[with_id] != ABSENT
    is_line = is_event & (has_order | (time[with_id] == UNDATED))
    new_lines, seen_lines = with_id[is_line & is_new], with_id[is_event & has_order & is_first & ~is_new & whole_orders]
    additions = []
    if len(new_lines) or len(seen_lines):
        new, seen = (ledger.digests(own, "order", _texts(rows.order, own)) for own in (new_lines, seen_lines))
        # An event that was first sent with no order is in another row, and so stays a duplicate.
        is_restated, is_free = ledger.are_stored(seen), ledger.are_free(new)
        duplicates[seen_lines[is_restated]] = False
        additions = new_lines[_firsts(new) & ~is_free & ~_among(new, seen[is_restated])].tolist()
        ledger.claim(new[is_free])
    _spread(ledger, with_id[is_event & ~is_line & is_new], time)
    return Sifted(duplicates, time, additions, np.sort(ledger.claimed), list(ledger.lapsed))


def remember(edit: Edit, sifted: Sifted) -> None:
    """Stores the digests. Nothing else may have written the dataset since they were sifted."""
    connection, dataset = edit.connection, edit.dataset.id
    for lapsed in batches(sifted.lapsed):
        with edit.step():
            statement = f"DELETE FROM event_ids WHERE dataset = ? AND digest IN {bulk.listed(lapsed)}"
            bulk.changed(connection, statement, dataset)
    for start in range(0, len(sifted.digests), DIGESTS_IN_A_STEP):
        batch = sifted.digests[start : start + DIGESTS_IN_A_STEP].tolist()
        with edit.step():
            bulk.changed(connection, _TRIM, dataset, dataset, 0, now() - KEPT_FOR, len(batch) + TRIMMED_AT_ONCE)
            bulk.insert(
                connection, tables.event_ids, {"dataset": dataset, "digest": batch, "arrived_at": edit.began_at}
            )


def any_from(connection: Connection, dataset: int, moment: int) -> bool:
    """Whether any digest is left of the edit that began at this moment."""
    query = "SELECT 1 FROM event_ids WHERE dataset = ? AND arrived_at = ? LIMIT 1"
    return bool(list(bulk.rows(connection, query, dataset, moment)))


def forget_some(connection: Connection, dataset: int, moment: int) -> int:
    """Removes some of those, and returns how many."""
    return bulk.changed(connection, _TRIM, dataset, dataset, moment, moment, RECORDS_IN_A_STEP)


def _texts(column: Coded, rows: Ints) -> list[str]:
    names = [*column.names, ""]
    return [names[code] for code in column.codes[rows].tolist()]


def _firsts(digests: Digests) -> Mask:
    """Which of them are not equal to an earlier one."""
    is_first = np.ones(len(digests), bool)
    # Sorting the values alone is many times quicker, and there are seldom any repeats.
    if ((ordered := np.sort(digests))[1:] == ordered[:-1]).any():
        is_first[:] = False
        is_first[np.unique(digests, return_index=True)[1]] = True
    return is_first


class _Ledger:
    """Makes the digests of some rows, and tells which are taken: those that are stored, and those claimed since."""

    def __init__(self, connection: Connection, dataset: Dataset, rows: InteractionRows) -> None:
        self._connection, self._dataset = connection, dataset
        self._subject = (rows.user, rows.item, Coded(rows.type.codes, [type_key(name) for name in rows.type.names]))
        self.claimed: Digests = np.zeros(0, np.int64)
        self.lapsed: set[int] = set()

    def digests(self, rows: Ints, kind: str, names: Iterable[object]) -> Digests:
        """Of the user, the item and the type of each of these rows, with its id, order or time from `names`."""
        uid, subjects = self._dataset.uid, (_texts(column, rows) for column in self._subject)
        hashes = [
            blake2b(f"{uid}\0{user}\0{item}\0{type_}\0{kind}\0{name}".encode(), digest_size=8).digest()
            for user, item, type_, name in zip(*subjects, names, strict=True)
        ]
        return np.frombuffer(b"".join(hashes), ">i8").astype(np.int64)

    def are_stored(self, digests: Digests) -> Mask:
        dataset, oldest, stored = self._dataset.id, now() - KEPT_FOR, []
        for batch in batches(np.sort(digests).tolist()):
            query = _FIND.format(marks=",".join("?" * len(batch)))
            for digest, counts in bulk.rows(self._connection, query, oldest, dataset, dataset, *batch):
                if counts:
                    stored.append(digest)
                else:
                    self.lapsed.add(digest)
        return _among(digests, np.array(stored, np.int64))

    def are_taken(self, digests: Digests) -> Mask:
        return self.are_stored(digests) | _among(digests, self.claimed)

    def are_free(self, digests: Digests) -> Mask:
        """Of several that are equal, only the first can be free."""
        return _firsts(digests) & ~self.are_taken(digests)

    def claim(self, digests: Digests) -> None:
        self.claimed = np.concatenate([self.claimed, digests])


def _among(digests: Digests, others: Digests) -> Mask:
    """As `np.isin`, but quicker, since it does not sort the two together."""
    return np.asarray(places_in(np.sort(others), digests) >= 0)


def _spread(ledger: _Ledger, rows: Ints, time: Ints) -> None:
    """Sets each of these rows' `time` to the first from its own on that no event with an id has taken."""
    if not len(rows):
        return
    # Nearly every row finds its own time free.
    own = ledger.digests(rows, "time", time[rows].tolist())
    ledger.claim(own[is_free := ledger.are_free(own)])
    rivals = defaultdict[int, list[int]](list)
    for digest, row in zip(own[~is_free].tolist(), rows[~is_free].tolist(), strict=True):
        rivals[digest].append(row)
    # Each group of rows that want one time, with the first time that it has yet to try.
    waiting, spare = [(group, time.item(group[0]) + 1) for group in rivals.values()], 0
    while waiting:
        tries = [range(start, start + len(group) + spare) for group, start in waiting]
        firsts = np.repeat([group[0] for group, _ in waiting], list(map(len, tries)))
        digests = ledger.digests(firsts, "time", chain.from_iterable(tries))
        free, ahead, taken, left = set(digests[~ledger.are_taken(digests)].tolist()), iter(digests.tolist()), [], []
        for (group, _), moments in zip(waiting, tries, strict=True):
            placed = 0
            for moment, digest in zip(moments, ahead, strict=False):
                if placed < len(group) and digest in free:
                    free.remove(digest)
                    taken.append(digest)
                    time[group[placed]], placed = min(moment, LATEST), placed + 1
            if placed < len(group):
                left.append((group[placed:], moments.stop))
        ledger.claim(np.array(taken, np.int64))
        waiting, spare = left, 4 * spare + 4
