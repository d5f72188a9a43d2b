"""The items and users of a dataset: their ids, indices and attributes. Indices are never reused."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field, fields
from functools import partial
from hashlib import blake2b
from operator import attrgetter
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np
import orjson
from numpy.typing import NDArray

from app.engine.arrays import Arrays, Ints, Mask, padded, with_entries
from app.engine.data.byte_strings import ByteStrings
from app.engine.data.persistent import LayeredMap, PagedList
from app.engine.data.stored_users import StoredUsers
from app.engine.data.stored_users import User as User
from app.values import EARLIEST, LATEST, Attributes, AttributeType

MARK_BYTES = 5
# From this many items up, a pass over them all is too much for each list, and what follows from one is kept.
WIDE_CATALOG = 50_000
MIN_LINEAGE_EDITS = 1000
AttributeTypes = Mapping[str, AttributeType]
Record = TypeVar("Record")
Base = TypeVar("Base")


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


# Quicker than `Item._make`, which counts at a start with a million items.
_as_item: Callable[[Iterable[Any]], Item] = partial(tuple.__new__, Item)


class Since(list[Record], Generic[Record, Base]):
    """The items or users that have changed since a snapshot, with `base` for those that the snapshot holds."""

    def __init__(self, base: Base, changed: Iterable[Record]) -> None:
        super().__init__(changed)
        self.base = base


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
        if isinstance(changed, Since):
            stored: Catalog = changed.base
            return stored.updated(list(changed), types)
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

    def packed(self) -> Arrays:
        """All but the types. The items are JSON, a page at a time."""
        pages = ByteStrings.of([orjson.dumps(list(map(tuple, page))) for page in self.items.pages])
        columns = {each.name: value for each in fields(self) if isinstance(value := vars(self)[each.name], np.ndarray)}
        return {**columns, **pages.packed("pages"), "counts": np.array([self.deleted, self.scheduled])}

    @classmethod
    def unpacked(cls, arrays: Arrays) -> "Catalog":
        pages, (deleted, scheduled) = ByteStrings.unpacked("pages", arrays), arrays["counts"].tolist()
        items = PagedList([list(map(_as_item, orjson.loads(pages[k]))) for k in range(len(pages))])
        # Copies, as a catalog outlives the snapshot's file.
        columns: dict[str, Any] = {each.name: arrays[each.name].copy() for each in fields(cls) if each.name in arrays}
        index = LayeredMap(dict(map(attrgetter("key", "position"), items)))
        return cls({}, items, index, **columns, deleted=deleted, scheduled=scheduled, all_edits=len(items))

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


class Users:
    """By position: the stored users, under those who have changed since."""

    def __init__(self, stored: StoredUsers) -> None:
        self.stored, self.size = stored, len(stored)
        self.changed: dict[int, User] = {}

    def __len__(self) -> int:
        return self.size

    def __getitem__(self, position: int) -> User:
        return self.changed.get(position) or self.stored.user(int(position))

    def __iter__(self) -> Iterator[User]:
        return map(self.__getitem__, range(self.size))


class _Positions(Mapping[str, int]):
    """From a user's key to their position."""

    def __init__(self, users: Users) -> None:
        self.users, self.size = users, int(np.count_nonzero(users.stored.named))
        # None for the key of a stored user who has been erased.
        self.changed: dict[str, int | None] = {}

    def __len__(self) -> int:
        return self.size

    def get(self, key: str | None, default: int | None = None) -> int | None:  # type: ignore[override]
        if key is None:
            return default
        position = self.changed[key] if key in self.changed else self.users.stored.position(key)
        return default if position is None else position

    def __getitem__(self, key: str) -> int:
        if (position := self.get(key)) is None:
            raise KeyError(key)
        return position

    def items(self) -> Any:
        """In order of position. Users may come and go meanwhile."""
        return ((user.key, user.position) for user in self.users if user.key is not None)

    def __iter__(self) -> Iterator[str]:
        return (key for key, _ in self.items())


class UserIndex:
    """The users. It is updated in place, as there may be millions: a reader may see a user a moment early."""

    def __init__(self, stored: StoredUsers | None = None) -> None:
        self.types: AttributeTypes = {}
        self.users = Users(stored or StoredUsers.empty())
        self.index = _Positions(self.users)
        # `named` is False for anonymous baskets and erased users, which no reply may name.
        self.named: Mask = self.users.stored.named.copy()
        self.erased: Mask = self.users.stored.erased.copy()
        # The two masks are the beginnings of these, which have room for more users.
        self._room = (self.named, self.erased)
        # Raised whenever anyone's attributes change.
        self.revision = 0

    def __len__(self) -> int:
        return self.users.size

    def copy(self) -> "UserIndex":
        copied = copy(self)
        copied.users, copied.index = copy(self.users), copy(self.index)
        copied.users.changed, copied.index.changed = self.users.changed.copy(), self.index.changed.copy()
        copied.index.users = copied.users
        copied.named, copied.erased = copied._room = (self.named.copy(), self.erased.copy())
        return copied

    def update(self, changed: Sequence[User], types: AttributeTypes) -> None:
        """`changed` is in order of position, and holds every user that is new."""
        if isinstance(changed, Since):
            fresh = UserIndex(changed.base)
            fresh.update(list(changed), types)
            # In one step, so that no reader sees some of each.
            vars(self).update(vars(fresh), revision=self.revision + 1)
            return
        users, index, known = self.users, self.index, len(self)
        size = max(known, changed[-1].position + 1 if changed else 0)
        if size > len(self._room[0]):
            self._room = (padded(self.named, size + size // 4), padded(self.erased, size + size // 4))
        (named, erased), edited, keys = self._room, types != self.types, dict[str, int | None]()
        for user in changed:
            before = users[user.position] if user.position < known else _NOBODY
            if user == before:
                continue
            users.changed[user.position] = user
            named[user.position], erased[user.position] = user.key is not None, user.erased
            edited |= before.attributes != user.attributes
            index.size += (user.key is not None) - (before.key is not None)
            if user.key is not None:
                keys[user.key] = user.position
            elif before.key is not None:
                keys.setdefault(before.key, None)
        self.named, self.erased, self.types, users.size = named[:size], erased[:size], types, size
        index.changed.update(keys)
        self.revision += edited

    @property
    def attributes(self) -> list[Attributes]:
        users, size = self.users, len(self)
        records = users.stored.every_attributes()
        records += [{}] * (size - len(records))
        for position, user in users.changed.copy().items():
            if position < size:
                records[position] = user.attributes
        return records


_NOBODY = User(-1, None, {})
