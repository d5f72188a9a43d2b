"""Folders of plain arrays. Each is written once, published by one database row, and mapped into memory to serve."""

import os
import re
import secrets
import shutil
import zlib
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any, NamedTuple, Self

import numpy as np
import orjson
from numpy.typing import NDArray

from app.engine.arrays import Arrays
from app.errors import reporting_full_disk

# Raise this when the layout of any snapshot or model changes. Files of another format are rebuilt.
FORMAT = 14
# A smaller array is copied into memory, where it takes no file descriptor and nothing done to its file can reach it.
MAPPED_FROM_BYTES = 1 << 20
MANIFEST = "manifest.json"
# The mode of a model file. Windows cannot delete a read-only file, and itself keeps a mapped one from being cut short.
READ_ONLY = 0o644 if os.name == "nt" else 0o444
# Nothing else is ever removed, since a bucket or a folder may hold other things too.
FOLDER = re.compile(r"[0-9a-f]{16}/(model|snapshot)-[0-9a-f]{12}")


class Damaged(Exception):
    """A folder is missing, cut short, altered or of another format."""


class _FileStatus(NamedTuple):
    inode: int
    size: int
    modified: int

    @classmethod
    def of(cls, path: Path) -> Self:
        status = path.stat()
        return cls(status.st_ino, status.st_size, status.st_mtime_ns)


class Files:
    def __init__(self, root: Path) -> None:
        self.root = root
        # Each folder's arrays as they were when their checksums last matched, so that a process sums them once.
        self._verified: dict[str, dict[Path, _FileStatus]] = {}

    @reporting_full_disk()
    def write(self, uid: str, kind: str, arrays: Arrays, metadata: dict[str, Any]) -> str:
        name = f"{uid}/{kind}-{secrets.token_hex(6)}"
        folder, checksums = self.root / name, {}
        folder.mkdir(parents=True)
        try:
            for key, array in arrays.items():
                with _created(folder / f"{key}.npy") as file:
                    np.save(summing := _ChecksumWriter(file), array, allow_pickle=False)
                checksums[key] = summing.checksum
            contents = {"arrays": checksums, "metadata": metadata}
            with _created(folder / MANIFEST) as file:
                file.write(orjson.dumps({"format": FORMAT, "checksum": zlib.crc32(orjson.dumps(contents)), **contents}))
        except BaseException:
            self.remove(name)
            raise
        return name

    def read(self, name: str) -> tuple[Arrays, dict[str, Any]]:
        """A folder's mapped arrays and its metadata. Checksums are verified first, as kernels check no bounds."""
        with _as_damage(name):
            manifest = self._verify(name)
            return {key: _load(self.root / name / f"{key}.npy") for key in manifest["arrays"]}, manifest["metadata"]

    def is_sound(self, name: str) -> bool:
        with suppress(Damaged):
            self._verify(name)
            return True
        return False

    def is_of_older_format(self, name: str) -> bool:
        with suppress(Damaged), _as_damage(name):
            return bool(orjson.loads((self.root / name / MANIFEST).read_bytes())["format"] < FORMAT)
        return False

    def ensure_kept(self, name: str) -> bool:
        """Makes sure that every process can get a sound copy of the folder. False if none is left."""
        return self.is_sound(name)

    def take_altered(self, name: str) -> bool:
        """Whether a file that this process may have mapped has been written to. Each change is reported once."""
        altered, verified = False, self._verified.get(name, {})
        for path, before in list(verified.items()):
            with suppress(OSError):
                if before.size >= MAPPED_FROM_BYTES and (now := _FileStatus.of(path)) != before:
                    altered |= now.inode == before.inode
                    del verified[path]
        return altered

    def _verify(self, name: str) -> Any:
        with _as_damage(name):
            return self._checked_manifest(name)

    def _checked_manifest(self, name: str) -> Any:
        manifest = orjson.loads((self.root / name / MANIFEST).read_bytes())
        if (format_ := manifest.pop("format")) != FORMAT:
            raise Damaged(f"{name} was written by another version of Likewise, in format {format_}")
        if manifest.pop("checksum") != zlib.crc32(orjson.dumps(manifest)):
            raise Damaged(f"{name}/{MANIFEST} does not match its checksum")
        verified = self._verified.setdefault(name, {})
        for key, expected in manifest["arrays"].items():
            path = self.root / name / f"{key}.npy"
            if verified.get(path) != (status := _FileStatus.of(path)):
                if checksum(path) != expected:
                    raise Damaged(f"{name}/{path.name} does not match its checksum")
                verified[path] = status
        return manifest

    def forget_all_but(self, published: Collection[str | None]) -> None:
        for name in [name for name in list(self._verified) if name not in published]:
            self._verified.pop(name, None)

    def remove(self, name: str | None) -> None:
        """Deletes a folder. A process that has mapped its arrays can go on using them."""
        if name:
            self._verified.pop(name, None)
            shutil.rmtree(self.root / name, ignore_errors=True)

    def keep_only(self, uid: str, published: Collection[str | None]) -> None:
        for name in self.names(uid):
            if name not in published:
                self.remove(name)

    def names(self, uid: str | None = None) -> set[str]:
        """The folders of one dataset, or of all."""
        with suppress(FileNotFoundError):
            paths = self.root.glob(f"{uid or '*'}/*")
            return set(filter(FOLDER.fullmatch, (f"{path.parent.name}/{path.name}" for path in paths)))
        return set()


class _ChecksumWriter:
    """A file wrapper that checksums its bytes. It also keeps numpy from hiding the error number of a full disk."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self.checksum = file, 0

    def write(self, chunk: bytes) -> int:
        self.checksum = zlib.crc32(chunk, self.checksum)
        return self._file.write(chunk)


def checksum(path: Path) -> int:
    total = 0
    with path.open("rb", buffering=0) as file:
        while chunk := file.read(1 << 18):
            total = zlib.crc32(chunk, total)
    return total


@contextmanager
def _created(path: Path) -> Iterator[IO[bytes]]:
    # Read-only, since a write to a mapped file would reach every process that serves from it.
    with open(path, "xb", opener=lambda name, flags: os.open(name, flags, READ_ONLY)) as file:
        yield file
        file.flush()
        os.fsync(file.fileno())


def _load(path: Path) -> NDArray[Any]:
    array = np.asarray(np.load(path, mmap_mode="r" if path.stat().st_size >= MAPPED_FROM_BYTES else None))
    array.flags.writeable = False
    return array


@contextmanager
def _as_damage(name: str) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, EOFError, KeyError, TypeError, AttributeError) as error:
        raise Damaged(f"{name} cannot be read: {error}") from error
