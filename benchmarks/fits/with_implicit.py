"""implicit, with BLAS held to one thread as its documentation asks."""

from typing import Any

import numpy as np
from implicit.cpu.als import AlternatingLeastSquares
from implicit.nearest_neighbours import CosineRecommender
from measuring import CONFIDENCE, FACTORS, ITERATIONS, NEIGHBORS, PENALTY, als_loss, ones, run, timed
from threadpoolctl import threadpool_limits


def als(data: Any) -> dict[str, float]:
    matrix = ones(data)
    model = AlternatingLeastSquares(FACTORS, PENALTY, CONFIDENCE, iterations=ITERATIONS, random_state=0)
    _, figures = timed(lambda: model.fit(matrix, show_progress=False))
    _, lists = timed(lambda: model.recommend(np.arange(matrix.shape[0]), matrix, N=10))
    return figures | {"loss": als_loss(matrix, model.user_factors, model.item_factors), "lists": lists["seconds"]}


def item_knn(data: Any) -> dict[str, float]:
    # It counts an item among its own neighbors.
    matrix, model = ones(data), CosineRecommender(K=NEIGHBORS + 1)
    _, figures = timed(lambda: model.fit(matrix, show_progress=False))
    return figures | {"check": float(model.similarity.sum() - model.similarity.diagonal().sum())}


if __name__ == "__main__":
    with threadpool_limits(1, "blas"):
        run(als=als, item_knn=item_knn)
