"""Likewise's engine, from histories that are mapped from a file, as its trainer has them.

Each case first runs on a part of the data, untimed, so that its kernels are loaded.
"""

from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from measuring import (
    CONFIDENCE,
    EASE_PENALTY,
    FACTORS,
    ITERATIONS,
    NEIGHBORS,
    PENALTY,
    USER_NEIGHBORS,
    als_loss,
    run,
    timed,
)

from app.artifacts.files import Files
from app.engine.data.catalog import Catalog, Item, User, UserIndex
from app.engine.data.interactions import Interactions
from app.engine.data.policy import Policy, Scale
from app.engine.data.state import DatasetState
from app.engine.fitting import FitContext
from app.engine.pipeline import RankingOptions, recommend_many
from app.engine.predict import predict
from app.engine.registry import Definition
from app.values import UNDATED, now

WARM_UP_ROWS = 60_000


def state_of(user: np.ndarray, item: np.ndarray, rating: np.ndarray | None = None) -> DatasetState:
    columns = {"type": int(rating is None), "value": 1 if rating is None else rating, "time": UNDATED, "order": 0}
    columns = {name: np.broadcast_to(values, len(user)) for name, values in columns.items()}
    with TemporaryDirectory() as folder:
        files = Files(Path(folder))
        name = files.write("set", "snapshot", vars(Interactions.of(user, user.max() + 1, columns | {"item": item})), {})
        rows = Interactions(**files.read(name)[0])
    catalog, user_index = Catalog().updated([Item(k, str(k), {}) for k in range(item.max() + 1)], {}), UserIndex()
    user_index.update([User(k, str(k), {}) for k in range(rows.users)], {})
    return DatasetState.of(catalog, user_index, Policy(Scale(1, 5), ("rating", "watch")), rows)


def fitted(state: DatasetState, algorithm: str, preset: Any = None, **params: Any) -> Any:
    model, resolved = Definition(algorithm=algorithm, params=params, preset=preset).resolve()
    return model(resolved, model.fit(resolved, state, FitContext()))


def measured(
    work: Callable[[DatasetState], Any], *columns: Callable[[], np.ndarray]
) -> tuple[DatasetState, Any, dict[str, float]]:
    work(state_of(*(column()[:WARM_UP_ROWS] for column in columns)))
    state = state_of(*(column() for column in columns))
    return state, *timed(lambda: work(state))


def of_pairs(
    data: Any, algorithm: str, preset: Any = None, **params: Any
) -> tuple[DatasetState, Any, dict[str, float]]:
    return measured(
        lambda state: fitted(state, algorithm, preset, **params), lambda: data["user"], lambda: data["item"]
    )


def als(data: Any) -> dict[str, float]:
    """From its larger starting values it takes a few more rounds to reach the same loss."""
    params = {"factors": FACTORS, "iterations": ITERATIONS + 3, "alpha": CONFIDENCE - 1, "regularization": PENALTY}
    state, model, figures = of_pairs(data, "als", **params)

    def lists(users: int) -> int:
        return sum(
            map(
                len,
                recommend_many(
                    model, map(state.query, range(users)), state, RankingOptions(10, now(), exclude_seen=True)
                ),
            )
        )

    lists(200)
    count, listing = timed(lambda: lists(len(state.user_index)))
    assert count == 10 * len(state.user_index)
    loss = als_loss(state.matrix("evidence"), model.fold_in(state.evidence), model.items)
    return figures | {"loss": loss, "lists": listing["seconds"]}


def item_knn(data: Any) -> dict[str, float]:
    _, model, figures = of_pairs(data, "item-knn", k=NEIGHBORS, shrinkage=0)
    return figures | {"check": float(model.nearest.sum())}


def ease(data: Any) -> dict[str, float]:
    _, model, figures = of_pairs(data, "ease", "textbook", regularization=EASE_PENALTY)
    return figures | {"check": float(np.abs(model.item_weights.data).sum(dtype=np.float64))}


def user_knn(data: Any) -> dict[str, float]:
    held = data["held"]
    by_user = np.flatnonzero(held)[np.argsort(data["user"][held], kind="stable")]
    users, starts = np.unique(data["user"][by_user], return_index=True)
    asked = list(zip(users.tolist(), np.split(data["item"][by_user], starts[1:]), strict=True))

    def work(state: DatasetState) -> list[float | None]:
        params = {"k": USER_NEIGHBORS, "neighborhood": "per-item", "center": "mean", "clip": True}
        model = fitted(state, "user-knn", "textbook", **params)
        return [
            prediction.rating
            for user, items in asked
            if user < len(state.user_index)
            for prediction in predict(model, state.query(user), state, items, explain=False)
        ]

    _, ratings, figures = measured(work, *(lambda name=name: data[name][~held] for name in ("user", "item", "rating")))
    return figures | {"check": float(np.sqrt(np.mean((np.array(ratings) - data["rating"][by_user]) ** 2)))}


if __name__ == "__main__":
    run(als=als, item_knn=item_knn, ease=ease, user_knn=user_knn)
