"""The type and the stored form of one attribute value."""

import math
import re
from collections.abc import Callable

from app.formats import names
from app.values import MAX_VALUE, UNSTORABLE, AttributeType, as_id, as_time, iso

MAX_TEXT_LENGTH = 100_000
MAX_LABEL_LENGTH = 1_000
MAX_LINK_LENGTH = 8_000
MAX_TAGS = 1_000
MAX_VECTOR_LENGTH = 4_096
# A string longer than this is prose, not a label.
PROSE_LENGTH = 80

LINK = r"(?i)^(https?|ftp)://\S"
FLAGS = {"1": True, "true": True, "yes": True, "0": False, "false": False, "no": False}
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d([T ].+)?")
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?", re.ASCII)


def infer_type(name: str, value: object) -> AttributeType:
    """The type of a new attribute, from its first value."""
    if isinstance(value, bool):
        return "flag"
    if isinstance(value, int | float):
        _number(value)
        if names.names_id(name) and isinstance(value, int):
            return "id"
        return "text" if names.names_text(name) else "number"
    if isinstance(value, list) and all(isinstance(each, str) for each in value):
        return "tags"
    if isinstance(value, list) and all(_is_number(each) for each in value):
        _vector(value)
        return "vector"
    if not isinstance(value, str):
        raise ValueError("expected text, a number, true or false, a list of texts or a list of numbers")
    if re.match(LINK, value):
        return "link"
    if names.names_text(name) or len(value) > PROSE_LENGTH:
        return "text"
    if names.names_id(name):
        return "id"
    return "time" if _is_iso_time(value) else "category"


def convert(value: object, type: AttributeType) -> object:
    """The stored form of a value, which may be the stored form of another type where nothing is lost."""
    if isinstance(value, list) and len(value) == 1 and type not in ("tags", "vector"):
        value = value[0]
    return _CONVERTERS[type](value)


def _is_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def _is_iso_time(text: str) -> bool:
    try:
        as_time(text)
    except ValueError:
        return False
    return bool(_ISO_DATE.fullmatch(text))


def _text(value: object, limit: int) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int | float):
        return str(_number(value))
    if not isinstance(value, str):
        raise ValueError("expected text")
    if len(value) > limit:
        raise ValueError(f"expected text of at most {limit:,} characters")
    if UNSTORABLE.search(value):
        raise ValueError("expected text without NUL or a lone surrogate")
    return value


def _number(value: object) -> int | float:
    if isinstance(value, str) and len(value) < 100 and _NUMBER.fullmatch(value):
        value = int(value) if value.lstrip("+-").isdigit() else float(value)
    if isinstance(value, int):
        if not -(2**63) <= value < 2**63:
            raise ValueError("expected a whole number that fits in 64 bits")
        return int(value)
    if not isinstance(value, float) or not math.isfinite(value):
        raise ValueError("expected a finite number")
    return int(value) if value.is_integer() and abs(value) < 2**53 else value


def _flag(value: object) -> bool:
    if isinstance(value, str) and value.lower() in FLAGS:
        return FLAGS[value.lower()]
    if isinstance(value, int | float) and value in (0, 1):
        return bool(value)
    raise ValueError("expected true or false, or 1 or 0")


def _time(value: object) -> str | None:
    try:
        return iso(as_time(value))
    except ValueError:
        raise ValueError("expected a time: ISO 8601, such as 2024-05-01T12:00:00Z, or a Unix time") from None


def _tags(value: object) -> list[str]:
    tags = value if isinstance(value, list) else [value]
    if len(tags) > MAX_TAGS:
        raise ValueError(f"expected at most {MAX_TAGS:,} tags")
    if not all(isinstance(tag, str | int | float) for tag in tags):
        raise ValueError("expected a list of texts")
    return list(dict.fromkeys(_text(tag, MAX_LABEL_LENGTH) for tag in tags if tag != ""))


def _vector(value: object) -> list[float]:
    numbers = [value] if _is_number(value) else value
    if not isinstance(numbers, list) or not 1 <= len(numbers) <= MAX_VECTOR_LENGTH:
        raise ValueError(f"expected a list of 1 to {MAX_VECTOR_LENGTH:,} numbers")
    vector = [float(_number(number)) for number in numbers]
    if max(map(abs, vector)) > MAX_VALUE:
        raise ValueError(f"expected numbers within ±{MAX_VALUE:g}")
    return vector


def _id(value: object) -> str:
    try:
        return as_id(value)
    except ValueError as error:
        raise ValueError(f"expected an id: {error}") from None


_CONVERTERS: dict[AttributeType, Callable[[object], object]] = {
    "category": lambda value: _text(value, MAX_LABEL_LENGTH),
    "text": lambda value: _text(value, MAX_TEXT_LENGTH),
    "link": lambda value: _text(value, MAX_LINK_LENGTH),
    "id": _id,
    "tags": _tags,
    "number": _number,
    "flag": _flag,
    "time": _time,
    "vector": _vector,
}
