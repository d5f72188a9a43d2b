"""The folder through which arrays and work go out to the executors, and their results come back.

The kernels read all over a matrix, so its arrays are plain files that each executor maps, and never pass through Java.
"""

import pickle
import pkgutil
import secrets
import weakref
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from functools import cache, partial
from hashlib import blake2b
from itertools import chain, pairwise
from pathlib import Path
from typing import Any, BinaryIO, TypeVar

import numpy as np
from numpy.typing import DTypeLike, NDArray
from pyspark.cloudpickle import CloudPickler

from app import engine
from app.engine.fitting import CannotTrain
from app.engine.kernels import Kernel
from app.engine.runtime.memory import give_back_free_memory

T = TypeVar("T")
Ranges = Iterable[tuple[int, int]]
# Calls a task on the executors for groups of the ranges, and gives all that it yields, in the order of the ranges.
Scheduler = Callable[[Callable[[Ranges], Iterator[str]], Ranges], list[str]]
# A smaller array travels with the work that reads it.
MAPPED_FROM_BYTES = 1 << 16
UNSHARED = "The executors do not see the driver's files. Name a folder that all the machines mount, with --staging."


class OtherRelease(Exception):
    """An executor's Likewise is not the driver's."""


class Staging:
    def __init__(self, folder: Path, schedule: Scheduler) -> None:
        self.folder, self._schedule = folder.resolve(), schedule
        # By their place in a snapshot's file, the arrays that have been copied from there.
        self._copies: dict[Hashable, NDArray[Any]] = {}

    def new_path(self) -> Path:
        return _new_path(self.folder)

    def zeros(self, size: int, dtype: DTypeLike) -> NDArray[Any]:
        return _owned(self.new_path(), np.dtype(dtype), (size,), "w+")

    def joined(self, parts: Iterable[Sequence[NDArray[Any]]]) -> list[NDArray[Any]]:
        first = next(rest := iter(parts))
        paths, lengths = [self.new_path() for _ in first], [0] * len(first)
        with ExitStack() as stack:
            files = [stack.enter_context(path.open("wb")) for path in paths]
            for part in chain([first], rest):
                for k, array in enumerate(part):
                    files[k].write(np.ascontiguousarray(array, first[k].dtype).data)
                    lengths[k] += len(array)
        return [
            _owned(path, like.dtype, (length, *like.shape[1:]), "r+")
            for path, like, length in zip(paths, first, lengths, strict=True)
        ]

    def staged(self, array: NDArray[Any]) -> NDArray[Any]:
        """The array if it is all of a piece in a file of this folder, and otherwise a copy that is."""
        owner = _owner(array)
        if not (isinstance(owner, np.memmap) and array.flags.c_contiguous):
            return self.joined([[array]])[0]
        if Path(owner.filename or "").parent == self.folder:
            return array
        if (place := (owner.filename, array.ctypes.data - owner.ctypes.data, array.shape)) not in self._copies:
            self._copies[place] = self.joined([[array]])[0]
        return self._copies[place]

    def run(self, bounds: Sequence[int], work: Callable[[int, int], T]) -> Iterator[T]:
        with (path := self.new_path()).open("wb") as file:
            # It keeps the files of the arrays that it has written until the executors are done.
            packer = _WorkPacker(file, self)
            packer.dump(work)  # type: ignore[no-untyped-call]
        give_back_free_memory()
        results = self._schedule(partial(_task, path, _release()), list(pairwise(bounds)))
        path.unlink()
        return (_taken(self.folder / name) for name in results)


def _new_path(folder: Path) -> Path:
    return folder / secrets.token_hex(8)


def _owned(path: Path, dtype: np.dtype[Any], shape: tuple[int, ...], mode: Any) -> NDArray[Any]:
    """The array in a file that is removed once nothing refers to the array."""
    if 0 in shape:
        path.unlink(missing_ok=True)
        return np.empty(shape, dtype)
    weakref.finalize(mapped := np.memmap(path, dtype, mode, shape=shape), path.unlink, missing_ok=True)
    return np.asarray(mapped)


def _owner(array: NDArray[Any]) -> Any:
    while isinstance(array.base, np.ndarray):
        array = array.base
    return array


def _is_large_array(value: Any) -> bool:
    return isinstance(value, np.ndarray) and value.nbytes >= MAPPED_FROM_BYTES and not value.dtype.hasobject


class _WorkPacker(CloudPickler):
    """Pickles a function with all that it refers to, but for kernels and large arrays, which it only names."""

    def __init__(self, file: BinaryIO, staging: Staging) -> None:
        super().__init__(file)  # type: ignore[no-untyped-call]
        self._staging = staging
        self._named: list[NDArray[Any]] = []

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, Kernel):
            return pkgutil.resolve_name, (f"{value._function.__module__}:{value._function.__name__}",)
        if not _is_large_array(value):
            return super().reducer_override(value)  # type: ignore[no-untyped-call]
        self._named.append(value := self._staging.staged(value))
        # Other machines see only what has been written out.
        (owner := _owner(value)).flush()
        return _mapped, (str(owner.filename), value.dtype, value.ctypes.data - owner.ctypes.data, value.shape)


class _ResultPacker(pickle.Pickler):
    """Writes each large array of a result to a file of its own, which the driver maps in place of reading it."""

    def __init__(self, file: BinaryIO, folder: Path) -> None:
        super().__init__(file, pickle.HIGHEST_PROTOCOL)
        self._folder = folder

    def reducer_override(self, value: Any) -> Any:
        if not _is_large_array(value):
            return NotImplemented
        (path := _new_path(self._folder)).write_bytes(np.ascontiguousarray(value).data)
        return _owned, (path, value.dtype, value.shape, "r")


def _mapped(path: str, dtype: np.dtype[Any], offset: int, shape: tuple[int, ...]) -> NDArray[Any]:
    return np.asarray(np.memmap(path, dtype, "r", offset, shape))


@cache
def _release() -> str:
    """A digest of the engine's source. Kernels check no bounds, so other code could give wrong results in silence."""
    digest = blake2b(digest_size=8)
    for source in sorted(Path(engine.__file__).parent.rglob("*.py")):
        digest.update(source.read_text("utf-8").encode())
    return digest.hexdigest()


def _task(path: Path, release: str, ranges: Ranges) -> Iterator[str]:
    """Runs on an executor, and yields the name of each result's file. A second attempt writes other files."""
    if release != _release():
        raise OtherRelease
    work = pickle.loads(path.read_bytes())
    for start, stop in ranges:
        try:
            outcome = work(start, stop)
        except CannotTrain as refusal:
            # Spark would take it for a failure, and try again.
            outcome = refusal
        with (result := _new_path(path.parent)).open("wb") as file:
            _ResultPacker(file, path.parent).dump(outcome)
        yield result.name


def _taken(path: Path) -> Any:
    with path.open("rb") as file:
        result = pickle.load(file)
    path.unlink()
    if isinstance(result, CannotTrain):
        raise result
    return result
