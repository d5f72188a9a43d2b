"""Factors that were computed elsewhere."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
from sqlalchemy import Connection, delete, insert, select

from app.engine.arrays import Floats, Ints
from app.engine.fitting import GivenFactors
from app.store.datasets import Dataset
from app.store.edit import Edit, batches
from app.store.tables import factors as table
from app.values import Side

DOUBLE = "<f8"


def store(edit: Edit, model: str, side: Side, vectors: Mapping[str, Sequence[float]]) -> None:
    """Stores the factors of one side of a model, by id. Unknown users or items are created."""
    store_at(edit, model, side, edit.positions(side, list(vectors)), vectors.values())


def store_at(edit: Edit, model: str, side: Side, positions: Ints, vectors: Iterable[Sequence[float]]) -> None:
    owner = {"dataset": edit.dataset.id, "model": model, "side": side}
    pairs = list(zip(positions.tolist(), vectors, strict=True))
    for batch in batches(pairs):
        rows = [{**owner, "position": at, "vector": np.array(vector, DOUBLE).tobytes()} for at, vector in batch]
        edit.connection.execute(insert(table), rows)


def read(connection: Connection, dataset: Dataset, model: str) -> GivenFactors | None:
    def side(name: Side) -> tuple[Ints, Floats]:
        chosen = (table.c.dataset == dataset.id, table.c.model == model, table.c.side == name)
        rows = connection.execute(
            select(table.c.position, table.c.vector).where(*chosen).order_by(table.c.position)
        ).all()
        return np.array([row.position for row in rows], np.int32), np.frombuffer(
            b"".join(r.vector for r in rows), DOUBLE
        )

    (items, item_factors), (users, user_factors) = side("items"), side("users")
    if not len(items):
        return None
    width = len(item_factors) // len(items)
    return GivenFactors(items, item_factors.reshape(-1, width), users, user_factors.reshape(-1, width))


def of_user(connection: Connection, dataset: Dataset, position: int) -> dict[str, list[float]]:
    """By model."""
    chosen = (table.c.dataset == dataset.id, table.c.side == "users", table.c.position == position)
    rows = connection.execute(select(table.c.model, table.c.vector).where(*chosen))
    return {model: np.frombuffer(vector, DOUBLE).tolist() for model, vector in rows}


def remove(connection: Connection, dataset: Dataset, model: str) -> None:
    connection.execute(delete(table).where(table.c.dataset == dataset.id, table.c.model == model))


def remove_user(edit: Edit, position: int) -> None:
    chosen = (table.c.dataset == edit.dataset.id, table.c.side == "users", table.c.position == position)
    edit.connection.execute(delete(table).where(*chosen))
