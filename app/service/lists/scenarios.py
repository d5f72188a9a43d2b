"""Named sets of a list's options."""

from typing import Any

from pydantic import ValidationError, model_validator
from sqlalchemy import Connection
from typing_extensions import TypedDict

from app.engine.arrays import NO_INDICES
from app.errors import Conflict, Invalid, in_words
from app.service.lists.built_in import BUILT_IN_SCENARIOS
from app.service.lists.options import ranking_options, scenario
from app.service.lists.requests import Scenario
from app.service.replies import ResultFormatter
from app.service.runtime.loaded import LoadedDataset
from app.store.datasets import Dataset
from app.store.edit import editing

MAX_SCENARIOS = 200


class ScenarioReply(TypedDict):
    name: str
    options: dict[str, Any]


class ScenarioBody(Scenario):
    """A list's options, or a whole reply of `GET`."""

    @model_validator(mode="before")
    @classmethod
    def _from_reply(cls, given: Any) -> Any:
        is_reply = isinstance(given, dict) and given.keys() - {"name"} == {"options"}
        return given["options"] if is_reply else given


class Scenarios(TypedDict):
    results: list[ScenarioReply]
    built_in: list[ScenarioReply]
    """Those that no stored scenario has taken the place of."""


def describe(loaded: LoadedDataset, name: str) -> ScenarioReply:
    return {"name": name, "options": scenario(loaded, name)}


def every(loaded: LoadedDataset) -> Scenarios:
    stored = loaded.dataset.scenarios
    return {
        "results": [describe(loaded, name) for name in sorted(stored)],
        "built_in": [describe(loaded, name) for name in BUILT_IN_SCENARIOS if name not in stored],
    }


def check(loaded: LoadedDataset, options: Scenario) -> None:
    """Raises if the options could not be served, so that a mistake shows now and not on the page that uses them."""
    loaded.row(options.model)
    ResultFormatter(loaded, options.fields)
    ranking_options(loaded, options, "", NO_INDICES, options.boosts)


def require_fit_for_experiment(dataset: Dataset, name: str) -> None:
    """Raises if a scenario, as it has just been changed or deleted, cannot serve the experiment that runs on it."""
    if (experiment := dataset.running_experiments.get(name)) is None:
        return
    if (options := (BUILT_IN_SCENARIOS | dataset.scenarios).get(name)) is None:
        raise Conflict(f"An experiment is running on {name!r}. Finish or delete that first.")
    for variant, own in experiment["variants"].items():
        try:
            Scenario.model_validate(options | own)
        except ValidationError as error:
            cause = in_words(error, "option")
            raise Conflict(f"The variant {variant!r} of the experiment on {name!r} would fail: {cause}") from None


def store(connection: Connection, dataset: str, name: str, options: Scenario | None) -> None:
    """Stores a scenario, or deletes it if `options` is None."""
    with editing(connection, dataset, data=False) as edit:
        scenarios = edit.dataset.scenarios
        scenarios.pop(name, None)
        if options is not None:
            scenarios[name] = options.model_dump(exclude_unset=True)
        require_fit_for_experiment(edit.dataset, name)
        if len(scenarios) > MAX_SCENARIOS:
            raise Invalid(f"A dataset has at most {MAX_SCENARIOS} scenarios. Delete one.")
