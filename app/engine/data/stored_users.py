"""The users of a snapshot, as arrays. Millions of them are ready at once, and workers share their memory."""

from bisect import bisect_left
from collections.abc import Sequence
from hashlib import blake2b
from typing import NamedTuple

import numpy as np
import orjson

from app.engine.arrays import Arrays, with_entries
from app.engine.data.byte_strings import ByteStrings
from app.values import Attributes


class User(NamedTuple):
    position: int
    # None for an anonymous basket and for an erased user.
    key: str | None
    attributes: Attributes
    erased: bool = False


def _hash(key: bytes) -> int:
    return int.from_bytes(blake2b(key, digest_size=8).digest(), signed=True)


def _json(attributes: Attributes) -> bytes:
    # A copy, since what orjson returns keeps a buffer of some kilobytes however short it is.
    return bytes(memoryview(orjson.dumps(attributes)))


class StoredUsers:
    """Immutable. `hashes` are those of the keys, in order, and `holders` has the position of each one's user."""

    def __init__(self, arrays: Arrays) -> None:
        self.arrays, self.named, self.erased = arrays, arrays["named"], arrays["erased"]
        self._keys, self._attributes = ByteStrings.unpacked("keys", arrays), ByteStrings.unpacked("attributes", arrays)
        self._hashes, self._holders, self._named = arrays["hashes"].data, arrays["holders"].data, self.named.data

    @classmethod
    def empty(cls) -> "StoredUsers":
        strings, flags = ByteStrings.of([]), np.zeros(0, bool)
        index: Arrays = {"hashes": np.zeros(0, np.int64), "holders": np.zeros(0, np.int32)}
        return cls({**strings.packed("keys"), **strings.packed("attributes"), "named": flags, "erased": flags, **index})

    def __reduce__(self) -> tuple[type["StoredUsers"], tuple[Arrays]]:
        """For a cluster's executors. Its memory views cannot be pickled."""
        return StoredUsers, (self.arrays,)

    def __len__(self) -> int:
        return len(self.named)

    def key(self, position: int) -> str | None:
        return str(self._keys[position], "utf-8") if self._named[position] else None

    def user(self, position: int) -> User:
        attributes = orjson.loads(text) if (text := self._attributes[position]) else {}
        return User(position, self.key(position), attributes, self.erased.item(position))

    def position(self, key: str) -> int | None:
        encoded, hashes = key.encode(errors="surrogatepass"), self._hashes
        place = bisect_left(hashes, wanted := _hash(encoded))
        while place < len(hashes) and hashes[place] == wanted:
            if self._keys[position := self._holders[place]] == encoded:
                return position
            place += 1
        return None

    def every_attributes(self) -> list[Attributes]:
        """The users who have none share one empty dict."""
        records: list[Attributes] = [{}] * len(self)
        for position in np.flatnonzero(np.diff(self._attributes.indptr)).tolist():
            records[position] = orjson.loads(self._attributes[position])
        return records

    def updated(self, changed: Sequence[User]) -> "StoredUsers":
        """`changed` is in order of position, and holds every user that is new. Nothing stays of what they replace."""
        if not changed:
            return self
        keys = {user.position: (user.key or "").encode() for user in changed}
        attributes = {user.position: _json(user.attributes) if user.attributes else b"" for user in changed}
        positions, size = np.fromiter(keys, np.int32), max(len(self), changed[-1].position + 1)
        named = with_entries(self.named, size, positions, [user.key is not None for user in changed])
        stays, comes = ~np.isin(self.arrays["holders"], positions), named[positions]
        hashes = np.append(self.arrays["hashes"][stays], np.fromiter(map(_hash, keys.values()), np.int64)[comes])
        order = np.argsort(hashes)
        return StoredUsers(
            {
                **self._keys.updated(keys).packed("keys"),
                **self._attributes.updated(attributes).packed("attributes"),
                "named": named,
                "erased": with_entries(self.erased, size, positions, [user.erased for user in changed]),
                "hashes": hashes[order],
                "holders": np.append(self.arrays["holders"][stays], positions[comes])[order],
            }
        )
