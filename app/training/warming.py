"""Has the kernels compiled ahead of their first use, by training the default models on made-up data."""

import numpy as np

from app.engine import kernels
from app.engine.data.catalog import Catalog, Item, Roster, User
from app.engine.data.interactions import Interactions
from app.engine.data.policy import Policy, Scale
from app.engine.data.world import World
from app.engine.models.base import FitContext
from app.engine.models.registry import BUILT_IN
from app.engine.ranking.recommend import Wishes, explanations, recommend
from app.values import RATING, now


def _world() -> World:
    """Just large enough for every compiled path."""
    random, size, count = np.random.default_rng(0), kernels.MANY_ITEMS + 1, 2 * kernels.MANY_ROWS
    user, item = np.divmod(random.choice(size * size, count, replace=False), size)
    columns = {"item": item, "type": item % 10 == 0, "value": 1 + item % 5, "time": np.arange(count), "order": 0 * item}
    catalog = Catalog().updated([Item(k, str(k), {"kind": str(k % 7)}) for k in range(size)], {"kind": "category"})
    (roster := Roster()).update([User(k, str(k), {}) for k in range(size)], {})
    return World.of(catalog, roster, Policy(Scale(1, 5), (RATING, "view")), Interactions.of(user, size, columns))


def compile_kernels() -> None:
    world, wishes = _world(), Wishes(10, now())
    for definition in BUILT_IN.values():
        algorithm, params = definition.resolve()
        model = algorithm(params, algorithm.fit(params, world, FitContext(hurried=True)))
        picks = recommend(model, world.subject(0), world, wishes)
        list(explanations(model, world.subject(0), world, wishes, picks))
