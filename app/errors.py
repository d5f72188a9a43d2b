"""The errors that a user can meet. Each message names the cause and the remedy."""

import errno
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from http import HTTPStatus
from typing import Any

from pydantic import ValidationError

MAX_DETAIL_LENGTH = 4000
# Comparing two names takes time that grows with the product of their lengths.
MAX_COMPARED_LENGTH = 80


class Problem(Exception):
    status = 500

    def __init__(self, detail: str, status: int | None = None) -> None:
        if len(detail) > MAX_DETAIL_LENGTH:
            # Only a quoted input makes it this long. The cause comes before that, and the remedy after.
            detail = f"{detail[: MAX_DETAIL_LENGTH // 4]}…{detail[-MAX_DETAIL_LENGTH // 4 :]}"
        super().__init__(detail)
        self.detail = detail
        self.status = status or self.status

    def document(self) -> dict[str, Any]:
        """The RFC 9457 form."""
        title = HTTPStatus(self.status).phrase
        return {"type": "about:blank", "title": title, "status": self.status, "detail": self.detail}


class NotFound(Problem):
    status = 404


class Conflict(Problem):
    """The request is sound, but the dataset's state does not allow it."""

    status = 409


class TooLarge(Problem):
    status = 413


class Invalid(Problem):
    status = 422


class TryLater(Problem):
    def __init__(self, detail: str, status: int, seconds: int) -> None:
        super().__init__(detail, status)
        self.seconds = seconds


class DiskFull(Problem):
    status = 507

    def __init__(self, cause: str = "The disk is full") -> None:
        super().__init__(f"{cause}. Free some space, and try again.")


@contextmanager
def reporting_full_disk() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno == errno.ENOSPC:
            raise DiskFull from error
        if error.errno in (errno.EDQUOT, errno.EFBIG):
            raise DiskFull(f"The disk is full as far as this process may use it ({error.strerror})") from error
        raise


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
