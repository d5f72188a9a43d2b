from types import SimpleNamespace

from app.engine.runtime import clock


def test_waiting_for_a_core_does_not_count_and_nor_do_further_threads(monkeypatch):
    passed, used = iter([100, 110, 120]), iter([5, 6, 26])
    monkeypatch.setattr(clock, "time", SimpleNamespace(monotonic=passed.__next__, process_time=used.__next__))
    working_time = clock.WorkingClock()
    assert [working_time(), working_time()] == [1, 11]
