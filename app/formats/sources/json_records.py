"""Finds the records of a JSON or JSON Lines file, and the line of each."""

import ast
import json
import re
from collections.abc import Iterator
from itertools import count, islice
from typing import Any, TextIO

from app.errors import Invalid, TooLarge
from app.formats import names
from app.formats.cells.nested import parsed
from app.formats.sources.delimited import MAX_ROW_LENGTH

# A record, or the reason why there is none.
Numbered = tuple[int, dict[str, Any] | str]
START = re.compile(r"""\s*(\{\s*["'}]|\[\s*[\[{"\]])""")
_FIRST_KEY = re.compile(r'\s*\{\s*"[^"]+"\s*:')
_COMMENTS = ("//", "#", "--", "/*", "*")
_MAX_BANNER_LINES = 20
_NOT_A_RECORD = "expected a JSON object"
_ID_NAMES = frozenset[str]().union(*names.USER[:3], *names.ITEM[:-1])
_PUNCTUATION = re.compile(r"[\s,:]*")
_DECODER = json.JSONDecoder()


def banner_lines(start: str) -> int | None:
    """How many lines of comments or of a banner stand before the JSON. None if the text does not start as JSON."""
    lines = start.removeprefix("\ufeff").split("\n")
    for k, line in enumerate(lines[:_MAX_BANNER_LINES]):
        above = [each for each in map(str.strip, lines[:k]) if each]
        if START.match("\n".join(lines[k:])) and all(each.startswith(_COMMENTS) for each in above):
            return k
        # Below any other text it takes a whole record, since that text may be the header of a table.
        if _FIRST_KEY.match(line):
            is_cut_short = k == len(lines) - 1 and "\t" not in line and len(start) > 1_000
            return k if is_cut_short or isinstance(parsed(line.strip().rstrip(",")), dict) else None
    return 0 if START.match(start) else None


def has_lines(file: TextIO, banner: int) -> bool:
    """Whether each line is a record, as against all of them making one document."""
    lines = (line.strip("\ufeff\r\n") for line in iter(lambda: file.readline(MAX_ROW_LENGTH + 1), ""))
    first, *rest = list(islice(filter(str.strip, islice(lines, banner, None)), 5)) or [""]
    file.seek(0)
    if first.startswith("{'"):
        return True
    is_closed = first.lstrip().startswith("{") and not first.rstrip().endswith(("[", "{", ",", ":"))
    return is_closed and len(first) <= MAX_ROW_LENGTH and any(line.lstrip().startswith("{") for line in rest)


def from_lines(file: TextIO, banner: int) -> Iterator[Numbered]:
    for number, line in enumerate(iter(lambda: file.readline(MAX_ROW_LENGTH + 1), ""), 1):
        if len(line) > MAX_ROW_LENGTH:
            raise TooLarge(f"The row at line {number} is over {MAX_ROW_LENGTH:,} characters long.")
        line = line.lstrip("\ufeff").strip().removesuffix(",")
        if not line or number <= banner or line.startswith(_COMMENTS):
            continue
        try:
            # Amazon's metadata of 2014 is written as Python prints it.
            record = ast.literal_eval(line) if line.startswith("{'") else _DECODER.decode(line)
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            yield number, "not valid JSON"
        else:
            yield number, record if isinstance(record, dict) else _NOT_A_RECORD


def from_document(text: str) -> Iterator[Numbered]:
    try:
        records, start = _records(_DECODER.decode(text), text)
    except (ValueError, RecursionError) as error:
        raise Invalid(f"The JSON is damaged or cut short ({error}). Correct it, or export it again.") from None
    # In a file of one line, a record's position says more than its line.
    lines = _lines(text, start) if start is not None and "\n" in text.strip() else count(1)
    for line, record in zip(lines, records, strict=False):
        yield line, record if isinstance(record, dict) else _NOT_A_RECORD


def _records(document: Any, text: str) -> tuple[list[Any], int | None]:
    """The records, and where in the text the array or object that holds them opens."""
    start = len(text) - len(text.lstrip())
    if isinstance(document, list):
        return document, start
    ids = [value for key, value in document.items() if names.key(key) in _ID_NAMES]
    if any(not isinstance(value, list | dict) for value in ids):
        return [document], None
    arrays = [key for key, value in document.items() if isinstance(value, list) and _has_objects(value)]
    if len(arrays) > 1 and _has_plain_id(document):
        return [document], None
    if len(arrays) > 1:
        raise Invalid(f"The JSON holds several lists of records ({', '.join(arrays[:5])}). Save one to a file.")
    if arrays:
        return document[arrays[0]], dict(_members(text, start))[arrays[0]]
    if not any(isinstance(value, list | dict) for value in document.values()) or _has_plain_id(document):
        return [document], None
    if ids or "id" in document or sum(isinstance(value, dict) for value in document.values()) * 2 <= len(document):
        raise Invalid(
            "The JSON holds no list of records. Give it as an array of objects, one for each row "
            "(in pandas, orient='records'), or as JSON Lines."
        )
    if len(document) == 1 and _has_only_objects(*document.values()):
        raise Invalid(f"{next(iter(document))!r} may be one record or hold many. Give the records as an array.")
    name = "key" if any(isinstance(value, dict) and "id" in value for value in document.values()) else "id"
    return [{name: key} | value if isinstance(value, dict) else value for key, value in document.items()], start


def _has_objects(values: list[Any]) -> bool:
    return any(isinstance(value, dict) for value in values)


def _has_only_objects(record: dict[str, Any]) -> bool:
    return all(isinstance(value, dict) for value in record.values())


def _has_plain_id(document: dict[str, Any]) -> bool:
    return isinstance(document.get("id"), str | int)


def _lines(text: str, start: int) -> Iterator[int]:
    line, counted = 1, 0
    for _, position in _members(text, start):
        line, counted = line + text.count("\n", counted, position), position
        yield line


def _members(text: str, start: int) -> Iterator[tuple[str | None, int]]:
    """The key and the position of each value in the sound array or object that opens at `start`."""
    key, position = None, _next_value(text, start + 1)
    while text[position] not in "]}":
        if text[start] == "{":
            key, end = _DECODER.raw_decode(text, position)
            position = _next_value(text, end)
        yield key, position
        position = _next_value(text, _DECODER.raw_decode(text, position)[1])


def _next_value(text: str, position: int) -> int:
    gap = _PUNCTUATION.match(text, position)
    return gap.end() if gap else position
