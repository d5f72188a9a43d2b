"""How much memory there is, and giving it back."""

import ctypes
import platform
from functools import cache

import psutil

from app.engine.runtime.cgroups import memory_limits


@cache
def total_memory() -> int:
    """The machine's, or the container's if that is less."""
    return min([psutil.virtual_memory().total, *memory_limits()])


def give_back_free_memory() -> None:
    """glibc keeps what each thread has freed, and a server would grow to the sum of its threads' peaks."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)
