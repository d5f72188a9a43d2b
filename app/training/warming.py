"""Has the kernels compiled ahead of their first use, by training the default models on made-up data."""

import numpy as np

from app.engine import kernels
from app.engine.data.catalog import Catalog, Item, User, UserIndex
from app.engine.data.interactions import Interactions
from app.engine.data.policy import Policy, Scale
from app.engine.data.state import DatasetState
from app.engine.fitting import FitContext
from app.engine.pipeline import RankingOptions, recommend
from app.engine.registry import BUILT_IN
from app.values import RATING, now


def _state() -> DatasetState:
    """Just large enough for every compiled path."""
    random, size, count = np.random.default_rng(0), kernels.MANY_ITEMS + 1, 100_000
    user, item = np.divmod(random.choice(size * size, count, replace=False), size)
    columns = {"item": item, "type": item % 10 == 0, "value": 1 + item % 5, "time": np.arange(count), "order": 0 * item}
    catalog = Catalog().updated([Item(k, str(k), {"kind": str(k % 7)}) for k in range(size)], {"kind": "category"})
    (user_index := UserIndex()).update([User(k, str(k), {}) for k in range(size)], {})
    return DatasetState.of(
        catalog, user_index, Policy(Scale(1, 5), (RATING, "view")), Interactions.of(user, size, columns)
    )


def compile_kernels() -> None:
    state, ranking = _state(), RankingOptions(10, now())
    for definition in BUILT_IN.values():
        algorithm, params = definition.resolve()
        model = algorithm(params, algorithm.fit(params, state, FitContext(hurried=True)))
        list(recommend(model, state.query(0), state, ranking).explanations())
