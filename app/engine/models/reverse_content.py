"""Content-based filtering in reverse: an item's profile is the weighted sum of its raters' attributes."""

from functools import cached_property

from app.engine.arrays import Sparse, packed, sparse, totals, unpacked
from app.engine.content.space import FeatureSpace
from app.engine.data.catalog import Catalog
from app.engine.data.query import Query
from app.engine.data.state import DatasetState
from app.engine.fitting import CannotTrain, FitContext, Fitted, require_history
from app.engine.models.profiles import ContentParams, ProfileModel
from app.engine.similarity.similarities import Similarities, plain_similarities
from app.engine.similarity.vectors import Vectors

NO_ATTRIBUTES = "No user with a history has an attribute to make features from. Import a users file."


class ReverseContent(ProfileModel):
    """Scores items by the query's attributes alone, so a user needs no history."""

    @classmethod
    def fit_scores(cls, params: ContentParams, state: DatasetState, context: FitContext) -> Fitted:
        require_history(state)
        user_index, items = state.user_index, len(state.catalog)
        types = params.without_private_numbers(user_index.types, None if state.policy.public is None else ())
        if not types:
            raise CannotTrain(NO_ATTRIBUTES)
        records, evidence = user_index.attributes, state.evidence
        space = FeatureSpace.fit(params, records, types, context)
        weights = params.history_weights(evidence)
        if params.aggregate == "mean":
            weights = weights / totals(evidence.item, None, items)[evidence.item]
        people = space.vectors(records[: evidence.users], user_index.types)
        profiles = (sparse(weights, evidence.item, evidence.indptr, items).T @ people).tocsr().sorted_indices()
        if not profiles.nnz:
            raise CannotTrain(NO_ATTRIBUTES)
        return Fitted({**space.fitted.arrays, **packed("vectors", profiles)}, space.fitted.metadata)

    @cached_property
    def _vectors(self) -> tuple[Sparse, Vectors]:
        vectors = unpacked("vectors", self.fitted.arrays)
        return vectors, Vectors(self.space.for_scoring(vectors), "complete")

    def item_vectors(self, catalog: Catalog) -> tuple[Sparse, Vectors]:
        return self._vectors

    def profile(self, query: Query, state: DatasetState) -> Sparse:
        return self.space.vectors([query.attributes], state.user_index.types)

    def similar_users(self, query: Query, state: DatasetState) -> Similarities:
        people = self.space.for_scoring(self.space.vectors(state.user_index.attributes, state.user_index.types))
        return plain_similarities(self.params.measure, self.profile_vector(query, state), Vectors(people, "complete"))
