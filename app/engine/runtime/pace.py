"""A question is first tried on the event loop, as a hop to a thread would cost more than most answers do.

Any step that may take more than a few milliseconds says so first. The question is then begun again on a thread.
"""

from collections.abc import Callable
from contextvars import ContextVar
from typing import TypeVar

T = TypeVar("T")

_on_event_loop = ContextVar("on_event_loop", default=False)


class _NeedsThread(Exception):
    pass


def may_take_long(condition: object = True) -> None:
    """Call it before anything has been changed."""
    if condition and _on_event_loop.get():
        raise _NeedsThread


def if_quick(work: Callable[[], T]) -> T | None:
    before = _on_event_loop.set(True)
    try:
        return work()
    except _NeedsThread:
        return None
    finally:
        _on_event_loop.reset(before)
