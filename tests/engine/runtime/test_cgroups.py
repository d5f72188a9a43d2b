import threading

import pytest

from app.engine.runtime import cgroups, threads

VERSION_2 = {
    "cgroup": "0::/system.slice/likewise.service",
    "system.slice/memory.max": "2000",
    "system.slice/cpu.max": "max 100000",
    "system.slice/likewise.service/memory.max": "max",
    "system.slice/likewise.service/cpu.max": "150000 100000",
}
# A container sees its own group at the top of the tree, whatever its path on the host.
VERSION_1 = {
    "cgroup": "4:memory:/docker/abc\n2:cpu,cpuacct:/docker/abc\n1:cpuset:/\n0::/",
    "memory/memory.limit_in_bytes": "2000",
    "cpu/cpu.cfs_quota_us": "150000",
    "cpu/cpu.cfs_period_us": "100000",
}


@pytest.mark.parametrize(
    ("files", "memory", "cores"),
    [
        (VERSION_2, [2000], [2]),
        (VERSION_1, [2000], [2]),
        (VERSION_1 | {"cpu/cpu.cfs_quota_us": "-1"}, [2000], []),
        ({}, [], []),
    ],
)
def test_the_limits_of_the_group_and_those_above_it_are_found(tmp_path, monkeypatch, files, memory, cores):
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    monkeypatch.setattr(cgroups, "MOUNT", tmp_path)
    monkeypatch.setattr(cgroups, "MEMBERSHIPS", tmp_path / "cgroup")
    assert (list(cgroups.memory_limits()), list(cgroups.core_limits())) == (memory, cores)


def test_work_is_shared_once_where_no_blas_tells_its_threads(monkeypatch):
    none = threads._blas().select(user_api="none")
    monkeypatch.setattr(threads, "_blas", lambda: none)
    monkeypatch.setattr(threads, "usable_cores", lambda: 2)
    both_run = threading.Barrier(2, timeout=30)

    def part(*_):
        both_run.wait()
        return set(threads.in_parts(4, 1, lambda *_: threading.get_ident())) == {threading.get_ident()}

    assert threads.in_parts(2, 1, part) == [True, True]
