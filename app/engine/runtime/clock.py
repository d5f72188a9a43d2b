"""The clock that tuning's time budget runs on."""

import threading
import time


class WorkingClock:
    """Seconds that pass only while this process runs, so that a busy machine trains later and not worse.

    Between two readings it moves on by the time that has passed, or by the processor time used if that is less.
    """

    def __init__(self) -> None:
        self._lock, self._seconds, self._read_at = threading.Lock(), 0.0, (time.monotonic(), time.process_time())

    def __call__(self) -> float:
        with self._lock:
            (passed, used), self._read_at = self._read_at, (time.monotonic(), time.process_time())
            self._seconds += min(self._read_at[0] - passed, self._read_at[1] - used)
            return self._seconds


working_time = WorkingClock()
