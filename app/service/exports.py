"""Everything that is stored, and everyone's lists, as files."""

from collections.abc import Generator, Iterator
from itertools import islice
from typing import Any, Literal

from app.artifacts.home import Home
from app.errors import Invalid
from app.formats.rows import STATE_TYPES, FileFormat, Kind
from app.service import recommendations
from app.service.live import Live
from app.service.recommendations import ListOptions
from app.store import datasets, interactions, records

ExportKind = Literal[Kind, "recommendations"]
MEDIA_TYPES = {"csv": "text/csv", "jsonl": "application/x-ndjson", "parquet": "application/vnd.apache.parquet"}


class ExportOptions(ListOptions):
    """All but the format are for `recommendations`."""

    format: FileFormat = "csv"
    """The format of the file."""


def export(home: Home, live: Live, kind: ExportKind, options: ExportOptions) -> Generator[bytes]:
    """Whatever is wrong with the request is raised here, before the first byte."""
    from app.formats import writers

    given = options.model_dump(exclude_defaults=True).keys() - {"format"}
    if unusable := given & {"explain", "fields", "cursor"} if kind == "recommendations" else given:
        raise Invalid(f"An export of {kind} does not take {min(unusable)!r}.")
    if kind == "recommendations":
        recommendations.for_user(live, None, options)
        frames = writers.list_frames(_lists(live, options))
    else:
        frames = _stored(home, live.dataset.name, kind)
    return writers.written(frames, options.format, home.locks.scratch())


def _lists(live: Live, options: ListOptions) -> Iterator[list[Any]]:
    lists = recommendations.for_everyone(live, options)
    while part := list(islice(lists, 2000)):
        yield [
            (user, rank, result["id"], result.get("title"), result["score"], result["source"])
            for user, results in part
            for rank, result in enumerate(results, 1)
        ]


def _stored(home: Home, name: str, kind: Kind) -> Iterator[Any]:
    """All of it is from one moment."""
    from app.formats import writers

    with home.database.reading() as connection:
        dataset = datasets.get(connection, name)
        items = records.changed_items(connection, dataset, 0) if kind != "users" else []
        users = records.changed_users(connection, dataset, 0) if kind != "items" else []
        if kind == "items":
            states = {state: [getattr(item, state) for item in items] for state in STATE_TYPES}
            if dataset.settings.item_lifetime is not None:
                # Their lifetime must not start afresh where they are imported.
                states["available_from"] = [
                    i.created_at if i.available_from is None else i.available_from for i in items
                ]
            described = {item.key: item.attributes for item in items}
            yield from writers.record_frames("item_id", described, dataset.attribute_types["items"], states)
        elif kind == "users":
            described = {user.key: user.attributes for user in users if user.key is not None}
            yield from writers.record_frames("user_id", described, dataset.attribute_types["users"], {})
        else:
            rows = interactions.every(connection, dataset, ratings=kind == "ratings")
            keys = ([user.key for user in users], [item.key for item in items], dataset.event_types)
            yield from writers.interaction_frames(rows, *keys, ratings=kind == "ratings")
