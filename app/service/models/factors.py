"""Reading a model's factors, and taking in factors that were computed elsewhere."""

from dataclasses import replace
from typing import Annotated, Any, Literal, NotRequired, Self

import numpy as np
from pydantic import Field, model_validator
from sqlalchemy import Connection
from typing_extensions import TypedDict

from app.engine.arrays import Floats, padded
from app.engine.models.factors import Center, FactorModel
from app.engine.models.imported import MAX_FACTORS
from app.engine.pipeline import MODEL, RankingOptions, Source, rank
from app.engine.registry import Definition
from app.engine.scoring import ExhaustiveScorer
from app.errors import Invalid, NotFound
from app.service.replies import Count, Details, Listing, Ranked, ResultFormatter, WithFields
from app.service.runtime.loaded import LoadedDataset
from app.store import erasures, factors, jobs, models
from app.store.edit import editing
from app.store.jobs import Job
from app.store.models import NEVER, ModelRow
from app.values import Id, Number, Strict, now

MAX_UPLOADED_ROWS = 5_000_000
Row = Annotated[list[Number], Field(min_length=1, max_length=MAX_FACTORS)]
# The API counts the rows as it reads them. The command, which reads local files, takes any number.
Rows = Annotated[dict[Id, Row], Field(json_schema_extra={"maxProperties": MAX_UPLOADED_ROWS})]


class FactorsBody(Strict):
    singular_values: Annotated[list[Annotated[Number, Field(gt=0)]], Field(max_length=MAX_FACTORS)] | None = None
    """Leave them out if they are folded into the factors."""
    users: Rows = {}
    items: Annotated[Rows, Field(min_length=1)]

    @model_validator(mode="after")
    def _equally_long(self) -> Self:
        self.require_equal_rows()
        return self

    def require_equal_rows(self) -> None:
        width = len(next(iter(self.items.values())) if self.singular_values is None else self.singular_values)
        for side, rows in (("item", self.items), ("user", self.users)):
            for key, row in rows.items():
                if len(row) != width:
                    raise ValueError(f"the {side} {key!r} has {len(row)} factors, where {width} are expected")


class FactorsOrigin(Strict):
    center: Center = "none"
    """What the factors describe, as in `svd`. Users with no given factors are folded in that way."""


class FactorsForm(Strict):
    form: Literal["explicit", "folded"] = "explicit"
    """`folded` multiplies both sides by the root of each singular value, and leaves those out."""


class FactorsReply(TypedDict):
    singular_values: NotRequired[list[float]]
    users: dict[str, list[float]]
    items: dict[str, list[float]]


class FactorItemOptions(WithFields):
    n: Count = 10
    order: Literal["desc", "asc"] = "desc"
    """`desc` starts with the items that express the factor most."""


class MapOptions(WithFields):
    x: int = 1
    """The factor across, from 1."""
    y: int = 2
    """The factor up."""
    n: Count = 300


class Placed(Details):
    id: str
    x: float
    y: float


class FactorMap(TypedDict):
    singular_values: list[float]
    results: list[Placed]


def _column(model: FactorModel, name: str, factor: int) -> Floats:
    if not 1 <= factor <= len(model.sigma):
        raise NotFound(f"The model {name!r} has factors 1 to {len(model.sigma)}.")
    return model.items[:, factor - 1]


def _model(loaded: LoadedDataset, name: str) -> FactorModel:
    if not isinstance(model := loaded.model(name), FactorModel):
        raise Invalid(f"The model {name!r} has no factors. Use svd.")
    return model


def export(loaded: LoadedDataset, name: str, options: FactorsForm) -> Any:
    """A model's factors as a `FactorsReply`, whose rows are arrays."""
    model, state = _model(loaded, name), loaded.state
    scale = np.sqrt(model.sigma) if options.form == "folded" else 1.0
    user_factors, known = model.everyones_factors(state)
    users = zip(state.user_index.users, known, user_factors * scale, strict=False)
    items = zip(state.catalog.items, model.described, model.items * scale, strict=False)
    return {
        **({"singular_values": model.sigma.tolist()} if options.form == "explicit" else {}),
        "users": {user.key: row for user, has, row in users if has and user.key is not None},
        "items": {item.key: row for item, has, row in items if has and not item.deleted},
    }


def items_of(loaded: LoadedDataset, name: str, factor: int, options: FactorItemOptions) -> Listing[Ranked]:
    model, formatter = _model(loaded, name), ResultFormatter(loaded, options.fields)
    sign = 1 if options.order == "desc" else -1
    scores = np.where(model.described, sign * _column(model, name, factor), np.nan)
    ranked = rank([Source(MODEL, ExhaustiveScorer(scores))], loaded.state, RankingOptions(options.n, now()))
    return {"results": [formatter.item(entry.item, score=sign * entry.score) for entry in ranked]}


def map_of(loaded: LoadedDataset, name: str, options: MapOptions) -> FactorMap:
    model, formatter = _model(loaded, name), ResultFormatter(loaded, options.fields)
    x, y = (_column(model, name, factor) for factor in (options.x, options.y))
    user_counts = np.where(model.described, padded(loaded.state.item_stats.user_counts, len(x)), np.nan)
    ranked = rank([Source(MODEL, ExhaustiveScorer(user_counts))], loaded.state, RankingOptions(options.n, now()))
    results = [formatter.item(entry.item, x=float(x[entry.item]), y=float(y[entry.item])) for entry in ranked]
    return {"singular_values": model.sigma.tolist(), "results": results}


def store(connection: Connection, dataset: str, name: str, body: FactorsBody, origin: FactorsOrigin) -> Job:
    """Stores uploaded factors, and returns the job that makes them a model. Until it ends, the old model serves."""
    params = {"singular_values": body.singular_values, "center": origin.center}
    definition = Definition(algorithm="imported", params=params)
    with editing(connection, dataset, create=True) as edit:
        row = models.every(connection, edit.dataset).get(name) or ModelRow(name, definition)
        models.save(connection, edit.dataset, replace(row, definition=definition, attempted_version=NEVER, held=False))
        factors.remove(connection, edit.dataset, name)
        factors.store(edit, name, "items", body.items)
        gone = erasures.still_gone(edit, list(body.users))
        factors.store(edit, name, "users", {user: row for user, row in body.users.items() if user not in gone})
    return jobs.add(connection, Job(dataset, "model", {"name": name}))
