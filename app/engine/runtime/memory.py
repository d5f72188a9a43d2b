"""How much memory there is, and giving it back."""

import ctypes
import platform
from contextlib import suppress
from functools import cache
from pathlib import Path

import psutil

CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


@cache
def total_memory() -> int:
    """The machine's, or the container's if that is less."""
    limits = [psutil.virtual_memory().total]
    for file in CONTAINER_LIMITS:
        with suppress(OSError, ValueError):
            limits.append(int(Path(file).read_text()))
    return min(limits)


def give_back_free_memory() -> None:
    """glibc keeps what each thread has freed, and a server would grow to the sum of its threads' peaks."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)
