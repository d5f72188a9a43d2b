"""What lists need from the log, kept in memory so that no list waits for it."""

import time
from collections.abc import Mapping

import numpy as np
from sqlalchemy import Connection

from app.engine.rerank import fatigue
from app.engine.rerank.trials import NO_TRIALS, Trials
from app.store.datasets import Dataset
from app.store.erasures import person_of
from app.store.log import impressions, people, totals
from app.store.log.cursors import Cursor
from app.store.log.database import key_of
from app.values import DAY, HOUR, LATEST, SECOND, now

Impressions = Mapping[int, tuple[float, int]]
NO_IMPRESSIONS: Impressions = {}
# Rows are read again for this long, since the clocks of replicas differ and a commit takes time.
OVERLAP = 3 * SECOND
# Fatigue is over after so many half-lives, and a worker holds no more entries than this.
FATIGUE_HALF_LIVES, MOST_TIRED = 5, 500_000
# The rate at which ordinary results get a response is that of this long.
BASE_RATE_SPAN = 7 * DAY
# A dataset's trials are read again only after this many times as long as it took.
REST_FACTOR = 50


class LogMemory:
    """One thread refreshes it, and any may read it."""

    def __init__(self) -> None:
        # By dataset, and then by person.
        self._tired: dict[int, dict[int, Impressions]] = {}
        # By experiment and person.
        self._kept_variants: dict[tuple[str, int], str] = {}
        self._trials: dict[int, Trials] = {}
        # For each dataset, its cursor when its trials were read, and when they may be read again.
        self._trials_read: dict[int, tuple[Cursor, float]] = {}
        self._read_at = self._reloaded_at = self._erasures = 0

    def impressions(self, dataset: Dataset, user: str | None) -> Impressions:
        tired = self._tired and self._tired.get(key_of(dataset))
        return tired.get(person_of(dataset, user), NO_IMPRESSIONS) if tired else NO_IMPRESSIONS

    def kept_variant(self, dataset: Dataset, experiment: str, user: str) -> str | None:
        """The variant that the user had as a guest, if they joined the experiment as one."""
        return self._kept_variants.get((experiment, person_of(dataset, user))) if self._kept_variants else None

    def trials(self, dataset: Dataset) -> Trials:
        return self._trials.get(key_of(dataset), NO_TRIALS)

    def refresh_people(self, connection: Connection, cursors: Mapping[int, Cursor]) -> None:
        """Reads what has changed. Each hour, and after an erasure, it reads everything, which drops what has gone."""
        moment, erasures = now(), sum(cursor.point.erasures for cursor in cursors.values())
        is_whole = erasures > self._erasures or moment > self._reloaded_at + HOUR
        tired, kept = ({}, {}) if is_whole else (self._tired, self._kept_variants)
        since = moment - FATIGUE_HALF_LIVES * int(fatigue.HALF_LIFE) if is_whole else self._read_at - OVERLAP
        changed: dict[tuple[int, int], dict[int, tuple[float, int]]] = {}
        for dataset, person, item, count, last in impressions.tired_since(connection, since, MOST_TIRED):
            changed.setdefault((dataset, person), {})[item] = (count, last)
        for (dataset, person), entries in changed.items():
            # A new map, since a list may be reading the old one.
            tired.setdefault(dataset, {})[person] = {**tired.get(dataset, {}).get(person, {}), **entries}
        for experiment, person, variant in people.merged_since(connection, 0 if is_whole else since):
            kept[experiment, person] = variant
        self._tired, self._kept_variants, self._read_at, self._erasures = tired, kept, moment, erasures
        if is_whole:
            self._reloaded_at = moment

    def lags(self, key: int, cursor: Cursor) -> bool:
        """Whether this dataset's trials may have changed, and it is time to read them."""
        read, due = self._trials_read.get(key, (None, 0))
        return read != cursor and time.monotonic() >= due

    def refresh_trials(self, connection: Connection, dataset: Dataset, cursor: Cursor) -> None:
        if not self.lags(key := key_of(dataset), cursor):
            return
        started = time.monotonic()
        if tried := totals.trials(connection, dataset):
            since = (now() - BASE_RATE_SPAN) // HOUR * HOUR
            explored, others = totals.responses(connection, dataset, since)
            served = totals.served(connection, dataset, since, LATEST)
            ordinary = sum((last - first + 1) * lists for (*_, first, last), lists in served.items())
            places, responses = np.zeros((2, 1 + max(item for item, _ in (*tried, *explored))))
            for counts, rows in ((places, tried), (responses, explored)):
                counts[[item for item, _ in rows]] = [count for _, count in rows]
            base_rate = min(others / ordinary, 1) if others and ordinary else None
            self._trials[key] = self.trials(dataset).followed_by(places, responses, base_rate)
        self._trials_read[key] = (cursor, started + REST_FACTOR * (time.monotonic() - started))
