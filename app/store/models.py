"""Which models a dataset has, and which files serve each."""

from dataclasses import dataclass, fields
from typing import Any

from sqlalchemy import Connection, bindparam, delete, insert, select

from app.engine.registry import ALGORITHMS, BUILT_IN, Definition
from app.errors import Invalid
from app.store import factors
from app.store.datasets import Dataset
from app.store.tables import models as table

NEVER = -1
MAX_MODELS = 200


@dataclass(frozen=True)
class ModelRow:
    """See `tables.models`."""

    name: str
    definition: Definition
    files: str | None = None
    trained: dict[str, Any] | None = None
    reason: str | None = None
    attempted_version: int = NEVER

    @property
    def is_provisional(self) -> bool:
        return bool(self.trained and self.trained.get("provisional"))

    @property
    def needs_training(self) -> bool:
        return ALGORITHMS[self.definition.algorithm].needs_training

    def is_stale(self, dataset: Dataset) -> bool:
        return self.needs_training and (self.attempted_version < dataset.data_version or self.is_provisional)


_OF_DATASET = select(*(table.c[part.name] for part in fields(ModelRow))).where(table.c.dataset == bindparam("dataset"))


def every(connection: Connection, dataset: Dataset) -> dict[str, ModelRow]:
    """The dataset's models by name, including the built-in ones that have no row because they are not yet trained."""
    found = {name: ModelRow(name, definition) for name, definition in BUILT_IN.items()}
    for name, definition, *state in sorted(
        connection.execute(_OF_DATASET, {"dataset": dataset.id}), key=lambda row: row[0]
    ):
        found[name] = ModelRow(name, Definition(**definition), *state)
    return found


def save(connection: Connection, dataset: Dataset, row: ModelRow) -> None:
    values = vars(row) | {"definition": row.definition.model_dump()}
    chosen = table.update().where(table.c.dataset == dataset.id, table.c.name == row.name)
    if not connection.execute(chosen.values(values)).rowcount:
        if row.name not in BUILT_IN and len(every(connection, dataset)) >= MAX_MODELS:
            raise Invalid(f"A dataset has at most {MAX_MODELS} models. Delete one.")
        connection.execute(insert(table).values(dataset=dataset.id, **values))


def remove(connection: Connection, dataset: Dataset, name: str) -> None:
    connection.execute(delete(table).where(table.c.dataset == dataset.id, table.c.name == name))
    factors.remove(connection, dataset, name)
