"""Immutable collections whose updated copies share nearly all of their memory, so that a small edit is cheap."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import Any, TypeVar, overload

K = TypeVar("K")
T = TypeVar("T")

PAGE_SIZE = 1024
# An update copies the recent entries of a map. Beyond this many, they are merged with the rest.
MAX_RECENT = 4096


class PagedList(Sequence[T]):
    """A list in pages of `PAGE_SIZE`. An update copies only the pages that it touches."""

    def __init__(self, pages: Sequence[list[T]] = ()) -> None:
        self.pages = pages
        self._size = (len(pages) - 1) * PAGE_SIZE + len(pages[-1]) if pages else 0

    def __len__(self) -> int:
        return self._size

    def __iter__(self) -> Iterator[T]:
        return chain.from_iterable(self.pages)

    @overload
    def __getitem__(self, index: int) -> T: ...
    @overload
    def __getitem__(self, index: slice) -> list[T]: ...
    def __getitem__(self, index: int | slice) -> T | list[T]:
        if isinstance(index, slice):
            return self.take(range(self._size)[index])
        page, place = divmod(index if index >= 0 else range(self._size)[index], PAGE_SIZE)
        return self.pages[page][place]

    def take(self, positions: Iterable[int]) -> list[T]:
        return [self.pages[position // PAGE_SIZE][position % PAGE_SIZE] for position in positions]

    def updated(self, changes: Iterable[tuple[int, T]]) -> "PagedList[T]":
        """A copy with these entries at these positions. New positions come in order, and leave no gap."""
        pages, copied = list(self.pages), set[int]()
        for position, entry in changes:
            number, place = divmod(position, PAGE_SIZE)
            if number not in copied:
                copied.add(number)
                pages[number : number + 1] = [pages[number].copy() if number < len(pages) else []]
            pages[number][place : place + 1] = [entry]
        return PagedList(pages)

    def differences(self, other: "PagedList[T]") -> list[int]:
        """The positions, in order, where the two lists hold different objects or only one has an entry."""
        found: list[int] = []
        for number, (ours, theirs) in enumerate(zip(self.pages, other.pages, strict=False)):
            if ours is not theirs:
                pairs = enumerate(zip(ours, theirs, strict=False), number * PAGE_SIZE)
                found += (position for position, (a, b) in pairs if a is not b)
        return [*found, *range(*sorted((len(self), len(other))))]


class LayeredMap(Mapping[K, T]):
    """A large dict that copies share, under a small one of recent entries. No entry is removed."""

    def __init__(
        self, settled: dict[K, T] | None = None, recent: dict[K, T] | None = None, size: int | None = None
    ) -> None:
        self._settled, self._recent = settled or {}, recent or {}
        self._size = len(self._settled) if size is None else size

    def __len__(self) -> int:
        return self._size

    def __iter__(self) -> Iterator[K]:
        return chain(self._settled, (key for key in self._recent if key not in self._settled))

    def __contains__(self, key: object) -> bool:
        return key in self._settled or key in self._recent

    def __getitem__(self, key: K) -> T:
        return self._recent[key] if key in self._recent else self._settled[key]

    def get(self, key: K, default: Any = None) -> Any:
        return self._recent[key] if key in self._recent else self._settled.get(key, default)

    def differences(self, other: "LayeredMap[K, T]") -> list[K]:
        """The keys under which the two maps hold different objects, or which only one has."""
        ours, theirs = self._recent, other._recent
        if self._settled is not other._settled:
            ours, theirs = self._settled | ours, other._settled | theirs
        return [key for key in ours.keys() | theirs.keys() if ours.get(key) is not theirs.get(key)]

    def updated(self, changes: dict[K, T]) -> "LayeredMap[K, T]":
        if not changes:
            return self
        if len(recent := self._recent | changes) > MAX_RECENT:
            return LayeredMap(self._settled | recent)
        return LayeredMap(self._settled, recent, self._size + sum(key not in self for key in changes))
