"""Content-based filtering: a profile is the weighted sum of the vectors of the items in a history."""

from dataclasses import replace
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
from pydantic import Field
from scipy.sparse import vstack

from app.engine.arrays import Floats, Ints, Sparse, owners, packed, ratio, sparse, totals, unpacked
from app.engine.catalog import Catalog
from app.engine.evidence import Evidence
from app.engine.likeness import Likeness, plain_likeness
from app.engine.measures import MeasureName, measure
from app.engine.models.base import CannotTrain, Fitted, Params, Profile
from app.engine.models.calibrated import Calibrated
from app.engine.reasons import Explanation, Terms
from app.engine.space import FeatureSpace, SpaceParams
from app.engine.subject import Subject
from app.engine.vectors import Pairs, Vectors
from app.engine.world import World
from app.values import DAY, UNDATED

USERS_AT_ONCE = 2000


class ContentParams(Params, SpaceParams):
    rating_weight: Literal["none", "raw", "centered", "evidence"] = "evidence"
    """An item's weight in a profile: 1, the rating, the rating less the user's mean, or the strength of evidence."""
    aggregate: Literal["sum", "mean"] = "sum"
    """`mean` divides the profile by the number of items in the history."""
    measure: MeasureName = "cosine"
    """How a profile and an item are compared."""
    half_life_days: Annotated[float, Field(ge=0.001, le=1e6)] | None = None
    """An item's weight halves for each such span between it and the user's latest rating or event."""

    textbook: ClassVar[dict[str, Any]] = {
        **{"item_norm": "none", "idf": "none", "idf_at": "scoring"},
        **{"rating_weight": "raw", "aggregate": "sum", "measure": "dot"},
    }

    def check(self, world: World) -> None:
        self.check_attributes(world.catalog.types)

    def history_weights(self, evidence: Evidence) -> Floats:
        """One for each entry. An item with events and no rating weighs by its evidence."""
        user, rated = owners(evidence.indptr), evidence.rated
        weights = np.ones(len(evidence)) if self.rating_weight == "none" else evidence.strength
        if self.rating_weight in ("raw", "centered"):
            sums, counts = (totals(user[rated], v, evidence.users) for v in (evidence.rating[rated], None))
            center = ratio(sums, counts, 0)[user] if self.rating_weight == "centered" else 0
            weights = np.where(rated, evidence.rating - center, weights)
        if self.half_life_days:
            age = evidence.time[evidence.indptr[1:][user] - 1] - evidence.time.astype(np.float64)
            weights = weights * np.exp2(-np.where(evidence.time == UNDATED, 0, age) / (self.half_life_days * DAY))
        return weights


class Content(Calibrated):
    algorithm = "content"
    Parameters = ContentParams
    params: ContentParams
    learns_from_history = False

    def __init__(self, params: ContentParams, fitted: Fitted) -> None:
        super().__init__(params, fitted)
        self.space = FeatureSpace.restored(params, fitted.arrays, fitted.facts)
        self.measure = measure(params.measure)
        self._latest: tuple[Catalog, Sparse, Vectors] | None = None

    @classmethod
    def fit_scores(cls, params: ContentParams, world: World) -> Fitted:
        catalog = world.catalog
        space = FeatureSpace.fit(params, catalog.attributes, catalog.types)
        if not space.df.any():
            raise CannotTrain("No item has an attribute to make features from. Import an items file.")
        arrays, facts = space.saved()
        arrays |= packed("vectors", space.vectors(catalog.attributes, catalog.types)) | {"versions": catalog.versions}
        return Fitted(arrays, facts)

    def item_vectors(self, catalog: Catalog) -> tuple[Sparse, Vectors]:
        """As they enter profiles, and as they are scored. Items that are new or edited since training are encoded."""
        latest = self._latest
        if latest is None or latest[0] is not catalog:
            if latest is None:
                versions, vectors = self.fitted.arrays["versions"], unpacked("vectors", self.fitted.arrays)
            else:
                versions, vectors = latest[0].versions, latest[1]
            shared = min(len(versions), len(catalog))
            changed = np.ones(len(catalog), bool)
            changed[:shared] = versions[:shared] != catalog.versions[:shared]
            if changed.any() or len(versions) != len(catalog):
                fresh = self.space.vectors(
                    [catalog.items[i].attributes for i in np.flatnonzero(changed).tolist()], catalog.types
                )
                source = np.where(changed, len(versions) + np.cumsum(changed) - 1, np.arange(len(catalog)))
                vectors = vstack([vectors, fresh], format="csr")[source]
            latest = self._latest = (catalog, vectors, Vectors(self.space.for_scoring(vectors), "complete"))
        return latest[1:]

    def _profiles(self, evidence: Evidence, world: World) -> Sparse:
        weights = self.params.history_weights(evidence)
        if self.params.aggregate == "mean":
            weights = weights / np.diff(evidence.indptr)[owners(evidence.indptr)]
        history = sparse(weights, evidence.item, evidence.indptr, len(world.catalog))
        return (history @ self.item_vectors(world.catalog)[0]).sorted_indices()

    def _query(self, subject: Subject, world: World) -> Sparse:
        return self.space.for_scoring(self._profiles(subject.evidence, world))

    def score(self, subject: Subject, world: World) -> Floats | None:
        query, (vectors, scored) = self._query(subject, world), self.item_vectors(world.catalog)
        if not query.nnz:
            return None
        scores = self.measure.scores(Pairs(query, scored))[0]
        # An item whose features all weigh nothing is alike to no profile, though its cosine is undefined.
        return np.where(np.diff(vectors.indptr) > 0, np.nan_to_num(scores), np.nan)

    def explain(self, subject: Subject, world: World, items: Ints) -> list[Explanation]:
        scores, scored = self.score(subject, world), self.item_vectors(world.catalog)[1]
        assert scores is not None
        center = scored.column_means if self.params.measure == "adjusted-cosine" else 0
        profile = self._query(subject, world).toarray()[0] - center
        shares = (self.measure.shares(profile, scored.row(i).toarray()[0] - center, scores[i]) for i in items)
        return [[Terms("feature", self.space.vocabulary.names, amounts)] for amounts in shares]

    def user_profile(self, subject: Subject, world: World) -> Profile:
        return Profile(self.space.vocabulary.names, self._profiles(subject.evidence, world).toarray()[0])

    def item_profile(self, item: int, world: World) -> Profile:
        return Profile(self.space.vocabulary.names, self.item_vectors(world.catalog)[0][[item]].toarray()[0])

    def like_item(self, item: int, world: World, whole: bool) -> Likeness:
        scored = self.item_vectors(world.catalog)[1]
        return plain_likeness(self.params.measure, scored.row(item), scored)

    def like_user(self, subject: Subject, world: World) -> Likeness:
        query, everyone, parts = self._query(subject, world), world.evidence, []
        for start in range(0, max(everyone.users, 1), USERS_AT_ONCE):
            profiles = self._profiles(everyone.of_users(start, start + USERS_AT_ONCE), world)
            others = Vectors(self.space.for_scoring(profiles), "complete")
            others.column_means = self.item_vectors(world.catalog)[1].column_means
            parts.append(plain_likeness(self.params.measure, query, others))
        scores, overlap = np.concatenate([p.scores for p in parts]), np.concatenate([p.overlap for p in parts])
        return replace(parts[0], scores=scores, overlap=overlap)
