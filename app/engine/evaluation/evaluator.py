"""Measures models on held-out rows, through the code that serves."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from app.engine.arrays import Floats, Ints, padded, ratio, row_ids, with_values
from app.engine.data.query import Query
from app.engine.data.state import DatasetState
from app.engine.evaluation.accuracy import estimate, estimate_of_ratio, ndcg, root
from app.engine.evaluation.splits import Split, is_dated, latest_rows, rows_after_cut
from app.engine.models.base import Model
from app.engine.pipeline import RankingOptions, recommend
from app.engine.predict import predict
from app.engine.similarity.vectors import Vectors
from app.errors import Conflict
from app.values import UNDATED, Strict, iso, now

LIST_METRICS = ("ndcg", "recall", "precision", "mrr", "novelty", "diversity")


class EvaluationOptions(Strict):
    split: Literal["user", "time"] = "user"
    """Hold out each user's latest rows, or everything after one cut in time."""
    share: Annotated[float, Field(ge=0.01, le=0.9)] = 0.2
    """The share of the rows to hold out."""
    n: Annotated[int, Field(ge=1, le=100)] = 10
    """The length of the lists."""
    max_users: Annotated[int, Field(ge=1, le=1_000_000_000)] = 5000
    """With more users than this, a fixed sample of them is measured."""


@dataclass(frozen=True)
class Case:
    query: Query
    ranking: RankingOptions
    wanted: Ints
    rated: Ints
    ratings: Floats


class Evaluator:
    def __init__(self, state: DatasetState, protocol: EvaluationOptions) -> None:
        rows = state.histories.whole()
        people = padded(state.user_index.named, rows.users)
        if protocol.split == "time" and not is_dated(rows.time):
            raise Conflict('Most rows have no time, so they cannot be cut in time. Use "split": "user".')
        if protocol.split == "time":
            held = rows_after_cut(rows, protocol.share)
        else:
            held = latest_rows(rows, protocol.share, people)
        self.protocol, self.split = protocol, Split.of(state, rows, held)
        self.state = self.split.known
        users = np.flatnonzero(people & (np.diff(self.split.evidence.indptr) > 0))
        sample = np.sort(np.random.default_rng(0).permutation(users)[: protocol.max_users])
        self.cases = [case for case in map(self._case, sample.tolist()) if len(case.wanted) or len(case.rated)]
        if not any(len(case.wanted) for case in self.cases):
            raise Conflict("No user has a liked item that is new to them among the held-out rows. It takes more data.")
        self._lengths = np.array([len(case.query.evidence) for case in self.cases])
        self._short = self._lengths <= np.median(self._lengths)
        matrix = self.state.matrix("evidence")
        self._audiences = Vectors(with_values(matrix, np.ones(matrix.nnz, np.float32)).T.tocsr(), "items")

    def _case(self, user: int) -> Case:
        held = self.split.evidence.of_users(user, user + 1)
        # The catalog as it was then: yesterday's articles may have expired since.
        moment = int(held.time[0]) if held.time[0] != UNDATED else now()
        query = self.state.query(user, moment)
        ranking = RankingOptions(self.protocol.n, moment, query.seen)
        wanted = self.split.wanted_by(user, query.seen)
        wanted = wanted[self.state.available(moment)[wanted]]
        return Case(query, ranking, wanted, held.item[held.rated], held.rating[held.rated])

    def description(self) -> dict[str, Any]:
        cut = iso(int(self.split.held.time.min())) if self.protocol.split == "time" else None
        return {
            **self.protocol.model_dump(include=set(EvaluationOptions.model_fields)),
            "cut_at": cut,
            "training_rows": int(self.state.item_stats.rows.sum()),
            "held_out_rows": len(self.split.held),
            "users": len(self.cases),
            "longest_short_history": int(self._lengths[self._short].max()),
        }

    def measure(self, model: Model, progress: Callable[[float], None]) -> "Measured":
        columns: dict[str, Floats] = defaultdict(lambda: np.full(len(self.cases), np.nan))
        lists = []
        for place, case in enumerate(self.cases):
            progress(place / len(self.cases))
            listed = np.array([pick.item for pick in recommend(model, case.query, self.state, case.ranking)], int)
            lists.append(listed)
            figures = self._of_list(listed, case.wanted) if len(case.wanted) else {}
            if len(case.rated) and self.state.has_ratings:
                predictions = predict(model, case.query, self.state, case.rated, explain=False)
                errors = np.array([prediction.rating for prediction in predictions]) - case.ratings
                figures |= {"rated": len(errors), "squared": float(errors @ errors), "absolute": np.abs(errors).sum()}
            for name, value in figures.items():
                columns[name][place] = value
        return Measured(columns, lists)

    def _of_list(self, listed: Ints, wanted: Ints) -> dict[str, float]:
        hits, n, audiences = np.isin(listed, wanted), self.protocol.n, self._audiences
        sizes = audiences.sizes[listed]
        figures = {
            "ndcg": ndcg(hits, len(wanted), n),
            "recall": hits.sum() / len(wanted),
            "precision": hits.sum() / n,
            "mrr": 1 / (hits.argmax() + 1) if hits.any() else 0,
            "novelty": -np.log2((sizes + 1) / (audiences.width + 1)).mean(),
        }
        if len(listed) > 1:
            # The cosines of all pairs add up to the squared length of the sum of the unit vectors.
            rows = audiences.rows[listed]
            summed = np.bincount(rows.indices, ratio(1, np.sqrt(sizes), 0)[row_ids(rows.indptr)])
            figures["diversity"] = 1 - (summed @ summed - np.count_nonzero(sizes)) / (len(listed) * (len(listed) - 1))
        return figures

    def report(self, measured: "Measured", popular: "Measured") -> dict[str, Any]:
        groups = {"short_histories": self._short, "long_histories": ~self._short}
        by_group = {name: self._summary(measured, popular, chosen) for name, chosen in groups.items()}
        return {"metrics": self._summary(measured, popular, np.ones(len(self.cases), bool)), **by_group}

    def _summary(self, measured: "Measured", popular: "Measured", chosen: Any) -> dict[str, Any]:
        columns = {name: measured.columns[name] for name in LIST_METRICS}
        columns["ndcg_gain"] = measured.columns["ndcg"] - popular.columns["ndcg"]
        values = {name: column[chosen & ~np.isnan(column)] for name, column in columns.items()}
        summary: dict[str, Any] = {name: estimate(own) for name, own in values.items() if len(own)}
        if chosen.any():
            listed = np.unique(np.concatenate([measured.lists[place] for place in np.flatnonzero(chosen).tolist()]))
            catalog = self.state.catalog
            summary["coverage"] = {"value": len(listed) / (len(catalog) - catalog.deleted), "low": None, "high": None}
        if (rated := chosen & ~np.isnan(measured.columns["rated"])).any():
            counts, squared, absolute = (measured.columns[name][rated] for name in ("rated", "squared", "absolute"))
            summary |= {"rmse": root(estimate_of_ratio(squared, counts)), "mae": estimate_of_ratio(absolute, counts)}
        return summary


@dataclass(frozen=True)
class Measured:
    """One entry for each user, NaN where they have none."""

    columns: dict[str, Floats]
    lists: list[Ints]
