"""Popularity: the sum of everyone's evidence for an item."""

from typing import Annotated

from pydantic import Field

from app.engine.arrays import Floats, Ints
from app.engine.data.subject import Subject
from app.engine.data.world import World
from app.engine.models.base import FitContext, Fitted, Model, Params, is_modest
from app.engine.ranking.reasons import Explanation, single
from app.values import DAY


class PopularParams(Params):
    half_life_days: Annotated[float, Field(ge=0.001, le=1e6)] | None = None
    """Trending: a row counts half as much for each such span that it is older than the newest."""


class Popular(Model):
    """It reads the live tallies, so there is nothing to train."""

    algorithm = "popular"
    Parameters = PopularParams

    @classmethod
    def fit(cls, params: PopularParams, world: World, context: FitContext) -> Fitted:
        return Fitted()

    def is_quick(self, subject: Subject, world: World) -> bool:
        return is_modest(subject, world)

    def score(self, subject: Subject, world: World) -> Floats:
        days = self.params.half_life_days
        return world.trending(days * DAY) if days else world.popularity

    def explain(self, subject: Subject, world: World, items: Ints) -> list[Explanation]:
        return [[single("popularity", score)] for score in self.score(subject, world)[items]]
