"""What one would wire up: FastAPI routes around implicit's ALS. `plain_route.py DATA.npz PORT [hnsw]` serves them.

With `hnsw` there is a second route, which searches an HNSW index of the items' factors.
"""

import sys
from typing import Any

import numpy as np
import uvicorn
from fastapi import FastAPI
from implicit.cpu.als import AlternatingLeastSquares
from measuring import CONFIDENCE, FACTORS, PENALTY, ones
from threadpoolctl import threadpool_limits

# The links of each item and the width of the search, in building and in asking. More would be slower and more exact.
LINKS, BUILDING_WIDTH, ASKING_WIDTH = 16, 40, 100

threadpool_limits(1, "blas")
matrix, app = ones(np.load(sys.argv[1])), FastAPI()
# How well it is fitted has no part in how fast it answers.
model = AlternatingLeastSquares(FACTORS, PENALTY, CONFIDENCE, iterations=5, random_state=0)
model.fit(matrix, show_progress=False)


def reply(items: np.ndarray, scores: np.ndarray) -> dict[str, Any]:
    return {"results": [{"id": str(i), "score": s} for i, s in zip(items.tolist(), scores.tolist(), strict=True)]}


@app.get("/users/{user}/recommendations")
def recommend(user: int, n: int = 10) -> dict[str, Any]:
    return reply(*model.recommend(user, matrix[user], N=n))


if sys.argv[3:]:
    import faiss

    index = faiss.IndexHNSWFlat(FACTORS, LINKS, faiss.METRIC_INNER_PRODUCT)
    index.hnsw.efConstruction, index.hnsw.efSearch = BUILDING_WIDTH, ASKING_WIDTH
    index.add(model.item_factors)
    faiss.omp_set_num_threads(1)

    @app.get("/users/{user}/nearest")
    def nearest(user: int, n: int = 10) -> dict[str, Any]:
        seen = matrix[user].indices
        scores, items = index.search(model.user_factors[user][None], n + len(seen))
        new = np.flatnonzero(~np.isin(items[0], seen))[:n]
        return reply(items[0, new], scores[0, new])


@app.get("/health/ready")
def is_ready() -> None:
    pass


uvicorn.run(app, port=int(sys.argv[2]), access_log=False, log_level="warning")
