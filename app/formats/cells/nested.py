"""What a cell holds when it is a JSON object or list, or one as Python prints it."""

import ast
import json
from collections.abc import Iterator
from typing import Any

import orjson

# How a cell starts that may be an object or a list of objects, and one that may be a list of any kind.
OBJECTS = r"""^(\[\s*)?\{\s*(["'}]|-?\d+\s*:)"""
LIST = r"""^\[\s*[-\d"'{\[\]]"""
# What lies in more objects than this is left out.
MAX_DEPTH = 5
_PAIR_NAMES = ("name", "key", "attribute", "attribute_name", "attribute_code", "property", "trait_type")
_PAIR_VALUES = ("value", "values", "option", "options", "attribute_value")
_LABELS = ("name", "title", "label", "text", "value")
_UNREADABLE = (ValueError, SyntaxError, TypeError, RecursionError, MemoryError)


def parsed(cell: str) -> Any:
    """None if the cell is neither JSON nor a Python literal."""
    try:
        return orjson.loads(cell)
    except ValueError:
        pass
    # `json` takes NaN. Writing the value out and reading it back leaves only what JSON can hold.
    for parse in (json.loads, ast.literal_eval):
        try:
            return orjson.loads(orjson.dumps(parse(cell), option=orjson.OPT_NON_STR_KEYS))
        except _UNREADABLE:
            continue
    return None


def as_object(value: Any) -> dict[str, Any] | None:
    """An object as it is, and a list of names with their values as an object. None for anything else."""
    if isinstance(value, dict):
        return value
    if not (isinstance(value, list) and value):
        return None
    found: dict[str, list[Any]] = {}
    for each in value:
        if not isinstance(each, dict):
            return None
        lowered = {key.lower(): inner for key, inner in each.items()}
        held = next((key for key in _PAIR_VALUES if key in lowered), None)
        name = held and next((lowered[key] for key in _PAIR_NAMES if key in lowered), None)
        if not held or not isinstance(name, str):
            return None
        found.setdefault(name, []).append(lowered[held])
    return {name: values[0] if len(values) == 1 else values for name, values in found.items()}


def fields(record: dict[str, Any], path: str, depth: int = 1) -> Iterator[tuple[str, Any]]:
    """Each value in an object that is neither null nor an object, after its path, such as `details.size.width`."""
    for key, value in record.items():
        if isinstance(value, dict | list) and (inner := as_object(value)) is not None:
            if inner and all(map(_names_a_type, inner)):
                value = next((each for each in inner.values() if each is not None), None)
            else:
                if depth < MAX_DEPTH:
                    yield from fields(inner, f"{path}.{key.strip()}", depth + 1)
                continue
        if value is not None:
            yield f"{path}.{key.strip()}", value


def _names_a_type(key: str) -> bool:
    """Some exports wrap each value in an object whose key is its type."""
    return key in ("string_value", "int_value", "float_value", "double_value", "$oid", "$date")


def members(values: list[Any], depth: int = 1) -> list[Any]:
    """A list with the lists within it flattened. An object stands for its name, or else its first text or its id."""
    found = []
    for value in values:
        if isinstance(value, dict):
            labels = (*map(value.get, _LABELS), *value.values())
            value = next((each for each in labels if isinstance(each, str)), None) or _id_of(value)
        if isinstance(value, list):
            found += members(value, depth + 1) if depth < MAX_DEPTH else []
        elif value is not None:
            found.append(value)
    return found


def _id_of(record: dict[str, Any]) -> str | None:
    return str(record["id"]) if isinstance(record.get("id"), int) else None
