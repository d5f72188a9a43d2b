"""A dataset's configuration as one document: its settings, its models' definitions and its scenarios.

The document holds only what someone has set, so that it stays the same as data comes and goes.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Annotated, Any

from pydantic import Field
from sqlalchemy import Connection
from typing_extensions import TypedDict

from app.artifacts import inference
from app.artifacts.installation import Installation
from app.engine.data.catalog import Catalog, UserIndex
from app.engine.data.interactions import Interactions
from app.engine.data.state import DatasetState
from app.engine.registry import BUILT_IN, Definition
from app.errors import CallerError, Conflict, Invalid, NotFound
from app.service.data.datasets import DeclaredSettings, change_settings
from app.service.lists import scenarios
from app.service.lists.requests import Scenario
from app.service.lists.scenarios import MAX_SCENARIOS
from app.service.models import definitions
from app.service.runtime.loaded import LoadedDataset
from app.service.service import Service
from app.store import attributes, datasets, models
from app.store.datasets import Dataset
from app.store.edit import Edit, editing
from app.store.models import MAX_MODELS, NEVER, ModelRow
from app.training.queue import request_training
from app.values import MAX_NAMES, AttributeType, Id, Name, Side, Strict

SIDES: tuple[Side, Side] = ("items", "users")
# How the document lists a model of imported factors. Its parameters are left out, as they come with the factors.
IMPORTED = Definition(algorithm="imported")


class Config(Strict):
    """A part that is left out stays as it is. What a part leaves out is deleted or goes back to its default."""

    settings: DeclaredSettings | None = None
    models: Annotated[dict[Name, Definition], Field(max_length=MAX_MODELS)] | None = None
    scenarios: Annotated[dict[Name, Scenario], Field(max_length=MAX_SCENARIOS)] | None = None
    inferred_types: Annotated[
        dict[Side, Annotated[dict[Id, AttributeType], Field(max_length=MAX_NAMES)]], Field(max_length=2)
    ] = {}
    """The undeclared attributes that the other parts name. A dataset that has no attributes yet starts with these."""


class ConfigReply(TypedDict):
    settings: dict[str, Any]
    models: dict[str, dict[str, Any]]
    scenarios: dict[str, dict[str, Any]]
    inferred_types: dict[str, dict[str, AttributeType]]


class Applying(Strict):
    dry_run: bool = False
    """Check the document and give the changes, but store nothing."""


class Change(TypedDict):
    path: str
    before: Any
    after: Any


class Applied(TypedDict):
    dry_run: bool
    created: bool
    """Whether the dataset did not exist."""
    changes: list[Change]
    job: str | None
    """The job that trains the new and changed models."""


def export(installation: Installation, name: str) -> ConfigReply:
    with installation.database.reading() as connection:
        return _document(connection, datasets.get(connection, name))


def _document(connection: Connection, dataset: Dataset) -> ConfigReply:
    settings, inferred = dataset.settings.model_dump(mode="json", exclude_defaults=True), {}
    for side in SIDES:
        types, declared = dataset.attribute_types[side], dataset.declared_attributes[side]
        if declared:
            settings[attributes.SETTING[side]] = {name: types[name] for name in declared}
        if used := (attributes.configured(Edit(connection, dataset), side) & types.keys()) - set(declared):
            inferred[side] = {name: types[name] for name in used}
    defined = {
        name: _portable(row.definition).model_dump(mode="json", exclude_defaults=True)
        for name, row in models.every(connection, dataset).items()
        if row.definition != BUILT_IN.get(name)
    }
    return ConfigReply(
        settings=_sorted(settings),
        models=_sorted(defined),
        scenarios=_sorted(dataset.scenarios),
        inferred_types=_sorted(inferred),
    )


def _portable(definition: Definition) -> Definition:
    return IMPORTED if definition.algorithm == IMPORTED.algorithm else definition


def _sorted(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _sorted(value[key]) for key in sorted(value)}
    return list(map(_sorted, value)) if isinstance(value, list) else value


def apply(service: Service, name: str, config: Config, dry_run: bool) -> Applied:
    applied, unused = service.submit(_apply, name, service.installation, config, dry_run).result()
    service.trainer.wake()
    for files in unused:
        service.installation.files.remove(files)
    return applied


def _apply(
    connection: Connection, name: str, installation: Installation, config: Config, dry_run: bool
) -> tuple[Applied, list[str]]:
    """Also returns the files of the deleted models. A dry run makes every change, and then takes them back."""
    with connection.begin_nested() as savepoint:
        existing = datasets.find(connection, name)
        before = _document(connection, existing or Dataset(0, name))
        unused, changed = _store(connection, name, config)
        changes = list(_changes(before, _document(connection, datasets.get(connection, name))))
        applied = Applied(dry_run=dry_run, created=existing is None, changes=changes, job=None)
        if dry_run or (existing and not changes):
            savepoint.rollback()
            return applied, []
        if changed:
            applied["job"] = request_training(connection, installation, name, background=True).id
    return applied, unused


def _changes(before: Any, after: Any) -> Iterator[Change]:
    for part in after:
        for name in sorted(before[part].keys() | after[part].keys()):
            # The inferred types follow from the other parts and the data.
            if (old := before[part].get(name)) != (new := after[part].get(name)) and part != "inferred_types":
                yield Change(path=f"{part}.{name}", before=old, after=new)


def _store(connection: Connection, name: str, config: Config) -> tuple[list[str], list[str]]:
    """Returns the files of the deleted models, and the names of the models that need training."""
    with editing(connection, name, create=True, data=False) as edit:
        dataset, unused, changed = edit.dataset, [], []
        stored, rows = dataset.scenarios, models.every(connection, dataset)
        old_types = dict(dataset.attribute_types["items"])
        _expect_attributes(edit, config)
        if config.scenarios is not None:
            # The old filters must not stand in the way of a new type.
            dataset.scenarios = {}
        if config.settings:
            with _within("settings"):
                change_settings(edit, config.settings, replacing=True)
        if config.scenarios is not None:
            dataset.scenarios = {
                key: options.model_dump(exclude_unset=True) for key, options in config.scenarios.items()
            }
            for tested in dataset.running_experiments:
                scenarios.require_fit_for_experiment(dataset, tested)
        if config.models is not None:
            wanted = BUILT_IN | config.models
            for row in rows.values():
                if _portable(row.definition) == IMPORTED and (
                    row.name not in wanted or _portable(wanted[row.name]) != IMPORTED
                ):
                    raise Conflict(
                        f"The model {row.name!r} holds imported factors, which could not be brought back. Keep it in "
                        'the document as {"algorithm": "imported"}, or delete it first.'
                    )
                if row.name not in wanted:
                    unused += definitions.remove(edit, row.name)
            changed = [key for key in wanted if _define(edit, rows.get(key), key, wanted[key])]
        is_retyped = dataset.attribute_types["items"] != old_types
        _check(
            edit, changed, [key for key, value in dataset.scenarios.items() if is_retyped or value != stored.get(key)]
        )
    return unused, changed


def _expect_attributes(edit: Edit, config: Config) -> None:
    """Adds the `inferred_types` if no data has brought attributes yet. After that, an unknown one is a mistake."""
    for side, types in config.inferred_types.items():
        known = edit.dataset.attribute_types[side]
        if (missing := types.keys() - known.keys()) and known.keys() <= attributes.configured(edit, side):
            attributes.adopt(edit, side, {name: types[name] for name in sorted(missing)}, may_retype=False)
            edit.dataset.data_version = edit.dataset.version


def _define(edit: Edit, row: ModelRow | None, name: str, definition: Definition) -> bool:
    """Returns whether the definition is new. The old files serve until it is trained."""
    if row and _portable(row.definition) == _portable(definition):
        return False
    definitions.call_off_jobs(edit, name)
    row = row or ModelRow(name, definition)
    row = replace(row, definition=_portable(definition), reason=None, attempted_version=NEVER, held=False)
    models.save(edit.connection, edit.dataset, row)
    return True


def _check(edit: Edit, changed_models: list[str], changed_scenarios: list[str]) -> None:
    """Checks models and scenarios as their own routes do, against an empty dataset with these attributes."""
    dataset, rows, users = edit.dataset, models.every(edit.connection, edit.dataset), UserIndex()
    users.types = dataset.attribute_types["users"]
    policy = inference.policy_of(dataset, inference.Inferred())
    state = DatasetState.of(Catalog(dataset.attribute_types["items"]), users, policy, Interactions.empty())
    for name in changed_models:
        if rows[name].definition != IMPORTED:
            with _within(f"models.{name}"):
                definitions.check(rows[name].definition, state)
    for name in changed_scenarios:
        with _within(f"scenarios.{name}"):
            scenarios.check(LoadedDataset(dataset, state, rows, {}, {}, 0), Scenario(**dataset.scenarios[name]))


@contextmanager
def _within(path: str) -> Iterator[None]:
    """Says which part of the document a refusal is about."""
    try:
        yield
    except CallerError as problem:
        raise (Invalid if isinstance(problem, NotFound) else type(problem))(f"{path}: {problem.detail}") from None
