"""The errors that a user can meet. Each message names the cause and the remedy."""

from collections.abc import Iterable
from difflib import get_close_matches
from http import HTTPStatus
from typing import Any


class Problem(Exception):
    status = 500

    def __init__(self, detail: str, status: int | None = None) -> None:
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


def choices(wrong: str, known: Iterable[str]) -> str:
    """A sentence that helps with a mistyped name."""
    names = sorted(known)
    if nearest := get_close_matches(wrong, names, n=1):
        return f"Did you mean {nearest[0]!r}?"
    if not names:
        return "There are none."
    return f"Choose from: {', '.join(names[:20])}{', …' if len(names) > 20 else ''}."
