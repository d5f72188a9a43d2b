"""Content-based filtering: a profile is the weighted sum of the vectors of the items in a history."""

from dataclasses import replace

import numpy as np

from app.engine.arrays import Floats, Ints, Sparse, packed, row_ids, sparse, unpacked, with_rows
from app.engine.content.space import FeatureSpace
from app.engine.data.catalog import Catalog
from app.engine.data.evidence import Evidence
from app.engine.data.query import Query
from app.engine.data.state import DatasetState
from app.engine.fitting import CannotTrain, FitContext, Fitted
from app.engine.kernels.rerank import count_entries, sparse_cosines
from app.engine.models.base import Model
from app.engine.models.profiles import ContentParams, ProfileModel
from app.engine.models.reverse_content import ReverseContent
from app.engine.similarity.similarities import Similarities, plain_similarities
from app.engine.similarity.vectors import DerivedVectors, Vectors

USERS_AT_ONCE = 2000


class Content(ProfileModel):
    learns_from_history = False
    # The catalog of the last call of `item_vectors`, and its vectors.
    _latest: tuple[Catalog, DerivedVectors] | None = None

    @classmethod
    def variant(cls, params: ContentParams) -> type[Model]:
        return ReverseContent if params.direction == "users" else cls

    @classmethod
    def fit_scores(cls, params: ContentParams, state: DatasetState, context: FitContext) -> Fitted:
        catalog = state.catalog
        types = params.without_private_numbers(catalog.types, state.policy.public)
        space = FeatureSpace.fit(params, catalog.attributes, types, context)
        if not space.df.any():
            raise CannotTrain("No item has an attribute to make features from. Import an items file.")
        vectors = packed("vectors", space.vectors(catalog.attributes, catalog.types))
        return Fitted({**space.fitted.arrays, **vectors, "versions": catalog.versions}, space.fitted.metadata)

    def item_vectors(self, catalog: Catalog) -> tuple[Sparse, Vectors]:
        """Only the items that have changed since training, or since the last call, are encoded."""
        derive = self.space.for_scoring
        seen, scored = self._latest or (None, DerivedVectors(unpacked("vectors", self.fitted.arrays), derive))
        if seen is not catalog:
            versions = self.fitted.arrays["versions"] if seen is None else seen.versions
            shared = min(len(versions), len(catalog))
            edited = np.flatnonzero(versions[:shared] != catalog.versions[:shared])
            changed = np.append(edited, np.arange(shared, len(catalog)))
            fresh = self.space.vectors([catalog.items[i].attributes for i in changed.tolist()], catalog.types)
            if (vectors := with_rows(scored.source, len(catalog), changed, fresh)) is not scored.source:
                scored = DerivedVectors(vectors, derive)
            self._latest = (catalog, scored)
        return scored.source, scored

    def has_vectors(self, catalog: Catalog) -> bool:
        """Whether `item_vectors` has nothing to encode."""
        return self._latest is not None and self._latest[0] is catalog

    def _profiles(self, evidence: Evidence, state: DatasetState) -> Sparse:
        """Users × features: the weighted sum, or mean, of the vectors of each history's items."""
        weights = self.params.history_weights(evidence)
        if self.params.aggregate == "mean":
            weights = weights / np.diff(evidence.indptr)[row_ids(evidence.indptr)]
        history = sparse(weights, evidence.item, evidence.indptr, len(state.catalog))
        return (history @ self.item_vectors(state.catalog)[0]).sorted_indices()

    def profile(self, query: Query, state: DatasetState) -> Sparse:
        return self._profiles(query.evidence, state)

    def similar_users(self, query: Query, state: DatasetState) -> Similarities:
        profile_vector, everyone, parts = self.profile_vector(query, state), state.evidence, []
        for start in range(0, max(everyone.users, 1), USERS_AT_ONCE):
            profiles = self._profiles(everyone.of_users(start, start + USERS_AT_ONCE), state)
            others = self.item_vectors(state.catalog)[1].beside(self.space.for_scoring(profiles))
            parts.append(plain_similarities(self.params.measure, profile_vector, others))
        scores, overlap = np.concatenate([p.scores for p in parts]), np.concatenate([p.overlap for p in parts])
        return replace(parts[0], scores=scores, overlap=overlap)

    def cosines(self, state: DatasetState, these: Ints, those: Ints) -> Floats:
        """These × those: the cosines of the items' vectors, with 0 for a negative one."""
        vectors = self.item_vectors(state.catalog)[1]
        rows, these, those = vectors.rows, np.ascontiguousarray(these, np.int64), np.ascontiguousarray(those, np.int64)
        count, cosines = count_entries(rows.indptr, those), np.zeros((len(these), len(those)))
        heads, links = np.zeros(2 << count.bit_length(), np.int32), np.empty(3 * count + 3, np.int32)
        sparse_cosines(rows.indptr, rows.indices, rows.data, vectors.squares, these, those, heads, links, cosines)
        return cosines
