"""The items and users of a dataset: their ids, indices and attributes. Indices are never reused."""

from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field
from functools import cached_property
from hashlib import blake2b
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from app.engine.arrays import Ints, Mask, padded
from app.values import EARLIEST, LATEST, Attributes, AttributeType

MARK_BYTES = 5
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


@dataclass(frozen=True, eq=False)
class Catalog:
    """Never changed in place, so whatever is derived from one catalog can be cached by its identity."""

    types: AttributeTypes = field(default_factory=dict)
    items: Sequence[Item] = ()
    index: Mapping[str, int] = field(default_factory=dict)
    versions: Ints = field(default_factory=lambda: np.zeros(0, np.int64))
    # An item may be listed from `opens` until `closes`. One that is hidden, withdrawn or deleted never opens.
    opens: Ints = field(default_factory=lambda: np.zeros(0, np.int64))
    closes: Ints = field(default_factory=lambda: np.zeros(0, np.int64))

    # A short hash of each id, for cursors.
    marks: NDArray[np.bytes_] = field(default_factory=lambda: np.zeros(0, f"S{MARK_BYTES}"))

    def __len__(self) -> int:
        return len(self.items)

    def updated(self, changed: Sequence[Item], types: AttributeTypes) -> "Catalog":
        """`changed` is in order of position, and holds every item that is new."""
        if not changed and types == self.types:
            return self
        items = list(self.items)
        new = [item for item in changed if item.position >= len(items)]
        items += new
        index = {**self.index, **{item.key: item.position for item in new}} if new else self.index
        versions, opens, closes = (padded(old, len(items)).copy() for old in (self.versions, self.opens, self.closes))
        for item in changed:
            items[item.position] = item
        positions = [item.position for item in changed]
        versions[positions] = [item.version for item in changed]
        opens[positions] = [_opens(item) for item in changed]
        closes[positions] = [LATEST if item.expires_at is None else item.expires_at for item in changed]
        hashes = b"".join(blake2b(item.key.encode(), digest_size=MARK_BYTES).digest() for item in new)
        marks = np.concatenate([self.marks, np.frombuffer(hashes, self.marks.dtype)])
        return Catalog(types, items, index, versions, opens, closes, marks)

    def available(self, now: int) -> Mask:
        return (self.opens <= now) & (now < self.closes) if self._always_open is None else self._always_open.copy()

    @cached_property
    def _always_open(self) -> Mask | None:
        """None if any item's availability depends on the time."""
        always = self.opens == EARLIEST
        return always if (always | (self.opens == LATEST)).all() and (self.closes == LATEST).all() else None

    def concealed(self, now: int) -> Mask:
        """Hidden, deleted or not yet available."""
        return self._revealed > now

    @cached_property
    def _revealed(self) -> Ints:
        return np.array(
            [_opens(item._replace(withdrawn=False) if item.withdrawn else item) for item in self.items], np.int64
        )

    @cached_property
    def attributes(self) -> list[Attributes]:
        return [item.attributes for item in self.items]

    @cached_property
    def arrivals(self) -> Ints:
        return np.array([item.arrivals for item in self.items], np.int64)

    @cached_property
    def published(self) -> Ints:
        return np.array([i.created_at if i.available_from is None else i.available_from for i in self.items], np.int64)

    @cached_property
    def deleted(self) -> int:
        return sum(item.deleted for item in self.items)


def _opens(item: Item) -> int:
    if item.hidden or item.withdrawn or item.deleted:
        return LATEST
    return EARLIEST if item.available_from is None else item.available_from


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
        twin = copy(self)
        twin.users, twin.index = self.users.copy(), self.index.copy()
        twin.named, twin.erased = self.named.copy(), self.erased.copy()
        return twin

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
