# /// script
# requires-python = ">=3.11,<3.13"
# dependencies = ["rectools==0.19.0"]
# ///
"""RecTools, in an environment of its own, since it needs numpy 1."""

from typing import Any

import numpy as np
import pandas as pd
from measuring import EASE_PENALTY, run, timed
from rectools.dataset import Dataset
from rectools.models import EASEModel


def ease(data: Any) -> dict[str, float]:
    columns = {"user_id": data["user"], "item_id": data["item"], "weight": 1.0, "datetime": pd.Timestamp(0)}
    dataset, model = Dataset.construct(pd.DataFrame(columns)), EASEModel(regularization=EASE_PENALTY)
    _, figures = timed(lambda: model.fit(dataset))
    return figures | {"check": float(np.abs(model.weight).sum(dtype=np.float64))}


if __name__ == "__main__":
    run(ease=ease)
