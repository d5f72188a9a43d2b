"""The accuracy of the default lists on public data, through a server of its own, beside simple baselines.

python -m benchmarks.accuracy DATA_FOLDER [TASK ...] [--questions N] [--check]
"""

import argparse
import math
import random
import statistics
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import polars as pl

from benchmarks.baselines import OwnThenTrending, Popular
from benchmarks.common import Dataset, ndcg, reciprocal_rank, serving, with_interval
from benchmarks.tasks import TASKS, Problem, Question, Task

METRICS = {"nDCG": ndcg, "MRR": reciprocal_rank}
COLUMNS = ("task", "metric", "questions", "`auto`", "popular", "own, then trending", "RMSE", "import to ready")
PAIRS_AT_ONCE = 1000
# A sample fails the check only if it is this many standard errors under the floor.
SAMPLING_ALLOWANCE = 3


@dataclass(frozen=True)
class Result:
    """The lists hold the task's metric for each question that was asked, of `questions` in all."""

    questions: int
    auto: list[float]
    popular: list[float]
    own_then_trending: list[float] | None
    rmse: float | None
    seconds: float


def import_and_train(dataset: Dataset, problem: Problem) -> float:
    """Returns the seconds that it took."""
    rows, started = problem.training.write_csv().encode(), time.monotonic()
    if problem.items:
        filename, content = problem.items
        dataset.call("POST", "/imports", content, kind="items", filename=filename, wait=True)
    kind = {"kind": "events", "event_type": problem.event_type} if problem.event_type else {"kind": "ratings"}
    dataset.call("POST", "/imports", rows, filename="training.csv", wait=True, **kind)
    dataset.call("POST", "/train", wait=True)
    return time.monotonic() - started


def served_list(dataset: Dataset, problem: Problem, question: Question, n: int) -> list[str]:
    history = [{"item": item, "type": problem.event_type} for item in question.history]
    asker = {name: value for name, value in (("user", question.user), ("history", history)) if value}
    return dataset.top(n=n, include_seen=problem.repeats, **asker)


def rmse(dataset: Dataset, held: pl.DataFrame) -> float:
    predicted = [
        result["rating"]
        for pairs in held.select(user="user_id", item="item_id").iter_slices(PAIRS_AT_ONCE)
        for result in dataset.call("POST", "/predictions", {"pairs": pairs.to_dicts()})["results"]
    ]
    return math.dist(predicted, held["rating"]) / math.sqrt(len(held))


def measure(task: Task, problem: Problem, sample_size: int | None) -> Result:
    asked = problem.questions
    if sample_size and sample_size < len(asked):
        asked = random.Random(0).sample(asked, sample_size)

    def scores(top: Callable[[Question, int], list[str]]) -> list[float]:
        return [METRICS[task.metric](top(question, task.n), question.wanted, task.n) for question in asked]

    with serving() as server:
        dataset = Dataset(server, "task")
        seconds = import_and_train(dataset, problem)
        auto = scores(partial(served_list, dataset, problem))
        error = None if problem.held_ratings is None else rmse(dataset, problem.held_ratings)
    own = scores(OwnThenTrending(problem).top) if problem.repeats else None
    return Result(len(problem.questions), auto, scores(Popular(problem).top), own, error, seconds)


def regressions(task: Task, result: Result) -> Iterator[str]:
    mean, asked = statistics.fmean(result.auto), len(result.auto)
    # The error of a sample drawn without replacement, which is 0 when every question is asked.
    error = statistics.stdev(result.auto) * math.sqrt(1 / asked - 1 / result.questions)
    if mean + SAMPLING_ALLOWANCE * error < task.floor:
        yield f"{task.metric}@{task.n} is {mean:.4f}, under its floor of {task.floor:.4f}"
    if result.rmse and task.rmse_ceiling and result.rmse > task.rmse_ceiling:
        yield f"RMSE is {result.rmse:.4f}, over its ceiling of {task.rmse_ceiling:.4f}"


def cells(task: Task, result: Result) -> list[str]:
    asked = len(result.auto)
    return [
        f"{task.metric}@{task.n}",
        f"{asked:,}" if asked == result.questions else f"{asked:,} of {result.questions:,}",
        with_interval(result.auto),
        *(f"{statistics.fmean(each):.4f}" if each else "" for each in (result.popular, result.own_then_trending)),
        "" if result.rmse is None else f"{result.rmse:.4f}",
        f"{result.seconds:.0f} s",
    ]


def print_row(row: Sequence[str]) -> None:
    print("|", " | ".join(row), "|", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, help="a folder of the data sets, laid out as docs/benchmarks.md says")
    parser.add_argument("tasks", nargs="*", help=f"some of {', '.join(TASKS)}")
    parser.add_argument("--questions", type=int, metavar="N", help="ask a seeded sample of each task's questions")
    parser.add_argument("--check", action="store_true", help="exit with status 1 if a task is under its floor")
    options = parser.parse_intermixed_args()
    if unknown := [name for name in options.tasks if name not in TASKS]:
        parser.error(f"there is no task {unknown[0]!r}. Choose from {', '.join(TASKS)}")
    if options.questions is not None and options.questions < 2:
        parser.error("--questions must be at least 2")
    print_row(COLUMNS)
    print_row(["---"] * len(COLUMNS))
    failures = []
    for name in options.tasks or TASKS:
        task = TASKS[name]
        try:
            problem = task.read(options.data)
        except FileNotFoundError as error:
            sys.exit(f"{name} lacks its data: {error}")
        result = measure(task, problem, options.questions)
        print_row([name, *cells(task, result)])
        failures += [f"{name}: {regression}" for regression in regressions(task, result)]
    if options.check and failures:
        sys.exit("\n".join(failures))


if __name__ == "__main__":
    main()
