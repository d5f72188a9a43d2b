"""Makes an event that has an `id` count once, and keeps events with different ids from replacing each other.

Two kinds of digest are kept for 30 days. One is of an event: its id, user, item and type. The other is of the key of
the row that the event went into. An event that finds its key taken in this way is a further event. One that does not
replaces the stored row as usual, since that row may be the same event from an export that has no ids.
"""

from collections import defaultdict
from collections.abc import Iterable
from hashlib import blake2b
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection

from app.engine.arrays import Ints, Mask
from app.event_types import type_key
from app.formats.rows import ABSENT, Coded, InteractionRows
from app.store import bulk
from app.store.datasets import Dataset
from app.store.edit import RECORDS_IN_A_STEP, Edit, batches
from app.values import DAY, LATEST, UNDATED, now

KEPT_FOR = 30 * DAY
# A write deletes this many expired digests beyond the number that it adds, so that no one write waits for a backlog.
TRIMMED_AT_ONCE = 1000

# The digests of an undone import count no more, although `imports.tidy` may not have removed them yet.
_FIND = """
    SELECT digest, arrived_at FROM event_ids WHERE dataset = ? AND digest IN ({marks})
    AND arrived_at NOT IN (SELECT created_at FROM imports WHERE dataset = ? AND undone_version IS NOT NULL)
"""
_ADD = """
    INSERT INTO event_ids (dataset, digest, arrived_at) VALUES (?, ?, ?)
    ON CONFLICT (dataset, digest) DO UPDATE SET arrived_at = excluded.arrived_at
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
    # To be given to `remember` when the rows are stored.
    digests: list[int]


def sift(connection: Connection, dataset: Dataset, rows: InteractionRows, whole_orders: bool) -> Sifted:
    """Finds the rows whose ids have been seen, and a place for each of the others. It writes nothing.

    With `whole_orders`, as in a file, an order line that has been seen is no duplicate but replaces the stored one.
    That is how a nightly export corrects a quantity or brings a price.
    """
    duplicates, time = np.zeros(len(rows), bool), rows.time.copy()
    ids = rows.id or Coded.of([None] * len(rows))
    digests, with_id = _Digests(connection, dataset), np.flatnonzero(ids.codes != ABSENT)
    spelled = Coded(rows.type.codes, [type_key(name) for name in rows.type.names])
    # Each row's user, item and type as one text.
    subjects = list(
        map("\0".join, zip(*(_texts(each, with_id) for each in (rows.user, rows.item, spelled)), strict=True))
    )
    events = [digests.of(subject, "id", id_) for subject, id_ in zip(subjects, _texts(ids, with_id), strict=True)]
    digests.look_up(events)

    lines: dict[int, list[int]] = defaultdict(list)
    seen_lines: dict[int, list[int]] = defaultdict(list)
    moments: dict[tuple[str, int], list[int]] = defaultdict(list)
    met: set[int] = set()
    columns = (
        with_id.tolist(),
        _texts(rows.order, with_id),
        time[with_id].tolist(),
        rows.is_rating()[with_id].tolist(),
    )
    for event, subject, row, order, moment, is_rating in zip(events, subjects, *columns, strict=True):
        if not digests.claim(event):
            duplicates[row] = True
            if whole_orders and order and not is_rating and event not in met:
                seen_lines[digests.of(subject, "order", order)].append(row)
        elif not is_rating and (order or moment == UNDATED):
            lines[digests.of(subject, "order", order)].append(row)
        elif not is_rating:
            moments[subject, moment].append(row)
        met.add(event)

    digests.look_up([*lines, *seen_lines])
    # An event that was first sent with no order is in another row, and so stays a duplicate.
    restated = seen_lines.keys() & digests.stored
    duplicates[[row for line in restated for row in seen_lines[line]]] = False
    additions = [own[0] for line, own in lines.items() if not digests.claim(line) and line not in restated]
    _spread(digests, moments, time)
    return Sifted(duplicates, time, additions, sorted(digests.claimed))


def remember(edit: Edit, digests: list[int]) -> None:
    connection, dataset, moment = edit.connection, edit.dataset.id, edit.began_at
    for batch in batches(digests):
        with edit.step():
            bulk.changed(connection, _TRIM, dataset, dataset, 0, now() - KEPT_FOR, len(batch) + TRIMMED_AT_ONCE)
            bulk.for_each(connection, _ADD, [(dataset, digest, moment) for digest in batch])


def any_from(connection: Connection, dataset: int, moment: int) -> bool:
    """Whether any digest is left of the edit that began at this moment."""
    query = "SELECT 1 FROM event_ids WHERE dataset = ? AND arrived_at = ? LIMIT 1"
    return bool(list(bulk.rows(connection, query, dataset, moment)))


def forget_some(connection: Connection, dataset: int, moment: int) -> int:
    """Removes some of those, and returns how many."""
    return bulk.changed(connection, _TRIM, dataset, dataset, moment, moment, RECORDS_IN_A_STEP)


def _texts(column: Coded, rows: Ints) -> list[str]:
    texts: list[str] = np.array([*column.names, ""], object)[column.codes[rows]].tolist()
    return texts


class _Digests:
    """The stored digests among those that have been looked up, and the new ones that have been claimed."""

    def __init__(self, connection: Connection, dataset: Dataset) -> None:
        self._connection, self._dataset = connection, dataset
        self.stored: set[int] = set()
        self.claimed: set[int] = set()

    def of(self, subject: str, kind: str, name: object) -> int:
        text = f"{self._dataset.uid}\0{subject}\0{kind}\0{name}"
        return int.from_bytes(blake2b(text.encode(), digest_size=8).digest(), signed=True)

    def look_up(self, digests: Iterable[int]) -> None:
        oldest = now() - KEPT_FOR
        for batch in batches(sorted(digests)):
            query = _FIND.format(marks=",".join("?" * len(batch)))
            found = bulk.rows(self._connection, query, self._dataset.id, *batch, self._dataset.id)
            self.stored.update(digest for digest, arrived_at in found if arrived_at >= oldest)

    def claim(self, digest: int) -> bool:
        """Whether the digest, which has been looked up, was free until now."""
        if is_free := digest not in self.stored and digest not in self.claimed:
            self.claimed.add(digest)
        return is_free


def _spread(digests: _Digests, waiting: dict[tuple[str, int], list[int]], time: Ints) -> None:
    """Sets each waiting row's `time` to the first from its own on that no event with an id has taken."""
    spare = 0
    while waiting:
        tried = [
            [digests.of(subject, "time", start + k) for k in range(len(rows) + spare)]
            for (subject, start), rows in waiting.items()
        ]
        digests.look_up(digest for own in tried for digest in own)
        left: dict[tuple[str, int], list[int]] = defaultdict(list)
        for ((subject, start), rows), own in zip(waiting.items(), tried, strict=True):
            placed = 0
            for k, digest in enumerate(own):
                if placed < len(rows) and digests.claim(digest):
                    time[rows[placed]] = min(start + k, LATEST)
                    placed += 1
            if placed < len(rows):
                left[subject, start + len(own)] += rows[placed:]
        waiting, spare = left, 4 * spare + 4
