"""Popularity: the sum of everyone's evidence for an item."""

from app.engine.arrays import Floats, Ints
from app.engine.models.base import FitContext, Fitted, Model, Params
from app.engine.reasons import Explanation, single
from app.engine.subject import Subject
from app.engine.world import World


class PopularParams(Params):
    pass


class Popular(Model):
    """It reads the live tallies, so there is nothing to train."""

    algorithm = "popular"
    Parameters = PopularParams

    @classmethod
    def fit(cls, params: PopularParams, world: World, context: FitContext) -> Fitted:
        return Fitted()

    def score(self, subject: Subject, world: World) -> Floats:
        return world.popularity

    def explain(self, subject: Subject, world: World, items: Ints) -> list[Explanation]:
        return [[single("popularity", score)] for score in world.popularity[items]]
