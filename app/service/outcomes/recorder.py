"""Takes served lists and impressions to the log in batches, and keeps the log in step with the datasets.

A request only adds to a queue in memory. One thread does all the rest, so a slow or a full log never fails a list.
"""

import asyncio
import logging
import threading
import time
from collections import defaultdict, deque
from collections.abc import Callable, Iterable
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from typing import NamedTuple, TypeVar

from app.artifacts.installation import Installation
from app.errors import NotFound, Problem
from app.list_ids import ListIds
from app.service.outcomes.memory import LogMemory
from app.service.runtime.loaded import LoadedDataset
from app.store import datasets, purges
from app.store.datasets import Dataset
from app.store.log import backlog, cursors, impressions, lists, people, retention
from app.store.log.crediting import Crediting
from app.store.log.cursors import Cursor
from app.store.log.database import key_from
from app.store.log.impressions import Shown
from app.store.log.lists import Served
from app.values import DAY

log = logging.getLogger("likewise")
FLUSH_SECONDS, UPKEEP_SECONDS, TRIM_SECONDS, SWEEP_SECONDS = 0.5, 1, 60, 3600
# How long a caller waits for the log to take in what they have sent, before going on without it.
PATIENCE_SECONDS = 3
# While the log takes nothing, so many entries of each kind wait in memory. Older ones are dropped.
MOST_WAITING = 200_000
ENTRIES_AT_ONCE = 5000
# A failure that goes on is reported this often.
WARNING_SECONDS = 60


class Login(NamedTuple):
    """The log must know this user's id, since a guest's lists are about to become theirs."""

    dataset: Dataset
    user: str


Entry = TypeVar("Entry", Served, Shown, Login)


class Recorder:
    def __init__(self, installation: Installation, load: Callable[[str], LoadedDataset]) -> None:
        self._installation, self._load = installation, load
        self.ids, self.memory = ListIds(), LogMemory()
        # Is told how many lists and impressions were dropped, since the log did not take them.
        self.on_drop: Callable[[int], object] = lambda _: None
        self._served, self._shown, self._logins = deque[Served](), deque[Shown](), deque[Login]()
        # Those who wait for the next round, and whether they need events to be credited in it.
        self._waiting = deque[tuple[Future[None], bool]]()
        self._wake, self._is_running, self._has_backlog = threading.Event(), False, False
        self._done_at: dict[str, float] = defaultdict(lambda: -float("inf"))

    @property
    def _kept_for(self) -> int:
        return round(self._installation.settings.list_log_days * DAY)

    def serve(self, served: Served) -> None:
        self._served.append(served)
        if len(self._served) > MOST_WAITING:
            self._drop_oldest(self._served)

    def show(self, shown: Iterable[Shown]) -> None:
        self._shown.extend(shown)
        self._drop_oldest(self._shown)

    def log_in(self, dataset: Dataset, user: str) -> None:
        self._logins.append(Login(dataset, user))

    def _drop_oldest(self, queue: deque[Entry]) -> None:
        with suppress(IndexError):
            while len(queue) > MOST_WAITING:
                queue.popleft()
                self.on_drop(1)

    def _next_round(self, with_upkeep: bool) -> Future[None]:
        done: Future[None] = Future()
        # So that a caller who gives up cannot cancel it.
        done.set_running_or_notify_cancel()
        self._waiting.append((done, with_upkeep))
        self._wake.set()
        return done

    async def settled(self, with_upkeep: bool = True) -> None:
        """Waits a while for this worker's entries to be in the log, and with upkeep for every write to be followed."""
        if self._is_running:
            await asyncio.wait([asyncio.wrap_future(self._next_round(with_upkeep))], timeout=PATIENCE_SECONDS)

    def settle(self) -> None:
        """Waits as `settled` does, for a caller that is not on the event loop."""
        if self._is_running:
            with suppress(TimeoutError):
                self._next_round(with_upkeep=True).result(PATIENCE_SECONDS)

    def wake(self) -> None:
        self._wake.set()

    def run(self) -> None:
        """Returns once the process is closing, after a last attempt to store what waits."""
        self._is_running, closing, is_last = True, self._installation.database.closing, False
        while not is_last:
            self._wake.clear()
            is_last, waiting = closing.is_set(), [self._waiting.popleft() for _ in range(len(self._waiting))]
            has_shown = bool(self._shown)
            self._attempt(self._flush)
            is_wanted, self._has_backlog = self._has_backlog or any(upkeep for _, upkeep in waiting), False
            if not is_last and (self._is_due("upkeep", UPKEEP_SECONDS) or is_wanted):
                self._attempt(self._keep_up)
            elif not is_last and has_shown:
                self._attempt(self._remember)
            for done, with_upkeep in waiting:
                if with_upkeep and self._has_backlog:
                    self._waiting.append((done, with_upkeep))
                else:
                    done.set_result(None)
            if not (closing.is_set() or self._has_backlog):
                self._wake.wait(FLUSH_SECONDS)
        self._is_running = False

    def _is_due(self, task: str, every: float) -> bool:
        if is_due := time.monotonic() >= self._done_at[task] + every:
            self._done_at[task] = time.monotonic()
        return is_due

    def _attempt(self, task: Callable[[], None]) -> None:
        try:
            task()
        except Exception as error:
            if self._is_due("warning", WARNING_SECONDS):
                log.warning(
                    "The list log is behind, and lists go on without it: %s",
                    error,
                    exc_info=not isinstance(error, Problem),
                )

    def _flush(self) -> None:
        self._store(
            self._logins, lambda log, logins: lists.note_people(log, logins[0].dataset, (each.user for each in logins))
        )
        self._store(self._served, lists.append)
        self._store(self._shown, impressions.append)

    def _store(self, queue: deque[Entry], append: Callable[..., object]) -> None:
        """Stores what waits now. Where the database refuses, it stays in the queue."""
        for _ in range(0, len(queue), ENTRIES_AT_ONCE):
            batch, by_dataset = [queue.popleft() for _ in range(min(len(queue), ENTRIES_AT_ONCE))], defaultdict(list)
            for entry in batch:
                by_dataset[entry.dataset.uid].append(entry)
            try:
                with self._installation.log.writing() as connection:
                    for entries in by_dataset.values():
                        append(connection, entries)
            except Problem:
                queue.extendleft(reversed(batch))
                raise
            except Exception:
                self.on_drop(len(batch))
                raise

    def _keep_up(self) -> None:
        store, settings = self._installation.log, self._installation.settings
        is_trim = self._is_due("trim", TRIM_SECONDS)
        is_sweep = is_trim and self._is_due("sweep", SWEEP_SECONDS)
        # In this order, so that a dataset that is missing was deleted, and is not merely new.
        with store.reading() as connection:
            behind, backlogged = cursors.every(connection), backlog.datasets_with_any(connection)
            expired = retention.datasets_with_expired(connection, self._kept_for) if is_trim else set()
        with self._installation.database.reading() as connection:
            heads = (
                {key_from(uid): (name, version) for uid, name, version in datasets.versions(connection)}
                if behind
                else {}
            )
        logged: dict[int, Dataset] = {}

        def keep_up_with(key: int, cursor: Cursor) -> None:
            if key not in heads:
                with store.writing() as connection:
                    return retention.remove_dataset(connection, key)
            name, version = heads[key]
            is_behind = version != cursor.point.version or key in backlogged
            is_over = key in expired or max(cursor.lists, cursor.impressions) > settings.list_log_rows
            if is_behind or is_sweep or is_over or self.memory.lags(key, cursor):
                with suppress(NotFound):
                    logged[key] = (loaded := self._load(name)).dataset
                    try:
                        if is_behind:
                            self._credit(loaded)
                    finally:
                        # The log is trimmed even if crediting fails, since that makes room on a full disk.
                        if is_sweep or is_over:
                            self._trim(loaded.dataset, is_sweep)
            return None

        # One dataset's failure holds up no other.
        for key, cursor in behind.items():
            self._attempt(partial(keep_up_with, key, cursor))
        self._remember(logged)
        purges.purge(store.database)

    def _credit(self, loaded: LoadedDataset) -> None:
        with self._installation.log.writing() as connection, self._installation.database.reading() as main:
            dataset, cursor = datasets.get(main, loaded.dataset.name), cursors.find(connection, loaded.dataset)
            if cursor and dataset.uid == loaded.dataset.uid:
                Crediting(main, connection, dataset, loaded.state).catch_up(cursor)
            has_backlog = key_from(dataset.uid) in backlog.datasets_with_any(connection)
        self._has_backlog |= has_backlog

    def _trim(self, dataset: Dataset, with_sweep: bool) -> None:
        settings, store = self._installation.settings, self._installation.log
        with store.writing() as connection:
            if retention.trim(connection, dataset, self._kept_for, settings.list_log_rows):
                self._done_at["trim"] = -float("inf")
            if with_sweep:
                retention.sweep(connection, dataset, (each["id"] for each in dataset.running_experiments.values()))
                people.remove_unused(connection, dataset)

    def _remember(self, changed: dict[int, Dataset] | None = None) -> None:
        with self._installation.log.reading() as connection:
            current = cursors.every(connection)
            self.memory.refresh_people(connection, current)
            for key in current.keys() & (changed := changed or {}).keys():
                self.memory.refresh_trials(connection, changed[key], current[key])
