"""The one cache for whatever is derived from the data on request."""

import threading
import weakref
from collections import deque
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

from cachetools import LRUCache

from app.engine.runtime.memory import total_memory

T = TypeVar("T")


class Cache:
    """Holds at most so many bytes. What was derived from an object goes when that object does."""

    def __init__(self, max_bytes: int) -> None:
        self._entries: LRUCache[tuple[int, Hashable], tuple[Any, int]] = LRUCache(max_bytes, lambda entry: entry[1])
        self._lock = threading.Lock()
        self._owners: set[int] = set()
        # Finalizers may run anywhere, even under the lock, so they only take note.
        self._gone: deque[int] = deque()

    @property
    def bytes(self) -> int:
        return int(self._entries.currsize)

    def get(self, owner: object, key: Hashable, build: Callable[[], T], size: Callable[[T], int]) -> T:
        """The value must not refer to its owner."""
        found: T | None = self.peek(owner, key)
        if found is None:
            self.put(owner, key, found := build(), size(found))
        return found

    def peek(self, owner: object, key: Hashable) -> Any:
        """The value, or None if there is none."""
        with self._lock:
            self._forget_the_gone()
            return self._entries.get((id(owner), key), (None,))[0]

    def put(self, owner: object, key: Hashable, value: object, size: int) -> None:
        """Replaces any earlier value. One that is larger than the whole cache is not kept."""
        with self._lock:
            self._forget_the_gone()
            if size <= self._entries.maxsize:
                self._entries[id(owner), key] = (value, size)
                if id(owner) not in self._owners:
                    self._owners.add(id(owner))
                    weakref.finalize(owner, self._gone.append, id(owner))

    def drop_orphans(self) -> None:
        """Frees what was derived from objects that have gone, without waiting for the next `get`."""
        with self._lock:
            self._forget_the_gone()

    def _forget_the_gone(self) -> None:
        while self._gone:
            self._owners.discard(owner := self._gone.popleft())
            for key in [key for key in self._entries if key[0] == owner]:
                del self._entries[key]


DERIVED = Cache(min(total_memory() // 8, 2 * 1024**3))
