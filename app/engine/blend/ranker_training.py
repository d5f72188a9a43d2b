"""Learns a blend's ranker from the questions of a validation, and measures it on users that it has not learned from."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from app.engine.arrays import Floats
from app.engine.blend.scorer import BlendScorer
from app.engine.blend.validation import Question, Validation
from app.engine.data.query import Query
from app.engine.evaluation.accuracy import estimate, ndcg
from app.engine.pipeline import MODEL, RankingOptions, Source, rank
from app.engine.ranker.curves import Ranker
from app.engine.ranker.learning import Learner, TrainingLists
from app.engine.runtime.clock import working_time
from app.engine.scoring import ExhaustiveScorer, Scorer
from app.engine.signals.bank import CANDIDATES, SignalBank
from app.engine.signals.trends import Trends
from app.progress import Progress

# With fewer users than this, what would be learned is mostly chance.
MIN_USERS = 100
# The candidates of all lists together, each of which takes about 250 bytes.
MOST_CANDIDATES = 2_000_000
# One user in so many is kept from the learning at first, to measure it.
CHECK_EVERY, MOST_CHECKED = 5, 1000
# Where few histories are this short, some are cut down to it, since a guest's will be.
SHORT_HISTORY, SHORT_SHARE = 3, 0.15
SAMPLED_QUESTIONS = 300
# The most for questions × items, since each question has a mask over the catalog.
MOST_MASKED = 3 * 10**9
# Once it has so many lists, gathering leaves this share of its time for learning from them.
ENOUGH_LISTS, LEARNING_SHARE = 500, 0.2


class TrainedRanker(NamedTuple):
    ranker: Ranker
    held_out: dict[str, Any]


def _targets(question: Question, places: Any, count: int) -> Floats:
    """They add up to the share of the best possible top ten that is among the candidates."""
    targets = np.zeros(count + 1, np.float32)
    targets[places] = question.gains * question.weight / np.sort(question.gains)[-10:].sum()
    return targets[1:]


def _as_guest(question: Question, length: int) -> Question:
    """The same question with only the last few liked items of the history."""
    query = question.query
    liked = query.evidence.item[query.evidence.strength >= min(query.evidence.strength.max(), 0.5)][-length:]
    eligible = question.eligible.copy()
    eligible[np.setdiff1d(query.evidence.item, liked)] = False
    guest = Query(query.events.where(np.isin(query.events.item, liked)), query.policy, query.time)
    return question._replace(query=guest, eligible=eligible, weight=question.weight / 2)


def _with_guests(questions: Iterator[Question]) -> Iterator[Question]:
    asked = short = 0
    for question in questions:
        if not (question.query.evidence.strength > 0).any():
            continue
        yield question
        asked, short = asked + 1, short + (len(question.query.evidence) <= SHORT_HISTORY)
        if short < SHORT_SHARE * asked:
            yield _as_guest(question, 1 + short % SHORT_HISTORY)
            short += 1


def add_list(lists: TrainingLists | None, bank: SignalBank, question: Question) -> int:
    """Adds the question's candidates to the lists, if there are any, and returns their number.

    That is 0 if none of them is wanted, since there is then nothing to learn.
    """
    history, eligible = bank.history(question.query, question.state), question.eligible
    if not bank.repeats:
        eligible[history.items] = False
    candidates = bank.retrieve(history, CANDIDATES, eligible)
    if not (targets := _targets(question, candidates.places_of(question.wanted), len(candidates.items))).any():
        return 0
    if lists is not None and not lists.add(
        bank.values(history, candidates), len(history.items), candidates.is_repeat, targets
    ):
        return 0
    return len(targets)


class _Gathered(NamedTuple):
    lists: TrainingLists
    # The user who asked for each list.
    users: list[int]
    # By user, a question on which the ranker is measured.
    checks: dict[int, Question]


def _gather(validation: Validation, bank: SignalBank, deadline: float, progress: Progress) -> _Gathered | None:
    """As many training lists as there is room for. None if the time runs out."""
    late = deadline - LEARNING_SHARE * (deadline - working_time())
    first_few = _with_guests(validation.questions(SAMPLED_QUESTIONS))
    room = 0.95 * MOST_CANDIDATES / max(sum(add_list(None, bank, question) for question in first_few), 1)
    count = min(int(room * min(SAMPLED_QUESTIONS, len(validation.points))), len(validation.points))
    count = min(count, max(MOST_MASKED // len(validation.split.known.catalog), 2 * ENOUGH_LISTS))
    # Each of their questions holds a mask over the catalog.
    most_checked = min(MOST_CHECKED, 10**8 // len(validation.split.known.catalog))
    checked_users = set(validation.users_of(count)[::CHECK_EVERY][:most_checked].tolist())
    gathered, user = _Gathered(TrainingLists(len(bank.features), MOST_CANDIDATES), [], {}), 0
    for done, question in enumerate(_with_guests(validation.questions(count))):
        if done % 200 == 0:
            progress(min(done / count, 1))
            if working_time() > deadline:
                return None
            if working_time() > late and len(gathered.users) >= ENOUGH_LISTS:
                break
        # A guest's question follows that of the user whom it was made from.
        user = user if question.query.user is None else question.query.user
        if user in checked_users and user not in gathered.checks:
            gathered.checks[user] = question._replace(eligible=question.eligible.copy())
        if add_list(gathered.lists, bank, question):
            gathered.users.append(user)
    return gathered


def train_ranker(validation: Validation, bank: SignalBank, deadline: float, progress: Progress) -> TrainedRanker | None:
    """`bank` is fitted to the rows that the validation does not hold out. None if there is nothing to learn from."""
    known, trends = validation.split.known, bank.find(Trends)
    for half_life in (known.policy.half_life, *(trends.half_lives if trends else ())):
        known.trend(half_life)
    # One list's products are too small to share among threads.
    with threadpool_limits(1, "blas"):
        gathered = _gather(validation, bank, deadline, lambda share: progress(0.7 * share))
    if gathered is None:
        return None
    lists, users, checks = gathered
    unchecked = np.flatnonzero(~np.isin(users, list(checks)))
    if len(unchecked) < MIN_USERS // 2:
        return None
    # One user's lists are worth more than one list, and less than as many users' lists.
    independent = np.sqrt(len(set(users)) * len(users))
    learner = Learner(Ranker(bank.features), bank.repeats is not None)
    learner.learn(lists, unchecked, independent, 0.6, deadline)
    with threadpool_limits(1, "blas"):
        held_out = _measured(list(checks.values()), bank, learner.ranker)
    progress(0.9)
    learner.learn(lists, np.arange(len(lists)), independent, 1, deadline)
    return TrainedRanker(learner.ranker, held_out)


def _measured(questions: list[Question], bank: SignalBank, ranker: Ranker) -> dict[str, Any]:
    """The nDCG@10 of the learned ranker, of the one that it started from, and of popularity."""
    prior, figures = Ranker(bank.features), dict[str, list[float]]()
    for question in questions:
        state, history = question.state, bank.history(question.query, question.state)
        if not bank.repeats:
            question.eligible[history.items] = False
        scorers: dict[str, Scorer] = {
            "blend": BlendScorer(bank, ranker, history, None),
            "untuned": BlendScorer(bank, prior, history, None),
            "popular": ExhaustiveScorer(state.popularity),
        }
        for name, scorer in scorers.items():
            listed = rank(
                [Source(MODEL, scorer)], state, RankingOptions(10, question.query.time), question.eligible.copy()
            )
            hits = np.isin([entry.item for entry in listed], question.wanted)
            figures.setdefault(name, []).append(ndcg(hits, len(question.wanted), 10))
    return {"users": len(questions), "ndcg": {name: estimate(np.array(values)) for name, values in figures.items()}}
