"""The data of the speed benchmarks, as arrays of users, items and ratings."""

from pathlib import Path

import numpy as np
import polars as pl


def synthetic(rows: int) -> dict[str, np.ndarray]:
    """Distinct pairs. A user for every 50, of log-normal activity, and an item for every 200, of weight 1/(rank+10)."""
    random, users, items = np.random.default_rng(0), rows // 50, rows // 200
    activity, weight = random.lognormal(0, 1, users), random.permutation(1 / (np.arange(items) + 10))
    pairs = np.zeros(0, np.int64)
    while len(pairs) < rows:
        user = random.choice(users, rows // 4, p=activity / activity.sum())
        pairs = np.union1d(pairs, user * items + random.choice(items, rows // 4, p=weight / weight.sum()))
    pairs = random.permutation(pairs)[:rows]
    return {"user": (pairs // items).astype(np.int32), "item": (pairs % items).astype(np.int32)}


def catalog(items: int) -> pl.DataFrame:
    random = np.random.default_rng(0)
    return pl.DataFrame(
        {
            "item_id": np.arange(items),
            "category": [f"c{k}" for k in random.integers(40, size=items)],
            "price": random.lognormal(3, 1, items).round(2),
        }
    )


def _numbered(table: pl.DataFrame) -> dict[str, np.ndarray]:
    columns = (np.unique(column.to_numpy(), return_inverse=True)[1].astype(np.int32) for column in table[:, :2])
    return dict(zip(("user", "item"), columns, strict=True))


def ml_1m_pairs(data: Path) -> dict[str, np.ndarray]:
    return _numbered(pl.read_csv(data / "ml-1m-pairs/pairs.csv.gz"))


def ml_100k(data: Path) -> dict[str, np.ndarray]:
    """With a random fifth marked as the pairs to predict."""
    table = pl.read_csv(data / "ml-100k/u.data", separator="\t", has_header=False)
    held = np.random.default_rng(0).permutation(len(table)) < 20_000
    return _numbered(table) | {"rating": table[:, 2].to_numpy().astype(np.float64), "held": held}
