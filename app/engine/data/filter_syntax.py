"""The language of filters, as text to a tree."""

import re
from functools import cache
from typing import Any

from lark import Lark, Token, Tree, UnexpectedInput

from app.engine.runtime.cache import Cache
from app.errors import Invalid

MAX_LENGTH, MAX_DEPTH = 4000, 20

GRAMMAR = r"""
?either: both (_OR both)*
?both: negation (_AND negation)*
?negation: _NOT negation -> opposite
    | "(" either ")"
    | name OPERATOR value -> compare
    | name _IN values -> among
    | name _NOT _IN values -> not_among
    | name _BETWEEN value _AND value -> between
    | name _IS _MISSING -> missing
    | name _IS _NOT _MISSING -> present
?name: NAME | QUOTED_NAME
values: "[" (value ("," value)*)? "]" | "(" value ("," value)* ")"
?value: TEXT | NUMBER | FLAG | NOW

_OR.2: /or\b/i
_AND.2: /and\b/i
_NOT.2: /not\b/i
_IN.2: /in\b/i
_IS.2: /is\b/i
_BETWEEN.2: /between\b/i
_MISSING.2: /(missing|null)\b/i
FLAG.2: /(true|false)\b/i
NOW.2: /now\b(\(\))?(\s*[+-]\s*\d{1,9}(\.\d+)?[smhdw]\b)?/i
OPERATOR: /<=|>=|!=|==|=|<|>/
NAME: /[^\W\d]\w*(\.\w+)*/
QUOTED_NAME: /`([^`\\]|\\.)+`/s
TEXT: /"([^"\\]|\\.)*"|'([^'\\]|\\.)*'/s
NUMBER: /[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d{1,2})?/
%ignore /\s+/
"""
EXAMPLE = 'genres = "Comedy" AND NOT (year < 1990 OR price IN [5, 10])'
# Small, since a filter often has a value of one request's own in it, and is never seen again.
_TREES = Cache(8 * 1024**2)


@cache
def _parser() -> Lark:
    return Lark(GRAMMAR, start="either", parser="lalr")


def parse(text: str) -> Tree[Any]:
    """The filter's tree, which is cached. Raises `Invalid` with the position of a syntax error."""
    return _TREES.get(_parser(), text, lambda: _parsed(text), lambda _: 1000 + 300 * len(text))


def _parsed(text: str) -> Tree[Any]:
    if len(text) > MAX_LENGTH:
        raise Invalid(f"A filter has at most {MAX_LENGTH:,} characters. For many items, use candidates or exclude.")
    if re.search("[\ud800-\udfff]", text):
        raise Invalid("The filter is not valid Unicode text. Check its encoding.")
    try:
        tree = _parser().parse(text)
    except UnexpectedInput as error:
        at_end = getattr(getattr(error, "token", None), "type", "") == "$END"
        position = len(text) if at_end else error.pos_in_stream or 0
        found = "it ends too soon" if at_end else f"{text[position : position + 20]!r} is not expected there"
        raise Invalid(
            f"The filter has a syntax error at position {position + 1}: {found}. An example: {EXAMPLE}"
        ) from None
    level = [tree]
    for _ in range(MAX_DEPTH):
        level = [child for node in level for child in node.children if isinstance(child, Tree)]
    if level:
        raise Invalid(f"A filter is nested at most {MAX_DEPTH} deep.")
    return tree


def unquoted(token: Token) -> str:
    return (
        re.sub(r"\\(.)", r"\1", token[1:-1], flags=re.DOTALL) if token.type in ("TEXT", "QUOTED_NAME") else str(token)
    )


def attributes_in(text: str) -> set[str]:
    """The names of the attributes that a filter reads."""
    tokens = (
        parse(text).scan_values(lambda token: getattr(token, "type", "") in ("NAME", "QUOTED_NAME"))
        if text.strip()
        else ()
    )
    return set(map(unquoted, tokens))
