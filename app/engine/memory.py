"""How much memory there is, and the one cache for whatever is derived from the data on request."""

import ctypes
import platform
import threading
import weakref
from collections import deque
from collections.abc import Callable, Hashable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import psutil
from cachetools import LRUCache

from app.engine.pace import may_take_long

T = TypeVar("T")

CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


@cache
def total_memory() -> int:
    """The machine's, or the container's if that is less."""
    limits = [psutil.virtual_memory().total]
    for file in CONTAINER_LIMITS:
        with suppress(OSError, ValueError):
            limits.append(int(Path(file).read_text()))
    return min(limits)


def give_back_free_memory() -> None:
    """glibc keeps what each thread has freed, and a server would grow to the sum of its threads' peaks."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)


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
        with self._lock:
            self._forget_the_gone()
            entry = self._entries.get((id(owner), key))
        if entry is None:
            may_take_long()
            entry = (value := build(), size(value))
            with self._lock:
                if entry[1] <= self._entries.maxsize:
                    self._entries[id(owner), key] = entry
                    if id(owner) not in self._owners:
                        self._owners.add(id(owner))
                        weakref.finalize(owner, self._gone.append, id(owner))
        found: T = entry[0]
        return found

    def _forget_the_gone(self) -> None:
        while self._gone:
            self._owners.discard(owner := self._gone.popleft())
            for key in [key for key in self._entries if key[0] == owner]:
                del self._entries[key]


DERIVED = Cache(min(total_memory() // 8, 2 * 1024**3))
