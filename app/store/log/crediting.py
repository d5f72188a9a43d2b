"""Brings the log's outcomes in step with a dataset's events.

A user's outcomes on an item are always worked out afresh from all of their stored events on it. So an event that is
sent again, replaced, refunded, moved at a login or deleted needs no rule of its own, and a pass can be repeated.
The one exception is for new clicks, which cannot change what came before them.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence, Set
from functools import partial
from typing import Any

from sqlalchemy import Connection

from app.engine.arrays import NO_INDICES
from app.engine.data.policy import RATING_TYPE, Policy
from app.engine.data.state import DatasetState
from app.engine.outcomes.attribution import Event, Place, credit, latest_moment
from app.engine.outcomes.kinds import Kinds
from app.store import bulk, erasures, merges, purges
from app.store.datasets import Dataset
from app.store.log import backlog, cursors, lists, people, sql
from app.store.log.cursors import Cursor, Point
from app.store.log.database import key_of
from app.store.log.lists import Logged
from app.store.log.tables import log_outcomes, log_people
from app.values import DAY, SECOND, as_duration, now

USERS_AT_ONCE = 2000
# An event that names no list is looked for in this many of its user's latest lists. Only a bot has more in a week.
LISTS_SEARCHED = 2000
# Outcomes and counts are kept for this long, so that a month can be set beside the same month a year before.
OUTCOMES_KEPT_FOR = 400 * DAY
_EVENT_COLUMNS = ('"user"', "item", *(f'"{name}"' for name in Event._fields))
_OUTCOME_COLUMNS = [f'"{column.name}"' for column in log_outcomes.c]
_CHANGED_USERS = """
    FROM users u WHERE dataset = ? AND version > ? AND (rewritten_version > ? OR EXISTS (
        SELECT 1 FROM interactions i
        WHERE i.dataset = u.dataset AND i."user" = u.position AND i.time >= ? AND i.arrival >= ?
    ))
"""
# By the positions of the user and the item.
Events = Mapping[tuple[int, int], list[Event]]
Row = tuple[Any, ...]


class Crediting:
    """`main` reads the dataset as of `dataset`, and `log` holds the log's turn to write."""

    def __init__(self, main: Connection, log: Connection, dataset: Dataset, state: DatasetState) -> None:
        """The state may be a little older than the dataset. It gives the rating scale and the products."""
        self._main, self._log, self._dataset, self._key = main, log, dataset, key_of(dataset)
        self._scale, self._leads = state.policy.scale, state.products.leads if state.products else NO_INDICES
        self._kinds = Kinds.of(Policy(self._scale, tuple(dataset.event_types), dataset.settings.event_types))
        self._window = as_duration(dataset.settings.attribution_window)

    def _product_of(self, item: int) -> int:
        return int(self._leads.item(item)) if item < len(self._leads) else item

    def _products_in(self, logged: Logged) -> list[int]:
        return list(map(self._product_of, logged.items)) if len(self._leads) else logged.items

    def catch_up(self, cursor: Cursor) -> None:
        """Follows the writes since the cursor, and then takes one batch of users from the backlog."""
        since = max(cursor.began_at, now() - OUTCOMES_KEPT_FOR)
        if cursor.point.version != self._dataset.version:
            self._follow(cursor, since)
        if users := backlog.take(self._log, self._dataset, USERS_AT_ONCE):
            self._credit(users, since)

    def _follow(self, cursor: Cursor, since: int) -> None:
        main, log, dataset, point = self._main, self._log, self._dataset, cursor.point
        if point.version > dataset.version:
            # The database has lost writes, as in a restore, so everything is read again.
            rest, point = 'FROM log_outcomes WHERE dataset = ? AND "user" >= 0 GROUP BY 1', Point()
            backlog.add(log, dataset, (user for (user,) in sql.select(log, ['"user"'], rest, self._key)))
        kept_lists, kept_impressions = cursor.lists, cursor.impressions
        for guest, person, moment in merges.since(main, dataset, point.version):
            kept_impressions -= people.merge(log, dataset, guest, person, moment)
        erased = erasures.latest(main, dataset, dataset.erasures - point.erasures)
        for person, moment in erased:
            gone = people.forget(log, dataset, person, moment)
            kept_lists, kept_impressions = kept_lists - gone[0], kept_impressions - gone[1]
        if erased:
            purges.rewrite(log, log_people)
        marks = (dataset.id, point.version, point.version, since - DAY, point.arrivals)
        changed = sql.select(main, ("position", "coalesce(rewritten_version, 0)"), _CHANGED_USERS, *marks)
        rewritten = [user for user, version in changed if version > point.version]
        added_to = [user for user, version in changed if version <= point.version]
        for users, credit_now in ((rewritten, self._credit), (added_to, partial(self._credit_new, point.arrivals))):
            if len(users) > USERS_AT_ONCE:
                backlog.add(log, dataset, users)
            elif users:
                credit_now(users, since)
        cursors.save(log, dataset, Cursor(cursor.began_at, Point.of(dataset), kept_lists, kept_impressions))

    def _credit_new(self, arrived: int, users: Sequence[int], since: int) -> None:
        """Works out these users' outcomes on the items of their rows from the arrival number `arrived` on."""
        # Any other row is a click or the like. It changes no earlier outcome, and replaces only a row of its own time.
        types = bulk.listed({RATING_TYPE, *self._kinds.purchases, *self._kinds.refunds})
        reaches_back = f"""max(CASE WHEN type IN {types} OR "order" <> '' OR stamp <> time THEN 1 ELSE 0 END)"""
        rest = f"""
            FROM interactions WHERE dataset = ? AND "user" IN {bulk.listed(users)} AND time >= ? AND arrival >= ?
            GROUP BY 1, 2
        """
        columns = ('"user"', "item", "min(time)", reaches_back)
        found = sql.select(self._main, columns, rest, self._dataset.id, since - DAY, arrived)
        if pairs := {(user, item) for user, item, _, is_whole in found if is_whole}:
            self._credit(users, since, pairs)
        if firsts := {(user, item): first for user, item, first, is_whole in found if not is_whole}:
            self._credit(users, since, firsts.keys(), clicks_from=min(firsts.values()))

    def _credit(
        self,
        users: Sequence[int],
        since: int,
        pairs: Set[tuple[int, int]] | None = None,
        clicks_from: int | None = None,
    ) -> None:
        """Works out these users' outcomes: for these pairs of a user and an item, or else for all.

        With `clicks_from`, it leaves purchases and earlier outcomes alone, of which a bot may have any number.
        """
        main, log, recent = self._main, self._log, (self._dataset.id, since - DAY)
        chosen, of_events, of_outcomes = f'dataset = ? AND "user" IN {bulk.listed(users)}', "", ""
        if pairs is not None:
            # The plus keeps the database from looking up every item for every user.
            chosen += f" AND +item IN {bulk.listed({item for _, item in pairs})}"
        if clicks_from is not None:
            since, no_purchase = max(since, clicks_from), f"AND type NOT IN {bulk.listed({-1, *self._kinds.purchases})}"
            # A time in whole seconds may stand for a later moment.
            of_events = f"{no_purchase} AND (time >= {since} OR time / {SECOND} * {SECOND} = time)"
            of_outcomes = f"{no_purchase} AND +time >= {since}"
        events = defaultdict(list)
        rest = f"FROM interactions WHERE {chosen} AND time >= ? {of_events}"
        for user, item, *event in sql.select(main, _EVENT_COLUMNS, rest, *recent):
            if (pairs is None or (user, item) in pairs) and latest_moment(event[0]) >= since:
                events[user, item].append(Event(*event))
        stored = sql.select(log, _OUTCOME_COLUMNS, f"FROM log_outcomes WHERE {chosen} {of_outcomes}", self._key)
        before = {tuple(row) for row in stored if pairs is None or (row[1], row[2]) in pairs}
        rest = f"FROM users WHERE dataset = ? AND position IN {bulk.listed({user for user, _ in events})}"
        after = self._outcomes(events, dict(sql.select(main, ("position", "key"), rest, self._dataset.id)), before)
        if outdated := before - after:
            owners, arrivals = (bulk.listed({row[k] for row in outdated}) for k in (1, 3))
            statement = f'DELETE FROM log_outcomes WHERE dataset = ? AND "user" IN {owners} AND +arrival IN {arrivals}'
            bulk.changed(log, statement, self._key)
        sql.insert(log, log_outcomes, list(after - before))

    def add_simulated(self, events: Events, ids: Mapping[int, str]) -> None:
        """Credits events that the dataset does not store. Their users' numbers are negative, so no pass meets them."""
        sql.insert(self._log, log_outcomes, list(self._outcomes(events, ids, set())))

    def _outcomes(self, events: Events, ids: Mapping[int, str | None], before: set[Row]) -> set[Row]:
        if not events:
            return set()
        log, dataset = self._log, self._dataset
        persons = {user: erasures.person_of(dataset, id_) for user, id_ in ids.items()}
        first = min(event.time for own in events.values() for event in own)
        said = {abs(event.list_id) for own in events.values() for event in own if event.list_id}
        named = {each.id: each for each in lists.where(log, dataset, f"id IN {bulk.listed(said)}")}
        recent = lists.latest_of(log, dataset, set(persons.values()) - {0}, first - self._window, LISTS_SEARCHED)
        # By person and product, and then by list.
        places: dict[tuple[int, int], dict[int, Place]] = {(persons[u], self._product_of(i)): {} for u, i in events}
        wanted = defaultdict[int, set[int]](set)
        for person, product in places:
            wanted[person].add(product)
        for each in (*recent, *named.values()):
            products = self._products_in(each)
            for product in wanted[each.person].intersection(products) if each.person else ():
                places[each.person, product][each.id] = _place(each, products.index(product))
        # A credit outlasts its list, which may have left the log.
        credited = defaultdict[tuple[int, int], list[Place]](list)
        for row in before:
            if (place := Place(*row[-len(Place._fields) :])).list_id:
                credited[row[1], row[2]].append(place)
        rows = set()
        for (user, item), own in events.items():
            person, product = persons[user], self._product_of(item)
            shown = {place.list_id: place for place in credited[user, item]} | places[person, product]
            finder = partial(self._named, named, product)
            for outcome in credit(sorted(own), sorted(shown.values()), finder, self._kinds, self._scale, self._window):
                rows.add(
                    (
                        self._key,
                        user,
                        item,
                        outcome.arrival,
                        outcome.type,
                        person,
                        outcome.time,
                        outcome.revenue,
                        *outcome.place,
                    )
                )
        return rows

    def _named(self, named: dict[int, Logged], product: int, list_id: int) -> Place | None:
        if (found := named.get(list_id)) is None:
            return None
        products = self._products_in(found)
        if product in products:
            return _place(found, products.index(product))
        return Place(list_id, found.scenario, found.model, experiment=found.experiment)


def _place(logged: Logged, k: int) -> Place:
    position, source, _, variant = logged.place(k)
    return Place(logged.id, logged.scenario, logged.model, source, position, logged.experiment, variant)
