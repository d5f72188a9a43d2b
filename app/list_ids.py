"""The id of a served list: a number that holds its time, which callers see as 16 hexadecimal digits."""

import re
import secrets
import threading

from app.values import now

# The low bits tell apart the processes that serve a list in the same microsecond.
PROCESS_BITS = 11
FORM = re.compile(r"[0-7][0-9a-f]{15}")


class ListIds:
    """Gives one process's ids, which strictly increase."""

    def __init__(self) -> None:
        self._process, self._last, self._lock = secrets.randbits(PROCESS_BITS), 0, threading.Lock()

    def take(self) -> int:
        with self._lock:
            self._last = max(now(), self._last + 1)
            return self._last << PROCESS_BITS | self._process


def first_at(time: int) -> int:
    """The lowest id that a list of this time can have."""
    return min(max(time, 0), 2 ** (63 - PROCESS_BITS) - 1) << PROCESS_BITS


def time_of(number: int) -> int:
    return number >> PROCESS_BITS


def as_text(number: int) -> str:
    return f"{number:016x}"


def as_number(text: str | None) -> int:
    """0 for anything that is not the id of a list."""
    return int(text, 16) if text and FORM.fullmatch(text) else 0
