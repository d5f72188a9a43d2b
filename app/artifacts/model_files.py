"""A trained model as files."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from app.artifacts.files import Damaged, Files
from app.engine.arrays import Arrays
from app.engine.fitting import Fitted
from app.engine.models.base import Model
from app.engine.registry import Definition
from app.errors import Problem

# Items that training left out have equal entries in every array. Where at most this share of an array's entries differ
# from the one before, it is stored as runs. Any other array is stored whole, so that workers can share its memory.
RUNS_BELOW, FEWEST_ITEMS = 0.4, 5000
RUN_LENGTHS = ".run_lengths"


def _as_runs(arrays: Arrays, items: int) -> Arrays:
    stored = dict(arrays)
    for name, array in arrays.items():
        if items >= FEWEST_ITEMS and array.ndim and len(array) in (items, items + 1):
            starts = np.flatnonzero(np.append(True, (array[1:] != array[:-1]).reshape(len(array) - 1, -1).any(axis=1)))
            if len(starts) < RUNS_BELOW * items:
                stored |= {name: array[starts], name + RUN_LENGTHS: np.diff(starts, append=len(array)).astype(np.int32)}
    return stored


def _expanded(entries: NDArray[Any], lengths: NDArray[Any]) -> NDArray[Any]:
    """Zeros are not written, so their pages take no memory."""
    run = np.repeat(np.arange(len(entries)), lengths)
    filled = np.flatnonzero(np.count_nonzero(entries.reshape(len(entries), -1), axis=1)[run])
    array = np.zeros((len(run), *entries.shape[1:]), entries.dtype)
    array[filled] = entries[run[filled]]
    array.flags.writeable = False
    return array


def write(files: Files, uid: str, definition: Definition, fitted: Fitted, items: int = 0) -> str:
    """`items` is the size of the catalog."""
    for name, array in fitted.arrays.items():
        if not np.isfinite([array.min(initial=0), array.max(initial=0)]).all():
            raise Problem(f"Training gave numbers that are not finite, in {name!r}.")
    model, params = definition.resolve()
    # With every parameter spelled out, so that the files serve alike if a later release has other defaults.
    effective = {"algorithm": model.algorithm, "params": params.model_dump(mode="json")}
    return files.write(
        uid, "model", _as_runs(fitted.arrays, items), {"definition": effective, "metadata": fitted.metadata}
    )


def load(files: Files, name: str) -> Model:
    stored, saved = files.read(name)
    arrays = {
        key: _expanded(array, stored[key + RUN_LENGTHS]) if key + RUN_LENGTHS in stored else array
        for key, array in stored.items()
        if not key.endswith(RUN_LENGTHS)
    }
    try:
        model, params = Definition(**saved["definition"]).resolve()
        return model(params, Fitted(arrays, saved["metadata"]))
    except (Problem, KeyError, ValueError) as error:
        raise Damaged(f"{name} does not hold a whole model: {error}") from error
