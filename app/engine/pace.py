"""A question is first tried on the event loop, as a hop to a thread would cost more than most answers do.

Any step that may take more than a few milliseconds says so first. The question is then begun again on a thread.
"""

from contextvars import ContextVar

on_event_loop = ContextVar("on_event_loop", default=False)


class NeedsThread(Exception):
    pass


def may_take_long(condition: object = True) -> None:
    if condition and on_event_loop.get():
        raise NeedsThread
