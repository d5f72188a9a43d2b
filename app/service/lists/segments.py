"""The categories, brands or tags that suit a user."""

from typing import NotRequired

from typing_extensions import TypedDict

from app.engine.data.filters import matching
from app.engine.data.memberships import GROUPING_TYPES
from app.engine.pipeline import RankingOptions
from app.engine.registry import AUTO
from app.engine.segments import best_segments
from app.errors import Invalid
from app.service.lists.queries import query_of
from app.service.lists.requests import ListOptions
from app.service.replies import Count, require_attributes
from app.service.runtime.loaded import LoadedDataset
from app.values import Strict, now


class SegmentOptions(Strict):
    by: str
    """An attribute of items whose type is `category`, `tags` or `id`."""
    n: Count = 10
    filter: str = ""
    """Only values with an item that passes it are listed."""
    model: str = AUTO

    def as_list_options(self) -> ListOptions:
        """The list that would show as much, by which a token's request is judged."""
        return ListOptions.model_construct(n=self.n, filter=self.filter, model=self.model, fields=[self.by])


class Segment(TypedDict):
    id: str
    score: float


class SegmentsReply(TypedDict):
    model: str
    results: list[Segment]
    note: NotRequired[str]


def for_user(loaded: LoadedDataset, user: str, options: SegmentOptions) -> SegmentsReply:
    state, moment, by = loaded.state, now(), options.by
    require_attributes([by], state.catalog.types)
    if (type_ := state.catalog.types[by]) not in GROUPING_TYPES:
        raise Invalid(
            f"{by!r} is of type {type_}, and segments need an attribute of type category, tags or id. "
            "item_attributes in the settings can change a type."
        )
    allowed = matching(options.filter, state.catalog, moment) if options.filter else None
    values, scores, is_personal = best_segments(
        loaded.scorer(options.model),
        query_of(loaded, user),
        state,
        by,
        RankingOptions(options.n, moment, allowed=allowed),
        loaded.visibility.private_items if loaded.visibility else None,
    )
    results: list[Segment] = [{"id": id_, "score": score} for id_, score in zip(values, scores.tolist(), strict=True)]
    reply: SegmentsReply = {"model": options.model, "results": results}
    if not results:
        reply["note"] = f"No available item {'that passes the filter ' if options.filter else ''}has a value of {by!r}."
    elif not is_personal:
        reply["note"] = f"These are the popular segments, because the user has no history that says anything of {by!r}."
    return reply
