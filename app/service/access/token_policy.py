"""What the holder of a user token may ask and send, on the few routes that take one."""

from dataclasses import replace
from functools import cached_property
from typing import Any

from app.engine.arrays import Mask
from app.engine.data.filter_syntax import attributes_in
from app.engine.registry import AUTO
from app.errors import Forbidden, Invalid, NotFound, Unauthenticated
from app.event_types import type_key
from app.service.access.keys import UserToken
from app.service.access.visibility import Visibility
from app.service.data.events import Event, RatingBody
from app.service.lists.neighbors import Comparison
from app.service.lists.options import Shape, scenarios_of
from app.service.lists.requests import ListRequest, PageRequest
from app.service.lists.segments import SegmentOptions
from app.service.replies import require_attributes
from app.service.runtime.loaded import LoadedDataset
from app.store import erasures
from app.values import DAY, RATING, SECOND, now

MAX_BODY_BYTES = 64 * 1024
MAX_EVENTS = MAX_RESULTS = 100
MAX_QUANTITY = 1000
# A browser's clock may run fast, and it may send again after a spell offline.
EARLIEST_AGO, LATEST_AHEAD = DAY, 600 * SECOND


class TokenPolicy:
    def __init__(self, token: UserToken, loaded: LoadedDataset) -> None:
        if loaded.erasures and loaded.erasures.get(erasures.digest(loaded.dataset, token.user), -1) >= token.issued_at:
            raise Unauthenticated(erasures.TOKEN_ENDED)
        self._token, self._loaded = token, loaded
        self._public = {"title", *(loaded.dataset.settings.public_attributes or ())} & loaded.state.catalog.types.keys()
        # A model that has learned from a private number gives it away in its scores.
        shown = {("items", name) for name in self._public}
        self._private_models = {name for name, model in loaded.models.items() if not model.numbers_used <= shown}

    def admit(self, given: dict[str, Any]) -> LoadedDataset:
        """Checks a route's arguments, which are given by name, and drops concealed items from a posted history.

        Returns the dataset as this token may use it: without the private models, and with a `Visibility`.
        """
        query, body, posted = given["query"], given.get("body"), []
        for user in (given.get("user"), getattr(body or query, "user", None)):
            if user is not None:
                self._require_own(user)
        if isinstance(asked := body or query, Shape | PageRequest):
            for options in asked.rows if isinstance(asked, PageRequest) else [asked]:
                self._admit_list_options(options)
            if isinstance(body, ListRequest | PageRequest):
                body.history = [entry for entry in body.history if self._is_revealed(entry.item)]
                posted = [entry.item for entry in body.history]
        elif isinstance(query, SegmentOptions):
            self._admit_list_options(query.as_list_options())
        elif isinstance(body, list):
            self._admit_events(body)
        elif "item" in given:
            rating, time = (body.rating, body.time) if isinstance(body, RatingBody) else (None, None)
            self._admit_event(
                Event.model_construct(user=given["user"], item=given["item"], type=RATING, value=rating, time=time)
            )
        models = {name: model for name, model in self._loaded.models.items() if name not in self._private_models}
        visibility = Visibility(self._loaded.state, self._public, self._token.user, posted)
        return replace(self._loaded, models=models, visibility=visibility)

    @cached_property
    def _concealed(self) -> Mask:
        """Items that the operator keeps from view. One that has only expired or been withdrawn has been public."""
        return self._loaded.state.catalog.concealed(now())

    def _is_revealed(self, key: str) -> bool:
        position = self._loaded.state.catalog.index.get(key)
        return position is not None and not self._concealed[position]

    def _require_own(self, user: str | None) -> None:
        if user != self._token.user:
            raise Forbidden(f"This token is only for the user {self._token.user!r}.")

    def _admit_list_options(self, options: Shape) -> None:
        if options.n > MAX_RESULTS:
            raise Invalid(f"With a token, n is at most {MAX_RESULTS}.")
        if isinstance(options, Comparison) and options.is_plain:
            raise Forbidden("A plain measure reads every rating or attribute, so a token must ask a model.")
        named = {*options.fields, *options.max_per}
        for text in (options.filter, *(boost.filter for boost in getattr(options, "boosts", ()))):
            named |= attributes_in(text)
        # When an item was released is plain to any visitor. When it will expire is not, unless it is made public.
        own = {"id", "available_from", *({"expires_at"} & set(self._loaded.dataset.settings.public_attributes or ()))}
        named -= own - self._loaded.state.catalog.types.keys() - set(options.fields)
        # A private attribute gets the same answer as one that does not exist.
        require_attributes(sorted(named), self._public)
        stored = scenarios_of(self._loaded).get(getattr(options, "scenario", ""), {})
        model = vars(options)["model"] if "model" in options.model_fields_set else stored.get("model")
        # Popularity answers for `auto`, until it is trained without them.
        if model in self._private_models - {AUTO}:
            raise Forbidden(f"The model {model!r} has learned from numbers outside `public_attributes`.")

    def _admit_events(self, events: list[Event]) -> None:
        if len(events) > MAX_EVENTS:
            raise Invalid(f"A token sends at most {MAX_EVENTS} events at once.")
        for event in events:
            self._admit_event(event)
        # Events that share a key add up.
        if sum(event.value or 0 for event in events if event.type != RATING) > MAX_QUANTITY:
            raise Invalid(f"With a token, the values of one call add up to at most {MAX_QUANTITY:,}.")

    def _admit_event(self, event: Event) -> None:
        self._require_own(event.user)
        if not any(_is_same_type(event.type, allowed) for allowed in self._token.event_types):
            raise Forbidden(f"This token may not send {event.type!r}. Name it in `event_types` when making the token.")
        if event.price is not None:
            raise Forbidden(
                "A token may not state a price, or any visitor could forge revenue. Leave it out, and send orders "
                "from your backend or import them."
            )
        # A token creates no item, or any visitor could put text of their own into everyone's lists.
        catalog = self._loaded.state.catalog
        item = catalog.items[catalog.index[event.item]] if event.item in catalog.index else None
        if item is None or item.deleted or (item.available_from or 0) > now():
            raise NotFound(f"There is no item {event.item!r} in this dataset, and a token creates none.")
        low, high = self._loaded.state.policy.scale if event.type == RATING else (0, MAX_QUANTITY)
        if event.value is not None and not low <= event.value <= high:
            raise Invalid(f"With a token, the value of a {event.type!r} is from {low:g} to {high:g}.")
        if event.time is not None and not now() - EARLIEST_AGO <= event.time <= now() + LATEST_AHEAD:
            raise Invalid("With a token, a time is within the last day. Check the clock, or leave the time out.")


def _is_same_type(name: str, other: str) -> bool:
    return name == other or (RATING not in (name, other) and type_key(name) == type_key(other))
