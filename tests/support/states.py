"""Small dataset states for the engine, with no database."""

import numpy as np

from app.engine.data.catalog import Catalog, Item, User, UserIndex
from app.engine.data.interactions import Interactions
from app.engine.data.policy import Policy, Scale
from app.engine.data.state import DatasetState
from app.engine.fitting import FitContext
from app.engine.registry import Definition
from app.values import DAY

TYPES = ("rating", "purchase", "view", "dislike", "impression")


def interactions(rows, users=None):
    """Rows are (user, item, type, value, time, order). With no times they are a day apart, and all of one order."""
    rows = [(*row, *(k * DAY, 1)[len(row) - 4 :]) for k, row in enumerate(rows)]
    user, item, types, value, time, order = (list(column) for column in zip(*rows, strict=True)) if rows else ([],) * 6
    columns = {"item": item, "type": list(map(TYPES.index, types)), "value": value, "time": time, "order": order}
    return Interactions.of(np.array(user, int), users or max(user, default=0) + 1, columns)


def state_of(rows, attributes=(), types=None, items=0, people=(), people_types=None):
    history = interactions(rows, max(len(people), max((row[0] for row in rows), default=0) + 1))
    size = max(items, len(attributes), int(history.item.max(initial=-1)) + 1)
    described = [Item(k, f"i{k}", attributes[k] if k < len(attributes) else {}, version=1) for k in range(size)]
    user_index = UserIndex()
    user_index.update(
        [User(k, f"u{k}", people[k] if k < len(people) else {}) for k in range(history.users)], people_types or {}
    )
    policy = Policy(Scale.inferred(history.ratings), TYPES)
    return DatasetState.of(Catalog().updated(described, types or {}), user_index, policy, history)


def state_of_matrix(matrix, **more):
    """NaN is not rated."""
    rows = [(u, i, "rating", matrix[u, i]) for u, i in zip(*np.nonzero(~np.isnan(matrix)), strict=True)]
    return state_of(rows, items=matrix.shape[1], people=[{}] * len(matrix), **more)


def random_ratings(seed, users=14, items=11, density=0.6):
    random = np.random.default_rng(seed)
    ratings = np.round(random.uniform(1, 5, (users, items)), 3)
    return np.where(random.random((users, items)) < density, ratings, np.nan)


def two_tastes(signal, seed=0, users=60, items=24):
    """Even users like even items, and odd users odd ones. `signal` is stars, likes, events or mixed."""
    random, rows = np.random.default_rng(seed), []
    for user in range(users):
        for item in random.permutation(items).tolist():
            liked = item % 2 == user % 2
            if random.random() > (0.6 if liked else 0.12):
                continue
            kind = random.choice(["stars", "events"]) if signal == "mixed" else signal
            if kind == "stars":
                rows.append((user, item, "rating", random.choice([4, 5] if liked else [1, 2])))
            elif kind == "likes":
                rows.append((user, item, "rating", 1 if liked else -1))
            else:
                rows.append((user, item, "purchase" if liked else random.choice(["dislike", "impression"]), 1))
    attributes = [{"kind": ["even", "odd"][k % 2], "tags": [f"t{k % 3}"], "price": k % 5} for k in range(items)]
    people = [{"side": ["even", "odd"][k % 2], "age": 20 + k % 7} for k in range(users)]
    types = {"kind": "category", "tags": "tags", "price": "number"}
    return state_of(rows, attributes, types, people=people, people_types={"side": "category", "age": "number"})


def shop(users=240, aisles=6, seed=0):
    """Weekly orders. Customers keep to two aisles of ten items, and buy the first item of their first aisle often."""
    random, rows = np.random.default_rng(seed), []
    for user in range(users):
        own = [user % aisles, (user + 1 + user // aisles % (aisles - 1)) % aisles]
        for order, week in enumerate(sorted(random.choice(30, random.integers(3, 9), replace=False)), 1):
            items = set(10 * random.choice(own) + 1 + random.choice(9, 2, replace=False))
            items |= {10 * own[0]} if random.random() < 0.8 else set()
            rows += [(user, item, "purchase", 1, (7 * week + user % 7) * DAY, order) for item in sorted(items)]
    return state_of(rows, [{"aisle": f"a{k // 10}"} for k in range(10 * aisles)], {"aisle": "category"})


def fitted(state, algorithm, preset=None, context=None, **params):
    model, resolved = Definition(algorithm=algorithm, params=params, preset=preset).resolve()
    return model(resolved, model.fit(resolved, state, context or FitContext()))
