"""What a login and an erasure do to the log. Each can be applied again with no harm."""

from collections.abc import Iterable
from typing import Any

from sqlalchemy import Connection

from app.store import bulk
from app.store.datasets import Dataset
from app.store.log import impressions, lists, sql
from app.store.log.database import key_of
from app.store.log.tables import log_impressions, log_participants
from app.values import now

_OWN = "WHERE dataset = ? AND person = ?"
_UNUSED = " AND ".join(
    f"NOT EXISTS (SELECT 1 FROM {table} t WHERE t.dataset = log_people.dataset AND t.person = log_people.person)"
    for table in ("log_lists", "log_impressions", "log_participants")
)


def is_known(connection: Connection, dataset: Dataset, person: int) -> bool:
    return bool(sql.select(connection, ["1"], f"FROM log_people {_OWN}", key_of(dataset), person))


def ids_of(connection: Connection, dataset: Dataset, people: Iterable[int]) -> dict[int, str]:
    rest = f"FROM log_people WHERE dataset = ? AND person IN {bulk.listed(set(people))}"
    return dict(sql.select(connection, ("person", '"user"'), rest, key_of(dataset)))


def merge(connection: Connection, dataset: Dataset, guest: int, person: int, moment: int) -> int:
    """What the guest was served and shown up to this moment becomes the person's. Returns how many impressions went."""
    key = key_of(dataset)
    ids = bulk.listed(each.id for each in lists.of_people(connection, dataset, [guest], 0, moment + 1))
    bulk.changed(connection, f"UPDATE log_lists SET person = ? WHERE dataset = ? AND id IN {ids}", person, key)
    shown = sql.select(connection, ("item", "mark", "time", "list_id"), f"FROM log_impressions {_OWN}", key, guest)
    moved = sql.insert(connection, log_impressions, [(key, person, *row) for row in shown])
    impressions.tire(connection, dataset, [(person, item, time) for item, _, time, _ in shown])
    # A person who was in the experiment already stays in their own variant. Any other takes the guest's place.
    joined = sql.select(connection, ("experiment", "variant", "joined_at"), f"FROM log_participants {_OWN}", key, guest)
    sql.insert(connection, log_participants, [(key, person, *row, now()) for row in joined])
    return _remove(connection, dataset, guest) - moved


def forget(connection: Connection, dataset: Dataset, person: int, moment: int) -> tuple[int, int]:
    """Removes what the log had of a person by this moment. Returns how many lists and impressions that was."""
    removed = lists.remove(connection, dataset, lists.of_people(connection, dataset, [person], 0, moment + 1))
    return removed, _remove(connection, dataset, person, moment)


def _remove(connection: Connection, dataset: Dataset, person: int, until: int = 2**62) -> int:
    """Removes all but their lists. Returns how many impressions they had."""
    own = (key_of(dataset), person)
    shown = bulk.changed(connection, f"DELETE FROM log_impressions {_OWN} AND time <= ?", *own, until)
    bulk.changed(connection, f"DELETE FROM log_fatigue {_OWN} AND time <= ?", *own, until)
    bulk.changed(connection, f"DELETE FROM log_participants {_OWN} AND joined_at <= ?", *own, until)
    bulk.changed(connection, f"DELETE FROM log_people {_OWN} AND {_UNUSED}", *own)
    return shown


def remove_unused(connection: Connection, dataset: Dataset) -> None:
    """Removes the ids of those whose lists and impressions have all expired."""
    bulk.changed(connection, f"DELETE FROM log_people WHERE dataset = ? AND {_UNUSED}", key_of(dataset))


def merged_since(connection: Connection, moment: int) -> list[Any]:
    """The experiment, the person and the variant of those who have kept the variant that they had as a guest."""
    columns = ("experiment", "person", "variant")
    return sql.select(connection, columns, "FROM log_participants WHERE merged_at > ?", max(moment, 0))
