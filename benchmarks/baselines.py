"""Simple recommenders that share no code with Likewise, to set its accuracy against."""

from collections import Counter
from itertools import chain, islice

import polars as pl

from benchmarks.tasks import LIKED_RATING, WEEK, Problem, Question

TREND_HALF_LIFE = 2 * WEEK


def _ranked(rows: pl.DataFrame, score: pl.Expr) -> list[str]:
    scores = rows.group_by("item_id").agg(score=score)
    return scores.sort("score", "item_id", descending=[True, False])["item_id"].to_list()


class Baseline:
    def __init__(self, problem: Problem) -> None:
        self.histories = dict(problem.training.group_by("user_id").agg("item_id").iter_rows())

    def history(self, question: Question) -> list[str]:
        return [*self.histories.get(question.user, ()), *question.history]


class Popular(Baseline):
    """The items with the most users. Of ratings, only the liked ones count."""

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        rows = problem.training if problem.event_type else problem.training.filter(pl.col("rating") >= LIKED_RATING)
        self.items, self.repeats = _ranked(rows, pl.col("user_id").n_unique()), problem.repeats

    def top(self, question: Question, n: int) -> list[str]:
        seen = set() if self.repeats else set(self.history(question))
        return list(islice((item for item in self.items if item not in seen), n))


class OwnThenTrending(Baseline):
    """The user's own items, the most frequent first. Trending items break ties and fill the list."""

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        age = problem.training["timestamp"].max() - pl.col("timestamp")
        self.trending = _ranked(problem.training, (0.5 ** (age / TREND_HALF_LIFE)).sum())
        self.places = {item: place for place, item in enumerate(self.trending)}

    def top(self, question: Question, n: int) -> list[str]:
        counts = Counter(self.history(question))
        own = sorted(counts, key=lambda item: (-counts[item], self.places.get(item, len(self.places))))
        return list(islice(chain(own, (item for item in self.trending if item not in counts)), n))
