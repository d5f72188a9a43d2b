"""Each side of a comparison runs in a process of its own: `SCRIPT CASE DATA.npz` prints its figures as JSON."""

import json
import re
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from scipy.sparse import csr_matrix

FACTORS, ITERATIONS, CONFIDENCE, PENALTY = 64, 15, 4.0, 25.0
NEIGHBORS, EASE_PENALTY, USER_NEIGHBORS = 100, 500.0, 40


def _peak_megabytes() -> float:
    return int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]) * 1024 / 1e6


def timed(work: Callable[[], Any]) -> tuple[Any, dict[str, float]]:
    Path("/proc/self/clear_refs").write_text("5")
    before, started = _peak_megabytes(), time.perf_counter()
    result = work()
    seconds = time.perf_counter() - started
    return result, {"seconds": seconds, "megabytes": _peak_megabytes(), "growth": _peak_megabytes() - before}


def ones(data: Any) -> csr_matrix:
    return csr_matrix((np.ones(len(user := data["user"]), np.float32), (user, data["item"])))


def als_loss(matrix: Any, users: np.ndarray, items: np.ndarray) -> float:
    """Σ confidence × (preference − score)² over every cell, plus the penalty, for each observed pair."""
    users, items, pairs = users.astype(np.float64), items.astype(np.float64), matrix.tocoo()
    loss = np.sum((users.T @ users) * (items.T @ items)) + PENALTY * (np.sum(users**2) + np.sum(items**2))
    for start in range(0, pairs.nnz, 100_000):
        part = slice(start, start + 100_000)
        scores = np.einsum("ij,ij->i", users[pairs.row[part]], items[pairs.col[part]])
        loss += np.sum(CONFIDENCE * (1 - scores) ** 2 - scores**2)
    return float(loss / pairs.nnz)


def run(**cases: Callable[[Any], dict[str, float]]) -> None:
    print(json.dumps(cases[sys.argv[1]](np.load(sys.argv[2]))))
