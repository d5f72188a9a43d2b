"""Starting, reading and finishing experiments on a scenario."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Any, Literal, Self, cast

import numpy as np
from pydantic import Field, ValidationError, model_validator
from sqlalchemy import Connection
from typing_extensions import TypedDict

from app.engine.experiments.verdict import Observed, Verdict, judge
from app.engine.outcomes.before import behaviour_before
from app.engine.outcomes.kinds import Kinds
from app.errors import Conflict, Invalid, NotFound, Problem, choices, in_words
from app.service.lists import scenarios
from app.service.lists.built_in import BUILT_IN_SCENARIOS
from app.service.lists.options import scenario, scenarios_of
from app.service.lists.requests import Scenario
from app.service.outcomes.assignment import INTERLEAVED
from app.service.runtime.loaded import LoadedDataset
from app.service.service import Service
from app.store.datasets import Dataset
from app.store.edit import editing
from app.store.log import totals
from app.values import DAY, LATEST, Name, Number, Strict, iso, now

MAX_EXPERIMENTS, MAX_VARIANTS = 100, 10
Goal = Literal["clicks", "purchases", "revenue"]
Design = Literal["split", "interleave"]
Share = Annotated[Number, Field(gt=0)]


class ExperimentBody(Strict):
    scenario: Name
    variants: Annotated[dict[Name, Scenario], Field(min_length=2, max_length=MAX_VARIANTS)]
    """Options by name, which go on top of the scenario's. The first is the control, and is usually `{}`."""
    shares: (
        Annotated[dict[Name, Share], Field(max_length=MAX_VARIANTS)]
        | Annotated[list[Share], Field(max_length=MAX_VARIANTS)]
        | None
    ) = None
    """Each variant's share of the users, by name or in order, on any scale. The default is equal shares."""
    goal: Goal = "purchases"
    design: Design = "split"
    """`split` gives each user one variant. `interleave` mixes two in each list, and needs far fewer users."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.design == "interleave" and (len(self.variants) != 2 or self.shares is not None):
            raise ValueError("an interleaving has two variants, and no shares")
        if INTERLEAVED in self.variants:
            raise ValueError(f"a variant cannot be named {INTERLEAVED!r}, which marks a mixed list")
        if self.shares is not None and len(self.shares) != len(self.variants):
            raise ValueError("give one share for each variant")
        if isinstance(self.shares, dict) and self.shares.keys() != self.variants.keys():
            raise ValueError("the shares must have the names of the variants")
        return self

    def definition(self) -> dict[str, Any]:
        names, shares = list(self.variants), self.shares or [1.0] * len(self.variants)
        amounts = [shares[name] for name in names] if isinstance(shares, dict) else shares
        return {
            "scenario": self.scenario,
            "variants": {name: options.model_dump(exclude_unset=True) for name, options in self.variants.items()},
            "shares": {name: amount / sum(amounts) for name, amount in zip(names, amounts, strict=True)},
            "goal": self.goal,
            "design": self.design,
        }


class FinishBody(Strict):
    keep: Name | None = None
    """This variant's options become the scenario's. By default the scenario stays as it is."""


class ExperimentSummary(TypedDict):
    name: str
    scenario: str
    variants: dict[str, dict[str, Any]]
    shares: dict[str, float]
    goal: Goal
    design: Design
    state: Literal["running", "finished"]
    started_at: str
    finished_at: str | None
    kept: str | None


class Experiment(ExperimentSummary, Verdict):
    pass


def _stored(dataset: Dataset, name: str) -> dict[str, Any]:
    if name not in dataset.experiments:
        raise NotFound(f"There is no experiment {name!r}. {choices(name, dataset.experiments)}")
    return dataset.experiments[name]


def check(loaded: LoadedDataset, body: ExperimentBody) -> None:
    """Raises if a variant could not be served, so that the operator meets the mistake and no user does."""
    usual = scenario(loaded, body.scenario)
    for name, options in body.definition()["variants"].items():
        with _about_variant(name):
            scenarios.check(loaded, merged := Scenario.model_validate(usual | options))
            loaded.scorer(merged.model)


@contextmanager
def _about_variant(name: str) -> Iterator[None]:
    try:
        yield
    except ValidationError as error:
        raise Invalid(f"In the variant {name!r}: {in_words(error, 'option')}") from None
    except Problem as problem:
        raise type(problem)(f"In the variant {name!r}: {problem.detail}") from None


def start(connection: Connection, dataset: str, name: str, body: ExperimentBody) -> None:
    """The same body again changes nothing. Another one starts the experiment afresh."""
    with editing(connection, dataset, data=False) as edit:
        experiments, definition = edit.dataset.experiments, body.definition()
        for other, each in experiments.items():
            if each["finished_at"] is None and other == name and _is_same(each, definition):
                return
            if each["finished_at"] is None and other != name and each["scenario"] == body.scenario:
                raise Conflict(f"The experiment {other!r} is running on {body.scenario!r}. Finish or delete it first.")
        times = {"started_at": now(), "finished_at": None, "kept": None}
        experiments[name] = {"id": f"{name}/{secrets.token_hex(4)}", **definition, **times}
        if len(experiments) > MAX_EXPERIMENTS:
            raise Invalid(f"A dataset keeps at most {MAX_EXPERIMENTS} experiments. Delete one.")


def _is_same(stored: dict[str, Any], definition: dict[str, Any]) -> bool:
    """The order of the variants counts, since the first is the control."""
    return stored | definition == stored and list(stored["variants"]) == list(definition["variants"])


def remove(connection: Connection, dataset: str, name: str) -> None:
    with editing(connection, dataset, data=False) as edit:
        _stored(edit.dataset, name)
        del edit.dataset.experiments[name]


def finish(service: Service, loaded: LoadedDataset, name: str, body: FinishBody) -> Experiment:
    """The results are kept as they are now. A finished experiment can be finished again, to keep a variant later."""
    experiment = _stored(loaded.dataset, name)
    if body.keep is not None and body.keep not in experiment["variants"]:
        raise Invalid(f"There is no variant {body.keep!r}. {choices(body.keep, experiment['variants'])}")
    if body.keep is not None:
        # The scenario may have been changed or deleted since the experiment started.
        options = scenarios_of(loaded).get(experiment["scenario"], {}) | experiment["variants"][body.keep]
        with _about_variant(body.keep):
            scenarios.check(loaded, Scenario.model_validate(options))
    verdict = experiment.get("verdict") or verdict_on(service, loaded, experiment, until=now())
    service.submit(_finish, loaded.dataset.name, name, experiment["id"], verdict, body.keep).result()
    return describe(service, service.dataset_cache.get(loaded.dataset.name), name)


def _finish(connection: Connection, dataset: str, name: str, id_: str, verdict: Verdict, keep: str | None) -> None:
    with editing(connection, dataset, data=False) as edit:
        if (experiment := _stored(edit.dataset, name))["id"] != id_:
            raise Conflict(f"The experiment {name!r} was started afresh meanwhile.")
        if experiment["finished_at"] is None:
            experiment |= {"finished_at": now(), "verdict": verdict}
        if keep is not None:
            stored, changed = edit.dataset.scenarios, experiment["variants"][keep]
            experiment["kept"], target = keep, experiment["scenario"]
            if changed:
                stored[target] = stored.get(target, BUILT_IN_SCENARIOS.get(target, {})) | changed


def definition_of(dataset: Dataset, name: str) -> ExperimentSummary:
    experiment = _stored(dataset, name)
    reply = {
        "name": name,
        **{key: experiment[key] for key in ("scenario", "variants", "shares", "goal", "design", "kept")},
        "state": "running" if experiment["finished_at"] is None else "finished",
        **{key: iso(experiment[key]) for key in ("started_at", "finished_at")},
    }
    return cast(ExperimentSummary, reply)


def describe(service: Service, loaded: LoadedDataset, name: str) -> Experiment:
    experiment = _stored(loaded.dataset, name)
    verdict = experiment.get("verdict") or verdict_on(service, loaded, experiment)
    return cast(Experiment, {**definition_of(loaded.dataset, name), **verdict})


def verdict_on(
    service: Service, loaded: LoadedDataset, experiment: dict[str, Any], until: int | None = None
) -> Verdict:
    """`until` is the time at which it finishes."""
    service.recorder.settle()
    dataset, state, moment = loaded.dataset, loaded.state, until or now()
    names, kinds = list(experiment["variants"]), Kinds.of(state.policy)
    with service.installation.log.reading() as connection:
        joined = sorted(totals.participants(connection, dataset, experiment["id"]))
        goal = totals.goal_of(kinds, experiment["goal"])
        period = (experiment["started_at"], experiment["finished_at"] or LATEST)
        sums = totals.since_joining(connection, dataset, experiment["id"], *period, goal)
    people, times = (np.array([row[k] for row in joined], np.int64) for k in (0, 3))
    # A column for what is credited to each variant's items, and a last one for all else that the user did.
    outcomes, columns = np.zeros((len(joined), len(names) + 1)), {name: k for k, name in enumerate(names)}
    rows = people.searchsorted([person for person, _, _ in sums])
    np.add.at(outcomes, (rows, np.array([columns.get(row[1], -1) for row in sums], int)), [row[2] for row in sums])
    users = np.array([state.user_index.index.get(row[1], -1) for row in joined], np.int64)
    is_split = experiment["design"] == "split"
    return judge(
        Observed(
            names,
            list(experiment["shares"].values()),
            experiment["goal"],
            (moment - experiment["started_at"]) / DAY,
            np.array([columns[row[2]] for row in joined], int) if is_split else None,
            outcomes.sum(axis=1) if is_split else outcomes[:, :2],
            behaviour_before(state, kinds, users, times),
            (moment - times) / DAY,
            until is not None,
        )
    )
