"""Finds items and users by the words in their ids and titles."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import TypeVar

from app.engine.data.catalog import Catalog, Item, User, UserIndex
from app.engine.data.persistent import PAGE_SIZE

Record = TypeVar("Record", Item, User)


def find_items(catalog: Catalog, text: str, start: int) -> Iterator[Item]:
    """From position `start` on, the undeleted items whose id and title together hold every word of the text."""
    words = text.casefold().split()
    for page in catalog.items.pages[start // PAGE_SIZE :]:
        # One string for a page rules out most pages at once, and an edit discards only that of its own page.
        if words and "search" not in page.derived:
            page.derived["search"] = " ".join(map(_searched, page.entries))
        if all(word in page.derived["search"] for word in words):
            yield from _holding(words, (item for item in page.entries if item.position >= start and not item.deleted))


def find_users(user_index: UserIndex, text: str, start: int) -> Iterator[User]:
    """The same for the users that have an id."""
    users = islice(user_index.users, start, None)
    return _holding(text.casefold().split(), (user for user in users if user.key is not None))


def _holding(words: list[str], records: Iterable[Record]) -> Iterator[Record]:
    return (record for record in records if all(map(_searched(record).__contains__, words)))


def _searched(record: Item | User) -> str:
    return f"{record.key} {record.attributes.get('title', '')}".casefold()
