"""Values that wait on disk, so that memory does not grow with a file."""

import pickle
from array import array
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, Generic, Self, TypeVar

from app.formats.batching import CELL_BYTES, bounded
from app.formats.scratch import temporary_file

T = TypeVar("T")
# Where a value starts and how long it is. One number takes a third of the memory of a pair.
Place = int
_SPAN = 2**36


class Spill:
    """A temporary file of pickled values. Nothing else can reach it, so it unpickles only what it was given."""

    def __init__(self) -> None:
        self._file = temporary_file()
        self.size = self._at = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._file.close()

    def put(self, value: object) -> Place:
        start = self.size
        if self._at != start:
            self._file.seek(start)
        length = self._file.write(pickle.dumps(value, pickle.HIGHEST_PROTOCOL))
        self.size = self._at = start + length
        return start * _SPAN + length

    def get(self, place: Place) -> Any:
        start, length = divmod(place, _SPAN)
        if self._at != start:
            self._file.seek(start)
        self._at = start + length
        return pickle.loads(self._file.read(length))


class Spilled(Mapping[str, T]):
    """A mapping of which only the keys are in memory."""

    def __init__(self, places: Mapping[str, Place], read: Callable[[Place], T]) -> None:
        self._places, self._read = places, read

    def __getitem__(self, key: str) -> T:
        return self._read(self._places[key])

    def __contains__(self, key: object) -> bool:
        return key in self._places

    def __iter__(self) -> Iterator[str]:
        return iter(self._places)

    def __len__(self) -> int:
        return len(self._places)

    def size(self, key: str) -> int:
        """The bytes that this key's value takes on disk."""
        return self._places[key] % _SPAN


class Replay(Generic[T]):
    """Batches that can be gone through again and again. The first stays in memory, since it is often the only one."""

    def __init__(self, batches: Iterable[T], spill: Spill) -> None:
        self._spill = spill
        self._first: list[T] = []
        self._others: list[Place] = []
        for batch in batches:
            if self._first:
                self._others.append(spill.put(batch))
            else:
                self._first.append(batch)

    def __iter__(self) -> Iterator[T]:
        yield from self._first
        yield from map(self._spill.get, self._others)


class ByColumn:
    """Takes lists of cells a few rows at a time, and gives them back a column at a time."""

    def __init__(self, spill: Spill) -> None:
        self._spill = spill
        # Each list's start, length and count of cells. A wide file has millions of lists, and an array holds them best.
        self._pieces: dict[str, array[int]] = defaultdict(lambda: array("q"))

    def add(self, name: str, cells: list[Any]) -> None:
        self._pieces[name].extend((*divmod(self._spill.put(cells), _SPAN), len(cells)))

    def pieces(self, name: str) -> Iterator[list[Any]]:
        """The lists that were added under this name."""
        return (self._spill.get(start * _SPAN + length) for start, length, _ in self._places(name))

    def runs(self, name: str) -> Iterator[list[list[Any]]]:
        """The lists that were added under this name, as many at once as make a batch."""
        for run in bounded(self._places(name), lambda piece: piece[1] + piece[2] * CELL_BYTES):
            yield [self._spill.get(start * _SPAN + length) for start, length, _ in run]

    def _places(self, name: str) -> Iterator[tuple[int, int, int]]:
        numbers = iter(self._pieces[name])
        return zip(numbers, numbers, numbers, strict=True)
