"""Going back to a model's previous version, and releasing the hold that this puts on it."""

import asyncio
from dataclasses import replace

import numpy as np
from sqlalchemy import Connection

from app.artifacts import model_files
from app.artifacts.files import Damaged
from app.engine.models.base import Model
from app.errors import Conflict
from app.service.runtime.loaded import LoadedDataset
from app.service.service import Service
from app.store import datasets, factors, models
from app.store.datasets import Dataset
from app.store.edit import Edit, editing
from app.store.models import ModelRow


async def roll_back(service: Service, loaded: LoadedDataset, name: str) -> None:
    loaded.row(name)
    earlier, model = await asyncio.to_thread(_load_previous, service, loaded.dataset.name, name)
    unused = await service.write(_serve_previous, loaded.dataset.name, earlier, model)
    await asyncio.to_thread(service.installation.files.remove, unused)


def _previous(row: ModelRow | None, dataset: Dataset) -> ModelRow:
    if row is None or (earlier := row.previous_version(dataset)) is None:
        raise Conflict(
            "This model has no previous version. One is kept when a training replaces it, until a rollback uses it or "
            "an erasure purges it."
        )
    return earlier


def _load_previous(service: Service, name: str, model: str) -> tuple[ModelRow, Model]:
    files = service.installation.files
    with service.installation.database.reading() as connection:
        dataset = datasets.get(connection, name)
        earlier = _previous(models.every(connection, dataset).get(model), dataset)
    assert earlier.files
    try:
        files.ensure_kept(earlier.files)
        return earlier, model_files.load(files, earlier.files)
    except Damaged:
        raise Conflict("The previous version's files are missing, damaged or of an older release.") from None


def _serve_previous(connection: Connection, dataset: str, earlier: ModelRow, model: Model) -> str | None:
    """Returns the files that are no longer needed."""
    with editing(connection, dataset, data=False) as edit:
        row = models.every(connection, edit.dataset).get(earlier.name)
        if _previous(row, edit.dataset) != earlier:
            raise Conflict("The model was trained again during this call. See what its previous version now is.")
        # Servers put off loading a routine version, and this one is to serve at once.
        trained = {key: value for key, value in (earlier.trained or {}).items() if key != "routine"}
        models.save(connection, edit.dataset, replace(earlier, trained=trained, held=True))
        factors.remove(connection, edit.dataset, earlier.name)
        if earlier.definition.algorithm == "imported":
            _restore_factors(edit, earlier.name, model)
    return row.files if row else None


def _restore_factors(edit: Edit, name: str, model: Model) -> None:
    """The next training of an imported model starts from the stored factors, so those go back too."""
    arrays = model.fitted.arrays
    items = np.flatnonzero(arrays["described"])
    factors.store_at(edit, name, "items", items, arrays["items"][items])
    factors.store_at(edit, name, "users", arrays["users"], arrays["user_factors"])


def release(connection: Connection, dataset: str, name: str) -> None:
    """Lets a held model be retrained. It does nothing to any other."""
    row = models.every(connection, datasets.get(connection, dataset)).get(name)
    if row and row.held:
        with editing(connection, dataset, data=False) as edit:
            models.save(connection, edit.dataset, replace(row, held=False))
            edit.calls_for_retraining()
