"""Model files that replicas share, in a folder or an S3-compatible store. Each replica serves from a local copy."""

import logging
import os
import secrets
import shutil
import threading
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from pathlib import Path
from typing import Any

from obstore.exceptions import BaseError
from obstore.store import LocalStore, S3Store

from app.artifacts.files import FOLDER, MANIFEST, READ_ONLY, Damaged, Files
from app.engine.arrays import Arrays
from app.errors import Invalid, Problem, Unavailable, reporting_full_disk

log = logging.getLogger("likewise")
# A copy that no row names may be about to be published, unless it is this old.
STRAY_SECONDS = 3600


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except BaseError as error:
        log.warning("The model store cannot be used: %s", str(error).splitlines()[0])
        raise Unavailable("The model store is down, or its settings are wrong. The log says which.") from error


def _opened(location: str) -> Any:
    if location.startswith("s3://"):
        # The library's own refusal names no cause.
        if os.environ.get("AWS_ENDPOINT_URL", "").startswith("http:") and not os.environ.get("AWS_ALLOW_HTTP"):
            raise Invalid("AWS_ENDPOINT_URL is not HTTPS. If that is meant, set AWS_ALLOW_HTTP=true.")
        # By default a whole download must end within 30 seconds. Here only one that has stalled is given up. These
        # are variables, since `client_options` would displace the operator's, such as a proxy.
        os.environ.setdefault("AWS_TIMEOUT", "1day")
        os.environ.setdefault("AWS_READ_TIMEOUT", "60s")
        retries: Any = {"max_retries": 3, "retry_timeout": timedelta(seconds=20)}
        return S3Store.from_url(location, retry_config=retries)
    if "://" in location:
        raise Invalid("LIKEWISE_MODEL_STORE is a folder, or like s3://bucket/prefix.")
    return LocalStore(Path(location).expanduser(), automatic_cleanup=True, mkdir=True)


class SharedFiles(Files):
    def __init__(self, root: Path, location: str, scratch: Path) -> None:
        super().__init__(root)
        self._scratch, self._fetching = scratch, threading.Lock()
        with _explained():
            self._store = _opened(location)

    def _keys(self, prefix: str | None) -> list[str]:
        with _explained():
            return [entry["path"] for page in self._store.list(prefix) for entry in page]

    def write(self, uid: str, kind: str, arrays: Arrays, metadata: dict[str, Any]) -> str:
        name = super().write(uid, kind, arrays, metadata)
        try:
            self.share(name)
        except BaseException:
            self.remove(name)
            raise
        return name

    def _files_of(self, name: str) -> list[Path]:
        """A folder within it is a local cache."""
        return [path for path in (self.root / name).iterdir() if path.is_file()]

    def share(self, name: str) -> None:
        with _explained():
            for file in sorted(self._files_of(name), key=lambda file: file.name == MANIFEST):
                self._store.put(f"{name}/{file.name}", file)

    def _verify(self, name: str) -> Any:
        with suppress(Damaged):
            return super()._verify(name)
        with self._fetching:
            with suppress(Damaged):
                return super()._verify(name)
            try:
                self._fetch(name)
            except (Problem, OSError) as error:
                raise Damaged(f"{name} cannot be fetched: {error}") from error
        try:
            return super()._verify(name)
        except Damaged:
            # The store's copy is no better, and the trainer must find that out.
            self.remove(name)
            raise

    def _fetch(self, name: str) -> None:
        if f"{name}/{MANIFEST}" not in (keys := self._keys(name)):
            raise Damaged(f"{name} is not in the model store")
        partial, folder = self._scratch / secrets.token_hex(8), self.root / name
        try:
            with reporting_full_disk(), _explained():
                partial.mkdir(parents=True)
                for key in keys:
                    with (file := partial / Path(key).name).open("wb") as copy:
                        for chunk in self._store.get(key).stream():
                            copy.write(chunk)
                    file.chmod(READ_ONLY)
            # Another worker of this replica may have been quicker.
            with suppress(Damaged):
                super()._verify(name)
                return
            super().remove(name)
            folder.parent.mkdir(parents=True, exist_ok=True)
            with suppress(OSError):
                partial.rename(folder)
        finally:
            shutil.rmtree(partial, ignore_errors=True)

    def ensure_kept(self, name: str) -> bool:
        """As in `Files`. If the store has lost the folder, a sound local copy is uploaded again."""
        if not self.is_sound(name):
            return False
        if len(self._keys(name)) < len(self._files_of(name)):
            self.share(name)
        return True

    def remove(self, name: str | None) -> None:
        super().remove(name)
        # What cannot be removed now is swept later.
        with suppress(Problem, FileNotFoundError), _explained():
            if name and (keys := self._keys(name)):
                self._store.delete(keys)

    def names(self, uid: str | None = None) -> set[str]:
        return {key.rpartition("/")[0] for key in self._keys(uid) if FOLDER.fullmatch(key.rpartition("/")[0])}

    def forget_all_but(self, published: Collection[str | None]) -> None:
        for name in super().names() - set(published):
            with suppress(FileNotFoundError):
                if self._verified.get(name) or (self.root / name).stat().st_mtime < time.time() - STRAY_SECONDS:
                    super().remove(name)
        super().forget_all_but(published)
