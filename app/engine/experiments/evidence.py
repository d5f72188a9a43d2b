"""Tests of how counts divide among variants, which stay valid however often they are run.

The evidence against a division is a likelihood ratio that is averaged over a prior. If the division is true, that ratio
is a martingale, so the chance that it ever reaches 1/α is at most α.
"""

from collections.abc import Sequence
from math import exp, inf, lgamma, log, log1p

# It loads `optimize` on first use, which would slow the start of every command.
import scipy

# The prior is an equal mixture of three Dirichlet distributions. They expect the logarithm of a ratio to be off by
# about 1, 0.3 and 0.1, so a large difference is called early and a small one costs little more.
PRECISIONS = (1.0, 10.0, 100.0)
LARGEST_LOG_ODDS = 50.0


def log_evidence(counts: Sequence[float], shares: Sequence[float]) -> float:
    """The logarithm of the evidence that the counts do not divide by these positive shares."""
    likelihood = sum(count * log(share) for count, share in zip(counts, shares, strict=True))
    return _log_marginal(counts, shares) - likelihood


def log_odds_interval(control: float, variant: float, share: float, error_rate: float) -> tuple[float, float]:
    """The log odds of a count going to the variant that are not ruled out. The prior is centred on `share`."""
    floor = _log_marginal((control, variant), (1 - share, share)) + log(error_rate)

    def margin(log_odds: float) -> float:
        return -variant * log1p(exp(-log_odds)) - control * log1p(exp(log_odds)) - floor

    # The likelihood has one peak, so there is at most one bound on each side of it.
    least = exp(-LARGEST_LOG_ODDS) * (control + variant)
    peak = log(max(variant, least) / max(control, least))
    low = -inf if margin(-LARGEST_LOG_ODDS) >= 0 else scipy.optimize.brentq(margin, -LARGEST_LOG_ODDS, peak)
    high = inf if margin(LARGEST_LOG_ODDS) >= 0 else scipy.optimize.brentq(margin, peak, LARGEST_LOG_ODDS)
    return low, high


def _log_marginal(counts: Sequence[float], shares: Sequence[float]) -> float:
    """The log likelihood of the counts, averaged over the prior."""
    spread = min(share * (1 - share) for share in shares)
    parts = []
    for precision in PRECISIONS:
        weight = precision / spread
        part = lgamma(weight) - lgamma(weight + sum(counts))
        for count, share in zip(counts, shares, strict=True):
            part += lgamma(weight * share + count) - lgamma(weight * share)
        parts.append(part)
    largest = max(parts)
    return largest + log(sum(exp(part - largest) for part in parts) / len(parts))
