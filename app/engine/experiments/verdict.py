"""What an experiment's users show so far. A verdict holds however often it is asked for."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import comb, inf, isfinite, log
from typing import NotRequired

import numpy as np
from typing_extensions import TypedDict

from app.engine.arrays import Floats, Ints
from app.engine.experiments.adjustment import expected_outcomes
from app.engine.experiments.contrast import Arm, Contrast, Interval, arms, interleaved_contrast, split_contrast
from app.engine.experiments.evidence import log_evidence
from app.engine.experiments.forecast import NEGLIGIBLE, days_left
from app.engine.experiments.wording import Wording, mismatch

ERROR_RATE = 0.05
MISMATCH_ERROR_RATE = 0.001
UNKNOWN = Interval(inf, -inf, inf)


@dataclass(frozen=True)
class Observed:
    """An experiment so far, with one entry for each user. The first variant is the control.

    In a split, `assigned` is each user's variant and `outcomes` their total of the goal since they joined. In an
    interleaving, `assigned` is None and `outcomes` has a column for each of the two teams. `covariates` has a row of
    counts of what the user did before they joined, and `joined` says how many days ago that was.
    """

    variants: Sequence[str]
    shares: Sequence[float]
    goal: str
    days: float
    assigned: Ints | None
    outcomes: Floats
    covariates: Floats
    joined: Floats
    is_finished: bool = False


class Lift(TypedDict):
    """The relative gain over the control, where 0.1 is 10%, with its 95% bounds. What is not known yet is null."""

    value: float | None
    low: float | None
    high: float | None


class VariantResult(TypedDict):
    """`value` is the plain mean per user. `lift` also allows for how the users behaved before they joined."""

    id: str
    users: int
    value: float
    lift: Lift


class Verdict(TypedDict):
    results: list[VariantResult]
    winner: str | None
    summary: str
    days_left: float | None
    warning: NotRequired[str]


def judge(observed: Observed) -> Verdict:
    names, size = observed.variants, len(observed.variants)
    outcomes = np.asarray(observed.outcomes, np.float64)
    sums: list[Arm] = []
    if observed.assigned is None:
        outcomes = outcomes.reshape(-1, 2)
        users, goals = [len(outcomes)] * 2, [float(team.sum()) for team in outcomes.T]
        contrasts, warning = [interleaved_contrast(outcomes)], None
    else:
        assigned = np.asarray(observed.assigned, np.intp)
        sums = arms(assigned, outcomes, expected_outcomes(outcomes, observed.covariates, observed.joined), size)
        users, goals = np.bincount(assigned, minlength=size).tolist(), [arm.y for arm in sums]
        contrasts, warning = [split_contrast(sums[0], arm) for arm in sums[1:]], _warning(observed, users)

    lifts = [UNKNOWN if contrast is None else contrast.lift(ERROR_RATE / (size - 1)) for contrast in contrasts]
    wording = Wording(names[0], observed.goal, observed.assigned is None, observed.is_finished)
    winner, wait = None, None
    if warning:
        summary = wording.uneven()
    elif not any(contrasts) and 0 in users:
        summary = wording.no_users(names[users.index(0)] if any(users) else None)
    elif not any(contrasts):
        summary = wording.no_outcomes(len(outcomes))
    else:
        winner, summary, wait = _decide(observed, contrasts, lifts, sums, wording)
    results: list[VariantResult] = [
        {"id": name, "users": count, "value": goal / max(count, 1), "lift": _finite(lift)}
        for name, count, goal, lift in zip(names, users, goals, [Interval(0.0, 0.0, 0.0), *lifts], strict=True)
    ]
    verdict: Verdict = {"results": results, "winner": winner, "summary": summary, "days_left": wait}
    if warning:
        verdict["warning"] = warning
    return verdict


def _decide(
    observed: Observed,
    contrasts: Sequence[Contrast | None],
    lifts: Sequence[Interval],
    sums: Sequence[Arm],
    wording: Wording,
) -> tuple[str | None, str, float | None]:
    """The winner, the summary and the days left. `contrasts` and `lifts` have no entry for the control."""
    control, *names = observed.variants
    known = {place: contrast for place, contrast in enumerate(contrasts) if contrast}
    surest = max(known, key=lambda place: lifts[place].low)
    if lifts[surest].low > 0:
        rivals = [name for place, name in enumerate(names) if place != surest and not _beats(sums, surest, place)]
        return names[surest], wording.variant_wins(names[surest], lifts[surest], rivals), 0.0

    # A variant that has surely lost says nothing about how long the others need.
    leader = max(known, key=lambda place: (lifts[place].high >= 0, lifts[place].value))
    if all(lift.high < 0 for lift in lifts):
        return control, wording.control_wins(names[leader], lifts[leader]), 0.0
    if all(lift.low > -NEGLIGIBLE and lift.high < NEGLIGIBLE for lift in lifts):
        return None, wording.negligible(), 0.0
    wait = None
    if not observed.is_finished:
        is_count = observed.goal != "revenue"
        wait = days_left(known[leader], ERROR_RATE / len(names), observed.days, observed.joined, is_count)
    return None, wording.undecided(names[leader], lifts[leader], wait), wait and float(f"{wait:.2g}")


def _beats(sums: Sequence[Arm], place: int, rival: int) -> bool:
    """Whether one challenger is surely better than another. Any pair could have been asked about."""
    contrast = split_contrast(sums[rival + 1], sums[place + 1])
    return contrast is not None and contrast.lift(ERROR_RATE / comb(len(sums), 2)).low > 0


def _warning(observed: Observed, users: Sequence[int]) -> str | None:
    shares = [share / sum(observed.shares) for share in observed.shares]
    # The test needs shares between 0 and 1.
    tested = [(share + 1e-6) / (1 + 1e-6 * len(shares)) for share in shares]
    is_uneven = log_evidence(users, tested) > -log(MISMATCH_ERROR_RATE)
    return mismatch(observed.variants, users, shares) if is_uneven else None


def _finite(lift: Interval) -> Lift:
    value, low, high = (figure if isfinite(figure) else None for figure in lift)
    return {"value": value, "low": low, "high": high}
