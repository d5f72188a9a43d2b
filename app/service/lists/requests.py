"""What can be asked of a list of recommendations: in a query, in a body, in bulk, on a page, or in a scenario."""

from typing import Annotated, Literal, Self

from pydantic import Discriminator, Field, Tag, model_validator

from app.engine.registry import AUTO
from app.service.lists.options import Boosts, Continued, Shape
from app.service.lists.queries import HistoryEntry
from app.values import Id, Number, Strict

MAX_BULK_USERS, MAX_ROWS = 1000, 20
Basis = Literal["user", "item", "history", "favorite"]
History = Annotated[list[HistoryEntry], Field(max_length=10_000)]


class ScoredCandidate(Strict):
    id: Id
    score: Number
    """From your own search engine, on any scale. More is better."""


Candidate = Annotated[
    Annotated[Id, Tag("id")] | Annotated[ScoredCandidate, Tag("scored")],
    Discriminator(lambda given: "scored" if isinstance(given, dict | ScoredCandidate) else "id"),
]


class Personal(Shape):
    model: str = AUTO
    item: Id | None = None
    """The item whose page this is. It is not listed."""
    based_on: Basis | None = None
    """The user, the `item`, the posted `history` alone, or a recent favorite. By default the item, if there is one."""
    q: Annotated[str, Field(max_length=1000)] = ""
    """Text to search for. Only matches are listed, by relevance and the user's taste together."""
    include_seen: bool = False
    """Also list items that the user has rated or touched. With `candidates` or `q`, that is the default."""
    only_seen: bool = False
    """List only what the user has had, the most due first."""
    explore: Annotated[float, Field(ge=0, le=1)] = 0
    """The share of the places that may go to new and little-shown items. Their `source` is `explore`."""
    explain: bool = False
    """Give each result its `reasons`, and a `because` that is fit to show to the user."""

    @property
    def basis(self) -> Basis:
        return self.based_on or ("user" if self.item is None or self.only_seen else "item")

    @model_validator(mode="after")
    def _repeats_are_the_users(self) -> Self:
        if self.only_seen and self.basis != "user":
            raise ValueError(f"only_seen lists the user's own items, so it cannot be based on the {self.basis}")
        return self


class ListOptions(Personal, Continued):
    pass


class GuestOptions(ListOptions):
    user: Id | None = None


class Scenario(Personal):
    boosts: Boosts = []
    candidates: Annotated[list[Candidate], Field(max_length=10_000)] | None = None
    """Rank just these. With scores, they are ranked as the matches of a search are."""

    @property
    def scored_candidates(self) -> list[ScoredCandidate]:
        return [each for each in self.candidates or () if isinstance(each, ScoredCandidate)]

    @model_validator(mode="after")
    def _one_kind_of_relevance(self) -> Self:
        if scored := self.scored_candidates:
            if len(scored) < len(self.candidates or ()):
                raise ValueError("give every candidate a score, or none")
            if self.q.strip():
                raise ValueError("give either q, or candidates with the scores of your own search")
        return self


class PageRow(Scenario, Continued):
    pass


class ListRequest(PageRow):
    user: Id | None = None
    history: History = []
    """A guest's ratings or a basket, oldest first. It is not stored."""


class PageRequest(Strict):
    user: Id | None = None
    history: History = []
    """A guest's ratings or a basket, oldest first. It is not stored."""
    item: Id | None = None
    """The item whose page this is, for every row that names none."""
    rows: Annotated[list[PageRow], Field(min_length=1, max_length=MAX_ROWS)]


class BulkRequest(Scenario):
    users: Annotated[list[Id], Field(min_length=1, max_length=MAX_BULK_USERS)]
    scenario: str | None = None
