"""Everything that is stored, and everyone's lists, as files."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from typing import Any, Literal, TypeVar

from app.artifacts.installation import Installation
from app.errors import Invalid
from app.formats.batching import bounded
from app.formats.rows import STATE_TYPES, FileFormat, Kind, Sink
from app.formats.scratch import unpacking_in
from app.service.lists import recommendations
from app.service.lists.requests import ListOptions
from app.service.outcomes.exports import impression_rows, list_rows
from app.service.outcomes.reports import Period
from app.service.runtime.loaded import LoadedDataset
from app.service.service import Service
from app.store import datasets, interactions, scans
from app.store.datasets import Dataset
from app.values import Side

T = TypeVar("T")
# The memory that a row of a list takes besides its title.
_LIST_ROW_BYTES = 500
ExportKind = Literal[Kind, "recommendations", "lists", "impressions"]
OF_THE_LOG = {"lists": list_rows, "impressions": impression_rows}
MEDIA_TYPES = {"csv": "text/csv", "jsonl": "application/x-ndjson", "parquet": "application/vnd.apache.parquet"}


class ExportOptions(ListOptions, Period):
    """The file's format, the options of each list for `recommendations`, and a period for `lists` and `impressions`."""

    format: FileFormat = "csv"
    """The format of the file."""


def export(service: Service, name: str, kind: ExportKind, options: ExportOptions) -> Callable[[Sink], None]:
    """Raises whatever is wrong with the request, and returns the function that writes the file.

    That keeps a read of the database open, so its sink must be a file on disk or a `Spool`, which wait for no reader.
    """
    installation, format = service.installation, options.format
    if not installation.database.head(name).uid:
        raise datasets.missing(name)
    given = options.model_dump(exclude_defaults=True).keys() - {"format"}
    usable = (
        ListOptions.model_fields.keys() - {"explain", "fields", "cursor", "explore", "preview"}
        if kind == "recommendations"
        else set()
    )
    if unusable := given - (Period.model_fields.keys() if kind in OF_THE_LOG else usable):
        raise Invalid(f"An export of {kind} does not take {min(unusable)!r}.")
    period = options.bounds()
    if kind == "recommendations":
        recommendations.for_user(loaded := service.dataset_cache.get(name), None, options)

    def write(sink: Sink) -> None:
        # The writers bring in large libraries, which a server that exports nothing need not load.
        from app.formats.writing import writers

        with unpacking_in(installation.locks.scratch()):
            if kind == "recommendations":
                writers.write_frames(
                    writers.frames_of(kind, _while_wanted(_lists(loaded, options), sink)), format, sink
                )
            elif kind in OF_THE_LOG:
                service.recorder.settle()
                with installation.log.reading() as connection:
                    rows = OF_THE_LOG[kind](connection, service.dataset_cache.get(name), *period)
                    writers.write_frames(writers.frames_of(kind, _while_wanted(rows, sink)), format, sink)
            elif kind == "items" or kind == "users":
                _write_records(installation, name, kind, format, sink)
            else:
                _write_interactions(installation, name, kind == "ratings", format, sink)

    return write


def _while_wanted(batches: Iterable[T], sink: Sink) -> Iterator[T]:
    """Yields the batches until the sink's reader has gone, which an empty write before each one detects."""
    for batch in batches:
        sink.write(b"")
        yield batch


def _lists(loaded: LoadedDataset, options: ListOptions) -> Iterator[list[Any]]:
    rows = (
        (user, rank, result["id"], result.get("title"), result["score"], result["source"])
        for user, results in recommendations.for_everyone(loaded, options)
        for rank, result in enumerate(results, 1)
    )
    return bounded(rows, lambda row: len(str(row[3])) + _LIST_ROW_BYTES)


def _write_records(installation: Installation, name: str, side: Side, format: FileFormat, sink: Sink) -> None:
    """Writes every user or item to the sink, as of one moment."""
    from app.formats.writing.record_writers import Record, RecordWriter

    with installation.database.reading() as connection:
        dataset = datasets.get(connection, name)
        stored = scans.chosen(connection, dataset, side, range(getattr(dataset, side)))
        batches = (
            [
                Record(row.key, row.attributes, _states(row, dataset) if side == "items" else {})
                for row in rows
                if row.key is not None
            ]
            for rows in _while_wanted(stored, sink)
        )
        writer = RecordWriter(f"{side[:-1]}_id", dataset.attribute_types[side], batches)
    writer.write(format, sink)


def _states(item: Any, dataset: Dataset) -> dict[str, Any]:
    states = {name: getattr(item, name) for name in STATE_TYPES}
    if dataset.settings.item_lifetime is not None and item.available_from is None:
        # Its lifetime must not start afresh where it is imported.
        states["available_from"] = item.created_at
    return states


def _write_interactions(installation: Installation, name: str, ratings: bool, format: FileFormat, sink: Sink) -> None:
    """Writes every rating, or every other event, to the sink, as of one moment."""
    from app.formats.writing import writers

    with installation.database.reading() as connection:
        dataset = datasets.get(connection, name)
        users, items = scans.keys(connection, dataset, "users"), scans.keys(connection, dataset, "items")
        extras = interactions.extras_in_use(connection, dataset, ratings)
        # A query that is left half read would keep the connection's read open.
        with closing(batch for batch in interactions.every(connection, dataset, ratings, extras)) as rows:
            frames = writers.interaction_frames(
                _while_wanted(rows, sink), users, items, dataset.event_types, ratings, extras
            )
            writers.write_frames(frames, format, sink)
