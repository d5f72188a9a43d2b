"""The kinds of item that a user's attributes name, such as the genres that they ticked when signing up.

Values alone cannot tell a taste from a coincidence: a user's country may well be some film's. So names decide.
"""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

import numpy as np

from app.engine.arrays import Ints, Mask
from app.engine.data.catalog import AttributeTypes, Catalog
from app.engine.data.columns import caseless, column
from app.engine.data.memberships import GROUPING_TYPES
from app.engine.data.query import Query
from app.engine.data.state import DatasetState
from app.values import Attributes

# The most kinds that count, values that are looked up, and item attributes in which one value is looked up.
MAX_INTERESTS, MAX_VALUES, MAX_SEARCHED = 50, 200, 20
# A value that more than this share of the items have is no choice among them.
MAX_COVERAGE = 0.8
# Interests count like the first of these numbers of items of a history, and for nothing once it has the second.
WORTH, FADED = 4, 30


def _words(name: str) -> frozenset[str]:
    """A name's words, cut so that a singular and its plural are the same."""
    words = re.findall(r"[^\W_]+", caseless(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)))
    return frozenset(re.sub(r"(ies|ie|y|es|e|s)$", "", word) for word in words)


_LIKING = _words(
    "favorite favourite fav prefer preferred preference pref like liked love loved interest interested follow "
    "followed following taste hobby selected chosen picked pick onboarding"
)
_FILLER = _words("my user item product movie film book music content main primary top list name id in of")
_KINDS = _words("genre category subcategory topic subject")
_PERSONAL = _words(
    "country nationality region state province county city town zip postcode location address market store locale "
    "language lang currency timezone gender sex age group birthday generation size occupation job profession role "
    "title company education status type tier plan level segment membership source channel platform device "
    "allergen allergy email phone theme"
)


class Interest(NamedTuple):
    attribute: str
    # Its spellings among the items, commonest first.
    values: list[str]
    # The available items that have it, in order.
    items: Ints

    @property
    def feature(self) -> str:
        return f"{self.attribute}={self.values[0]}"


class _Name(NamedTuple):
    subject: frozenset[str]
    says_liking: bool

    @property
    def is_personal(self) -> bool:
        return not self.says_liking and self.subject <= _PERSONAL


@lru_cache(8192)
def _read(name: str) -> _Name:
    words = _words(name)
    return _Name(words - _LIKING - _FILLER, bool(words & _LIKING))


def _searched(name: str, types: AttributeTypes) -> list[str]:
    """The item attributes whose values a user's attribute of this name may hold."""
    if (own := _read(name)).is_personal:
        return []
    grouping = [other for other, type_ in types.items() if type_ in GROUPING_TYPES]
    same = [other for other in grouping if other == name or (own.subject and _read(other).subject == own.subject)]
    if not same and own.subject <= _KINDS:
        same = [other for other in grouping if types[other] != "id" and not _read(other).is_personal]
    return sorted(same, key=lambda other: (not _read(other).subject & _KINDS, other))[:MAX_SEARCHED]


def _stated(attributes: Attributes, types: AttributeTypes) -> Iterator[tuple[str, list[str]]]:
    """Yields each value that may be an interest, and the item attributes to look it up in."""
    for name, given in attributes.items():
        if isinstance(given, str | list) and (searched := _searched(name, types)):
            values = given if isinstance(given, list) else [given]
            texts = (value for value in values if isinstance(value, str))
            # Under a name as general as `favorites`, a number is more likely an item's id than a category.
            yield from ((text, searched) for text in texts if _read(name).subject or not text.isdigit())


def _found(value: str, searched: list[str], catalog: Catalog, available: Mask) -> Interest | None:
    """The value in the attribute where most items have it."""
    found = []
    for name in searched:
        values, held = column(catalog, name), {}
        for spelling in values.spellings(value):
            holders = np.asarray(values.holders(spelling))
            if len(items := holders[available[holders]]):
                held[spelling] = items
        if held:
            has_value = np.zeros(len(available), bool)
            has_value[np.concatenate(list(held.values()))] = True
            spellings = [spelling for _, spelling in sorted((-len(items), each) for each, items in held.items())]
            found.append(Interest(name, spellings, np.flatnonzero(has_value)))
    return max(found, key=lambda interest: len(interest.items), default=None)


def interest_share(query: Query) -> float:
    """The share of a list that stated interests are sure of. It falls from 1 to 0 as the history grows."""
    length = len(query.evidence)
    return WORTH / (WORTH + length) * max(1 - length / FADED, 0)


def stated_interests(query: Query, state: DatasetState) -> list[Interest]:
    """The user's interests that some available item is of. There are none once they have faded."""
    if not query.attributes or len(query.evidence) >= FADED:
        return []
    if not (stated := list(islice(_stated(query.attributes, state.catalog.types), MAX_VALUES))):
        return []
    available, interests = state.available(query.time), dict[str, Interest]()
    most = MAX_COVERAGE * np.count_nonzero(available)
    for value, searched in stated:
        found = [_found(value, searched, state.catalog, available)]
        if found[0] is None:
            parts = re.split("[,;|]", value)[:MAX_INTERESTS]
            found = [_found(part.strip(), searched, state.catalog, available) for part in parts]
        interests |= {each.feature: each for each in found if each and len(each.items) <= most}
        if len(interests) >= MAX_INTERESTS:
            break
    return list(interests.values())[:MAX_INTERESTS]
