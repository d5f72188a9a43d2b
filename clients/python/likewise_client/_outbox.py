"""Tracked events that the server has not confirmed yet. Each has an id, so sending one twice does no harm."""

import json
import logging
import os
import threading
import time
import weakref
from collections import Counter, deque
from collections.abc import Callable, Mapping, Sequence
from datetime import UTC, datetime
from itertools import islice
from typing import Any, NamedTuple

from likewise_client._encoding import ID_FIELDS, as_json, id_text, is_missing
from likewise_client._retries import pause
from likewise_client._sync.transport import Transport
from likewise_client.errors import EventsLost, LikewiseError
from likewise_client.types import Event

BATCH_EVENTS = 1000
# These statuses blame the events. After any other, such as a wrong key, the same events may yet be stored.
REFUSALS = {400, 409, 413, 422}
EXIT_POLL_SECONDS = 0.1

# The thread has connections of its own, which block in both forms of the client.
Sender = Transport
OnError = Callable[[LikewiseError, Sequence[Event]], object]
log = logging.getLogger("likewise_client")


class Entry(NamedTuple):
    body: bytes
    # The user whose next list this event may change.
    news_for: str | None


class Outbox:
    """A thread sends the events, for both forms of the client, and ends when none are left.

    It is no daemon, so Python waits for it at exit. That holds in `multiprocessing` too, which may skip `atexit`.
    """

    def __init__(
        self, transport: Sender, path: str, interval: float, capacity: int, timeout: float, on_error: OnError | None
    ) -> None:
        if capacity < 1:
            raise ValueError("buffer_size must be at least 1.")
        self._transport = transport
        self._path = path
        self._interval = interval
        self._capacity = capacity
        self._timeout = timeout
        self._on_error = on_error
        self._is_closed = False
        self.reset()
        _outboxes.add(self)

    def reset(self) -> None:
        self._entries: deque[Entry] = deque()
        self._news: Counter[str | None] = Counter()
        self._changed = threading.Condition()
        self._sending = threading.RLock()
        self._thread: threading.Thread | None = None
        self._is_urgent = False
        self._failures = 0
        self._not_before = 0.0
        self._lost: list[Event] = []
        self._lost_count = 0
        self._first_loss: LikewiseError | None = None

    def add(self, event: Mapping[str, Any]) -> None:
        fields = {
            name: id_text(value) if name in ID_FIELDS else value
            for name, value in event.items()
            if not is_missing(value)
        }
        fields.setdefault("id", os.urandom(16).hex())
        fields.setdefault("time", datetime.now(UTC).isoformat())
        entry = Entry(as_json(fields), None if fields.get("type") == "impression" else fields.get("user"))
        is_exiting = not threading.main_thread().is_alive()
        with self._changed:
            if self._is_closed:
                raise RuntimeError("The client is closed.")
            # A loop that outruns a healthy server is slowed down. While the server fails, nobody is kept waiting.
            if not self._has_room() and not self._failures:
                self._hurry()
                if not self._changed.wait_for(lambda: self._has_room() or self._failures, self._timeout):
                    self._failures = 1
            if has_room := self._has_room():
                self._entries.append(entry)
                self._news[entry.news_for] += 1
                if len(self._entries) == BATCH_EVENTS:
                    self._hurry()
                if self._thread is None and not is_exiting:
                    self._thread = threading.Thread(target=self._work, name="likewise-events", daemon=False)
                    self._thread.start()
        if not has_room:
            self._give_up([entry], LikewiseError(f"{self._capacity:,} events are waiting already."))
        elif is_exiting:
            # Python may no longer start a thread, or wait for one.
            self._send_or_give_up()

    def has_news(self, user: object) -> bool:
        return user is not None and not self._failures and id_text(user) in self._news

    def settle(self, user: object, seconds: float) -> None:
        """Waits for this user's events to be stored, but not for long."""
        with self._changed:
            self._hurry()
            self._changed.wait_for(lambda: not self.has_news(user), seconds)

    def flush(self) -> None:
        self._send()
        self._raise_losses()

    def close(self) -> None:
        with self._changed:
            self._is_closed = True
        try:
            self._send_or_give_up()
        finally:
            self._transport.close()
        self._raise_losses()

    def _has_room(self) -> bool:
        return len(self._entries) < self._capacity

    def _hurry(self) -> None:
        self._is_urgent = True
        self._changed.notify_all()

    def _work(self) -> None:
        while self._wait_for_turn():
            if not threading.main_thread().is_alive():
                self._send_or_give_up()
                continue
            try:
                self._send()
            except LikewiseError as error:
                self._report(error, [], f"Events could not be sent, and are kept: {error}")

    def _wait_for_turn(self) -> bool:
        """Gives False, and so ends the thread, once no events are left."""
        due = time.monotonic() + self._interval
        with self._changed:
            while self._entries and threading.main_thread().is_alive():
                is_hurried = self._is_urgent or len(self._entries) >= BATCH_EVENTS
                left = max(self._not_before, 0 if is_hurried else due) - time.monotonic()
                if left <= 0:
                    break
                self._changed.wait(min(left, EXIT_POLL_SECONDS))
            self._is_urgent = False
            if not self._entries:
                self._thread = None
            return bool(self._entries)

    def _send(self) -> None:
        """Sends the events that are waiting now. If that fails, they stay."""
        with self._sending:
            left, size = len(self._entries), BATCH_EVENTS
            while left > 0 and (batch := self._first(size)):
                try:
                    self._post(batch)
                except LikewiseError as error:
                    if error.status not in REFUSALS:
                        raise
                    # One bad event has its whole batch refused, so the batch is halved until that one is found.
                    if size := len(batch) // 2:
                        continue
                    self._give_up(self._take(1), error)
                else:
                    self._take(len(batch))
                left, size = left - len(batch), min(2 * size or 1, BATCH_EVENTS)

    def _post(self, batch: list[Entry]) -> None:
        wait = self._not_before - time.monotonic()
        if wait > self._timeout:
            raise LikewiseError(f"The server asks for a pause of {wait:.0f} s.", 429, retry_after=wait)
        time.sleep(max(wait, 0))
        body = b"[" + b",".join(entry.body for entry in batch) + b"]"
        try:
            self._transport.call("add_events", "POST", self._path, body=body, repeatable=True)
        except LikewiseError as error:
            if error.status not in REFUSALS:
                with self._changed:
                    self._not_before = time.monotonic() + pause(error, self._failures)
                    self._failures += 1
                    self._changed.notify_all()
            raise

    def _first(self, count: int) -> list[Entry]:
        with self._changed:
            return list(islice(self._entries, count))

    def _take(self, count: int) -> list[Entry]:
        with self._changed:
            taken = [self._entries.popleft() for _ in range(count)]
            for entry in taken:
                self._news[entry.news_for] -= 1
                if not self._news[entry.news_for]:
                    del self._news[entry.news_for]
            self._failures = 0
            self._changed.notify_all()
        return taken

    def _send_or_give_up(self) -> None:
        with self._sending:
            try:
                self._send()
            except LikewiseError as error:
                self._give_up(self._take(len(self._entries)), error)

    def _give_up(self, entries: list[Entry], error: LikewiseError) -> None:
        events: list[Event] = [json.loads(entry.body) for entry in entries]
        if not self._on_error:
            with self._changed:
                self._lost += events[: self._capacity - len(self._lost)]
                self._lost_count += len(events)
                self._first_loss = self._first_loss or error
        self._report(error, events, f"Gave up {len(events):,} of the tracked events: {error}")

    def _report(self, error: LikewiseError, events: list[Event], message: str) -> None:
        if not self._on_error:
            log.warning("%s", message)
            return
        try:
            self._on_error(error, events)
        except Exception:
            log.exception("on_error failed. %s", message)

    def _raise_losses(self) -> None:
        with self._changed:
            events, count, error = self._lost, self._lost_count, self._first_loss
            self._lost, self._lost_count, self._first_loss = [], 0, None
        if count:
            raise EventsLost(f"Gave up {count:,} of the tracked events. The first cause: {error}", events) from error


_outboxes: weakref.WeakSet[Outbox] = weakref.WeakSet()


def _leave_events_to_parent() -> None:
    for outbox in _outboxes:
        outbox.reset()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_leave_events_to_parent)
