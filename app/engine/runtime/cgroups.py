"""The limits that Linux puts on a container or a service, in either version of its control groups."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

MEMBERSHIPS, MOUNT = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")


def _groups(controller: str) -> Iterator[Path]:
    """The folders of this process's group and of all above it, since the limit of each one holds."""
    with suppress(OSError):
        for line in MEMBERSHIPS.read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            # Version 2 names no controller, and has one tree for all.
            if not controllers or controller in controllers.split(","):
                group = Path(path.lstrip("/"))
                yield from (MOUNT / (controllers and controller) / each for each in (group, *group.parents))


def _numbers(group: Path, *files: str) -> list[int]:
    """Empty if a file is missing or sets no limit, which is written as `max` or -1."""
    try:
        words = [word for file in files for word in (group / file).read_text().split()]
    except OSError:
        return []
    return list(map(int, words)) if all(map(str.isdigit, words)) else []


def memory_limits() -> Iterator[int]:
    """In bytes."""
    for group in _groups("memory"):
        yield from _numbers(group, "memory.max") or _numbers(group, "memory.limit_in_bytes")


def core_limits() -> Iterator[int]:
    """Each quota of processor time, rounded up to whole cores."""
    for group in _groups("cpu"):
        if found := _numbers(group, "cpu.max") or _numbers(group, "cpu.cfs_quota_us", "cpu.cfs_period_us"):
            quota, period = found
            yield -(-quota // period)
