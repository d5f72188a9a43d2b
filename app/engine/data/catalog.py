"""The items and users of a dataset: their ids, indices and attributes. Indices are never reused."""

from collections.abc import Callable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field
from hashlib import blake2b
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from app.engine.arrays import Ints, Mask, padded, with_entries
from app.engine.data.persistent import LayeredMap, PagedList
from app.values import EARLIEST, LATEST, Attributes, AttributeType

MARK_BYTES = 5
MIN_LINEAGE_EDITS = 1000
AttributeTypes = Mapping[str, AttributeType]


class Item(NamedTuple):
    position: int
    key: str
    attributes: Attributes
    hidden: bool = False
    withdrawn: bool = False
    deleted: bool = False
    available_from: int | None = None
    expires_at: int | None = None
    # The dataset's version at the item's last change.
    version: int = 0
    # How many rows had arrived in the dataset before the item did.
    arrivals: int = 0
    created_at: int = 0


class User(NamedTuple):
    position: int
    # None for an anonymous basket and for an erased user.
    key: str | None
    attributes: Attributes
    erased: bool = False


class Lineage:
    """A token that catalogs share while they differ by few edits. Their columns are cached under it."""


def _no_items() -> Ints:
    return np.zeros(0, np.int64)


@dataclass(frozen=True, eq=False)
class Catalog:
    """Immutable, so a running request keeps the items that it began with. An update shares what it leaves alone.

    Each array has one entry for each item, by position.
    """

    types: AttributeTypes = field(default_factory=dict)
    items: PagedList[Item] = field(default_factory=PagedList)
    # From an item's key to its position.
    index: LayeredMap[str, int] = field(default_factory=LayeredMap)
    versions: Ints = field(default_factory=_no_items)
    arrivals: Ints = field(default_factory=_no_items)
    # An item may be listed from `opens` until `closes`. One that is hidden, withdrawn or deleted never opens.
    opens: Ints = field(default_factory=_no_items)
    closes: Ints = field(default_factory=_no_items)
    # When it may first be named. Unlike `opens`, this holds for a withdrawn item too.
    revealed: Ints = field(default_factory=_no_items)
    # When it became available, or else was created.
    published: Ints = field(default_factory=_no_items)
    # Whether it may be listed at some time.
    listable: Mask = field(default_factory=lambda: np.zeros(0, bool))
    # A short hash of its key, for cursors.
    marks: NDArray[np.bytes_] = field(default_factory=lambda: np.zeros(0, f"S{MARK_BYTES}"))
    # How many items are deleted, and how many have a time from or until which they are available.
    deleted: int = 0
    scheduled: int = 0
    lineage: Lineage = field(default_factory=Lineage)
    # How many items have changed since the lineage began.
    edits: int = 0
    # The same two, but never begun anew. They are for what can follow any number of edits, as the search index does.
    origin: Lineage = field(default_factory=Lineage)
    all_edits: int = 0

    def __len__(self) -> int:
        return len(self.items)

    def updated(self, changed: Sequence[Item], types: AttributeTypes) -> "Catalog":
        """`changed` is in order of position, and holds every item that is new."""
        if not changed and types == self.types:
            return self
        positions, known = np.array([item.position for item in changed], np.int64), len(self)
        replaced = [self.items[item.position] for item in changed if item.position < known]
        new, items = changed[len(replaced) :], self.items.updated((item.position, item) for item in changed)

        def column(array: NDArray[Any], of_item: Callable[[Item], object]) -> NDArray[Any]:
            return with_entries(array, len(items), positions, list(map(of_item, changed)))

        def count(before: int, holds: Callable[[Item], bool]) -> int:
            return before + sum(map(holds, changed)) - sum(map(holds, replaced))

        # A cached column keeps the items that it was made from. A new lineage frees those once many are outdated.
        is_related = self.edits + len(changed) <= max(known // 4, MIN_LINEAGE_EDITS)
        return Catalog(
            types,
            items,
            self.index.updated({item.key: item.position for item in new}),
            versions=column(self.versions, lambda item: item.version),
            arrivals=column(self.arrivals, lambda item: item.arrivals),
            opens=column(self.opens, _opens),
            closes=column(self.closes, lambda item: LATEST if item.expires_at is None else item.expires_at),
            revealed=column(self.revealed, _revealed),
            published=column(self.published, _published),
            listable=column(self.listable, lambda item: _opens(item) != LATEST),
            marks=column(self.marks, lambda item: blake2b(item.key.encode(), digest_size=MARK_BYTES).digest()),
            deleted=count(self.deleted, lambda item: item.deleted),
            scheduled=count(self.scheduled, lambda item: (item.available_from, item.expires_at) != (None, None)),
            lineage=self.lineage if is_related else Lineage(),
            edits=self.edits + len(changed) if is_related else 0,
            origin=self.origin,
            all_edits=self.all_edits + len(changed),
        )

    def available(self, now: int) -> Mask:
        """The items that may be listed. The caller may change the array."""
        return (self.opens <= now) & (now < self.closes) if self.scheduled else self.listable.copy()

    def concealed(self, now: int) -> Mask:
        """The items that are hidden, deleted or not yet available."""
        return self.revealed > now

    @property
    def attributes(self) -> list[Attributes]:
        return [item.attributes for item in self.items]


def _revealed(item: Item) -> int:
    if item.hidden or item.deleted:
        return LATEST
    return EARLIEST if item.available_from is None else item.available_from


def _opens(item: Item) -> int:
    return LATEST if item.withdrawn else _revealed(item)


def _published(item: Item) -> int:
    return item.created_at if item.available_from is None else item.available_from


class UserIndex:
    """The users. It is updated in place, as there may be millions: a reader may see a user a moment early."""

    def __init__(self) -> None:
        self.types: AttributeTypes = {}
        self.users: list[User] = []
        self.index: dict[str, int] = {}
        # False for anonymous baskets and erased users, which no reply may name.
        self.named: Mask = np.zeros(0, bool)
        self.erased: Mask = np.zeros(0, bool)
        # Raised whenever anyone's attributes change.
        self.revision = 0

    def __len__(self) -> int:
        return len(self.users)

    def copy(self) -> "UserIndex":
        copied = copy(self)
        copied.users, copied.index = self.users.copy(), self.index.copy()
        copied.named, copied.erased = self.named.copy(), self.erased.copy()
        return copied

    def update(self, changed: Sequence[User], types: AttributeTypes) -> None:
        """`changed` is in order of position, and holds every user that is new."""
        size = max(len(self.users), changed[-1].position + 1 if changed else 0)
        named, erased = padded(self.named, size), padded(self.erased, size)
        edited = types != self.types
        for user in changed:
            if user.position < len(self.users):
                before, self.users[user.position] = self.users[user.position], user
                edited |= before.attributes != user.attributes
                if before.key is not None and user.key is None:
                    del self.index[before.key]
            else:
                self.users.append(user)
                edited |= bool(user.attributes)
            named[user.position], erased[user.position] = user.key is not None, user.erased
        self.named, self.erased, self.types = named, erased, types
        self.index.update((user.key, user.position) for user in changed if user.key is not None)
        self.revision += edited

    @property
    def attributes(self) -> list[Attributes]:
        return [user.attributes for user in self.users]
