"""Learns a blend on an inner split: the signals are fitted without some users' latest rows, and asked to find them."""

import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from app.engine.arrays import Floats, Ints, Sparse, padded, top
from app.engine.blend.forms import forms
from app.engine.blend.mixture import Mixture
from app.engine.blend.signals import EaseSignal, Recipe, Signals, fit_signals
from app.engine.blend.weights import Lists, Weights, learn, squash
from app.engine.data.evidence import Evidence
from app.engine.data.state import DatasetState
from app.engine.evaluation.accuracy import estimate, ndcg
from app.engine.evaluation.splits import Split, latest_rows
from app.engine.solvers.weight_matrix import WeightMatrix

HELD_SHARE = 0.2
# With fewer lists than this, what would be learned is mostly chance.
MIN_LISTS = 100
MAX_LISTS, MAX_SCORED_CELLS = 4000, 60_000_000
CANDIDATES, FROM_EACH_SIGNAL, AT_RANDOM = 150, 4, 15
# A history of up to this many items has weights of its own, learned from lists that are cut down to that length.
SHORT_HISTORY, SHORT_LISTS = 3, 700
ROUGH_LISTS = 500
# One list in so many is kept from the learning at first, to measure it.
CHECK_EVERY = 4


class Case(NamedTuple):
    history: Evidence
    seen: Ints
    wanted: Ints


def inner_split(state: DatasetState) -> Split:
    rows = state.histories.whole()
    able = np.diff(rows.indptr) > 1
    people = able & padded(state.user_index.named, rows.users)
    chosen = np.random.default_rng(0).permutation(np.flatnonzero(people if people.sum() >= MIN_LISTS else able))
    count = int(np.clip(MAX_SCORED_CELLS // len(state.catalog), 1000, MAX_LISTS))
    return Split.of(state, rows, latest_rows(rows, HELD_SHARE, np.isin(np.arange(rows.users), chosen[:count])))


def cases_of(split: Split) -> list[Case]:
    cases = []
    for user in np.flatnonzero(np.diff(split.wanted.indptr)).tolist():
        query = split.known.query(user)
        wanted = split.wanted_by(user, query.seen)
        if len(wanted) and (query.evidence.strength > 0).any():
            cases.append(Case(query.evidence, query.seen, wanted))
    return cases


def _ndcgs(cases: Sequence[Case], score: Callable[[Evidence], Floats]) -> Floats:
    values = []
    for history, seen, wanted in cases:
        scores = np.nan_to_num(score(history), nan=0)
        scores[seen] = -np.inf
        values.append(ndcg(np.isin(top(scores, np.arange(len(scores)), 10), wanted), len(wanted), 10))
    return np.array(values)


def _best_ease(state: DatasetState, cases: Sequence[Case], deadline: float) -> tuple[float, Sparse]:
    """Doubles or halves the regularization for as long as that helps by more than a standard error."""
    ease = EaseSignal(state)

    def tried(stiffness: float) -> tuple[Floats, float, Sparse]:
        matrix = WeightMatrix(item_weights := ease.item_weights(stiffness))
        return _ndcgs(cases, lambda history: matrix.applied(history.item, history.strength)), stiffness, item_weights

    best = tried(1)
    for step in (2, 0.5):
        while 1 / 8 < best[1] < 8 and time.monotonic() < deadline:
            gains = (other := tried(best[1] * step))[0] - best[0]
            if gains.mean() <= gains.std() / np.sqrt(len(gains)):
                break
            best = other
        if best[1] != 1:
            break
    return best[1:]


def _lists(cases: Sequence[Case], mixture: Mixture, state: DatasetState) -> Lists:
    signals, weights, random = mixture.signals, mixture.weights, np.random.default_rng(0)
    facts, everything = signals.facts(state), np.arange(signals.size)
    width = min(CANDIDATES, signals.size)
    linked = np.zeros((*weights.forms.shape, len(cases), width), np.float32)
    als, wanted = np.zeros((len(cases), width), np.float32), np.zeros((len(cases), width), bool)
    chosen, expected = np.zeros((len(cases), width), np.int64), np.zeros((1, len(cases), width), np.float32)
    contexts = np.array([signals.context(case.history) for case in cases])
    for place, case in enumerate(cases):
        history = case.history
        sums, liking = mixture.sums(history), signals.expected_ratings(history)
        prior = weights.facts @ contexts[place]
        merit = weights.gains @ squash(sums) + prior[:-1] @ facts + prior[-1] * liking
        unseen = np.delete(everything, case.seen)
        # Each signal's favorites and a few others come too, so that no weight can promote items that were never tried.
        for scores in (*sums, facts[0], facts[-1]):
            merit[top(scores, unseen[scores[unseen] > 0], FROM_EACH_SIGNAL)] += 1000
        merit[random.integers(signals.size, size=AT_RANDOM)] += 1000
        best = top(merit, unseen, width)
        # In a small catalog there may be too few, and they are repeated.
        again = np.arange(width) % len(best)
        table, chosen[place] = forms(history, signals.recipe.dated), best[again]
        linked[:, :, place] = np.array(
            [table @ item_weights.between(history.item, best) for item_weights in signals.item_weights]
        )[..., again]
        als[place] = sums[-1, chosen[place]] / weights.als
        wanted[place], expected[0, place] = np.isin(chosen[place], case.wanted), liking[chosen[place]]
    return Lists(
        linked,
        als,
        np.concatenate([facts[:, chosen], expected]),
        contexts,
        wanted,
        np.array([len(case.wanted) for case in cases], np.float64),
    )


def _as_newcomer(case: Case, number: int) -> Case:
    liked = case.history.strength > 0
    return case._replace(
        history=case.history.where(liked & (np.cumsum(liked[::-1])[::-1] <= 1 + number % SHORT_HISTORY))
    )


class Tuned(NamedTuple):
    recipe: Recipe
    weights: Weights
    short_weights: Weights
    signals: Signals
    held_out: dict[str, Any]


def tune(
    recipe: Recipe,
    split: Split,
    cases: list[Case],
    content: Sparse | None,
    deadline: float,
    progress: Callable[[float], None],
) -> Tuned | None:
    """None if time runs out before there is anything to learn from."""
    state, started = split.known, time.monotonic()
    stiffness, ease = _best_ease(state, cases, started + (deadline - started) / 5)
    progress(0.25)
    if time.monotonic() > deadline:
        return None
    recipe = replace(recipe, stiffness=stiffness)
    signals, fixed = Signals(recipe, fit_signals(recipe, state, ease, content)), Weights.fixed(recipe)
    progress(0.5)
    if time.monotonic() > deadline:
        return None
    # A first round finds rough weights, so that the candidates of the second are the items that would be served.
    learning = np.arange(len(cases)) % CHECK_EVERY != 0
    first = [cases[place] for place in np.flatnonzero(learning)[:ROUGH_LISTS].tolist()]
    weights = learn(_lists(first, Mixture(signals, fixed), state), fixed, fixed, 25, deadline)
    lists = _lists(cases, Mixture(signals, weights), state)
    progress(0.7)
    weights = learn(lists.of(learning), weights, fixed, 20, deadline)

    checked, blend = cases[::CHECK_EVERY], Mixture(signals, weights)
    scorers: dict[str, Callable[[Evidence], Floats]] = {
        "blend": lambda history: blend.score(history, state),
        "ease": lambda history: signals.item_weights[0].applied(history.item, history.strength),
        "popular": lambda _: state.popularity,
    }
    figures = {name: estimate(_ndcgs(checked, score)) for name, score in scorers.items()}
    progress(0.9)
    short_weights = weights = learn(lists, weights, fixed, 20, deadline)
    # Where most histories are short anyway, the one set of weights is already theirs.
    if np.median([len(case.history) for case in cases]) > 2 * SHORT_HISTORY:
        newcomers = [_as_newcomer(case, number) for number, case in enumerate(cases[:SHORT_LISTS])]
        short_weights = learn(_lists(newcomers, Mixture(signals, weights), state), weights, fixed, 25, deadline)
    return Tuned(recipe, weights, short_weights, signals, {"users": len(checked), "ndcg": figures})
