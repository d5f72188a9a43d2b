"""Goes through items or users, or those that match a text. Each comes with its place, from which a page can start."""

from collections.abc import Iterator

import numpy as np

from app.engine.data.catalog import Catalog, Item, User, UserIndex
from app.engine.search.index import search


def find_items(catalog: Catalog, text: str, start: int) -> Iterator[tuple[int, Item]]:
    """The items that are not deleted, hidden ones too: by relevance, or with no text in the catalog's order."""
    size = len(catalog)
    positions = search(catalog, text, np.ones(size, bool), size).items if text.strip() else range(size)
    items = enumerate((catalog.items[position] for position in positions[start:]), start)
    return ((place, item) for place, item in items if not item.deleted)


def find_users(user_index: UserIndex, text: str, start: int) -> Iterator[tuple[int, User]]:
    """The users that have an id, and whose id and title together hold every word of the text."""
    words = text.casefold().split()
    for user in map(user_index.users.__getitem__, range(start, len(user_index))):
        searched = f"{user.key} {user.attributes.get('title', '')}".casefold()
        if user.key is not None and all(word in searched for word in words):
            yield user.position, user
