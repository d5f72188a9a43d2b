"""The results of evaluations, which outlast their jobs."""

from typing import Any

from sqlalchemy import Connection, delete, insert, select

from app.errors import NotFound
from app.store.datasets import Dataset
from app.store.tables import evaluations as table
from app.values import now


def add(connection: Connection, dataset: Dataset, result: dict[str, Any]) -> None:
    connection.execute(insert(table).values(dataset=dataset.id, id=result["id"], created_at=now(), result=result))


def newest(connection: Connection, dataset: Dataset, skip: int, limit: int) -> list[dict[str, Any]]:
    query = select(table.c.result).where(table.c.dataset == dataset.id).order_by(table.c.created_at.desc())
    return list(connection.scalars(query.offset(skip).limit(limit)))


def get(connection: Connection, dataset: Dataset, id_: str) -> dict[str, Any]:
    result: dict[str, Any] | None = connection.scalar(
        select(table.c.result).where(table.c.dataset == dataset.id, table.c.id == id_)
    )
    if result is None:
        raise NotFound(f"There is no finished evaluation {id_!r} in this dataset.")
    return result


def remove(connection: Connection, dataset: Dataset, id_: str) -> None:
    get(connection, dataset, id_)
    connection.execute(delete(table).where(table.c.dataset == dataset.id, table.c.id == id_))
