"""The sentences in which an experiment tells what it knows."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import inf

from app.engine.experiments.contrast import Interval
from app.engine.experiments.forecast import NEGLIGIBLE


@dataclass(frozen=True)
class Wording:
    control: str
    goal: str
    is_interleaved: bool
    is_finished: bool

    def no_users(self, variant: str | None) -> str:
        whom = "a list" if variant is None else f"a list from {variant}"
        return f"Nobody was shown {whom}." if self.is_finished else f"Nobody has been shown {whom} yet."

    def no_outcomes(self, users: int) -> str:
        whom = "the one user" if users == 1 else f"the {users:,} users"
        # In an interleaving, a place where both variants want the same item is credited to neither.
        where = " on places where the variants differ" if self.is_interleaved else ""
        if self.is_finished:
            return f"The experiment finished with no {self.goal} reported for {whom}{where}."
        needed = {"clicks": "clicks", "purchases": "purchases", "revenue": "purchases with their prices"}[self.goal]
        have = "has" if self.goal == "revenue" else "have"
        return f"No {self.goal} {have} been reported for {whom}{where}. Check that {needed} are sent as events."

    def uneven(self) -> str:
        return "Users did not divide among the variants as set, so the figures may mislead and no winner is named."

    def variant_wins(self, name: str, lift: Interval, rivals: Sequence[str]) -> str:
        rest = f" It is not proven better than {_listed(rivals)}." if rivals else ""
        return f"{name} wins: {self._compared(lift)}.{rest}"

    def control_wins(self, closest: str, lift: Interval) -> str:
        return f"{self.control} wins: {self._compared(lift, closest)}."

    def negligible(self) -> str:
        return (
            f"Any difference in {self.goal} from {self.control} is under {NEGLIGIBLE:.0%}, which is too small to "
            "matter. Keep whichever variant you prefer."
        )

    def undecided(self, leader: str, lift: Interval, days_left: float | None) -> str:
        if self.is_finished:
            return f"The experiment finished without a winner: {self._compared(lift, leader)}."
        if days_left is None:
            outlook = "It needs more users than are coming now."
        elif abs(lift.value) < NEGLIGIBLE:
            outlook = f"Finding a difference as small as {NEGLIGIBLE:.0%} would take {_duration(days_left)}."
        else:
            outlook = f"If that difference is real, proving it will take {_duration(days_left)}."
        return f"There is no winner yet: {self._compared(lift, leader)}. {outlook}"

    def _compared(self, lift: Interval, name: str | None = None) -> str:
        subject = f"{name or 'it'} brings"
        than = (
            f"than {self.control} where their lists differ" if self.is_interleaved else f"per user than {self.control}"
        )
        if lift.value == inf:
            return f"{subject} {self.goal} while {self.control} has brought none"
        if lift.high == inf:
            bounds = f"no worse than {self._change(lift.low)}"
        else:
            bounds = f"between {self._change(lift.low)} and {self._change(lift.high)}"
        return f"{subject} {self._change(lift.value)} {self.goal} {than} (the truth is {bounds})"

    def _change(self, lift: float) -> str:
        fewer = "less" if self.goal == "revenue" else "fewer"
        return f"{abs(lift):,.{1 if abs(lift) < 0.0995 else 0}%} {fewer if lift < 0 else 'more'}"


def mismatch(variants: Sequence[str], users: Sequence[int], shares: Sequence[float]) -> str:
    parts = [
        f"{name} has {count / sum(users):.1%} and should have {share:.1%}"
        for name, count, share in zip(variants, users, shares, strict=True)
    ]
    return f"The split of users is further from its setting than chance explains: {'; '.join(parts)}."


def _listed(names: Sequence[str]) -> str:
    return " or ".join(filter(None, (", ".join(names[:-1]), names[-1])))


def _duration(days: float) -> str:
    if days > 365:
        return "more than a year at this rate"
    for unit, length in (("month", 30.4), ("week", 7), ("day", 1), ("hour", 1 / 24)):
        if days >= 2 * length:
            return f"about {round(days / length)} more {unit}s"
    return "less than two more hours"
