"""Keeps an automatic retraining from being published when the new rows have made the model clearly worse.

The serving model has seen the earlier rows and the new model has seen all, so neither can be judged on held-out rows as
it is. A quick look at rows that both have seen flatters the serving model, which had less to learn by heart. It can
therefore clear the new model, but not condemn it. Only if it does not clear it are both fitted again, to a bounded
sample and without the same held-out rows.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from app.artifacts import model_files
from app.artifacts.files import Damaged
from app.artifacts.installation import Installation
from app.engine.data.interactions import Interactions
from app.engine.data.state import DatasetState
from app.engine.evaluation import regression
from app.engine.evaluation.regression import Questions
from app.engine.fitting import CannotTrain, FitContext
from app.engine.models.base import Model
from app.store import samples
from app.store.datasets import Dataset
from app.store.models import ModelRow
from app.values import now

# A smaller share of new rows is not worth a look.
LEAST_NEW_SHARE = 0.05
USERS_OF_QUICK_LOOK, MOST_QUESTIONS, MOST_ROWS = 300, 1000, 1_000_000


def rejection(
    installation: Installation, dataset: Dataset, state: DatasetState, serving: ModelRow, new: ModelRow
) -> dict[str, Any] | None:
    """What to store as the model's `rejected`, or None if `new` is to be published."""
    if not (serving.files and new.files and serving.basis and _may_stay(serving, dataset)):
        return None
    if dataset.arrivals - serving.basis["arrivals"] < LEAST_NEW_SHARE * state.item_stats.rows.sum():
        return None
    try:
        old_model, new_model = (model_files.load(installation.files, files) for files in (serving.files, new.files))
        check = _Check(installation, dataset, state, serving.basis["arrivals"])
        if check.looks_harmless(old_model, new_model, serving.basis["users"]):
            return None
        figures = check.harm_on_held_out_rows(new_model)
    except (Damaged, CannotTrain):
        return None
    return figures and figures | {"since": serving.rejected["since"] if serving.rejected else now()}


def _may_stay(row: ModelRow, dataset: Dataset) -> bool:
    return (
        row.learns_from_rows
        and row.serves_its_definition
        and not row.is_provisional
        and not row.predates_erasure(dataset)
        and (row.rejected_until is None or now() < row.rejected_until)
    )


class _Check:
    def __init__(self, installation: Installation, dataset: Dataset, state: DatasetState, arrivals: int) -> None:
        self._installation, self._dataset, self._state, self._arrivals = installation, dataset, state, arrivals

    def _sample(self, among: int, count: int) -> list[Interactions]:
        """For so many of the first users, the rows that the serving model was trained on, and all rows."""
        users = np.sort(np.random.default_rng(0).choice(among, min(count, among), replace=False)).tolist()
        with self._installation.database.reading() as connection:
            both = samples.before_and_after(connection, self._dataset, users, self._arrivals)
        return [self._state.products.merged(rows) if self._state.products else rows for rows in both]

    def looks_harmless(self, old: Model, new: Model, earlier_users: int) -> bool:
        # Some users have no history to ask with.
        earlier, _ = self._sample(earlier_users, 5 * USERS_OF_QUICK_LOOK)
        questions = Questions.of(earlier, self._state, USERS_OF_QUICK_LOOK)
        if len(questions) < regression.MIN_USERS:
            return True
        before, after = (questions.ndcg(model, self._state).mean() for model in (old, new))
        return bool(after >= regression.TOLERATED_SHARE * before)

    def harm_on_held_out_rows(self, model: Model) -> dict[str, Any] | None:
        state, users = self._state, self._dataset.users
        earlier, every = self._sample(users, users * MOST_ROWS // max(int(state.item_stats.rows.sum()), 1))
        established = Questions.of(earlier, state, MOST_QUESTIONS)
        recent = Questions.of(every, state, MOST_QUESTIONS, besides=earlier)
        # Hurried, so that neither is tuned. `previous` saves work that does not depend on the rows.
        context = FitContext(self._installation.settings, model.fitted, hurried=True)
        models = []
        for rows in (earlier, every):
            kept = regression.without_answers(rows, (established, recent))
            known = replace(
                DatasetState.of(state.catalog, state.user_index, state.policy, kept), products=state.products
            )
            models.append(type(model)(model.params, model.fit(model.params, known, context)))
        # Both answer from the state with the new rows, as they would in service.
        old, new = (established.ndcg(each, known) for each in models)
        # When tastes move on, a good model is worse at the past and better at the present.
        if not regression.is_clearly_worse(old, new) or regression.is_better(*(recent.ndcg(m, known) for m in models)):
            return None
        return {"users": len(old), "serving_ndcg": round(float(old.mean()), 4), "ndcg": round(float(new.mean()), 4)}
