"""From a request's options to what the pipeline takes: a model, a query for each person, and ranking options."""

from collections.abc import Set
from dataclasses import replace
from functools import cached_property, partial

import numpy as np

from app.engine import anchors
from app.engine.arrays import NO_INDICES, Ints, Mask
from app.engine.data.query import Query
from app.engine.models.base import Model
from app.engine.registry import FOR_SCENARIOS
from app.engine.scoring import Candidates
from app.engine.search.index import search
from app.engine.search.personal import given_matches
from app.errors import Conflict, Invalid
from app.service.lists.options import ranking_options
from app.service.lists.requests import Personal, Scenario
from app.service.replies import ResultFormatter, known_items
from app.service.runtime.loaded import LoadedDataset


class ListPlan:
    """What is the same for everyone who asks for a list with these options, which include their scenario's."""

    def __init__(self, loaded: LoadedDataset, request: Personal, cursor: str = "", excluded: Ints = NO_INDICES) -> None:
        self.loaded, self.request, self.cursor = loaded, request, cursor
        self.formatter = ResultFormatter(loaded, request.fields)
        self._item = self._page_item()
        if self._item is not None:
            excluded = np.append(excluded, self._item)
        in_body = request if isinstance(request, Scenario) else None
        self.ranking = ranking_options(
            loaded, request, cursor, excluded, in_body.boosts if in_body else (), request.explore
        )
        if in_body and in_body.candidates is not None:
            self._limit_to_candidates(in_body)
        if request.q.strip():
            public = loaded.visibility.public_attributes if loaded.visibility else None
            self.ranking.find = partial(_search, loaded, request.q, public)
        is_chosen = self.ranking.candidates is not None or self.ranking.find is not None
        self.ranking.exclude_seen = not (
            request.include_seen if "include_seen" in request.model_fields_set else is_chosen
        )
        # Why the model cannot answer. A row of a page must not fail the page for data that the site does not have.
        self.missing: str | None = None
        try:
            self.model: Model | None = loaded.scorer(request.model)
        except Conflict as conflict:
            if request.model not in FOR_SCENARIOS:
                raise
            self.model, self.missing = None, conflict.detail

    def _page_item(self) -> int | None:
        key, is_needed = self.request.item, self.request.basis == "item"
        if not is_needed:
            return None if key is None else self.loaded.state.catalog.index.get(key)
        if key is None:
            raise Invalid("This list is based on an item. Give `item`, the id of the item whose page it is.")
        return self.loaded.item(key).position

    def _limit_to_candidates(self, request: Scenario) -> None:
        state = self.loaded.state
        scores = {each.id: each.score for each in reversed(request.scored_candidates) if each.id in state.catalog.index}
        self.ranking.candidates = known_items(
            state, scores or [key for key in request.candidates or () if isinstance(key, str)]
        )
        if scores:
            self.ranking.find = given_matches(self.ranking.candidates, np.array(list(scores.values()), float))

    @cached_property
    def _nameable(self) -> Mask:
        visibility = self.loaded.visibility
        return ~(visibility.private_items if visibility else self.loaded.state.catalog.concealed(self.ranking.now))

    def query_for(self, asker: Query, used_anchors: Ints = NO_INDICES) -> Query | None:
        """None for a list that is based on a favorite, if this person has none besides the used ones."""
        basis, state, item = self.request.basis, self.loaded.state, self._item
        if basis == "user":
            return replace(asker, wants_repeats=True) if self.request.only_seen else asker
        if basis == "history":
            return anchors.about_cart(asker)
        if basis == "favorite":
            (nameable := self._nameable.copy())[state.variants_of(used_anchors)] = False
            item = anchors.favorite(asker, state, nameable)
        return None if item is None else anchors.about_item(asker, item, state)


def _search(loaded: LoadedDataset, text: str, attributes: Set[str] | None, k: int, eligible: Mask) -> Candidates:
    return search(loaded.state.catalog, text, eligible, k, attributes)
