"""Unpacks gzip and zip files, within a limit on their size."""

import errno
import gzip
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from io import BufferedIOBase
from pathlib import Path, PurePosixPath
from typing import IO
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

from app.errors import Invalid, TooLarge
from app.formats.scratch import temporary_folder

MAX_UNPACKED_BYTES = 4 * 2**30
ZIP_STARTS = (b"PK\x03\x04", b"PK\x05\x06")
_UNUSUAL = "The archive has a password or an unusual compression. Unpack it first."
_WORKBOOK_MEMBERS = {"[Content_Types].xml", "xl/workbook.xml"}


@contextmanager
def unpacked(path: Path, filename: str) -> Iterator[tuple[Path, str]]:
    """The plain file and its name. The content says whether it is packed, since names are often wrong."""
    with path.open("rb") as file:
        start = file.read(4)
    name = PurePosixPath(filename.replace("\\", "/")).name
    if not start.startswith((b"\x1f\x8b", *ZIP_STARTS)) or (start in ZIP_STARTS and _is_workbook(path)):
        yield path, name
        return
    with temporary_folder() as folder:
        plain = Path(folder, "unpacked")
        with refusing_damage():
            if start in ZIP_STARTS:
                with ZipFile(path) as archive:
                    member = _only_member(archive)
                    extract(archive, member, plain)
                name = PurePosixPath(member.filename).name
            else:
                with gzip.open(path) as stream:
                    _copy(stream, plain)
                name = name.removesuffix(".gz")
        yield plain, name


@contextmanager
def refusing_damage() -> Iterator[None]:
    try:
        yield
    except (BadZipFile, gzip.BadGzipFile, zlib.error, EOFError, ValueError, OverflowError) as error:
        raise _damaged(error) from None
    except OSError as error:
        # A damaged offset points before the start of the file. Any other fault, such as a full disk, is the server's.
        if error.errno != errno.EINVAL:
            raise
        raise _damaged(error) from None
    except RuntimeError:
        raise Invalid(_UNUSUAL) from None


def _damaged(error: Exception) -> Invalid:
    return Invalid(f"The archive is damaged or cut short ({error}). Download or pack it again.")


def opened(archive: ZipFile, member: ZipInfo) -> IO[bytes]:
    # zipfile sets no bound on the memory that bzip2 and LZMA take, and a few bytes of either can ask for gigabytes.
    if member.compress_type not in (ZIP_STORED, ZIP_DEFLATED):
        raise Invalid(_UNUSUAL)
    return archive.open(member)


def members(archive: ZipFile) -> list[ZipInfo]:
    """The files of an archive, without the hidden ones that macOS adds."""
    files = (member for member in archive.infolist() if not member.is_dir())
    return [member for member in files if not PurePosixPath(member.filename).name.startswith(".")]


def extract(archive: ZipFile, member: ZipInfo, target: Path) -> None:
    check_size(member.file_size)
    with opened(archive, member) as stream:
        _copy(stream, target)


def _is_workbook(path: Path) -> bool:
    with refusing_damage(), ZipFile(path) as archive:
        return not _WORKBOOK_MEMBERS.isdisjoint(archive.namelist())


def _only_member(archive: ZipFile) -> ZipInfo:
    files = members(archive)
    names = [member.filename for member in files]
    if "mimetype" in names:
        raise Invalid("The file is an OpenDocument file. Save it as xlsx or CSV.")
    if not files:
        raise Invalid("The zip file is empty.")
    if len(files) > 1:
        raise Invalid(f"The zip file holds {len(files)} files ({', '.join(names[:5])}). Import one of them at a time.")
    return files[0]


def _copy(stream: IO[bytes] | BufferedIOBase, target: Path) -> None:
    with target.open("wb") as file:
        while block := stream.read(2**20):
            check_size(file.tell() + len(block))
            file.write(block)


def check_size(size: int) -> None:
    if size > MAX_UNPACKED_BYTES:
        raise TooLarge(f"Unpacked, the file is over {MAX_UNPACKED_BYTES / 2**30:g} GiB. Split it into smaller files.")
