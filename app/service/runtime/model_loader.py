"""Loads the models that a dataset's rows name, and reports those whose files are damaged."""

import logging
from collections.abc import Callable, Mapping

from app.artifacts import model_files
from app.artifacts.files import Damaged
from app.artifacts.installation import Installation
from app.engine.fitting import Fitted
from app.engine.models.base import Model
from app.service.runtime.loaded import LoadedDataset
from app.store import datasets, models
from app.store.models import ModelRow

log = logging.getLogger("likewise")


def is_loaded(row: ModelRow, loaded: LoadedDataset) -> bool:
    """Whether `loaded` already serves the very model that this row describes."""
    serving = loaded.rows[row.name] if row.name in loaded.models else None
    return (
        serving is not None and serving.files == row.files and (bool(row.files) or serving.definition == row.definition)
    )


class ModelLoader:
    """`on_damage` is called with a dataset's name, once for each damaged model."""

    def __init__(self, installation: Installation, on_damage: Callable[[str], object]) -> None:
        self._installation, self._on_damage = installation, on_damage
        self._reported: set[str] = set()

    def load(self, name: str, rows: Mapping[str, ModelRow], before: LoadedDataset | None) -> dict[str, Model] | None:
        """The models by name, reusing those of `before`. None if one has been replaced since the rows were read."""
        serving = {}
        for row in rows.values():
            if before and is_loaded(row, before):
                serving[row.name] = before.models[row.name]
            elif not row.needs_training:
                algorithm, params = row.definition.resolve()
                serving[row.name] = algorithm(params, Fitted())
            elif row.files is not None:
                try:
                    serving[row.name] = model_files.load(self._installation.files, row.files)
                except Damaged as damage:
                    if not self._is_published(name, row):
                        return None
                    if before and row.name in before.models:
                        serving[row.name] = before.models[row.name]
                    if row.files not in self._reported:
                        self._reported.add(row.files)
                        log.warning("The model %s of %s will be trained again: %s", row.name, name, damage)
                        self._on_damage(name)
        return serving

    def _is_published(self, name: str, row: ModelRow) -> bool:
        with self._installation.database.reading() as connection:
            dataset = datasets.find(connection, name)
            return dataset is not None and models.every(connection, dataset).get(row.name) == row
