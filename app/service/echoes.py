"""Lets a body be a reply of the same route, sent back whole or with some values edited.

Such a reply has `inferred`, which repeats each value that nobody set. A value that comes back as it went out is left
out of the body again, so it stays inferred. One that was edited is set.
"""

from collections.abc import Iterable
from typing import Any


def is_echo(body: Any) -> bool:
    return isinstance(body, dict) and isinstance(body.get("inferred"), dict)


def without_fields(reply: dict[str, Any], read_only: Iterable[str]) -> dict[str, Any]:
    """An unknown field stays, and is refused as in any body."""
    ignored = set(read_only)
    return {key: value for key, value in reply.items() if key not in ignored}


def without_inferred(given: Any, inferred: Any) -> Any:
    """The entries of a map that differ from the inferred ones. Anything but a map is left for its type to refuse."""
    if not (isinstance(given, dict) and isinstance(inferred, dict)):
        return given
    return {key: value for key, value in given.items() if key not in inferred or value != inferred[key]}
