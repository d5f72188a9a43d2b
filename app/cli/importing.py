"""`likewise import`."""

from contextlib import ExitStack
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import unquote, urlsplit

import typer

from app.cli.common import DatasetName, HomeOption, open_service, output, progress_bar, with_options
from app.errors import Invalid
from app.formats.options import ImportOptions
from app.formats.rows import Kind
from app.formats.scratch import temporary_folder, unpacking_in
from app.service.data.imports import ImportFile, load

File = Annotated[str | None, typer.Option(metavar="FILE", help="A file or a URL.")]
REJECTIONS_SHOWN = 10


@with_options(ImportOptions)
def import_files(
    dataset: DatasetName,
    options: ImportOptions,
    path: Annotated[str | None, typer.Argument(help="A MovieLens folder or zip, or the URL of a zip.")] = None,
    ratings: File = None,
    events: File = None,
    items: File = None,
    users: File = None,
    home: HomeOption = None,
) -> None:
    """Load files into a dataset, all of them or none. A running server sees them at once."""
    from app.formats.bundles import open_bundle

    named: dict[Kind, str | None] = {"items": items, "users": users, "ratings": ratings, "events": events}
    if not (path or any(named.values())):
        raise Invalid("Name what to import: a MovieLens folder or zip, or --ratings, --events, --items or --users.")
    for location in filter(None, (path, *named.values())):
        if not (_is_url(location) or Path(location).expanduser().exists()):
            raise Invalid(f"There is no file or folder {location}.")
    with open_service(home) as service, unpacking_in(service.installation.locks.scratch()), ExitStack() as stack:
        files = stack.enter_context(open_bundle(_local(path, stack))) if path else []
        files = [*files, *((kind, _local(location, stack)) for kind, location in named.items() if location)]
        sources = [ImportFile(kind, file, file.name) for kind, file in files]
        with progress_bar("Importing") as progress:
            results = load(service.installation, dataset, sources, options, progress)
    for result in results:
        _print(result)
    if options.dry_run:
        output.print("This was a dry run: nothing was stored.")


def _is_url(location: str) -> bool:
    return location.lower().startswith(("http://", "https://"))


def _local(location: str, stack: ExitStack) -> Path:
    if not _is_url(location):
        return Path(location).expanduser()
    import httpx

    name = Path(unquote(urlsplit(location).path)).name.strip(".") or "download"
    path = Path(stack.enter_context(temporary_folder())) / name
    try:
        with httpx.stream("GET", location, follow_redirects=True, timeout=60) as reply, path.open("wb") as file:
            if not reply.is_success:
                raise Invalid(f"{location} answered {reply.status_code} {reply.reason_phrase}. Check the address.")
            size = int(reply.headers.get("content-length", 0))
            with progress_bar("Downloading") as progress:
                for chunk in reply.iter_bytes():
                    file.write(chunk)
                    progress(reply.num_bytes_downloaded / size if size else 0)
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise Invalid(f"{location} could not be downloaded: {error}") from None
    return path


def _print(result: dict[str, Any]) -> None:
    counts = (
        f"{result[name]:,} {name}"
        for name in ("read", "stored", "replaced", "merged", "rejected", "withdrawn", "restored", "titled")
        if result.get(name)
    )
    output.print(f"{result['filename']} ({result['kind']}): {', '.join(counts)}")
    for name, value in result["understood"].items():
        if value and (text := _in_line(value)):
            output.print(f"  {name}: {text}")
    for name, counted in result.get("new_event_types", {}).items():
        output.print(f"  new type {name!r}, of weight {counted['weight']:g}: {counted['note']}")
    for warning in result["warnings"]:
        output.print(f"  warning: {warning}")
    for rejection in result["rejections"][:REJECTIONS_SHOWN]:
        output.print(f"  rejected {rejection}")


def _in_line(value: Any) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{name} = {_in_line(part)}" for name, part in value.items() if part != [])
    if isinstance(value, list):
        return ", ".join(map(_in_line, value))
    return repr(value) if value in ("\t", " ") else str(value)
