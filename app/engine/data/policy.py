"""What a dataset's ratings and events mean."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Annotated, NamedTuple, Self

import numpy as np
from pydantic import Field, StrictBool

from app.engine.arrays import Floats
from app.engine.data.outliers import rating_range
from app.event_types import Meaning, meaning_of, type_key
from app.values import RATING, Duration, Number, Strict, as_duration

RATING_TYPE = 0
# An event of at least this weight, such as a purchase, overrules an earlier dislike or return. A view does not.
DECISIVE_WEIGHT = 0.5
# On a scale of stars this is a little under the middle: choosing to watch something is itself a mild sign of interest.
NEUTRAL_PLACE = 0.4
RATINGS_THAT_SHOW_THE_SCALE = 100


class Scale(NamedTuple):
    low: float
    high: float

    @classmethod
    def inferred(cls, ratings: Floats) -> Self:
        """The scale that these ratings suggest. A few 4s and 5s suggest 1 to 5, and no few odd ones stretch it."""
        if not len(ratings):
            return cls(1, 5)
        low, high = rating_range(ratings)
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

    def bounded(self, ratings: Floats) -> Floats:
        """A rating that lies off the scale by more than its width is a mistake, and must not outweigh the others."""
        least, most = 2 * self.low - self.high, 2 * self.high - self.low
        is_within = not len(ratings) or (
            least <= ratings.item(ratings.argmin()) and ratings.item(ratings.argmax()) <= most
        )
        return ratings if is_within else ratings.clip(least, most)

    def strength(self, ratings: Floats) -> Floats:
        """−1 at the bottom of the scale, 0 at its neutral point and 1 at the top."""
        return np.interp(ratings, (self.low, self.neutral, self.high), (-1, 0, 1))


class EventRule(Strict):
    """What one type of event means. A field that is left out keeps the default for the type's name."""

    weight: Annotated[Number, Field(ge=-10, le=10)] | None = None
    """The evidence of one event: 1 is strong, 0.25 weak, 0 none and −1 against."""
    marks_seen: StrictBool | None = None
    """Whether it takes the item out of the user's lists. For a weak event, the data decides the default."""
    repeat_after: Duration | None = None
    """How long after such an event the item may be listed again, such as "7d". By default, never."""


# A name that says nothing known counts as strong.
DEFAULT_RULES: dict[Meaning, EventRule] = {
    "none": EventRule(weight=0, marks_seen=False),
    "weak": EventRule(weight=0.25, marks_seen=True),
    "strong": EventRule(weight=1, marks_seen=True),
    "second thought": EventRule(weight=-0.25, marks_seen=True),
    "against": EventRule(weight=-1, marks_seen=True),
}


def rule_for(name: str, overrides: Mapping[str, EventRule], leads_on: bool = False) -> EventRule:
    """The default for the name, under any rule in the settings for this or another spelling of it."""
    default = DEFAULT_RULES[meaning_of(name) or "strong"]
    if leads_on:
        default = default.model_copy(update={"marks_seen": False})
    key = type_key(name)
    override = overrides.get(name) or next((rule for other, rule in overrides.items() if type_key(other) == key), None)
    return default.model_copy(update=override.model_dump(exclude_none=True)) if override else default


@dataclass(frozen=True)
class Policy:
    scale: Scale
    # Names by type index.
    types: tuple[str, ...] = (RATING,)
    overrides: Mapping[str, EventRule] = field(default_factory=dict)
    # What every listed item must meet: the standing filter, and an age under the lifetime.
    filter: str = ""
    lifetime: int | None = None
    # Popularity decays by this, which follows how quickly the dataset's items come and go.
    half_life: float = math.inf
    # The attributes of items that browsers may see, or None where that has not been said.
    public: tuple[str, ...] | None = None
    # The weak types that the data shows to lead on, as views do to purchases. By default they do not mark an item seen.
    leading_types: frozenset[str] = frozenset()

    def rule(self, name: str) -> EventRule:
        return rule_for(name, self.overrides, name in self.leading_types)

    def reads_rows_as(self, earlier: "Policy") -> bool:
        """Whether every row that was stored under the earlier policy means the same under this one."""
        same_types = self.types[: len(earlier.types)] == earlier.types
        return same_types and (self.scale, self.overrides) == (earlier.scale, earlier.overrides)

    @cached_property
    def weights(self) -> Floats:
        return np.array([0 if name == RATING else self.rule(name).weight for name in self.types], np.float64)

    @cached_property
    def seen_for(self) -> Floats:
        """How long a row of each type keeps its item out of the user's lists."""
        rules = map(self.rule, self.types)
        spans = [
            -np.inf if not r.marks_seen else np.inf if r.repeat_after is None else as_duration(r.repeat_after)
            for r in rules
        ]
        return np.array(spans, np.float64)

    @cached_property
    def has_repeats(self) -> bool:
        return bool(np.isfinite(self.seen_for).any())

    @cached_property
    def all_mark_seen(self) -> bool:
        return bool((self.seen_for > 0).all())
