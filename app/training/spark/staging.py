"""The folder through which arrays and work go out to the executors, and their results come back.

The kernels read all over a matrix, so its arrays are plain files that each executor maps, and never pass through Java.
"""

import pickle
import pkgutil
import secrets
import weakref
from collections.abc import Callable, Iterable, Iterator, Sequence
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
from app.engine.kernels import Kernel

T = TypeVar("T")
Ranges = Iterable[tuple[int, int]]
# Calls a task on the executors for groups of the ranges, and gives all that it yields, in the order of the ranges.
Scheduler = Callable[[Callable[[Ranges], Iterator[str]], Ranges], list[str]]
# A smaller array travels with the work that reads it.
MAPPED_FROM_BYTES = 1 << 16


class OtherRelease(Exception):
    """An executor's Likewise is not the driver's."""


class Staging:
    def __init__(self, folder: Path, schedule: Scheduler) -> None:
        self.folder, self._schedule = folder.resolve(), schedule

    def new_path(self) -> Path:
        return self.folder / secrets.token_hex(8)

    def empty(self, size: int, dtype: DTypeLike) -> NDArray[Any]:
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

    def run(self, bounds: Sequence[int], work: Callable[[int, int], T]) -> Iterator[T]:
        with (path := self.new_path()).open("wb") as file:
            # It keeps the files of the arrays that it has written until the executors are done.
            packer = _Packer(file, self)
            packer.dump(work)  # type: ignore[no-untyped-call]
        results = self._schedule(partial(_task, str(path), _release()), list(pairwise(bounds)))
        path.unlink()
        return (_taken(self.folder / name) for name in results)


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


class _Packer(CloudPickler):
    """Pickles a function with all that it refers to, but for kernels and large arrays, which it only names."""

    def __init__(self, file: BinaryIO, staging: Staging) -> None:
        super().__init__(file)  # type: ignore[no-untyped-call]
        self._staging = staging
        self._written: list[NDArray[Any]] = []

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, Kernel):
            return pkgutil.resolve_name, (f"{value._function.__module__}:{value._function.__name__}",)
        if not isinstance(value, np.ndarray) or value.nbytes < MAPPED_FROM_BYTES or value.dtype.hasobject:
            return super().reducer_override(value)  # type: ignore[no-untyped-call]
        owner = _owner(value)
        is_staged = isinstance(owner, np.memmap) and Path(owner.filename or "").parent == self._staging.folder
        if not (is_staged and value.flags.c_contiguous):
            self._written.append(value := self._staging.joined([[value]])[0])
            owner = _owner(value)
        # Other machines see only what has been written out.
        owner.flush()
        return _mapped, (str(owner.filename), value.dtype, value.ctypes.data - owner.ctypes.data, value.shape)


def _mapped(path: str, dtype: np.dtype[Any], offset: int, shape: tuple[int, ...]) -> NDArray[Any]:
    return np.asarray(np.memmap(path, dtype, "r", offset, shape))


@cache
def _release() -> str:
    """A digest of the engine's source. Kernels check no bounds, so other code could give wrong results in silence."""
    digest = blake2b(digest_size=8)
    for source in sorted(Path(engine.__file__).parent.rglob("*.py")):
        digest.update(source.read_text("utf-8").encode())
    return digest.hexdigest()


def _task(path: str, release: str, ranges: Ranges) -> Iterator[str]:
    """Runs on an executor, and yields the name of each result's file. A second attempt writes other files."""
    if release != _release():
        raise OtherRelease
    work = pickle.loads(Path(path).read_bytes())
    for start, stop in ranges:
        with (result := Path(path).with_name(secrets.token_hex(8))).open("wb") as file:
            pickle.dump(work(start, stop), file, pickle.HIGHEST_PROTOCOL)
        yield result.name


def _taken(path: Path) -> Any:
    with path.open("rb") as file:
        result = pickle.load(file)
    path.unlink()
    return result
