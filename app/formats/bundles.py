"""A dataset that comes as several files, in a folder or a zip."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path, PurePath, PurePosixPath
from typing import TypeVar
from zipfile import ZipFile, is_zipfile

from app.errors import Invalid
from app.formats.rows import Kind
from app.formats.scratch import temporary_folder
from app.formats.sources.archives import extract, members, refusing_damage

# In the order of import: items and users first.
FILES: dict[str, Kind] = {
    **dict.fromkeys(("items.csv", "movies.csv", "links.csv", "tags.csv", "movies.dat", "u.item"), "items"),
    **dict.fromkeys(("users.csv", "users.dat", "u.user"), "users"),
    **dict.fromkeys(("ratings.csv", "ratings.dat", "u.data"), "ratings"),
    "events.csv": "events",
}
_P = TypeVar("_P", bound=PurePath)


@contextmanager
def open_bundle(path: Path) -> Iterator[list[tuple[Kind, Path]]]:
    """The files to import, each under its published name."""
    if path.is_dir():
        yield _wanted(path, (file for file in (*path.glob("*"), *path.glob("*/*")) if file.is_file()))
    elif not path.exists():
        raise Invalid(f"There is no file or folder {path}.")
    elif not is_zipfile(path):
        raise _not_a_bundle(f"{path.name} is not a folder or a whole zip file")
    else:
        with temporary_folder() as folder:
            files = []
            with refusing_damage(), ZipFile(path) as archive:
                inside = {PurePosixPath(member.filename): member for member in members(archive)}
                for kind, name in _wanted(path, (name for name in inside if len(name.parts) <= 2)):
                    # Only the listed names are written, so no path in the archive leads outside the folder.
                    files.append((kind, Path(folder, name.name)))
                    extract(archive, inside[name], files[-1][1])
            yield files


def _wanted(bundle: Path, files: Iterable[_P]) -> list[tuple[Kind, _P]]:
    found = [file for file in files if file.name.lower() in FILES]
    if not found:
        raise _not_a_bundle(f"{bundle.name} holds no dataset")
    depth = min(len(file.parts) for file in found)
    found = [file for file in found if len(file.parts) == depth]
    if len(folders := sorted({file.parent.name for file in found})) > 1:
        raise Invalid(f"{bundle.name} holds several datasets ({', '.join(folders[:5])}). Import one at a time.")
    return [(kind, file) for name, kind in FILES.items() for file in found if file.name.lower() == name]


def _not_a_bundle(cause: str) -> Invalid:
    return Invalid(
        f"{cause}. A dataset is a folder or zip with any of {', '.join(FILES)}. "
        "Import other files with --ratings, --events, --items or --users."
    )
