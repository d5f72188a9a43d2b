"""The data of the speed benchmarks, as arrays of users, items and ratings."""

import time
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import polars as pl

# About so many items share a niche, and a user has this share of their rows in their own few niches.
NICHE_SIZE, NICHES_OF_A_USER, IN_NICHE = 250, 3, 0.85
DAYS, ROWS_AT_ONCE = 180, 5_000_000


def _niches(items: int) -> int:
    """Item i is in the niche i modulo this, and is the more popular there the lower it is."""
    return max(items // NICHE_SIZE, 1)


def _ranks(random: np.random.Generator, count: int, size: int, offset: float) -> np.ndarray:
    """Ranks under `size`, each as likely as 1 / (rank + offset)."""
    return np.minimum(offset * ((size / offset + 1) ** random.random(count) - 1), size - 1).astype(np.int64)


def synthetic_parts(rows: int, users: int, items: int, seed: int = 0) -> Iterator[dict[str, np.ndarray]]:
    """Simulated events, in runs of users, with `user`, `item` and `time` in seconds. A few are repeats.

    Users differ in activity by a log-normal law, and each has three niches. A visit of about four events keeps to one
    niche, but for some strays. Niches and the items in them differ in popularity by Zipf's law.
    """
    random, niches, end = np.random.default_rng(seed), _niches(items), int(time.time()) // 86_400 * 86_400
    activity = random.lognormal(0, 1, users)
    counts = 1 + random.multinomial(rows - users, activity / activity.sum())
    tastes = _ranks(random, users * NICHES_OF_A_USER, niches, max(niches / 20, 1)).reshape(users, -1)
    for own in np.array_split(np.arange(users), -(-rows // ROWS_AT_ONCE)):
        user = np.repeat(own, counts[own])
        begins = (np.diff(user, prepend=-1) != 0) | (random.random(len(user)) < 0.25)
        visit, starts = np.cumsum(begins) - 1, np.flatnonzero(begins)
        niche = tastes[user[starts], random.integers(NICHES_OF_A_USER, size=len(starts))][visit]
        in_niche = niche + niches * _ranks(random, len(user), items // niches, 3)
        item = np.where(random.random(len(user)) < IN_NICHE, in_niche, _ranks(random, len(user), items, 10))
        moment = (
            end - random.integers(3600, DAYS * 86_400, len(starts))[visit] + 40 * (np.arange(len(user)) - starts[visit])
        )
        yield {"user": user.astype(np.int32), "item": item.astype(np.int32), "time": moment}


def synthetic(rows: int, users: int | None = None, items: int | None = None) -> dict[str, np.ndarray]:
    """By default with a user for every 50 rows and an item for every 200."""
    parts = list(synthetic_parts(rows, users or rows // 50, items or rows // 200))
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def distinct_pairs(events: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    pairs = np.unique(events["user"].astype(np.int64) << 32 | events["item"])
    return {"user": (pairs >> 32).astype(np.int32), "item": pairs.astype(np.int32)}


def write_events(path: Path, parts: Iterable[dict[str, np.ndarray]]) -> Path:
    names = {"user": "user_id", "item": "item_id", "time": "timestamp"}
    with path.open("wb") as file:
        for k, part in enumerate(parts):
            pl.DataFrame({names[name]: column for name, column in part.items()}).write_csv(file, include_header=not k)
    return path


def catalog(items: int) -> pl.DataFrame:
    """A niche lies in one of 40 categories, and a title has its word. One item in a thousand is of each `supplier`."""
    random, niche = np.random.default_rng(0), np.arange(items) % _niches(items)
    words = (f"kind{kind} style{style}" for kind, style in zip(niche, _ranks(random, items, 2000, 10), strict=True))
    return pl.DataFrame(
        {
            "item_id": np.arange(items),
            "title": list(words),
            "category": [f"c{k}" for k in niche % 40],
            "supplier": [f"s{k}" for k in random.integers(1000, size=items)],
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
