import gzip
from dataclasses import replace

import pytest

from benchmarks.accuracy import Result, measure, regressions
from benchmarks.tasks import TASKS


def test_a_task_is_measured_through_a_server_beside_the_baselines(tmp_path):
    """Each of six customers buys milk twice, and last what only they have bought before."""
    (tmp_path / "ta-feng").mkdir()
    lines = "\n".join(f"milk,own{user} milk own{user}" for user in range(6))
    (tmp_path / "ta-feng/baskets.txt.gz").write_bytes(gzip.compress(lines.encode()))
    task = replace(TASKS["ta-feng"], metric="MRR")
    result = measure(task, task.read(tmp_path), None)
    assert result.own_then_trending == [1 / 2] * 6
    assert result.popular == [1 / rank for rank in range(2, 8)]
    assert len(result.auto) == 6
    assert min(result.auto) > 0


@pytest.mark.parametrize(
    ("questions", "floor", "rmse", "failures"),
    [(100, 0.5, 0.9, 0), (100, 0.51, 0.9, 1), (10_000, 0.6, 0.9, 0), (10_000, 0.7, 0.9, 1), (100, 0.5, 1.1, 1)],
)
def test_the_check_allows_for_sampling_error_only_in_a_sample(questions, floor, rmse, failures):
    task = replace(TASKS["ml-100k"], floor=floor, rmse_ceiling=1)
    assert len(list(regressions(task, Result(questions, [0, 1] * 50, [], None, rmse, 0)))) == failures
