"""Predicts each user's outcome from what was known when they joined. What it predicts no longer counts as noise."""

import numpy as np

from app.engine.arrays import Floats

# With fewer users who have an outcome, a regression adds more noise than it removes.
USERS_PER_TERM = 8
MOST_USERS_FITTED = 100_000
# A linear term stops growing at this quantile, so that one crawler does not set its slope.
CAP_QUANTILE = 0.995
RIDGE = 1e-4
LEAST_SHARE_OF_MEAN = 0.02


def expected_outcomes(outcomes: Floats, covariates: Floats, joined: Floats) -> Floats:
    """A positive figure for each user that is proportional to their expected outcome, with a mean of about 1.

    The regression never sees who is in which variant, so a poor fit costs precision and favours no variant.
    """
    fitted = slice(None, None, len(outcomes) // MOST_USERS_FITTED + 1)
    target, kinds = outcomes[fitted], covariates.shape[1]
    affordable_terms = np.count_nonzero(target) // USERS_PER_TERM
    if affordable_terms < kinds + 1 or target.mean() <= 0:
        return np.ones(len(outcomes))

    counts = np.maximum(covariates.T, 0, dtype=np.float32, order="C")
    behaviour = np.log1p(counts)
    is_rich = affordable_terms >= 4 * kinds + 1
    if is_rich:
        rank = int(CAP_QUANTILE * (len(target) - 1))
        caps = np.partition(counts[:, fitted], rank, axis=1)[:, rank, None]
        behaviour = np.concatenate([behaviour, np.minimum(counts, caps)])

    # A total is roughly a rate times a duration, so the rich model also multiplies each term by the time since joining.
    terms = [joined[None, fitted], behaviour[:, fitted]]
    if is_rich:
        terms.append(behaviour[:, fitted] * joined[fitted])
    intercept, slopes = _regression(np.concatenate(terms, dtype=np.float64), target / target.mean())
    by_behaviour = slopes[1:].reshape(len(terms) - 1, len(behaviour)).astype(np.float32) @ behaviour
    expected: Floats = intercept + slopes[0] * joined + by_behaviour[0]
    if is_rich:
        expected += by_behaviour[1] * joined
    return expected.clip(LEAST_SHARE_OF_MEAN).astype(np.float64, copy=False)


def _regression(terms: Floats, target: Floats) -> tuple[float, Floats]:
    """The intercept and the slopes. Constant terms get no slope, and collinear ones share theirs."""
    means = terms.mean(axis=1)
    centred = terms - means[:, None]
    gram = centred @ centred.T
    # The second part outweighs the rounding errors that centring leaves in a constant term.
    penalty = RIDGE * gram.diagonal() + 1e-12 * len(target) * means**2
    slopes = np.linalg.solve(gram + np.diag(np.where(penalty > 0, penalty, 1)), centred @ (target - target.mean()))
    return float(target.mean() - slopes @ means), slopes
