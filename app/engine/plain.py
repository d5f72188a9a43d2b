"""The vectors behind the plain textbook figures: the current data, with no model, weights or scaling."""

from functools import lru_cache

from app.engine.catalog import Catalog, Roster
from app.engine.features import Vocabulary
from app.engine.vectors import Vectors
from app.engine.world import World
from app.values import Side


def plain_vectors(world: World, side: Side, on: str) -> Vectors:
    if on == "ratings":
        return _of_ratings(world, side)
    return _of_attributes(world.catalog, 0) if side == "items" else _of_attributes(world.roster, world.roster.revision)


@lru_cache(maxsize=2)
def _of_ratings(world: World, side: Side) -> Vectors:
    by_user = world.matrix(world.signal("ratings"))
    return Vectors(by_user, "users") if side == "users" else Vectors(by_user.T.tocsr(), "items", by_user)


@lru_cache(maxsize=2)
def _of_attributes(owner: Catalog | Roster, revision: int) -> Vectors:
    records, types = owner.attributes, owner.types
    return Vectors(Vocabulary.fit(records, types, scaled=False).encode(records, types), "complete")
