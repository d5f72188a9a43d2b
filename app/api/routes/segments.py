from typing import Annotated

from fastapi import Query

from app.api.routing import FOR_TOKENS, TheDataset, router
from app.service.lists import segments
from app.service.lists.segments import SegmentOptions, SegmentsReply
from app.values import Id

routes = router("Questions", changing="read", demo=True)


@routes.get("/users/{user}/segments", **FOR_TOKENS)
def user_segments(loaded: TheDataset, user: Id, query: Annotated[SegmentOptions, Query()]) -> SegmentsReply:
    """The categories, brands or tags that suit a user. The popular ones answer for an unknown user."""
    return segments.for_user(loaded, user, query)
