"""Queues of work that share a few threads."""

import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Generic, TypeVar

T = TypeVar("T")


class Lanes(Generic[T]):
    """The things in one lane are run in order, and different lanes run side by side.

    `run` takes a lane's name and up to `at_once` of its things. After each call the lane queues for a thread again.
    """

    def __init__(self, name: str, threads: int, run: Callable[[str, list[T]], None], at_once: int = 1) -> None:
        self._run, self._at_once, self._threads = run, at_once, ThreadPoolExecutor(threads, name)
        self._lanes: dict[str, deque[T]] = {}
        self._changed = threading.Condition()

    def is_busy(self, lane: str) -> bool:
        return lane in self._lanes

    def add(self, lane: str, thing: T) -> None:
        with self._changed:
            if lane not in self._lanes:
                self._threads.submit(self._take_turn, lane)
            self._lanes.setdefault(lane, deque()).append(thing)

    def close(self) -> None:
        """Waits until every lane is empty."""
        with self._changed:
            self._changed.wait_for(lambda: not self._lanes)
        self._threads.shutdown()

    def _take_turn(self, lane: str) -> None:
        with self._changed:
            waiting = self._lanes[lane]
            things = [waiting.popleft() for _ in range(min(len(waiting), self._at_once))]
        try:
            self._run(lane, things)
        finally:
            with self._changed:
                if waiting:
                    self._threads.submit(self._take_turn, lane)
                else:
                    del self._lanes[lane]
                    self._changed.notify_all()
