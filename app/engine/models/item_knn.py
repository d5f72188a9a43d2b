"""Item-item collaborative filtering (Sarwar et al., 2001; Deshpande and Karypis, 2004).

The items of a history vote for the items that are similar to them.
"""

from typing import Any, ClassVar, Literal

import numpy as np

from app.engine.arrays import Floats, Ints, entries, looked_up, packed, rank_in_group, ratio, unpacked
from app.engine.cluster import current, transposed
from app.engine.data.query import Query
from app.engine.data.state import DatasetState
from app.engine.data.subsets import sampled
from app.engine.fitting import CannotTrain, FitContext, Fitted, Size
from app.engine.models.neighborhood import NeighborCount, Neighborhood, NeighborhoodParams, Shrinkage, Votes
from app.engine.similarity.measures import MEASURES
from app.engine.similarity.similarities import Similarities
from app.engine.similarity.vectors import Vectors
from app.settings import Settings

MAX_SIMILARITIES, FEWEST_KEPT = 200_000_000, 10


class ItemKnnParams(NeighborhoodParams):
    k: NeighborCount | None = 100
    """The number of neighbors, or null for all."""
    shrinkage: Shrinkage = 20
    """s multiplies a similarity by overlap / (overlap + s)."""
    neighborhood: Literal["fixed", "per-user"] = "fixed"
    """Each item's k best neighbors, or for each prediction the k best that the user rated."""
    include_self: bool = False
    """Whether a rated item is its own neighbor."""

    textbook: ClassVar[dict[str, Any]] = {
        **{"measure": "cosine", "k": None, "min_overlap": 1, "shrinkage": 0},
        **{"center": "none", "clip": False, "rank_by": "rating", "max_rows": None},
    }

    def working_bytes(self, size: Size) -> float:
        kept = self.kept(size.items) or size.items
        return 40 * min(size.items * min(kept, size.items), MAX_SIMILARITIES) + 40 * self.rows_read(size)

    def kept(self, items: int) -> int | None:
        """The neighbors that each of so many items keeps. In a very wide catalog, `max_rows` bounds them too."""
        if self.k is None or self.neighborhood != "fixed":
            return None
        return min(self.k, max(self.max_rows // max(items, 1), FEWEST_KEPT)) if self.max_rows else self.k

    def suit_cluster(self, settings: Settings) -> bool:
        return self.measure in MEASURES


class ItemKnn(Neighborhood):
    algorithm = "item-knn"
    Parameters = ItemKnnParams
    params: ItemKnnParams
    voter_kind = "item"

    def __init__(self, params: ItemKnnParams, fitted: Fitted) -> None:
        super().__init__(params, fitted)
        self.nearest = unpacked("nearest", fitted.arrays)
        self.vectors = Vectors(unpacked("items", fitted.arrays), "items", unpacked("columns", fitted.arrays))

    @classmethod
    def fit(cls, params: ItemKnnParams, state: DatasetState, context: FitContext) -> Fitted:
        cls.require_data(params, state)
        signal = state.matrix_kind(params.on)
        # A cluster is there to read every row.
        columns = sampled(state, None if current() else params.max_rows).matrix(signal)
        items = Vectors(transposed(columns), "items", columns)
        kept = params.kept(int(np.count_nonzero(items.sizes)))
        products = np.square(np.diff(columns.indptr), dtype=np.float64).sum()
        if (size := min(products, len(items) * min(kept or len(items), len(items)))) > MAX_SIMILARITIES:
            raise CannotTrain(
                f'It would keep up to {size:,.0f} similarities. Use a smaller k and "fixed" neighborhoods.'
            )
        nearest, overlaps = params.weighting.nearest(items, kept)
        means = ratio(state.item_stats.rating_sum, state.item_stats.rating_count, state.baseline.mean)
        arrays = packed("nearest", nearest) | packed("items", items.rows) | packed("columns", columns)
        if params.include_self:
            arrays["own"] = params.weighting.own_weights(items)
        return Fitted(arrays | {"overlaps": overlaps, "means": means} | state.baseline.packed(), {"signal": signal})

    def similar_items(self, item: int, state: DatasetState, whole: bool) -> Similarities:
        if whole or item >= self.items:
            return self.params.weighting.similarities(self.vectors.row(item), self.vectors)
        stored = slice(*self.nearest.indptr[item : item + 2])
        scores, overlap = np.full(self.items, np.nan), np.zeros(self.items)
        scores[self.nearest.indices[stored]] = self.nearest.data[stored]
        overlap[self.nearest.indices[stored]] = self.fitted.arrays["overlaps"][stored]
        return Similarities(self.params.measure, scores, overlap, partial=True)

    def _neighbors(self, items: Ints) -> tuple[Ints, Ints, Floats]:
        """Three arrays with an entry for each neighbor of each of `items`, item by item and heaviest first.

        They hold the item's place in `items`, the neighbor, and its weight.
        """
        positions, places = entries(self.nearest.indptr, items)
        neighbors, weights = self.nearest.indices[positions], self.nearest.data[positions]
        if not self.params.include_self:
            return places, neighbors, weights
        own = self.fitted.arrays["own"][items]
        places = np.concatenate([np.arange(len(items)), places])
        neighbors, weights = np.concatenate([items, neighbors]), np.concatenate([own, weights])
        order = np.argsort(places, kind="stable")
        order = order[weights[order] > 0]
        return places[order], neighbors[order], weights[order]

    def evidence_votes(self, query: Query, state: DatasetState) -> Votes:
        history = query.evidence.within(self.items)
        places, neighbors, weights = self._neighbors(history.item)
        votes = Votes(history.item[places], neighbors, weights, history.strength[places])
        return votes if self.params.neighborhood == "fixed" else self._best_on_each_item(votes)

    def rating_votes(self, query: Query, state: DatasetState, items: Ints) -> Votes:
        history = query.evidence.within(self.items)
        centered = np.full(self.items, np.nan)
        centered[history.item] = history.rating - self.centers(query, history.item)
        if self.params.neighborhood == "fixed" and self.params.k is not None:
            places, voters, weights = self._neighbors(items)
            return Votes(voters, items[places], weights, centered[voters]).where(~np.isnan(centered[voters]))
        # With every similarity kept the matrix is symmetric, and the history's rows are the fewer to read.
        rated = history.item[history.rated]
        places, neighbors, weights = self._neighbors(rated)
        votes = Votes(rated[places], neighbors, weights, centered[rated[places]])
        return self._best_on_each_item(votes.where(np.isin(neighbors, items)))

    def _best_on_each_item(self, votes: Votes) -> Votes:
        """The k heaviest votes on each item."""
        if self.params.k is None:
            return votes
        # An item's own vote comes on top of its k neighbors'.
        own = votes.voter == votes.item
        order = np.lexsort((votes.voter, -votes.weight, votes.item))
        order = order[~own[order]]
        return votes.where(
            np.concatenate([np.flatnonzero(own), order[rank_in_group(votes.item[order]) < self.params.k]])
        )

    def means(self, query: Query, items: Ints) -> Floats:
        return looked_up(self.fitted.arrays["means"], items, self.baseline.mean)
