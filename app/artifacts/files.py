"""Folders of plain arrays. Each is written once, published by one database row, and mapped into memory to serve."""

import os
import secrets
import shutil
import time
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

import numpy as np
import orjson

from app.engine.arrays import Arrays

# Raise this when the layout of any snapshot or model changes. Files of another format are rebuilt.
FORMAT = 1
# A folder that no row names may be about to be published, unless it is this old.
ORPHAN_SECONDS = 3600


class Damaged(Exception):
    """A folder is missing, cut short or of another format."""


class Files:
    def __init__(self, root: Path) -> None:
        self.root = root

    def write(self, uid: str, kind: str, arrays: Arrays, facts: dict[str, Any]) -> str:
        name = f"{uid}/{kind}-{secrets.token_hex(6)}"
        folder = self.root / name
        folder.mkdir(parents=True)
        try:
            for key, array in arrays.items():
                with (folder / f"{key}.npy").open("wb") as file:
                    np.save(file, array, allow_pickle=False)
                    _flush(file)
            with (folder / "manifest.json").open("wb") as file:
                file.write(orjson.dumps({"format": FORMAT, "arrays": list(arrays), "facts": facts}))
                _flush(file)
        except BaseException:
            self.remove(name)
            raise
        return name

    def read(self, name: str) -> tuple[Arrays, dict[str, Any]]:
        folder = self.root / name
        try:
            manifest = orjson.loads((folder / "manifest.json").read_bytes())
            if manifest["format"] != FORMAT:
                raise Damaged(f"{name} is of format {manifest['format']}")
            arrays = {key: np.asarray(np.load(folder / f"{key}.npy", mmap_mode="r")) for key in manifest["arrays"]}
            return arrays, manifest["facts"]
        except (OSError, ValueError, EOFError, KeyError) as error:
            raise Damaged(f"{name} cannot be read: {error}") from error

    def is_sound(self, name: str) -> bool:
        try:
            self.read(name)
        except Damaged:
            return False
        return True

    def remove(self, name: str | None) -> None:
        """A process that has mapped the arrays can go on using them."""
        if name:
            shutil.rmtree(self.root / name, ignore_errors=True)

    def keep_only(self, uid: str, published: Collection[str | None]) -> None:
        for folder in (self.root / uid).glob("*"):
            if (name := f"{uid}/{folder.name}") not in published:
                self.remove(name)

    def sweep(self, published: Collection[str | None]) -> None:
        """Removes what interrupted work left behind."""
        for folder in self.root.glob("*/*-*"):
            name = folder.relative_to(self.root).as_posix()
            with suppress(FileNotFoundError):
                if name not in published and folder.stat().st_mtime < time.time() - ORPHAN_SECONDS:
                    self.remove(name)


def _flush(file: IO[bytes]) -> None:
    file.flush()
    os.fsync(file.fileno())
