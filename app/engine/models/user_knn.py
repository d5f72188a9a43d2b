"""User-user collaborative filtering (Resnick et al., 1994): users with similar histories vote for their items."""

from typing import Any, ClassVar, Literal

import numpy as np

from app.engine.arrays import Floats, Ints, Sparse, packed, padded, unpacked
from app.engine.data.query import Query
from app.engine.data.state import DatasetState
from app.engine.data.subsets import sampled
from app.engine.fitting import CannotTrain, FitContext, Fitted, Size
from app.engine.kernels.neighbors import first_votes
from app.engine.models.neighborhood import Damping, NeighborCount, Neighborhood, NeighborhoodParams, Shrinkage, Votes
from app.engine.similarity.similarities import Similarities
from app.engine.similarity.vectors import Vectors

# Past either of these, each user's neighbors are found on request: Σ (raters of an item)², and users².
MAX_PRECOMPUTED_PRODUCTS = 5e9
MAX_PRECOMPUTED_PAIRS = 1e9


class UserKnnParams(NeighborhoodParams):
    k: NeighborCount = 50
    """The number of neighbors."""
    shrinkage: Shrinkage = 10
    """s multiplies a similarity by overlap / (overlap + s)."""
    damping: Damping = 1
    """With `center: baseline`, this is added to Σ w, so that a few weak neighbors move a rating little."""
    neighborhood: Literal["fixed", "per-item"] = "fixed"
    """The user's k best neighbors, or for each item the k best who rated it."""

    textbook: ClassVar[dict[str, Any]] = {
        **{"measure": "pearson", "k": 5, "min_overlap": 2, "shrinkage": 0},
        **{"neighborhood": "fixed", "center": "none", "clip": False, "rank_by": "rating", "max_rows": None},
    }

    def working_bytes(self, size: Size) -> float:
        stored = size.users * min(self.k, size.users) if size.users**2 < MAX_PRECOMPUTED_PAIRS else 0
        return 40 * min(stored, 1e8) + 40 * self.rows_read(size)


class UserKnn(Neighborhood):
    algorithm = "user-knn"
    Parameters = UserKnnParams
    params: UserKnnParams
    voter_kind = "neighbor"

    def __init__(self, params: UserKnnParams, fitted: Fitted) -> None:
        super().__init__(params, fitted)
        arrays = fitted.arrays
        self.users = Vectors(unpacked("users", arrays), "users", unpacked("columns", arrays))
        self.strengths = self.users.rows if self.signal == "evidence" else unpacked("strengths", arrays)
        self.centered = unpacked("centered", arrays)
        self.nearest = unpacked("nearest", arrays) if "nearest.data" in arrays else None

    @classmethod
    def fit(cls, params: UserKnnParams, state: DatasetState, context: FitContext) -> Fitted:
        cls.require_data(params, state)
        signal, sample = state.matrix_kind(params.on), sampled(state, params.max_rows)
        users = Vectors(sample.matrix(signal), "users")
        if np.count_nonzero(users.sizes) < 2:
            raise CannotTrain("Comparing users takes at least two with a history. Import or send more.")
        centered = sample.matrix("ratings")
        if params.center == "mean":
            centered = users.less_user_means(centered)
        elif params.center == "baseline":
            centered = state.baseline.residuals(centered)
        arrays = packed("users", users.rows) | packed("columns", users.columns) | packed("centered", centered)
        if signal != "evidence":
            arrays |= packed("strengths", sample.matrix("evidence"))
        products = np.square(np.diff(users.columns.indptr), dtype=np.float64).sum()
        affordable = products < MAX_PRECOMPUTED_PRODUCTS and len(users) ** 2 < MAX_PRECOMPUTED_PAIRS
        if params.neighborhood == "fixed" and affordable and len(users) * min(params.k, len(users)) < 1e8:
            arrays |= packed("nearest", params.weighting.nearest(users, params.k)[0])
        return Fitted(arrays | state.baseline.packed(), {"signal": signal})

    def similar_users(self, query: Query, state: DatasetState) -> Similarities:
        return self.params.weighting.similarities(query.evidence.matrix(self.signal, self.items), self.users)

    def _neighbors(self, query: Query, state: DatasetState) -> tuple[Ints, Floats]:
        """The query's neighbors of positive weight, heaviest first, and their weights."""
        usable = ~padded(state.user_index.erased, len(self.users))
        own, user = query.evidence.vector(self.signal, self.items), query.user
        if user is not None and user < len(usable):
            usable[user] = False
            if self.nearest is not None and self._is_unchanged(user, *own):
                stored = slice(*self.nearest.indptr[user : user + 2])
                if usable[self.nearest.indices[stored]].all():
                    return self.nearest.indices[stored], self.nearest.data[stored]
        count = self.params.k if self.params.neighborhood == "fixed" else len(usable)
        return self.params.weighting.nearest_to(*own, self.users, usable, count)

    def _is_unchanged(self, user: int, items: Ints, values: Floats) -> bool:
        """Whether these are the items and values that the user had at training."""
        rows = self.users.rows
        then = slice(*rows.indptr[user : user + 2])
        return np.array_equal(items, rows.indices[then]) and np.array_equal(values, rows.data[then])

    def _votes(self, query: Query, state: DatasetState, values: Sparse, items: Ints | None = None) -> Votes:
        """On each of `items`, or on all, the votes of the k heaviest neighbors who have an entry for it.

        `values` is users × items, and holds what each vote says.
        """
        neighbors, weights = self._neighbors(query, state)
        wanted, k = np.zeros(self.items, np.int32), min(self.params.k, len(neighbors))
        wanted[slice(None) if items is None else items] = k
        found = np.empty((2, min(values.nnz, k * (self.items if items is None else len(items)))), np.int64)
        count = first_votes(values.indptr, values.indices, neighbors.astype(np.int64), wanted, *found)
        positions, places = found[:, :count]
        return Votes(neighbors[places], values.indices[positions], weights[places], values.data[positions])

    def evidence_votes(self, query: Query, state: DatasetState) -> Votes:
        return self._votes(query, state, self.strengths)

    def rating_votes(self, query: Query, state: DatasetState, items: Ints) -> Votes:
        return self._votes(query, state, self.centered, items)

    def means(self, query: Query, items: Ints) -> Floats:
        ratings = query.evidence.rating[query.evidence.rated]
        return np.full(len(items), ratings.mean() if len(ratings) else self.baseline.mean)
