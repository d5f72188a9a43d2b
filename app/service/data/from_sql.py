"""Importing from another database. Each query's rows go to a scratch file, which is then loaded like any other.

Bookmarks are saved after the rows. A crash between the two has the rows imported again, which changes nothing.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from hashlib import blake2b
from pathlib import Path

import orjson

from app.artifacts.installation import Installation
from app.errors import Invalid, choices, reporting_full_disk
from app.formats.options import ImportOptions
from app.formats.rows import Kind
from app.formats.scratch import temporary_folder, unpacking_in
from app.formats.sources import sql_source
from app.formats.sources.archives import check_size
from app.formats.sources.sql_source import SqlSource, as_written, json_lines
from app.formats.sources.sql_url import SourceUrl
from app.progress import Progress
from app.service.data.import_reports import Result
from app.service.data.imports import ImportFile, load
from app.service.data.new_rows import NewRows, columns_of, digests
from app.store import bookmarks, datasets
from app.store.bookmarks import Bookmark

_FILE_OPTIONS = ("delimiter", "encoding", "header", "sheet", "range")
# What a report says of the scratch file, and not of the query.
_OF_THE_FILE = ("format", "encoding", "header", "first_line")


@dataclass(frozen=True)
class _Fetched:
    file: ImportFile
    has_news: bool
    bookmark: Bookmark


@dataclass(frozen=True)
class SqlImport:
    dataset: str
    url: SourceUrl
    queries: Mapping[Kind, str]
    options: ImportOptions
    since_column: str | None = None
    # Whether bookmarks are kept, so that a round leaves out what an earlier one has imported.
    remembers: bool = False

    def __post_init__(self) -> None:
        for name in _FILE_OPTIONS:
            if getattr(self.options, name) is not None:
                raise Invalid(f"--{name} is for files. Leave it out with a query.")
        if self.options.mode == "snapshot" and "items" not in self.queries:
            raise Invalid("--mode snapshot takes a query of --items, which is the whole catalog.")

    def run(self, installation: Installation, progress: Progress, from_start: bool = False) -> list[Result]:
        """One round. Returns a report for each query that was imported, and none if nothing is new."""
        names = {kind: self._digest(kind) for kind in self.queries}
        with installation.database.reading() as connection:
            known = datasets.find(connection, self.dataset)
            is_resumed = self.remembers and not from_start
            stored = bookmarks.every(connection, known, list(names.values())) if known and is_resumed else {}
        with reporting_full_disk(), unpacking_in(installation.locks.scratch()), temporary_folder() as folder:
            fetched = self._fetch(Path(folder), {kind: stored.get(name) for kind, name in names.items()})
            kinds = [kind for kind, each in fetched.items() if each.has_news]
            if kinds and self.options.mode == "snapshot":
                kinds = [kind for kind in fetched if kind in kinds or kind == "items"]
            files = [fetched[kind].file for kind in kinds]
            results = load(installation, self.dataset, files, self.options, progress) if files else []

        reached = {names[kind]: each.bookmark for kind, each in fetched.items()}
        for result in results:
            name, understood = names[result["kind"]], result["understood"]
            reached[name] = replace(reached[name], roles=understood.get("columns", {}))
            result["understood"] = {key: value for key, value in understood.items() if key not in _OF_THE_FILE}
        # A query has no bookmark until some of its rows have been imported.
        begun = stored.keys() | {names[kind] for kind in kinds}
        moved = {name: reached[name] for name in begun if reached[name] != stored.get(name)}
        if moved and self.remembers and not self.options.dry_run:
            with installation.database.writing(self.dataset) as connection:
                dataset = datasets.find(connection, self.dataset)
                # A dataset that was deleted meanwhile has lost the earlier rows, so the next round must start afresh.
                if dataset and (known is None or known.uid == dataset.uid):
                    for name, bookmark in moved.items():
                        bookmarks.save(connection, dataset, name, bookmark)
        return results

    def _digest(self, kind: Kind) -> str:
        query = " ".join(self.queries[kind].rstrip("; \t\r\n").split())
        since = self.since_column if self._may_be_partial(kind) else None
        return blake2b(orjson.dumps([self.url.identity(), kind, query, since]), digest_size=16).hexdigest()

    def _may_be_partial(self, kind: Kind) -> bool:
        return not (kind == "items" and self.options.mode == "snapshot")

    def _fetch(self, folder: Path, before: Mapping[Kind, Bookmark | None]) -> dict[Kind, _Fetched]:
        """The source's transaction ends before any row is stored, which may have to wait for other writers."""
        fetched = {}
        with sql_source.reading(self.url) as source:
            partial = self._with_since_column(source)
            for kind, query in self.queries.items():
                file = ImportFile(kind, folder / kind, "query", is_current=True)
                if kind in partial:
                    rows = NewRows(source, query, *partial[kind], before[kind], are_events=kind == "events")
                    fetched[kind] = _Fetched(file, _write(file.path, rows.lines()), rows.bookmark)
                else:
                    fetched[kind] = self._fetch_whole(source, file, before[kind])
        return fetched

    def _with_since_column(self, source: SqlSource) -> dict[Kind, tuple[list[str], str]]:
        """For each query that has the column, the names of all its columns and its spelling of that one."""
        if self.since_column is None:
            return {}
        columns = {kind: columns_of(source, sql) for kind, sql in self.queries.items() if self._may_be_partial(kind)}
        if not columns:
            raise Invalid("--mode snapshot reads the whole catalog each time. Leave out --since-column.")
        found = {
            kind: (names, self.since_column if self.since_column in names else name)
            for kind, names in columns.items()
            for name in names
            if name.lower() == self.since_column.lower()
        }
        if not found:
            hint = choices(self.since_column, {name for names in columns.values() for name in names})
            raise Invalid(f"--since-column: no query selects a column {self.since_column!r}. {hint}")
        return found

    def _fetch_whole(self, source: SqlSource, file: ImportFile, before: Bookmark | None) -> _Fetched:
        """Its bookmark is the sum of the digests of the options and the rows, which is the same in any order."""
        total = int(digests([self.options.model_dump_json(exclude={"dry_run", "force", "strict"}).encode()])[0])

        def lines() -> Iterable[list[bytes]]:
            nonlocal total
            for columns, rows in source.batches(as_written(self.queries[file.kind])):
                yield (batch := json_lines(columns, rows))
                total += int(digests(batch).sum()) if self.remembers else 0

        has_rows = _write(file.path, lines())
        if not has_rows and not (self.remembers and self._may_be_partial(file.kind)):
            raise Invalid(f"The query of --{file.kind} gives no rows. Nothing was stored.")
        seen = (total % 2**64).to_bytes(8)
        return _Fetched(file, has_rows and (before is None or before.seen != seen), Bookmark(seen))


def _write(path: Path, batches: Iterable[list[bytes]]) -> bool:
    """Returns whether there were any rows."""
    with path.open("wb") as file:
        for lines in batches:
            file.writelines(lines)
            check_size(file.tell())
        has_rows = file.tell() > 0
        # One line alone would be read as a JSON document, in which records may be nested. An empty one is passed over.
        file.write(b"{}\n")
    return has_rows
