from collections.abc import Mapping, Sequence
from typing import Any

from likewise_client.types import Event


class LikewiseError(Exception):
    """A call failed. `detail` names the cause, and `problem` is the server's whole problem document, if one came."""

    def __init__(
        self, detail: str, status: int = 0, problem: Mapping[str, Any] | None = None, retry_after: float = 0
    ) -> None:
        super().__init__(detail)
        self.detail = detail
        self.status = status
        self.problem = problem or {}
        self.retry_after = retry_after


class NoReply(LikewiseError):
    """The server could not be reached, or its reply was lost. A write may have been stored all the same."""


class JobFailed(LikewiseError):
    """The server accepted a job, which then failed."""


class EventsLost(LikewiseError):
    """Tracked events were given up. `events` holds them, up to the size of the buffer."""

    def __init__(self, detail: str, events: Sequence[Event] = ()) -> None:
        super().__init__(detail)
        self.events = events
