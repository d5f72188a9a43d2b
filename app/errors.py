"""The errors that a user can meet. Each message names the cause and the remedy. `app.api` gives them statuses."""

import errno
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from difflib import get_close_matches
from typing import Self

from pydantic import ValidationError

MAX_DETAIL_LENGTH = 4000
# Comparing two names takes time that grows with the product of their lengths.
MAX_COMPARED_LENGTH = 80


class Problem(Exception):
    """An error whose `detail` is fit to show to a user. Raised as it is, it is a fault of Likewise or its setup."""

    def __init__(self, detail: str) -> None:
        if len(detail) > MAX_DETAIL_LENGTH:
            # Only a quoted input makes it this long. The cause comes before that, and the remedy after.
            detail = f"{detail[: MAX_DETAIL_LENGTH // 4]}…{detail[-MAX_DETAIL_LENGTH // 4 :]}"
        super().__init__(detail)
        self.detail = detail

    def record(self) -> dict[str, str]:
        """The form in which a failed job keeps it. `from_record` is the inverse."""
        return {"kind": type(self).__name__, "detail": self.detail}


class CallerError(Problem):
    """The caller asked for something that cannot be done. Nothing is wrong with the server."""


class Malformed(CallerError):
    """The input is not JSON, or was cut short."""


class TimedOut(CallerError):
    """The input stopped coming."""


class Unauthenticated(CallerError):
    """The key or token is missing or not valid."""


class Forbidden(CallerError):
    """The key or token does not allow this."""


class NotFound(CallerError):
    pass


class Conflict(CallerError):
    """The request is sound, but the dataset's state does not allow it."""


class TooLarge(CallerError):
    pass


class Invalid(CallerError):
    pass


class TryLater(Problem):
    """The same call may succeed after `seconds`."""

    def __init__(self, detail: str, seconds: int = 1) -> None:
        super().__init__(detail)
        self.seconds = seconds


class RateLimited(TryLater, CallerError):
    pass


class Unavailable(TryLater):
    """The server is busy or starting, or something that it needs cannot be reached."""


class DiskFull(Problem):
    @classmethod
    def because(cls, cause: str = "The disk is full") -> Self:
        return cls(f"{cause}. Free some space, and try again.")


def from_record(record: Mapping[str, str]) -> Problem:
    """The error of a `Problem.record`. One whose kind is not known becomes a plain `Problem`."""
    kinds = {kind.__name__: kind for kind in _subclasses(Problem)}
    return kinds.get(record.get("kind", ""), Problem)(record["detail"])


def _subclasses(kind: type[Problem]) -> Iterator[type[Problem]]:
    for subclass in kind.__subclasses__():
        yield subclass
        yield from _subclasses(subclass)


@contextmanager
def reporting_full_disk() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno == errno.ENOSPC:
            raise DiskFull.because() from error
        if error.errno in (errno.EDQUOT, errno.EFBIG):
            raise DiskFull.because(f"The disk is full as far as this process may use it ({error.strerror})") from error
        raise


def unfit_processor(error: Exception) -> Problem | None:
    """What to tell the user, if the error is that Polars was built for a newer processor."""
    if isinstance(error, RuntimeWarning) and str(error).startswith("Missing required CPU features"):
        return Problem('This processor lacks AVX2, so to read and write files run: pip install "polars[rtcompat]"')
    return None


def choices(wrong: str, known: Iterable[str]) -> str:
    """A sentence that helps with a mistyped name."""
    names = sorted(known)
    if len(wrong) <= MAX_COMPARED_LENGTH and (nearest := get_close_matches(wrong, names, n=1, cutoff=0.65)):
        return f"Did you mean {nearest[0]!r}?"
    if not names:
        return "There are none."
    return f"Choose from: {', '.join(names[:20])}{', …' if len(names) > 20 else ''}."


def in_words(error: ValidationError, noun: str, known: Iterable[str] = ()) -> str:
    """The first few faults of some input, each with its place. The input itself is not repeated."""
    sentences = []
    for fault in error.errors(include_input=False, include_url=False)[:5]:
        steps = (f"[{step}]" if isinstance(step, int) else f".{step[:80]}" for step in fault["loc"])
        place = "".join(steps).removeprefix(".")
        if fault["type"] == "extra_forbidden":
            hint = choices(place, known) if len(fault["loc"]) == 1 else "Leave it out."
            sentences.append(f"Unknown {noun} {place!r}. {hint}")
        else:
            message = fault["msg"].removeprefix("Value error, ")
            message += "" if message.endswith((".", "?")) else "."
            sentences.append(f"{place}: {message}" if place else message)
    return " ".join(sentences)
