"""A truncated singular value decomposition of the users × items matrix, with missing entries as 0.

With `center: none` it is PureSVD (Cremonesi, Koren and Turrin, 2010).
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Annotated, Any, ClassVar, cast

import numpy as np
from pydantic import Field

from app.engine.arrays import looked_up, without_empty_rows
from app.engine.data.evidence import Evidence
from app.engine.data.interactions import Interactions
from app.engine.data.query import Query
from app.engine.data.state import DatasetState
from app.engine.data.subsets import LARGE_ROWS, sampled
from app.engine.fitting import CannotTrain, FitContext, Fitted, SampledParams, Size, require_history
from app.engine.models.als import FEWEST_AT_ONCE
from app.engine.models.factors import Center, FactorModel, centered
from app.engine.scoring import Scorer
from app.engine.shortlists import ShortlistScorer, Wanted
from app.engine.similarity.similarities import Similarities
from app.engine.solvers.decomposition import best_rank, core, decompose, decompose_roughly
from app.engine.solvers.inner_products import kept_search

ITEM_SHRINKAGE = 10


class SvdParams(SampledParams):
    factors: Annotated[int, Field(ge=1, le=1000)] | None = None
    """The number of factors, or the matrix's rank if that is lower. By default it is chosen on held-out entries."""
    center: Center = "neutral"
    """What is decomposed: the ratings, the ratings less their bias estimates, or the evidence of ratings and events."""

    textbook: ClassVar[dict[str, Any]] = {"factors": 15, "center": "none", "max_rows": None}

    def working_bytes(self, size: Size) -> float:
        rows = self.rows_read(size)
        users, cell = size.users * rows / max(size.rows, 1), 20 if self.max_rows and rows > LARGE_ROWS else 40
        return cell * min(self.factors or 64, size.users, size.items) * (users + size.items) + 40 * rows


class Svd(FactorModel):
    algorithm = "svd"
    Parameters = SvdParams

    @classmethod
    def fit_scores(cls, params: SvdParams, state: DatasetState, context: FitContext) -> Fitted:
        require_history(state)
        center = params.center if state.has_ratings else "neutral"
        matrix = centered(sampled(state, params.max_rows).evidence, center, state.baseline, len(state.catalog))
        if np.abs(matrix.data).max() < 1e-12:
            raise CannotTrain("Every entry of the matrix is 0, so it has no factors. Import or send varied ratings.")
        user_counts, by_error = np.bincount(matrix.indices, minlength=matrix.shape[1]), center == "baseline"
        if params.max_rows and matrix.nnz > LARGE_ROWS:
            matrix = without_empty_rows(matrix)
            sigma, items = decompose_roughly(matrix, params.factors or best_rank(core(matrix), by_error))
        else:
            sigma, items = decompose(matrix, params.factors or best_rank(matrix, by_error))
        items[user_counts == 0] = 0
        arrays = {"sigma": sigma, "items": items, "described": user_counts > 0, "user_counts": user_counts}
        return Fitted(arrays | state.baseline.packed(), {"center": center})

    @property
    def chosen(self) -> dict[str, Any]:
        return {"factors": len(self.sigma)}

    def scorers(self, queries: Sequence[Query], state: DatasetState, wanted: Wanted) -> Iterator[Scorer | None]:
        """Many histories are folded in by one product, and their best items are found in one search."""
        if len(queries) < FEWEST_AT_ONCE:
            yield from super().scorers(queries, state, wanted)
            return
        factors = self.folded_in(Evidence.of(Interactions.stacked([query.events for query in queries]), state.policy))
        weights = (factors * self.sigma).astype(self.items.dtype)
        search = kept_search(self, self.items, wanted.eligible)
        found, products = search.best(weights, wanted.left_out, wanted.k, 0.0)
        # The search passes over scores of 0 and less, so a list that needs those is made by itself.
        is_full = (products[:, -1] > 0) & (np.abs(factors).max(axis=1) > 1e-12)
        for k, query in enumerate(queries):
            if is_full[k]:
                # The search is in single precision.
                scores = (self.items[found[k]] @ weights[k]).astype(np.float64)
                order = np.lexsort((found[k], -scores))
                yield ShortlistScorer(found[k][order], scores[order], partial(self._exhaustive, query, state))
            else:
                yield self.scorer(query, state)

    def _exhaustive(self, query: Query, state: DatasetState) -> Scorer:
        return cast(Scorer, self.scorer(query, state))

    def similar_items(self, item: int, state: DatasetState, whole: bool) -> Similarities:
        similarities, user_counts = super().similar_items(item, state, whole), self.fitted.arrays["user_counts"]
        # The direction of an item that two people rated is mostly chance.
        shrunk = user_counts / (user_counts + ITEM_SHRINKAGE)
        return replace(
            similarities, scores=similarities.scores * np.sqrt(shrunk * looked_up(shrunk, np.array([item]), 0))
        )
