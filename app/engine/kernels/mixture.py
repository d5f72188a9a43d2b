"""A blend's scores in one call: what `Mixture`, `forms` and `Als` spell out in numpy. A test compares the two."""

from functools import cache
from typing import Any

import numpy as np

from app.engine.kernels import F32s, F32Table, F64s, I32s, I64s, Kernel, OutF32s, OutF32Table, helper, reordered
from app.engine.kernels.least_squares import refined
from app.engine.kernels.vectors import fetch, row_like, row_of, total

ONE = np.float32(1)


@helper
def _fill_forms(strength: Any, time: Any, half_lives: Any, table: Any) -> None:
    count = len(strength)
    root = 1 / np.sqrt(count)
    for form in range(5, min(len(table), 10)):
        squares = 0.0
        for k in range(count):
            age = count - 1.0 - k if form < 8 else float(time[count - 1]) - time[k]
            table[form, k] = np.exp2(np.float32(-age / half_lives[form - 5]))
            squares += table[form, k] * table[form, k]
        for k in range(count):
            table[form, k] *= (strength[k] > 0) / np.sqrt(squares)
    for k in range(count):
        liked, is_liked = max(strength[k], 0), strength[k] > 0
        table[0, k], table[1, k], table[2, k] = (strength[k] - liked) * root, is_liked * root, is_liked / count
        table[3, k], table[4, k] = liked * root, liked * liked * root
        if len(table) > 10:
            table[10, k] = table[7, k] * liked


@helper
def _add_squashed(sums: Any, gain: Any, scores: Any) -> None:
    """And clears the sums, for the next signal."""
    for item in range(len(scores)):
        scores[item] += gain * sums[item] / np.sqrt(ONE + abs(sums[item]))
        sums[item] = 0


@helper
def _least(values: Any, factor: Any) -> Any:
    """Of the values times the factor, in four runs that do not wait for each other."""
    a = b = c = d = factor * values[len(values) - 1]
    for k in range(0, len(values) - 3, 4):
        a, b = min(a, factor * values[k]), min(b, factor * values[k + 1])
        c, d = min(c, factor * values[k + 2]), min(d, factor * values[k + 3])
    for k in range(len(values) // 4 * 4, len(values)):
        a = min(a, factor * values[k])
    return min(min(a, b), min(c, d))


@helper
def _add_prior(
    weights: Any, length: float, mainstream: float, facts: Any, liking: Any, prior: Any, scores: Any
) -> None:
    least = np.float32(0)
    for fact in range(len(weights) if len(liking) else len(facts)):
        weight = np.float32(weights[fact, 0] + weights[fact, 1] * length + weights[fact, 2] * mainstream)
        values = facts[fact] if fact < len(facts) else liking
        for item in range(len(prior)):
            prior[item] += weight * values[item]
        if fact >= len(facts) - 1:
            least += _least(liking, weight) if fact == len(facts) else _least(prior, ONE)
    unknown = np.float32(np.nan)
    for item in range(len(scores)):
        evidence, favored = scores[item], scores[item] + max(prior[item] - least, np.float32(0))
        scores[item] = favored if evidence > 0 else evidence if evidence < 0 else unknown


@cache
def scorer(width: int) -> Kernel[Any, None]:
    def score_history(
        history: I32s,
        strength: F64s,
        time: I64s,
        facts: F32Table,
        liking: F32s,
        half_lives: F64s,
        indptr: I32s,
        indices: I32s,
        data: F32s,
        factors: F32Table,
        diagonal: F32Table,
        alpha: float,
        typical: F64s,
        form_weights: F32Table,
        als_weight: float,
        gains: F32s,
        fact_weights: F32Table,
        table: OutF32Table,
        sums: OutF32s,
        scores: OutF32s,
    ) -> None:
        """The links of all signals are stacked. `table` is forms × the history, and `sums` and `scores` are zeros."""
        count, size = len(history), len(scores)
        _fill_forms(strength, time, half_lives, table)
        for signal in range(len(form_weights)):
            for k in range(count):
                weight, row = np.float32(0), signal * size + history[k]
                for form in range(len(table)):
                    weight += form_weights[signal, form] * table[form, k]
                ahead = signal * size + history[min(k + 1, count - 1)]
                fetch(indices, indptr[ahead], 64)
                fetch(data, indptr[ahead], 64)
                if weight != 0:
                    for entry in range(np.uint64(indptr[row]), np.uint64(indptr[row + 1])):
                        sums[np.uint32(indices[entry])] += weight * data[entry]
            _add_squashed(sums, gains[signal], scores)

        # The forms are done with, and their table takes the terms of the least squares.
        popularity = 0.0
        for k in range(count):
            table[0, k] = alpha * abs(strength[k])
            table[1, k] = (1 + table[0, k]) * (1 if strength[k] > 0 else strength[k])
            popularity += facts[0, history[k]]
        shift = row_of(diagonal, 0, width)
        user = refined(shift * 0, shift, 2 * width, range(count), history, table[0], table[1], factors) * als_weight
        for item in range(size):
            sums[item] = total(row_like(factors, item, user) * user)
        _add_squashed(sums, gains[len(gains) - 1], scores)

        length = min(max(np.log(count) - typical[0], -3), 3)
        mainstream = min(max(popularity / count - typical[1], -1.5), 1.5)
        _add_prior(fact_weights, length, mainstream, facts, liking, sums, scores)

    return reordered(score_history)
