"""Keeps the work that a worker has taken on within what it can finish. The rest is refused at once."""

import asyncio
import math
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import copy_context
from typing import TypeVar

from limits import RateLimitItemPerMinute
from limits.storage import MemoryStorage
from limits.strategies import FixedWindowRateLimiter

from app.errors import RateLimited, Unavailable
from app.service.access.keys import Caller, UserToken
from app.settings import Settings

T = TypeVar("T")

THREADS = 4
# Even a small body holds a connection and a place in the writer's queue.
BODY_BUDGET_BYTES, LEAST_BODY_BYTES = 128 * 1024**2, 32 * 1024


def _overloaded() -> Unavailable:
    return Unavailable("The server is overloaded, and did nothing with this request. Try again in a moment.")


class Load:
    """The work that this worker has taken on. Use it from the event loop only."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._threads = ThreadPoolExecutor(THREADS, "request")
        self._pending = self._held_in_all = 0
        self._held = Counter[object]()
        self._turn_began: float | None = None
        self._limiter = FixedWindowRateLimiter(MemoryStorage())
        self._rate = RateLimitItemPerMinute(settings.token_requests_per_minute)

    async def on_loop(self, work: Callable[[], T]) -> T:
        """Runs `work` on the event loop. Raises if the requests before it in this turn have taken too long."""
        # The pauses let requests that came together take each step together, so its code stays in the CPU's caches.
        await asyncio.sleep(0)
        if self._turn_began is None:
            self._turn_began = time.monotonic()
            asyncio.get_running_loop().call_soon(self._end_turn)
        if time.monotonic() > self._turn_began + self._settings.max_queue_seconds:
            raise _overloaded()
        answer = work()
        await asyncio.sleep(0)
        return answer

    def _end_turn(self) -> None:
        self._turn_began = None

    async def on_thread(self, work: Callable[[], T]) -> T:
        """Runs `work` on a request thread. Raises if too many wait for one, or this one has waited too long."""
        if self._pending >= THREADS + self._settings.max_queued_requests:
            raise _overloaded()
        deadline = time.monotonic() + self._settings.max_queue_seconds

        def if_still_wanted() -> T:
            if time.monotonic() > deadline:
                raise _overloaded()
            return work()

        self._pending += 1
        try:
            return await asyncio.get_running_loop().run_in_executor(self._threads, copy_context().run, if_still_wanted)
        finally:
            self._pending -= 1

    @contextmanager
    def holding(self, caller: Caller) -> Iterator[Callable[[int], None]]:
        """Yields a function that is told of a body's bytes as they come.

        Writes wait for an import, each with its body in memory. No one caller may take the others' room.
        """
        who, size = (caller.key_id, caller.token), 0

        def grow(more: int) -> None:
            nonlocal size
            if (self._held[who] >= BODY_BUDGET_BYTES and not size) or self._held_in_all >= 4 * BODY_BUDGET_BYTES:
                raise _overloaded()
            size, self._held_in_all = size + more, self._held_in_all + more
            self._held[who] += more

        try:
            grow(LEAST_BODY_BYTES)
            yield grow
        finally:
            self._held_in_all -= size
            self._held[who] -= size
            if not self._held[who]:
                del self._held[who]

    def count(self, token: UserToken) -> None:
        """Counts a request against its user's rate limit, which a new token does not reset. Raises if it is over."""
        if not self._limiter.hit(self._rate, token.dataset, token.user):
            window = self._limiter.get_window_stats(self._rate, token.dataset, token.user)
            seconds = max(1, math.ceil(window.reset_time - time.time()))
            raise RateLimited(f"A user may make {self._rate.amount} requests a minute. Wait {seconds} s.", seconds)
