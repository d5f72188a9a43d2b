"""Reports of lists, and of the clicks, purchases and revenue that are credited to them."""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Literal, NotRequired

from sqlalchemy import Connection
from sqlalchemy.exc import DBAPIError
from typing_extensions import TypedDict

from app.engine.outcomes.kinds import Kinds
from app.errors import Invalid, NotFound, Problem
from app.service.runtime.loaded import LoadedDataset
from app.service.service import Service
from app.store.log import cursors, totals
from app.store.log.lists import Shape
from app.values import DAY, HOUR, LATEST, Strict, Time, iso, now

By = Literal["scenario", "model", "source", "position", "day"]
# The id of the lists that named no scenario, and of outcomes that named a list which did not have their item.
NO_SCENARIO, NOT_IN_LIST = "(none)", "(not in the list)"
SIMULATED = "These figures include the demo's simulated shoppers, and say nothing about real ones."


class Period(Strict):
    since: Time | None = None
    """From this time on: ISO 8601, or a Unix time."""
    until: Time | None = None
    """Before this time."""

    def bounds(self) -> tuple[int, int]:
        since, until = max(self.since or 0, 0), LATEST if self.until is None else self.until
        if self.since is not None and self.since > until:
            raise Invalid("`since` is after `until`. Swap them.")
        return since, max(until, since)


class ReportOptions(Period):
    by: By = "scenario"
    """What each row of the report stands for."""
    format: Literal["json", "csv"] = "json"
    """With `csv`, the rows come as a file for a spreadsheet."""


class Figures(TypedDict):
    lists: int
    clicks: int
    click_rate: float
    """The share of the lists that got a click."""
    purchases: int
    revenue: float
    """Value × price, after refunds."""


class ReportRow(Figures):
    id: str


class ReportTotal(Figures):
    all_revenue: float
    """Of every purchase in the period, through a list or not."""
    revenue_share: float | None
    """The share of that which came through lists."""


class Report(TypedDict):
    by: By
    results: list[ReportRow]
    total: ReportTotal
    note: NotRequired[str]


def report(service: Service, loaded: LoadedDataset, options: ReportOptions) -> Report:
    service.recorder.settle()
    with service.installation.log.reading() as connection:
        return read(connection, service.dataset_cache.get(loaded.dataset.name), options.by, *options.bounds())


def read(connection: Connection, loaded: LoadedDataset, by: By, since: int, until: int) -> Report:
    """An outcome counts in the period and on the day of its list."""
    dataset, kinds = loaded.dataset, Kinds.of(loaded.state.policy)
    served, lists = totals.served(connection, dataset, since, until), Counter[str | int]()
    for shape, count in served.items():
        lists.update(dict.fromkeys(_groups(shape, by), count))
    credited = {group: sums for group, *sums in totals.credited(connection, dataset, kinds, by, since, until)}
    groups = sorted(lists.keys() | credited.keys())
    if by not in ("position", "day"):
        groups.sort(key=lambda group: -lists[group])
    [(_, *sums)] = totals.credited(connection, dataset, kinds, None, since, until)
    whole, through_lists = totals.revenue(connection, dataset, kinds, since, until)
    share = through_lists / whole if whole else None
    reply: Report = {
        "by": by,
        "results": [{"id": _name(group, by), **_figures(lists[group], *credited.get(group, ()))} for group in groups],
        "total": {**_figures(served.total(), *sums), "all_revenue": round(whole, 6), "revenue_share": share},
    }
    if totals.last_simulated(connection, dataset, since, until):
        reply["note"] = SIMULATED
    return reply


def _groups(shape: Shape, by: By) -> Iterable[str | int]:
    """A list counts for each source and each position that it has."""
    hour, scenario, model, sources, first, last = shape
    if by == "position":
        return range(first, last + 1)
    groups: dict[str, Iterable[str | int]] = {
        "scenario": [scenario],
        "model": [model],
        "source": sources.split(),
        "day": [hour * HOUR // DAY],
    }
    return groups[by]


def _name(group: str | int, by: By) -> str:
    if by == "day":
        return str(iso(int(group) * DAY))[:10]
    return str(group or (NO_SCENARIO if by == "scenario" else NOT_IN_LIST))


def _figures(lists: int, clicked: int = 0, clicks: int = 0, purchases: int = 0, revenue: float = 0) -> Figures:
    rate = min(clicked / lists, 1) if lists else 0
    return {
        "lists": lists,
        "clicks": clicks,
        "click_rate": rate,
        "purchases": purchases,
        "revenue": round(float(revenue), 6),
    }


def as_csv(reply: Report) -> str:
    from app.formats.writing.csv_output import csv_text

    return csv_text([["id", *Figures.__annotations__], *(list(row.values()) for row in reply["results"])])


def of_the_last_day(service: Service) -> Iterator[tuple[str, Report]]:
    """Each dataset's report by scenario, for metrics. It yields nothing more once the log cannot be read."""
    with suppress(Problem, DBAPIError), service.installation.log.reading() as connection:
        for name in service.names():
            with suppress(NotFound):
                if cursors.find(connection, (loaded := service.dataset_cache.get(name)).dataset):
                    # From a whole hour, so that no single list need be read.
                    yield name, read(connection, loaded, "scenario", (now() - DAY) // HOUR * HOUR, LATEST)
