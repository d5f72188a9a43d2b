"""What a dataset's ratings and events mean."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Annotated, NamedTuple, Self

import numpy as np
from pydantic import Field, StrictBool

from app.engine.arrays import Floats, Mask
from app.values import RATING, Number, Strict

RATING_TYPE = 0
# On a scale of stars this is a little under the middle: choosing to watch something is itself a mild sign of interest.
NEUTRAL_PLACE = 0.4
RATINGS_THAT_SHOW_THE_SCALE = 100


class Scale(NamedTuple):
    low: float
    high: float

    @classmethod
    def inferred(cls, ratings: Floats) -> Self:
        """The scale that these ratings suggest. A few 4s and 5s suggest 1 to 5, and one typo does not stretch it."""
        if not len(ratings):
            return cls(1, 5)
        low, high = (float(end) for end in np.quantile(ratings, [0.001, 0.999], method="nearest"))
        if low < 0:
            return cls(low, high if high > 0 else -low)
        if high <= 1:
            return cls(0, 1)
        if len(ratings) < RATINGS_THAT_SHOW_THE_SCALE or low == high:
            high = max(high, 5)
        return cls(min(low, 1), high)

    @property
    def neutral(self) -> float:
        return 0 if self.low < 0 < self.high else self.low + NEUTRAL_PLACE * (self.high - self.low)

    def strength(self, ratings: Floats) -> Floats:
        """−1 at the bottom of the scale, 0 at its neutral point and 1 at the top."""
        return np.interp(ratings, (self.low, self.neutral, self.high), (-1, 0, 1))


class EventRule(Strict):
    """What one type of event means. A field that is left out keeps the default for the type's name."""

    weight: Annotated[Number, Field(ge=-10, le=10)] | None = None
    """The evidence of one event: 1 is strong, 0.25 weak, 0 none and −1 against."""
    marks_seen: StrictBool | None = None
    """Whether it takes the item out of the user's lists."""


STRONG = EventRule(weight=1, marks_seen=True)
DEFAULT_RULES = {
    "impression": EventRule(weight=0, marks_seen=False),
    **dict.fromkeys(("view", "click"), EventRule(weight=0.25, marks_seen=True)),
    **dict.fromkeys(("dislike", "return"), EventRule(weight=-1, marks_seen=True)),
}


@dataclass(frozen=True)
class Policy:
    scale: Scale
    # Names by type index.
    types: tuple[str, ...] = (RATING,)
    overrides: Mapping[str, EventRule] = field(default_factory=dict)

    def rule(self, name: str) -> EventRule:
        default = DEFAULT_RULES.get(name, STRONG)
        override = self.overrides.get(name)
        return default.model_copy(update=override.model_dump(exclude_none=True)) if override else default

    @cached_property
    def weights(self) -> Floats:
        return np.array([0 if name == RATING else self.rule(name).weight for name in self.types], np.float64)

    @cached_property
    def marks_seen(self) -> Mask:
        return np.array([self.rule(name).marks_seen for name in self.types], bool)
