"""Surprise."""

from typing import Any

import numpy as np
from measuring import USER_NEIGHBORS, run, timed
from surprise import Dataset, KNNWithMeans, Reader, accuracy


def user_knn(data: Any) -> dict[str, float]:
    rows = list(zip(*(data[name].tolist() for name in ("user", "item", "rating")), strict=True))
    known, held = ([rows[k] for k in np.flatnonzero(part)] for part in (~data["held"], data["held"]))
    training = Dataset(Reader(rating_scale=(1, 5))).construct_trainset([(*row, None) for row in known])
    model = KNNWithMeans(USER_NEIGHBORS, sim_options={"name": "pearson", "user_based": True}, verbose=False)
    predictions, figures = timed(lambda: model.fit(training).test(held))
    return figures | {"check": accuracy.rmse(predictions, verbose=False)}


if __name__ == "__main__":
    run(user_knn=user_knn)
