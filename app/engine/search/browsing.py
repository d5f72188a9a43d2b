"""Goes through items or users, or those that match a text. Each comes with its place, from which a page can start."""

import sys
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from functools import partial
from heapq import merge

import numpy as np

from app.engine.arrays import offsets
from app.engine.data.catalog import Catalog, Item, User, UserIndex
from app.engine.data.stored_users import StoredUsers
from app.engine.runtime.cache import DERIVED
from app.engine.search.index import search
from app.values import Attributes


def find_items(catalog: Catalog, text: str, start: int) -> Iterator[tuple[int, Item]]:
    """The items that are not deleted, hidden ones too: by relevance, or with no text in the catalog's order."""
    size = len(catalog)
    positions = search(catalog, text, np.ones(size, bool), size).items if text.strip() else range(size)
    items = enumerate((catalog.items[position] for position in positions[start:]), start)
    return ((place, item) for place, item in items if not item.deleted)


def find_users(user_index: UserIndex, text: str, start: int) -> Iterator[tuple[int, User]]:
    """The users that have an id, and whose id and title together hold every word of the text."""
    words, users = text.casefold().split(), user_index.users
    positions: Iterable[int] = range(start, len(users))
    if words:
        stored = DERIVED.get(users.stored, _UserTexts, partial(_UserTexts, users.stored), lambda texts: texts.bytes)
        changed = users.changed.copy()
        unchanged = (position for position in stored.holding(words, start) if position not in changed)
        positions = merge(unchanged, sorted(position for position in changed if position >= start))
    for user in map(users.__getitem__, positions):
        if user.key is not None and _holds(_searched(user.key, user.attributes), words):
            yield user.position, user


def _searched(key: str | None, attributes: Attributes) -> str:
    return f"{key or ''} {attributes.get('title', '')} ".casefold()


def _holds(text: str, words: list[str]) -> bool:
    return all(map(text.__contains__, words))


class _UserTexts:
    """The ids and titles of a snapshot's users as one string, which is searched at the speed of memory."""

    def __init__(self, stored: StoredUsers) -> None:
        texts = list(map(_searched, map(stored.key, range(len(stored))), stored.every_attributes()))
        self._text, self._starts = "".join(texts), offsets(list(map(len, texts))).data
        self.bytes = sys.getsizeof(self._text) + self._starts.nbytes

    def holding(self, words: list[str], start: int) -> Iterator[int]:
        """The positions from `start` on whose text holds every word."""
        text, starts, longest = self._text, self._starts, max(words, key=len)
        while start < len(starts) and (found := text.find(longest, starts[start])) >= 0:
            start = bisect_right(starts, found)
            if _holds(text[starts[start - 1] : starts[start]], words):
                yield start - 1
