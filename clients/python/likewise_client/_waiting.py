"""The two ways to wait that differ between the forms of the client. The sync form drops the prefix of each name."""

from asyncio import sleep as async_sleep
from asyncio import to_thread as async_run
from collections.abc import Callable
from time import sleep
from typing import ParamSpec, TypeVar

__all__ = ["async_run", "async_sleep", "run", "sleep"]

P = ParamSpec("P")
T = TypeVar("T")


def run(function: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
    return function(*args, **kwargs)
