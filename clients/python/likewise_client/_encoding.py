"""Python's values, and those of NumPy and pandas, as parts of a request."""

import json
from collections.abc import Mapping, Set
from datetime import date
from decimal import Decimal
from numbers import Integral, Real
from typing import Any
from urllib.parse import quote
from uuid import UUID

Id = str | int
ID_FIELDS = {"user", "item", "order", "id", "guest"}


def id_text(value: object) -> str:
    """A column with gaps turns whole numbers into floats, so 17850.0 is the id 17850, as it is in a file."""
    if isinstance(value, str | UUID | Integral):
        return str(value)
    if isinstance(value, Real | Decimal) and not is_missing(value):
        return str(value).removesuffix(".0")
    raise ValueError(f"An id is text or a number, and not {value!r}.")


def is_missing(value: object) -> bool:
    return value is None or type(value).__name__ == "NAType" or value != value


def segment(value: object) -> str:
    text = id_text(value)
    # These would lead to another route. Erasing the user ".." would delete the dataset.
    if text in ("", ".", ".."):
        raise ValueError(f"{text!r} cannot be an id or a name.")
    return quote(text, safe="")


def _plain(value: Any) -> Any:
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, UUID):
        return str(value)
    if isinstance(value, Decimal):
        return float(value)
    if isinstance(value, Set | range):
        return list(value)
    if isinstance(value, Mapping):
        return dict(value)
    if type(value).__name__ == "datetime64":
        return str(value)
    for name in ("tolist", "to_list"):
        if hasattr(value, name):
            return getattr(value, name)()
    raise TypeError(f"A value of the type {type(value).__name__} cannot be sent as JSON.")


_encoder = json.JSONEncoder(default=_plain, allow_nan=False, separators=(",", ":"))


def as_json(value: object) -> bytes:
    return _encoder.encode(value).encode()


def as_query(query: Mapping[str, Any]) -> dict[str, Any]:
    texts = {name: id_text(value) for name, value in query.items() if name in ID_FIELDS and isinstance(value, float)}
    plain: dict[str, Any] = json.loads(as_json({**query, **texts}))
    # Leaving such a parameter out would widen the call: deleting the events of the user None would delete everyone's.
    for name, value in plain.items():
        if value is None and name != "cursor":
            raise ValueError(f"The option {name!r} is None. Give it a value, or leave it out.")
    return {name: value for name, value in plain.items() if value is not None}
