"""The ranker's sum of piecewise-linear terms, for serving and for learning."""

from typing import Any

import numpy as np

from app.engine.kernels import F32Cube, F32s, F32Table, I32s, I64s, OutF32Cube, OutF32s, OutF32Table, helper, reordered

ZERO = np.float32(0)


@helper
def _slope(slopes: Any, length: float, feature: int, segment: int, group: int) -> Any:
    """Between those of the two tabled lengths of history on either side of this one."""
    lower = min(int(length), len(slopes) // 2 - 2)
    share, first = np.float32(length - lower), 2 * lower + group
    return slopes[first, feature, segment] * (np.float32(1) - share) + slopes[first + 2, feature, segment] * share


@helper
def _extent(values: Any) -> Any:
    """The least and the largest of these values and 0. It compares their bits, since that is vectorised.

    Read as signed integers, positive floats keep their order. Read as unsigned, the most negative one is the largest.
    """
    below, above = np.uint32(0), np.int32(0)
    for c in range(len(values)):
        below, above = (
            max(below, np.float32(values[c]).view(np.uint32)),
            max(above, np.float32(values[c]).view(np.int32)),
        )
    return min(np.uint32(below).view(np.float32), ZERO), np.int32(above).view(np.float32)


@helper
def _add_term(values: Any, feature: int, knots: Any, slopes: Any, length: float, is_repeat: Any, sums: Any) -> None:
    """Adds one feature's term, which is 0 where the feature is, to each candidate's sum."""
    least, most = _extent(values)
    for segment in range(knots.shape[1] - 1):
        low, high = knots[feature, segment], knots[feature, segment + 1]
        # The values of most features reach only a few segments.
        if low >= most or high <= least:
            continue
        origin, of_new = min(max(ZERO, low), high), _slope(slopes, length, feature, segment, 0)
        more = _slope(slopes, length, feature, segment, 1) - of_new
        for c in range(len(sums)):
            value = values[c] if values[c] > low else low
            sums[c] += ((value if value < high else high) - origin) * (of_new + more * is_repeat[c])


@reordered
def add_terms(
    features: F32Table, knots: F32Table, slopes: F32Cube, length: float, is_repeat: F32s, terms: OutF32Table
) -> None:
    """`terms` is zeros, with a row for each feature, or one row for their sum."""
    for feature in range(len(features)):
        _add_term(features[feature], feature, knots, slopes, length, is_repeat, terms[min(feature, len(terms) - 1)])


@reordered
def softmax_gradient(
    lists: I32s,
    starts: I64s,
    features: F32s,
    is_repeat: F32s,
    targets: F32s,
    lengths: F32s,
    knots: F32Table,
    slopes: F32Cube,
    scratch: OutF32s,
    gradient: OutF32Cube,
) -> float:
    """Adds up the cross-entropy of these lists, and its gradient by the slopes.

    List k has the candidates from `starts[k]` to `starts[k + 1]`, and its features × candidates lie one after another.
    """
    loss, width = 0.0, len(knots)
    for k in lists:
        start, count, length = starts[k], starts[k + 1] - starts[k], float(lengths[k])
        scores, repeats, wanted = scratch[:count], is_repeat[start : start + count], targets[start : start + count]
        for c in range(count):
            scores[c] = 0
        for feature in range(width):
            first = start * width + feature * count
            _add_term(features[first : first + count], feature, knots, slopes, length, repeats, scores)
        best, total, mass = scores[0], ZERO, ZERO
        for c in range(count):
            best = max(best, scores[c])
        for c in range(count):
            loss -= wanted[c] * (scores[c] - best)
            scores[c] = np.exp(max(scores[c] - best, np.float32(-30)))
            total, mass = total + scores[c], mass + wanted[c]
        loss += mass * np.log(total)
        for c in range(count):
            scores[c] = scores[c] * mass / total - wanted[c]
        lower = min(int(length), len(slopes) // 2 - 2)
        share = np.float32(length - lower)
        for feature in range(width):
            values = features[start * width + feature * count :][:count]
            least, most = _extent(values)
            for segment in range(knots.shape[1] - 1):
                low, high = knots[feature, segment], knots[feature, segment + 1]
                if low >= most or high <= least:
                    continue
                origin, of_all, of_repeats = min(max(ZERO, low), high), ZERO, ZERO
                for c in range(count):
                    value = values[c] if values[c] > low else low
                    part = ((value if value < high else high) - origin) * scores[c]
                    of_all, of_repeats = of_all + part, of_repeats + part * repeats[c]
                for side in range(2):
                    weight = share if side else np.float32(1) - share
                    gradient[2 * (lower + side), feature, segment] += weight * (of_all - of_repeats)
                    gradient[2 * (lower + side) + 1, feature, segment] += weight * of_repeats
    return loss
