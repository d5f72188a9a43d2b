"""Measures models on held-out rows. Lists come from the pipeline that serves them."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from app.engine.arrays import NO_INDICES, Floats, Ints, Mask, padded, ratio, row_ids, with_values
from app.engine.data.query import Query
from app.engine.data.state import DatasetState
from app.engine.evaluation.accuracy import estimate, estimate_of_ratio, ndcg, root
from app.engine.evaluation.holdout import EvaluationOptions, hold_out
from app.engine.models.base import Model
from app.engine.pipeline import RankingOptions, recommend
from app.engine.predict import predict
from app.engine.similarity.vectors import Vectors
from app.errors import Conflict
from app.values import UNDATED, iso, now

LIST_METRICS = ("ndcg", "recall", "precision", "mrr", "novelty", "diversity")


@dataclass(frozen=True)
class Case:
    """One user's query, the items that their list should hold, and their held-out ratings."""

    query: Query
    ranking: RankingOptions
    wanted: Ints
    rated: Ints
    ratings: Floats


@dataclass(frozen=True)
class Measurements:
    """One model's list and metrics for each case. A metric is NaN where it does not apply to the case."""

    columns: dict[str, Floats]
    lists: list[Ints]

    @property
    def ndcg(self) -> Floats:
        """For the cases with a wanted item, which are the same for every model."""
        return self.columns["ndcg"][~np.isnan(self.columns["ndcg"])]


class Evaluator:
    """Holds rows out of a dataset. Models are fitted to `state`, which lacks them, and then given to `measure`."""

    def __init__(self, state: DatasetState, options: EvaluationOptions) -> None:
        self.options, self.holdout = options, hold_out(state, options)
        self.split = self.holdout.split
        self.state = self.split.known
        named = padded(state.user_index.named, self.split.held.users)
        users = np.flatnonzero(named & (np.diff(self.split.evidence.indptr) > 0))
        sample = np.sort(np.random.default_rng(0).permutation(users)[: options.max_users])
        self.cases = [case for case in map(self._case, sample.tolist()) if len(case.wanted) or len(case.rated)]
        if not any(len(case.wanted) for case in self.cases):
            which = "a liked item" if self.holdout.repeats else "a liked item that is new to them"
            raise Conflict(f"No user has {which} among the held-out rows. It takes more data.")
        self._lengths = np.array([len(case.query.evidence) for case in self.cases])
        self._short = self._lengths <= np.median(self._lengths)
        matrix = self.state.matrix("evidence")
        self._item_users = Vectors(with_values(matrix, np.ones(matrix.nnz, np.float32)).T.tocsr(), "items")

    def _case(self, user: int) -> Case:
        held, repeats = self.split.evidence.of_users(user, user + 1), self.holdout.repeats
        # The list is asked for when the user comes back, from the catalog as it was then: articles expire.
        first = int(self.split.held.of_user(user).time[0])
        if self.holdout.cut is not None:
            first = max(first, self.holdout.cut)
        moment = now() if first == UNDATED else first
        query = self.state.query(user, moment)
        ranking = RankingOptions(self.options.n, moment, exclude_seen=not repeats)
        wanted = self.split.wanted_by(user, NO_INDICES if repeats else query.seen)
        wanted = wanted[self.state.available_products(moment)[wanted]]
        return Case(query, ranking, wanted, held.item[held.rated], held.rating[held.rated])

    def description(self) -> dict[str, Any]:
        """The options as they were settled, the reasons, and the sizes of the two sides."""
        holdout = self.holdout
        return {
            **self.options.model_dump(include=set(EvaluationOptions.model_fields)),
            "split": "user" if holdout.cut is None else "time",
            "split_reason": holdout.split_reason,
            "cut_at": None if holdout.cut is None else iso(holdout.cut),
            "repeats": holdout.repeats,
            "repeat_share": holdout.repeat_share,
            "repeats_reason": holdout.repeats_reason,
            "training_rows": int(self.state.item_stats.rows.sum()),
            "held_out_rows": len(self.split.held),
            "users": len(self.cases),
            "known_users": int(np.count_nonzero(self._lengths)),
            "longest_short_history": int(self._lengths[self._short].max()),
        }

    def measure(self, model: Model, progress: Callable[[float], None]) -> Measurements:
        columns: dict[str, Floats] = defaultdict(lambda: np.full(len(self.cases), np.nan))
        lists = []
        for place, case in enumerate(self.cases):
            progress(place / len(self.cases))
            ranked = recommend(model, case.query, self.state, case.ranking)
            lists.append(listed := self.state.product_of(np.array([entry.item for entry in ranked], int)))
            figures = self._list_metrics(listed, case.wanted) if len(case.wanted) else {}
            if len(case.rated) and self.state.has_ratings:
                predictions = predict(model, case.query, self.state, case.rated, explain=False)
                errors = np.array([prediction.rating for prediction in predictions]) - case.ratings
                figures |= {"rated": len(errors), "squared": float(errors @ errors), "absolute": np.abs(errors).sum()}
            for name, value in figures.items():
                columns[name][place] = value
        return Measurements(columns, lists)

    def _list_metrics(self, listed: Ints, wanted: Ints) -> dict[str, float]:
        hits, n, item_users = np.isin(listed, wanted), self.options.n, self._item_users
        sizes = item_users.sizes[listed]
        figures = {
            "ndcg": ndcg(hits, len(wanted), n),
            "recall": hits.sum() / len(wanted),
            "precision": hits.sum() / n,
            "mrr": 1 / (hits.argmax() + 1) if hits.any() else 0,
            "novelty": -np.log2((sizes + 1) / (item_users.width + 1)).mean(),
        }
        if len(listed) > 1:
            # The cosines of all pairs add up to the squared length of the sum of the unit vectors.
            rows = item_users.rows[listed]
            summed = np.bincount(rows.indices, ratio(1, np.sqrt(sizes), 0)[row_ids(rows.indptr)])
            figures["diversity"] = 1 - (summed @ summed - np.count_nonzero(sizes)) / (len(listed) * (len(listed) - 1))
        return figures

    def report(self, measured: Measurements, popular: Measurements) -> dict[str, Any]:
        """A model's mean metrics: for all users, and for those with short and with long histories."""
        groups = {"short_histories": self._short, "long_histories": ~self._short}
        by_group = {name: self._summary(measured, popular, chosen) for name, chosen in groups.items()}
        return {"metrics": self._summary(measured, popular, np.ones(len(self.cases), bool)), **by_group}

    def _summary(self, measured: Measurements, popular: Measurements, chosen: Mask) -> dict[str, Any]:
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
