"""Recent logins, which the list log has yet to follow."""

from sqlalchemy import Connection, delete, insert, select

from app.store.datasets import Dataset
from app.store.edit import Edit
from app.store.erasures import person_of
from app.store.tables import merges as table
from app.values import DAY

KEPT_FOR = 7 * DAY
TRIMMED_EVERY = 100


def record(edit: Edit, guest: str, user: str) -> None:
    dataset = edit.dataset
    people = {"guest": person_of(dataset, guest), "person": person_of(dataset, user)}
    edit.connection.execute(
        insert(table).values(dataset=dataset.id, version=dataset.version, merged_at=edit.began_at, **people)
    )
    if dataset.version % TRIMMED_EVERY == 0:
        edit.connection.execute(
            delete(table).where(table.c.dataset == dataset.id, table.c.merged_at < edit.began_at - KEPT_FOR)
        )


def since(connection: Connection, dataset: Dataset, version: int) -> list[tuple[int, int, int]]:
    """The guest, the person and the time of each login after this version, in order."""
    query = select(table.c.guest, table.c.person, table.c.merged_at).order_by(table.c.version)
    return list(map(tuple, connection.execute(query.where(table.c.dataset == dataset.id, table.c.version > version))))
