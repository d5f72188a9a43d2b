"""Content-based filtering: a profile is the weighted sum of the vectors of the items in a history."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain

import numpy as np

from app.engine.arrays import NO_INDICES, Floats, Ints, Sparse, packed, padded, row_ids, sparse, unpacked, with_rows
from app.engine.content.live_vectors import LiveVectors
from app.engine.content.space import FeatureSpace
from app.engine.data.catalog import Catalog
from app.engine.data.evidence import Evidence
from app.engine.data.query import Query
from app.engine.data.settled import corrected, rows_of, settled
from app.engine.data.state import DatasetState
from app.engine.fitting import CannotTrain, FitContext, Fitted
from app.engine.kernels.rerank import count_entries, sparse_cosines
from app.engine.models.base import Model
from app.engine.models.profiles import ContentParams, ProfileModel
from app.engine.models.reverse_content import ReverseContent
from app.engine.runtime.cache import DERIVED
from app.engine.similarity.similarities import Similarities, plain_similarities
from app.engine.similarity.vectors import Vectors

USERS_AT_ONCE = 2000
# A large catalog keeps its features and their rarity until this share of its items has been edited or added.
EDITS_TO_REFIT, ALWAYS_REFITTED_BELOW = 0.02, 50_000
# Everyone's profiles are kept between requests unless they could take more than this, at so much for each entry.
MOST_KEPT_BYTES, ENTRY_BYTES = 256 * 2**20, 24


class Content(ProfileModel):
    learns_from_history = False

    def __init__(self, params: ContentParams, fitted: Fitted) -> None:
        super().__init__(params, fitted)
        self._live = LiveVectors(self.space, unpacked("vectors", fitted.arrays), fitted.arrays["versions"])

    @classmethod
    def variant(cls, params: ContentParams) -> type[Model]:
        return ReverseContent if params.direction == "users" else cls

    @classmethod
    def fit_scores(cls, params: ContentParams, state: DatasetState, context: FitContext) -> Fitted:
        catalog = state.catalog
        types = params.without_private_numbers(catalog.types, state.policy.public)
        recipe = json.dumps([params.model_dump(mode="json"), types, catalog.types])

        def fit() -> Fitted:
            space = FeatureSpace.fit(params, records := catalog.attributes, types, context)
            if not space.df.any():
                raise CannotTrain("No item has an attribute to make features from. Import an items file.")
            arrays = {**space.fitted.arrays, **packed("vectors", space.vectors(records, catalog.types))}
            return Fitted(arrays | {"versions": catalog.versions}, {**space.fitted.metadata, "recipe": recipe})

        # Dense text depends on the settings too, and keeps its own work from one fit to the next.
        if params.text != "tfidf":
            return fit()
        return DERIVED.get(
            catalog,
            ("content", recipe, context.routine),
            lambda: _brought_up_to_date(params, recipe, catalog, context) or fit(),
            lambda fitted: sum(array.nbytes for array in fitted.arrays.values()),
        )

    def item_vectors(self, catalog: Catalog) -> tuple[Sparse, Vectors]:
        scored = self._live.of(catalog)
        return scored.source, scored

    def has_vectors(self, catalog: Catalog) -> bool:
        """Whether `item_vectors` has at most a few items to encode."""
        return self._live.is_quick(catalog)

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
        own, (vectors, scored) = self.profile_vector(query, state), self.item_vectors(state.catalog)

        def profiles(evidence: Evidence) -> Vectors:
            return scored.beside(self.space.for_scoring(self._profiles(evidence, state)))

        def everyones() -> Iterator[Vectors]:
            for part in state.evidence_parts():
                starts = range(0, max(part.users, 1), USERS_AT_ONCE)
                yield from (profiles(part.of_users(start, start + USERS_AT_ONCE)) for start in starts)

        others: Iterable[Vectors] = everyones()
        changed, size = (
            NO_INDICES,
            int(ENTRY_BYTES * (state.item_stats.user_counts[: len(scored)] @ np.diff(vectors.indptr))),
        )
        if size <= MOST_KEPT_BYTES:
            # An edit of the catalog may change any profile, so it has them all made anew.
            others, _, changed = settled(
                state, "profiles", lambda: list(everyones()), lambda _: size, self, state.catalog.all_edits
            )
        fresh = profiles(Evidence.of(rows_of(state.histories, changed), state.policy))
        *parts, last = (plain_similarities(self.params.measure, own, each) for each in chain(others, [fresh]))
        users = len(state.user_index)
        scores = corrected(np.concatenate([part.scores for part in parts]), users, changed, last.scores, np.nan)
        overlap = corrected(np.concatenate([part.overlap for part in parts]), users, changed, last.overlap)
        return replace(last, scores=scores, overlap=overlap)

    def cosines(self, state: DatasetState, these: Ints, those: Ints) -> Floats:
        """These × those: the cosines of the items' vectors, with 0 for a negative one."""
        rows = self.item_vectors(state.catalog)[0]
        these, those = np.ascontiguousarray(these, np.int64), np.ascontiguousarray(those, np.int64)
        count, cosines = count_entries(rows.indptr, those), np.zeros((len(these), len(those)))
        heads, links = np.zeros(2 << count.bit_length(), np.int32), np.empty(3 * count + 3, np.int32)
        sparse_cosines(rows.indptr, rows.indices, rows.data, self._live.squares(), these, those, heads, links, cosines)
        return cosines


def _brought_up_to_date(params: ContentParams, recipe: str, catalog: Catalog, context: FitContext) -> Fitted | None:
    """The last fit with the items that changed encoded again. None if the features must be chosen anew."""
    last = context.previous
    if not (context.routine and last and last.metadata.get("recipe") == recipe):
        return None
    if len(versions := last.arrays["versions"]) > len(catalog):
        return None
    changed = np.flatnonzero(padded(versions, len(catalog), -1) != catalog.versions)
    edits, items = last.metadata.get("edits", 0) + len(changed), catalog.items.take(changed.tolist())
    allowed = EDITS_TO_REFIT * len(catalog) if len(catalog) >= ALWAYS_REFITTED_BELOW else 0
    # The words of an item that was purged must not stay among the features.
    if edits > allowed or any(item.deleted for item in items):
        return None
    fresh = FeatureSpace(params, last).vectors([item.attributes for item in items], catalog.types)
    vectors = packed("vectors", with_rows(unpacked("vectors", last.arrays), len(catalog), changed, fresh))
    return Fitted({**last.arrays, **vectors, "versions": catalog.versions}, {**last.metadata, "edits": edits})
