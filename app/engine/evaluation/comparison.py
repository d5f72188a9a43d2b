"""Compares each model with the best one, user by user."""

from collections.abc import Mapping
from math import comb

import numpy as np
from typing_extensions import TypedDict

from app.engine.arrays import Floats
from app.engine.evaluation.accuracy import ERROR_RATE, Estimate, estimate


class Difference(Estimate):
    """A model's mean nDCG less the best model's. It is real if its whole interval is below 0."""

    real: bool


class Comparison(TypedDict):
    best: str
    differences: dict[str, Difference]
    summary: str


def compare(ndcg: Mapping[str, Floats]) -> Comparison:
    """From each model's nDCG for the same users, in the same order. Of equal models, the first is the best.

    The intervals are paired t intervals that hold together at 95%. The best model is picked from the same figures, so
    any pair could have been reported, and Bonferroni's correction is for all pairs.
    """
    best = max(ndcg, key=lambda name: ndcg[name].mean())
    differences = {
        name: _difference(values - ndcg[best], ERROR_RATE / comb(len(ndcg), 2))
        for name, values in ndcg.items()
        if name != best
    }
    return {"best": best, "differences": differences, "summary": _summary(best, differences)}


def _difference(by_user: Floats, error_rate: float) -> Difference:
    # A few users who happen to agree give a narrow t interval. Take none where coin tosses would agree as often.
    if 2 * 0.5 ** int(np.count_nonzero(by_user)) > error_rate:
        return {"value": float(by_user.mean()), "low": None, "high": None, "real": False}
    mean = estimate(by_user, error_rate)
    return {**mean, "real": mean["high"] is not None and mean["high"] < 0}


def _summary(best: str, differences: Mapping[str, Difference]) -> str:
    if not differences:
        return f"Only {best} was measured, so there is nothing to compare."
    sentences = [f"{best} has the highest nDCG."]
    for real, verdict in ((True, "is real"), (False, "could be chance")):
        if names := [name for name, difference in differences.items() if difference["real"] == real]:
            listed = " and ".join(filter(None, (", ".join(names[:-1]), names[-1])))
            sentences.append(f"Its lead over {listed} {verdict}.")
    return " ".join(sentences)
