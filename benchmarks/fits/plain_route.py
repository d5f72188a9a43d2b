"""What one would wire up: a FastAPI route around implicit's ALS. `plain_route.py DATA.npz PORT` serves it."""

import sys
from typing import Any

import numpy as np
import uvicorn
from fastapi import FastAPI
from implicit.cpu.als import AlternatingLeastSquares
from measuring import CONFIDENCE, FACTORS, PENALTY, ones
from threadpoolctl import threadpool_limits

threadpool_limits(1, "blas")
matrix, app = ones(np.load(sys.argv[1])), FastAPI()
model = AlternatingLeastSquares(FACTORS, PENALTY, CONFIDENCE, random_state=0)
model.fit(matrix, show_progress=False)


@app.get("/users/{user}/recommendations")
def recommend(user: int, n: int = 10) -> dict[str, Any]:
    items, scores = model.recommend(user, matrix[user], N=n)
    return {"results": [{"id": str(i), "score": s} for i, s in zip(items.tolist(), scores.tolist(), strict=True)]}


@app.get("/health/ready")
def is_ready() -> None:
    pass


uvicorn.run(app, port=int(sys.argv[2]), access_log=False, log_level="warning")
