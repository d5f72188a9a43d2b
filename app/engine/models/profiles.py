"""What both directions of content-based filtering share: a user's profile is compared with each item's."""

from abc import abstractmethod
from functools import cached_property
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
from pydantic import Field, model_validator

from app.engine.arrays import Floats, Ints, Sparse, ratio, row_ids, totals
from app.engine.content.space import FeatureSpace, SpaceParams
from app.engine.data.catalog import AttributeTypes, Catalog
from app.engine.data.evidence import Evidence
from app.engine.data.query import Query
from app.engine.data.state import DatasetState
from app.engine.fitting import Fitted, Size
from app.engine.models.base import Profile
from app.engine.models.calibrated import Calibrated
from app.engine.reasons import Explanation, Terms
from app.engine.similarity.measures import MeasureName, measure
from app.engine.similarity.similarities import Similarities, plain_similarities
from app.engine.similarity.vectors import Pairs, Vectors
from app.settings import Settings
from app.values import DAY, UNDATED, Side

NUMBERS = ("number", "time")

# What fitting takes at its peak for each word, tag or number of the attributes.
TERM_BYTES = 90


class ContentParams(SpaceParams):
    direction: Literal["items", "users"] = "items"
    """`users` describes each item by the attributes of its raters, and each user by their own."""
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

    @model_validator(mode="before")
    @classmethod
    def _defaults_in_reverse(cls, given: Any) -> Any:
        """In reverse, a cosine would put an item that one similar user rated above one that thousands of them did."""
        is_reverse = isinstance(given, dict) and given.get("direction") == "users"
        return {"measure": "dot", "idf": "none", **given} if is_reverse else given

    def check(self, state: DatasetState) -> None:
        self.check_attributes((state.catalog if self.direction == "items" else state.user_index).types)

    def without_private_numbers(self, types: AttributeTypes, public: tuple[str, ...] | None) -> AttributeTypes:
        """The types, without numbers and times that are neither public nor named in these parameters.

        A private number, such as a cost price, could be worked out from the scores.
        """
        wanted = {*(types if public is None else public), *(self.attributes or ()), *self.weights}
        return {name: type_ for name, type_ in types.items() if name in wanted or type_ not in NUMBERS}

    def working_bytes(self, size: Size) -> float:
        records, terms = (size.items, size.item_terms) if self.direction == "items" else (size.users, size.user_terms)
        pairs = 3000 if self.pairs else 0
        return TERM_BYTES * terms + records * (pairs + (100 if self.text == "tfidf" else 40_000))

    def history_bytes(self, size: Size) -> float:
        return 0 if self.direction == "items" else super().history_bytes(size)

    def suit_cluster(self, settings: Settings) -> bool:
        return self.direction == "items" and self.text == "word2vec" and not settings.word_vectors

    def history_weights(self, evidence: Evidence) -> Floats:
        """The weight in a profile of each entry of the evidence. An item with no rating weighs by its strength."""
        user, rated = row_ids(evidence.indptr), evidence.rated
        weights = np.ones(len(evidence)) if self.rating_weight == "none" else evidence.strength
        if self.rating_weight in ("raw", "centered"):
            sums, counts = (totals(user[rated], v, evidence.users) for v in (evidence.rating[rated], None))
            center = ratio(sums, counts, 0)[user] if self.rating_weight == "centered" else 0
            weights = np.where(rated, evidence.rating - center, weights)
        if self.half_life_days:
            age = evidence.time[evidence.indptr[1:][user] - 1] - evidence.time.astype(np.float64)
            weights = weights * np.exp2(-np.where(evidence.time == UNDATED, 0, age) / (self.half_life_days * DAY))
        return weights


class ProfileModel(Calibrated):
    algorithm = "content"
    Parameters = ContentParams
    params: ContentParams

    def __init__(self, params: ContentParams, fitted: Fitted) -> None:
        super().__init__(params, fitted)
        self.space = FeatureSpace(params, fitted)
        self.measure = measure(params.measure)

    @cached_property
    def numbers_used(self) -> frozenset[tuple[Side, str]]:
        types = self.space.vocabulary.types
        return frozenset((self.params.direction, name) for name, type_ in types.items() if type_ in NUMBERS)

    @abstractmethod
    def item_vectors(self, catalog: Catalog) -> tuple[Sparse, Vectors]:
        """Items × features, twice: as profiles show them, and as the measure compares them."""

    @abstractmethod
    def profile(self, query: Query, state: DatasetState) -> Sparse:
        """The query's profile, 1 × features."""

    def profile_vector(self, query: Query, state: DatasetState) -> Sparse:
        """The profile, 1 × features, as the measure compares it."""
        return self.space.for_scoring(self.profile(query, state))

    def score_all(self, query: Query, state: DatasetState) -> Floats | None:
        profile_vector, (vectors, scored) = self.profile_vector(query, state), self.item_vectors(state.catalog)
        if not profile_vector.nnz:
            return None
        scores = self.measure.scores(Pairs(profile_vector, scored))[0]
        # An item whose features all weigh nothing is alike to no profile, though its cosine is undefined.
        return np.where(np.diff(vectors.indptr) > 0, np.nan_to_num(scores), np.nan)

    def explain(self, query: Query, state: DatasetState, items: Ints) -> list[Explanation]:
        scored, profile = self.item_vectors(state.catalog)[1], self.profile_vector(query, state)
        scores = np.nan_to_num(self.measure.scores(Pairs(profile, scored.beside(scored.rows[items])))[0])
        center = scored.column_means if self.params.measure == "adjusted-cosine" else 0
        centered = profile.toarray()[0] - center
        shares = (
            self.measure.shares(centered, scored.row(item).toarray()[0] - center, score)
            for item, score in zip(items, scores, strict=True)
        )
        return [[Terms("feature", self.space.names, amounts)] for amounts in shares]

    def user_profile(self, query: Query, state: DatasetState) -> Profile:
        return Profile(self.space.names, self.profile(query, state).toarray()[0])

    def item_profile(self, item: int, state: DatasetState) -> Profile:
        return Profile(
            self.space.names, Vectors(self.item_vectors(state.catalog)[0], "complete").row(item).toarray()[0]
        )

    def similar_items(self, item: int, state: DatasetState, whole: bool) -> Similarities:
        scored = self.item_vectors(state.catalog)[1]
        return plain_similarities(self.params.measure, scored.row(item), scored)
