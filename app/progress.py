"""How long work says how far it has come."""

from collections.abc import Callable

# It is called with the share that is done.
Progress = Callable[[float], None]


def within(progress: Progress, start: float, end: float) -> Progress:
    return lambda share: progress(start + share * (end - start))
