"""Keeps a command going until it is told to stop."""

import signal
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime

from app.cli.common import errors
from app.errors import Problem, TryLater


def repeat(round: Callable[[bool], None], seconds: float) -> None:
    """Calls `round` with whether none has succeeded yet. A signal to stop ends the round that is under way too.

    Until one has succeeded, a fault that waiting will not mend is raised. Any other is printed.
    """
    is_first, is_stopped = True, False

    def stop(*_: object) -> None:
        # A library may turn the exception into one of its own, so the signal is noted too.
        nonlocal is_stopped
        is_stopped = True
        raise KeyboardInterrupt

    with suppress(KeyboardInterrupt):
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, stop)
        while not is_stopped:
            due = time.monotonic() + seconds
            try:
                round(is_first)
                is_first = False
            except Problem as problem:
                if is_first and not (is_stopped or isinstance(problem, TryLater)):
                    raise
                errors.print(f"{timestamp()} This round failed, and the next will try again. {problem.detail}")
            time.sleep(0 if is_stopped else max(due - time.monotonic(), 0))


def timestamp() -> str:
    return datetime.now().astimezone().isoformat(timespec="seconds")
