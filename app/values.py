"""Ids, times, numbers and attribute types, as every layer understands them."""

import re
import time
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Annotated, Any, Literal, cast

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, GetJsonSchemaHandler, WithJsonSchema

RATING = "rating"
MAX_ID_LENGTH = 256
# The most names of attributes that a request lists, which is as many as the items of a dataset can have.
MAX_NAMES = 2000
MAX_COMMAS = 10_000
# Squares and sums of values up to this size stay finite in single precision.
MAX_VALUE = 1e12

# A time is a count of microseconds since 1970, in UTC.
SECOND = 1_000_000
HOUR = 3600 * SECOND
DAY = 24 * HOUR
DEFAULT_EVENT = "interaction"
UNDATED = -(2**63)
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
EARLIEST = (datetime.min.replace(tzinfo=UTC) - _EPOCH) // timedelta(microseconds=1)
LATEST = (datetime.max.replace(tzinfo=UTC) - _EPOCH) // timedelta(microseconds=1)

AttributeType = Literal["category", "tags", "number", "flag", "text", "time", "vector", "link", "id"]
Attributes = dict[str, Any]
Side = Literal["users", "items"]

UNSTORABLE = re.compile("[\x00\ud800-\udfff]")


def _stop_at_first_fault(schema: Any) -> None:
    """Marks every list and map in a schema of pydantic's, which would otherwise build an error for each bad entry."""
    if isinstance(schema, dict):
        if schema.get("type") in ("list", "dict"):
            schema["fail_fast"] = True
        schema = [part for name, part in schema.items() if name not in ("default", "metadata")]
    if isinstance(schema, list | tuple):
        for part in schema:
            _stop_at_first_fault(part)


class Strict(BaseModel):
    """The base of everything that users send: an unknown field is an error, and one bad entry ends a list."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True)

    @classmethod
    def __get_pydantic_core_schema__(cls, source: Any, handler: Any) -> Any:
        schema = handler(source)
        _stop_at_first_fault(handler.resolve_ref_schema(schema))
        return schema


def as_id(value: object) -> str:
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
        value = int(value)
    if isinstance(value, bool) or not isinstance(value, str | int):
        raise ValueError("an id is text or a whole number")
    text = str(value)
    if not 1 <= len(text) <= MAX_ID_LENGTH:
        raise ValueError(f"an id has 1 to {MAX_ID_LENGTH} characters")
    if text in (".", "..") or UNSTORABLE.search(text):
        raise ValueError("an id cannot be '.' or '..', or hold NUL or a lone surrogate")
    return text


def now() -> int:
    return time.time_ns() // 1000


def unix_unit(size: float) -> float:
    """Microseconds in one unit of a Unix time of this size: seconds up to the year 5138, then ms, µs and ns."""
    return SECOND if size < 1e11 else 1000 if size < 1e14 else 1 if size < 1e17 else 0.001


def as_time(value: object) -> int:
    """Reads ISO 8601 (UTC unless it has a zone) or a Unix time."""
    if isinstance(value, str) and re.fullmatch(r"0|-?\d{9,19}(\.\d+)?", value):
        value = float(value) if "." in value else int(value)
    try:
        if isinstance(value, str):
            moment = datetime.fromisoformat(value)
            micros = (moment.replace(tzinfo=moment.tzinfo or UTC) - _EPOCH) // timedelta(microseconds=1)
        elif isinstance(value, int | float) and not isinstance(value, bool):
            unit = unix_unit(abs(value))
            micros = round(value * unit) if unit >= 1 else int(value // 1000)
        else:
            raise ValueError
        if not EARLIEST <= micros <= LATEST:
            raise ValueError
    except (ValueError, OverflowError):
        raise ValueError("a time is ISO 8601, such as 2024-05-01T12:00:00Z, or a Unix time") from None
    return micros


def as_duration(value: str | float) -> int:
    """Seconds, or a number with a unit: 90m, 12h, 2d, 1w."""
    units = {"": SECOND, "s": SECOND, "m": 60 * SECOND, "h": HOUR, "d": DAY, "w": 7 * DAY}
    found = re.fullmatch(r"([0-9]{1,10}(?:\.[0-9]+)?) ?([smhdw]?)", str(value))
    if not found or float(found[1]) * units[found[2]] > 100 * 365 * DAY:
        raise ValueError('a duration is a number of seconds, or text such as "90m", "12h" or "2d", up to 100 years')
    return round(float(found[1]) * units[found[2]])


def _valid_duration(value: str | float) -> str | float:
    as_duration(value)
    return value


def without_repeats(value: object) -> object:
    """A list of names with each name once. Anything else is left for the field's type to refuse."""
    is_names = isinstance(value, list) and set(map(type, value)) <= {str}
    return list(dict.fromkeys(cast(list[str], value))) if is_names else value


def split_at_commas(value: object) -> object:
    """The different names in a text, or in a list of texts."""
    parts = [value] if isinstance(value, str) else value
    if not isinstance(parts, list) or not set(map(type, parts)) <= {str}:
        return value
    parts = dict.fromkeys(parts)
    if sum(part.count(",") for part in parts) > MAX_COMMAS:
        raise ValueError(f"a list of names has at most {MAX_COMMAS:,} commas")
    return list(dict.fromkeys(name.strip() for part in parts for name in part.split(",") if name.strip()))


def iso(micros: int | None) -> str | None:
    if micros is None or micros == UNDATED:
        return None
    return (_EPOCH + timedelta(microseconds=micros)).isoformat().replace("+00:00", "Z")


@dataclass(frozen=True)
class OrText:
    """Tells a field's JSON schema that its validator takes text too."""

    description: str = "Separated by commas."

    def __get_pydantic_json_schema__(self, schema: Any, handler: GetJsonSchemaHandler) -> dict[str, Any]:
        return {"anyOf": [handler(schema), {"type": "string", "description": self.description}]}


_ID_TEXT = {"type": "string", "minLength": 1, "maxLength": MAX_ID_LENGTH}
Id = Annotated[str, BeforeValidator(as_id), WithJsonSchema({"anyOf": [_ID_TEXT, {"type": "integer"}]})]
Time = Annotated[
    int,
    BeforeValidator(as_time),
    WithJsonSchema(
        {
            "anyOf": [
                {"type": "string", "description": "ISO 8601, such as 2024-05-01T12:00:00Z. With no zone it is UTC."},
                {"type": "number", "description": "A Unix time, in seconds to nanoseconds."},
            ]
        }
    ),
]
# Strict, so that `true` and "4" are not numbers.
Number = Annotated[float, Field(strict=True, ge=-MAX_VALUE, le=MAX_VALUE)]
Duration = Annotated[str | int | float, AfterValidator(_valid_duration)]
Name = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$")]
