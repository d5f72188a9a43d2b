"""The encoding of a text file, as chardet tells it."""

import re
from pathlib import Path

import chardet

from app.errors import Invalid

# Encodings that chardet tells by escapes or NULs, which the cells of an export may hold as text.
_BY_CONTROL_CHARACTERS = (
    *("utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"),
    *("iso2022_jp_2", "iso2022_jp_2004", "iso2022_jp_ext"),
)


def encoding_of(path: Path, is_export: bool) -> str:
    """`is_export` says that the file starts as Likewise's own exports do, and so is text whatever it holds."""
    start = _from_first_accent(path)
    found = chardet.detect(
        start,
        encoding_era=chardet.EncodingEra.MODERN_WEB,
        exclude_encodings=_BY_CONTROL_CHARACTERS if is_export else None,
        compat_names=False,
        prefer_superset=not start.isascii(),
    )
    if found["encoding"] is None and not is_export:
        raise Invalid(
            f"The file looks like {found['mime_type']}, which cannot be read. Save it as CSV. "
            "If it is text with NUL or control characters in it, set encoding."
        )
    return found["encoding"] or "utf-8"


def _from_first_accent(path: Path) -> bytes:
    """The bytes from just before the first that is not ASCII.

    chardet tells code pages apart by the first 16 KB that it is given, whatever its `max_bytes`. Given a whole file
    whose first £ comes later than that, it names a Thai code page, and the text is garbled with no error.
    """
    with path.open("rb") as file:
        start = 0
        while block := file.read(2**20):
            if not block.isascii() and (first := re.search(rb"[\x80-\xff]", block)):
                start = max(0, file.tell() - len(block) + first.start() - 256) // 4 * 4
                break
        file.seek(start)
        return file.read(chardet.DEFAULT_MAX_BYTES)
