"""`likewise import`."""

import os
import re
import shutil
import sys
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Annotated, Any, BinaryIO
from urllib.parse import unquote, urlsplit

import typer

from app.cli.common import DatasetName, HomeOption, open_service, output, progress_bar, with_options
from app.cli.repeating import repeat, timestamp
from app.errors import Invalid
from app.formats.options import ImportOptions
from app.formats.rows import Kind
from app.formats.scratch import temporary_folder, unpacking_in
from app.service.data.imports import ImportFile, load
from app.values import SECOND, as_duration

File = Annotated[
    str | None, typer.Option(metavar="FILE|QUERY", help="A file, a URL, - for standard input, or a query.")
]
URL_VARIABLE = "LIKEWISE_SQL_URL"
STANDARD_INPUT = "-"
# Comments and brackets may come before the first word.
_QUERY = re.compile(r"(?:[\s(]|--[^\n]*\n|/\*.*?\*/)*+(?:select|with|values|table)[\s(*\"]", re.IGNORECASE | re.DOTALL)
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
    sql: Annotated[
        str | None, typer.Option(metavar="URL", help=f"The database to query, as a SQLAlchemy URL ({URL_VARIABLE}).")
    ] = None,
    since_column: Annotated[
        str | None, typer.Option(metavar="NAME", help="Take only the rows that are new, by this column of the queries.")
    ] = None,
    every: Annotated[str | None, typer.Option(metavar="DURATION", help="Query again this often, such as 5m.")] = None,
    from_start: Annotated[bool, typer.Option("--from-start", help="Forget how far the queries have come.")] = False,
    home: HomeOption = None,
) -> None:
    """Load files or queries into a dataset, all of them or none. A running server sees them at once."""
    given: dict[Kind, str | None] = {"items": items, "users": users, "ratings": ratings, "events": events}
    named = {kind: text for kind, text in given.items() if text}
    if sql is not None or any(_QUERY.match(text) and not _exists(text) for text in named.values()):
        if path or not named:
            raise Invalid("With --sql, give a query to --ratings, --events, --items or --users, and name no file.")
        _import_queries(dataset, options, named, sql, since_column, every, from_start, home)
    elif since_column or every or from_start:
        raise Invalid(
            "--since-column, --every and --from-start are for queries, as in --sql URL --events 'SELECT ...'."
        )
    else:
        _import_files(dataset, options, named, path, home)
    if options.dry_run:
        output.print("This was a dry run: nothing was stored.")


def _import_files(
    dataset: str, options: ImportOptions, named: dict[Kind, str], path: str | None, home: Path | None
) -> None:
    from app.formats.bundles import open_bundle

    if not (locations := list(filter(None, (path, *named.values())))):
        raise Invalid("Name what to import: a MovieLens folder or zip, or --ratings, --events, --items or --users.")
    if locations.count(STANDARD_INPUT) > 1:
        raise Invalid("Only one file can come from standard input.")
    for location in locations:
        if not (location == STANDARD_INPUT or _is_url(location) or _exists(location)):
            if "://" in location:
                raise Invalid("A file's URL starts with http:// or https://. Give a database's URL to --sql.")
            raise Invalid(f"There is no file or folder {location}.")
    with open_service(home) as service, unpacking_in(service.installation.locks.scratch()), ExitStack() as stack:
        files = stack.enter_context(open_bundle(_local(path, stack))) if path else []
        files = [*files, *((kind, _local(location, stack)) for kind, location in named.items())]
        sources = [ImportFile(kind, file, file.name) for kind, file in files]
        with progress_bar("Importing") as progress:
            results = load(service.installation, dataset, sources, options, progress)
    for result in results:
        _print(result)


def _import_queries(
    dataset: str,
    options: ImportOptions,
    queries: dict[Kind, str],
    url: str | None,
    since_column: str | None,
    every: str | None,
    from_start: bool,
    home: Path | None,
) -> None:
    from app.formats.sources.sql_url import SourceUrl
    from app.service.data.from_sql import SqlImport

    if not (url := os.environ.get(URL_VARIABLE) if url is None else url):
        raise Invalid(f"A query needs a database. Give its URL to --sql, or set {URL_VARIABLE}.")
    for kind, query in queries.items():
        if not _QUERY.match(query):
            raise Invalid(f"With a database, --{kind} takes a query that starts with SELECT or WITH.")
    if every is not None and options.dry_run:
        raise Invalid("A dry run is one round. Leave out --every.")
    seconds = None if every is None else _seconds(every)
    task = SqlImport(dataset, SourceUrl(url), queries, options, since_column, remembers=bool(since_column or every))

    with open_service(home) as service:

        def round(is_first: bool) -> None:
            with progress_bar("Importing") as progress:
                results = task.run(service.installation, progress, from_start and is_first)
            for result in results:
                _print(result, f"{timestamp()} " if every else "", in_full=is_first)
            if is_first and not results:
                output.print("Nothing is new.")

        if seconds is None:
            round(True)
        else:
            repeat(round, seconds)


def _seconds(duration: str) -> float:
    with suppress(ValueError):
        if micros := as_duration(duration):
            return micros / SECOND
    raise Invalid("--every takes a duration, such as 30s, 5m or 1h.")


def _exists(location: str) -> bool:
    # Path.exists raises for a name that is too long, as a query is.
    return os.path.exists(os.path.expanduser(location))  # noqa: PTH110, PTH111


def _is_url(location: str) -> bool:
    return location.lower().startswith(("http://", "https://"))


def _local(location: str, stack: ExitStack) -> Path:
    """A file that can be read more than once. What comes from a pipe or a URL is saved until `stack` closes."""
    if location == STANDARD_INPUT:
        return _saved(sys.stdin.buffer, "standard input", stack)
    if _is_url(location):
        return _downloaded(location, stack)
    if (path := Path(location).expanduser()).is_fifo():
        with path.open("rb") as pipe:
            return _saved(pipe, path.name, stack)
    return path


def _saved(stream: BinaryIO, name: str, stack: ExitStack) -> Path:
    path = Path(stack.enter_context(temporary_folder())) / name
    with path.open("wb") as copy:
        shutil.copyfileobj(stream, copy)
    return path


def _downloaded(location: str, stack: ExitStack) -> Path:
    import httpx

    name = Path(unquote(urlsplit(location).path)).name.strip(".") or "download"
    path = Path(stack.enter_context(temporary_folder())) / name
    shown = re.sub(r"//[^/]*@", "//", location, count=1)
    try:
        with httpx.stream("GET", location, follow_redirects=True, timeout=60) as reply, path.open("wb") as file:
            if not reply.is_success:
                raise Invalid(f"{shown} answered {reply.status_code} {reply.reason_phrase}. Check the address.")
            size = int(reply.headers.get("content-length", 0))
            with progress_bar("Downloading") as progress:
                for chunk in reply.iter_bytes():
                    file.write(chunk)
                    progress(reply.num_bytes_downloaded / size if size else 0)
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise Invalid(f"{shown} could not be downloaded: {error}") from None
    return path


def _print(result: dict[str, Any], prefix: str = "", in_full: bool = True) -> None:
    counts = (
        f"{result[name]:,} {name}"
        for name in ("read", "stored", "replaced", "merged", "rejected", "withdrawn", "restored", "titled")
        if result.get(name)
    )
    output.print(f"{prefix}{result['filename']} ({result['kind']}): {', '.join(counts)}")
    for name, value in result["understood"].items():
        if in_full and value and (text := _in_line(value)):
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
