"""Content-based filtering in reverse: an item's profile is the weighted sum of its raters' attributes."""

from functools import cached_property

from app.engine.arrays import Sparse, packed, sparse, totals, unpacked
from app.engine.content.space import FeatureSpace
from app.engine.data.catalog import Catalog
from app.engine.data.subject import Subject
from app.engine.data.world import World
from app.engine.models.base import CannotTrain, FitContext, Fitted, require_history
from app.engine.models.profiles import ContentParams, ProfileModel
from app.engine.similarity.likeness import Likeness, plain_likeness
from app.engine.similarity.vectors import Vectors


class ReverseContent(ProfileModel):
    """A user needs attributes and no history."""

    @classmethod
    def fit_scores(cls, params: ContentParams, world: World, context: FitContext) -> Fitted:
        require_history(world)
        roster, evidence, items = world.roster, world.evidence, len(world.catalog)
        types = params.without_private_numbers(roster.types, None if world.policy.public is None else ())
        space = FeatureSpace.fit(params, roster.attributes, types, context)
        weights = params.history_weights(evidence)
        if params.aggregate == "mean":
            weights = weights / totals(evidence.item, None, items)[evidence.item]
        people = space.vectors(roster.attributes[: evidence.users], roster.types)
        profiles = (sparse(weights, evidence.item, evidence.indptr, items).T @ people).tocsr().sorted_indices()
        if not profiles.nnz:
            raise CannotTrain("No user with a history has an attribute to make features from. Import a users file.")
        return Fitted({**space.fitted.arrays, **packed("vectors", profiles)}, space.fitted.facts)

    @cached_property
    def _vectors(self) -> tuple[Sparse, Vectors]:
        vectors = unpacked("vectors", self.fitted.arrays)
        return vectors, Vectors(self.space.for_scoring(vectors), "complete")

    def item_vectors(self, catalog: Catalog) -> tuple[Sparse, Vectors]:
        return self._vectors

    def profile(self, subject: Subject, world: World) -> Sparse:
        return self.space.vectors([subject.attributes], world.roster.types)

    def like_user(self, subject: Subject, world: World) -> Likeness:
        people = self.space.for_scoring(self.space.vectors(world.roster.attributes, world.roster.types))
        return plain_likeness(self.params.measure, self.query(subject, world), Vectors(people, "complete"))
