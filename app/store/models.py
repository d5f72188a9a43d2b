"""Which models a dataset has, and which files serve each."""

from dataclasses import dataclass, fields, replace
from typing import Any

from sqlalchemy import Connection, bindparam, delete, insert, select

from app.engine.registry import ALGORITHMS, BUILT_IN, Definition
from app.errors import Invalid
from app.store import factors
from app.store.datasets import Dataset
from app.store.tables import models as table
from app.values import DAY

NEVER = -1
MAX_MODELS = 200
# After this long, an automatic retraining is published even if it seems worse.
LONGEST_REJECTION = DAY


@dataclass(frozen=True)
class ModelRow:
    """See `tables.models`."""

    name: str
    definition: Definition
    files: str | None = None
    trained: dict[str, Any] | None = None
    reason: str | None = None
    attempted_version: int = NEVER
    basis: dict[str, Any] | None = None
    previous: dict[str, Any] | None = None
    rejected: dict[str, Any] | None = None
    held: bool = False

    @property
    def folders(self) -> list[str]:
        """The files that serve and those of the previous version."""
        return [name for name in (self.files, (self.previous or {}).get("files")) if name]

    @property
    def version(self) -> int:
        """The version of the dataset that the serving files were trained on, or 0 if there are none."""
        return int(self.basis["version"] if self.basis else self.attempted_version) if self.files else 0

    @property
    def serves_its_definition(self) -> bool:
        return self.basis is None or self.basis["definition"] == self.definition.model_dump()

    @property
    def learns_from_rows(self) -> bool:
        return self.needs_training and self.definition.algorithm != "imported"

    @property
    def rejected_until(self) -> int | None:
        return self.rejected["since"] + LONGEST_REJECTION if self.rejected else None

    @property
    def is_provisional(self) -> bool:
        return bool(self.trained and self.trained.get("provisional"))

    @property
    def needs_training(self) -> bool:
        return ALGORITHMS[self.definition.algorithm].needs_training

    def is_stale(self, dataset: Dataset) -> bool:
        is_behind = self.attempted_version < dataset.data_version or self.rejected is not None
        return self.needs_training and (is_behind or self.is_provisional)

    def predates_erasure(self, dataset: Dataset) -> bool:
        """Whether its files may hold a user who has since been erased."""
        return (self.basis["erasures"] if self.basis else 0) != dataset.erasures

    def is_held(self, dataset: Dataset) -> bool:
        """An erasure ends a hold, since the files must be replaced."""
        return self.held and not self.predates_erasure(dataset)

    def previous_version(self, dataset: Dataset) -> "ModelRow | None":
        """The row as it was before the last training, unless an erasure has come since."""
        if self.previous is None:
            return None
        basis = self.previous["basis"]
        row = ModelRow(
            self.name, Definition(**basis["definition"]), attempted_version=basis["version"], **self.previous
        )
        return None if row.predates_erasure(dataset) else row

    def without_purged(self, dataset: Dataset) -> "ModelRow":
        return self if self.previous_version(dataset) else replace(self, previous=None)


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
