"""What the holder of a user token may ask, send and see, on the few routes that take one."""

from dataclasses import replace
from typing import Any

from app.engine.filter_syntax import attributes_in
from app.errors import Invalid, NotFound, Problem
from app.service.access import UserToken
from app.service.events import Event, RatingBody
from app.service.live import Live
from app.service.neighbors import Comparison
from app.service.replies import require_attributes
from app.service.shaping import Shape
from app.values import DAY, RATING, SECOND, now

MAX_BODY_BYTES = 64 * 1024
MAX_EVENTS = MAX_RESULTS = 100
MAX_QUANTITY = 1000
# A browser's clock may run fast, and it may send again after a spell offline.
EARLIEST_AGO, LATEST_AHEAD = DAY, 600 * SECOND


def _forbidden(detail: str) -> Problem:
    return Problem(detail, 403)


class Confinement:
    def __init__(self, token: UserToken, live: Live) -> None:
        self._token, types = token, live.world.catalog.types
        self._public = {"title", *(live.dataset.settings.public_attributes or ())} & types.keys()
        # A model that has learned from a private number gives it away in its scores.
        self._closed = {name for name, model in live.models.items() if not model.numbers_used <= self._public}
        why = "It has learned from numbers outside `public_attributes`, and so is closed to tokens."
        self.live = replace(
            live,
            rows={name: replace(row, reason=why) if name in self._closed else row for name, row in live.rows.items()},
            models={name: model for name, model in live.models.items() if name not in self._closed},
        )

    def admit(self, given: dict[str, Any]) -> None:
        """Checks a route's arguments."""
        query, body = given["query"], given.get("body")
        for user in (given.get("user"), getattr(body, "user", None)):
            if user is not None:
                self._require_own(user)
        if isinstance(options := body or query, Shape):
            self._admit_question(options)
        elif isinstance(body, list):
            if len(body) > MAX_EVENTS:
                raise Invalid(f"A token sends at most {MAX_EVENTS} events at once.")
            for event in body:
                self._admit_event(event)
        elif "item" in given:
            rating, time = (body.rating, body.time) if isinstance(body, RatingBody) else (None, None)
            self._admit_event(
                Event.model_construct(user=given["user"], item=given["item"], type=RATING, value=rating, time=time)
            )

    def _require_own(self, user: str | None) -> None:
        if user != self._token.user:
            raise _forbidden(f"This token is only for the user {self._token.user!r}.")

    def _admit_question(self, options: Shape) -> None:
        if options.n > MAX_RESULTS:
            raise Invalid(f"With a token, n is at most {MAX_RESULTS}.")
        if isinstance(options, Comparison) and options.is_plain:
            raise _forbidden("A plain measure reads every rating or attribute, so a token must ask a model.")
        named = {*options.fields, *options.max_per}
        for text in (options.filter, *(boost.filter for boost in getattr(options, "boosts", ()))):
            named |= attributes_in(text)
        if "id" not in self.live.world.catalog.types:
            named -= {"id"} - set(options.fields)
        # A private attribute gets the same answer as one that does not exist.
        require_attributes(sorted(named), self._public)
        if (model := getattr(options, "model", None)) in self._closed and "model" in options.model_fields_set:
            raise _forbidden(f"The model {model!r} has learned from numbers outside `public_attributes`.")

    def _admit_event(self, event: Event) -> None:
        self._require_own(event.user)
        if event.type not in self._token.event_types:
            raise _forbidden(f"This token may not send {event.type!r}. Name it in `event_types` when making the token.")
        # Or any visitor could put text of their own into everyone's lists.
        if event.item not in self.live.world.catalog.index:
            raise NotFound(f"There is no item {event.item!r} in this dataset, and a token creates none.")
        low, high = self.live.world.policy.scale if event.type == RATING else (0, MAX_QUANTITY)
        if event.value is not None and not low <= event.value <= high:
            raise Invalid(f"With a token, the value of a {event.type!r} is from {low:g} to {high:g}.")
        if event.time is not None and not now() - EARLIEST_AGO <= event.time <= now() + LATEST_AHEAD:
            raise Invalid("With a token, a time is within the last day. Check the clock, or leave the time out.")

    def redact(self, reply: Any) -> None:
        """A scenario may ask for more than a token may see, and reasons may name anything."""
        for result in reply.get("results", ()) if reply else ():
            if "attributes" in result:
                result["attributes"] = {k: value for k, value in result["attributes"].items() if k in self._public}
            if "reasons" in result:
                shown = [reason for reason in result["reasons"] if self._may_see(reason["kind"], reason["id"])]
                if len(shown) < len(result["reasons"]):
                    rest = result["score"] - sum(reason["contribution"] for reason in shown)
                    shown.append({"kind": "rest", "id": None, "contribution": rest})
                result["reasons"] = sorted(shown, key=lambda reason: -reason["contribution"])

    def _may_see(self, kind: str, id_: Any) -> bool:
        world = self.live.world
        if kind == "item":
            # Any id can be put in a posted history, and the title of a hidden or unreleased item is not public.
            return bool(world.catalog.opens[world.catalog.index[id_]] <= now())
        if kind == "feature":
            private = [*(world.catalog.types.keys() - self._public), *world.roster.types]
            return all(
                any(_is_feature_of(part, name) for name in self._public)
                and not any(_is_feature_of(part, name) for name in private)
                for part in id_.split(" & ")
            )
        return kind in ("factor", "popularity", "baseline")


def _is_feature_of(feature: str, attribute: str) -> bool:
    return feature == attribute or feature.startswith((f"{attribute}=", f"{attribute}:", f"{attribute}["))
