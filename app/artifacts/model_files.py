"""A trained model as files."""

import numpy as np

from app.artifacts.files import Damaged, Files
from app.engine.fitting import Fitted
from app.engine.models.base import Model
from app.engine.registry import Definition
from app.errors import Problem


def write(files: Files, uid: str, definition: Definition, fitted: Fitted) -> str:
    for name, array in fitted.arrays.items():
        if not np.isfinite([array.min(initial=0), array.max(initial=0)]).all():
            raise Problem(f"Training gave numbers that are not finite, in {name!r}.")
    model, params = definition.resolve()
    # With every parameter spelled out, so that the files serve alike if a later release has other defaults.
    effective = {"algorithm": model.algorithm, "params": params.model_dump(mode="json")}
    return files.write(uid, "model", fitted.arrays, {"definition": effective, "metadata": fitted.metadata})


def load(files: Files, name: str) -> Model:
    arrays, saved = files.read(name)
    try:
        model, params = Definition(**saved["definition"]).resolve()
        return model(params, Fitted(arrays, saved["metadata"]))
    except (Problem, KeyError, ValueError) as error:
        raise Damaged(f"{name} does not hold a whole model: {error}") from error
