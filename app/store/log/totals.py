"""Sums over the log, for reports, experiments and exploration."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

from sqlalchemy import Connection

from app import list_ids
from app.engine.outcomes.kinds import Kinds
from app.engine.rerank.explore import EXPLORE
from app.store import bulk
from app.store.datasets import Dataset
from app.store.log import lists, sql
from app.store.log.database import key_of
from app.values import DAY, HOUR

# SQL for the group of an outcome in each kind of report. A day is counted from 1970.
GROUPS = {
    **{name: f'"{name}"' for name in ("scenario", "model", "source", "position")},
    "day": f"(list_id >> {list_ids.PROCESS_BITS}) / {DAY}",
}


def goal_of(kinds: Kinds, goal: str) -> str:
    """SQL for what one outcome adds to `clicks`, `purchases` or `revenue`."""
    types = bulk.listed(kinds.clicks if goal == "clicks" else kinds.purchases)
    return f"CASE WHEN type IN {types} THEN {'revenue' if goal == 'revenue' else 1} ELSE 0 END"


def sums(kinds: Kinds) -> list[str]:
    """SQL for the clicks, the purchases and the revenue of a group of outcomes."""
    return [f"coalesce(sum({goal_of(kinds, goal)}), 0)" for goal in ("clicks", "purchases", "revenue")]


def served(connection: Connection, dataset: Dataset, since: int, until: int) -> Counter[lists.Shape]:
    """The lists of this time by their shape. Whole hours come from the counts, and the ends from the lists."""
    first, stop = -(-since // HOUR), until // HOUR
    # No report is finer than a day, so the first hour of each stands for all.
    columns = ("hour / 24 * 24", "scenario", "model", "sources", '"first"', '"last"', "CAST(sum(lists) AS BIGINT)")
    rest = "FROM log_counts WHERE dataset = ? AND hour >= ? AND hour < ? GROUP BY 1, 2, 3, 4, 5, 6"
    counts = Counter(
        {tuple(row[:-1]): row[-1] for row in sql.select(connection, columns, rest, key_of(dataset), first, stop)}
    )
    for ends in [(since, first * HOUR), (stop * HOUR, until)] if first <= stop else [(since, until)]:
        for batch in lists.between(connection, dataset, *ends):
            counts.update(lists.shapes(batch))
    return +counts


def credited(
    connection: Connection, dataset: Dataset, kinds: Kinds, by: str | None, since: int, until: int
) -> list[Any]:
    """For the lists of this time, each group with its clicked lists, and its clicks, purchases and revenue."""
    clicked = f"count(DISTINCT CASE WHEN type IN {bulk.listed(kinds.clicks)} THEN list_id END)"
    rest = f"FROM log_outcomes WHERE dataset = ? AND list_id >= ? AND list_id < ? {'GROUP BY 1' if by else ''}"
    ids = (max(list_ids.first_at(since), 1), list_ids.first_at(until))
    return sql.select(connection, [GROUPS[by] if by else "0", clicked, *sums(kinds)], rest, key_of(dataset), *ids)


def revenue(connection: Connection, dataset: Dataset, kinds: Kinds, since: int, until: int) -> tuple[float, float]:
    """Of the purchases of this time: all of their revenue, and that of those which are credited to a list."""
    amount = goal_of(kinds, "revenue")
    columns = [f"coalesce(sum({each}), 0)" for each in (amount, f"CASE WHEN list_id > 0 THEN {amount} END")]
    rest = "FROM log_outcomes WHERE dataset = ? AND time >= ? AND time < ?"
    [(whole, through_lists)] = sql.select(connection, columns, rest, key_of(dataset), since, until)
    return whole, through_lists


def last_simulated(connection: Connection, dataset: Dataset, since: int, until: int) -> int | None:
    """The time of the last outcome in this period that is of the demo's simulated shoppers."""
    # The plus keeps the database from reading every outcome of the period.
    rest = 'FROM log_outcomes WHERE dataset = ? AND "user" < 0 AND +time >= ? AND +time < ?'
    [(time,)] = sql.select(connection, ["max(+time)"], rest, key_of(dataset), since, until)
    return None if time is None else int(time)


def by_place(connection: Connection, dataset: Dataset, kinds: Kinds, ids: Iterable[int]) -> dict[tuple[int, int], Any]:
    """The clicks, purchases and revenue of these lists, by list and position."""
    rest = f"FROM log_outcomes WHERE dataset = ? AND list_id IN {bulk.listed(ids)} GROUP BY 1, 2"
    rows = sql.select(connection, ["list_id", '"position"', *sums(kinds)], rest, key_of(dataset))
    return {(row[0], row[1]): row[2:] for row in rows}


def participants(connection: Connection, dataset: Dataset, experiment: str) -> list[Any]:
    """The person, the user's id, the variant and the time of joining of each."""
    rest = """
        FROM log_participants p LEFT JOIN log_people n ON n.dataset = p.dataset AND n.person = p.person
        WHERE p.dataset = ? AND p.experiment = ?
    """
    return sql.select(
        connection, ("p.person", 'n."user"', "p.variant", "p.joined_at"), rest, key_of(dataset), experiment
    )


def since_joining(
    connection: Connection, dataset: Dataset, experiment: str, start: int, end: int, goal: str
) -> list[Any]:
    """Each participant's sum of `goal` since they joined, by the variant of this experiment that it is credited to."""
    rest = """
        FROM log_outcomes o JOIN log_participants p
        ON p.dataset = o.dataset AND p.person = o.person AND p.experiment = ?
        WHERE o.dataset = ? AND o.time >= ? AND o.time < ?
        AND (o.time >= p.joined_at OR o.experiment = p.experiment) GROUP BY 1, 2
    """
    columns = ("o.person", "CASE WHEN o.experiment = p.experiment THEN o.variant ELSE '' END", f"sum({goal})")
    return sql.select(connection, columns, rest, experiment, key_of(dataset), start - DAY, end)


def trials(connection: Connection, dataset: Dataset) -> list[Any]:
    """Each item that exploration has given places, and how many."""
    return sql.select(connection, ("item", "places"), "FROM log_trials WHERE dataset = ?", key_of(dataset))


def responses(connection: Connection, dataset: Dataset, since: int) -> tuple[list[Any], int]:
    """Places that got a click or a purchase: the explored ones by item, and all others from this time on."""
    key, of_lists = key_of(dataset), "FROM log_outcomes WHERE dataset = ? AND list_id >= ?"
    rest = f"{of_lists} AND source = ? GROUP BY item"
    explored = sql.select(connection, ("item", "count(DISTINCT list_id)"), rest, key, 1, EXPLORE)
    rest = f'FROM (SELECT DISTINCT list_id, "position" {of_lists} AND source != ?) AS places'
    [(others,)] = sql.select(connection, ["count(*)"], rest, key, list_ids.first_at(since), EXPLORE)
    return explored, others
