"""Factors that were computed elsewhere."""

from typing import Annotated

import numpy as np
from pydantic import Field

from app.engine.arrays import Floats, Ints, Mask
from app.engine.data.evidence import Evidence
from app.engine.data.query import Query
from app.engine.data.state import DatasetState
from app.engine.fitting import CannotTrain, FitContext, Fitted, Params
from app.engine.models.factors import Center, FactorModel
from app.errors import Invalid

MAX_FACTORS = 1000


class ImportedParams(Params):
    singular_values: Annotated[list[Annotated[float, Field(gt=0)]], Field(max_length=MAX_FACTORS)] | None = None
    """None for folded factors."""
    center: Center = "none"
    """What the factors describe, which is how a user with no given factors is folded in."""

    def check(self, state: DatasetState) -> None:
        raise Invalid("An imported model is made by sending its factors: PUT …/models/{name}/factors.")


class Imported(FactorModel):
    """A user whose factors were imported keeps them. Any other history is folded in by least squares."""

    algorithm = "imported"
    Parameters = ImportedParams
    learns_from_history = False

    @classmethod
    def fit_scores(cls, params: ImportedParams, state: DatasetState, context: FitContext) -> Fitted:
        if (given := context.given) is None:
            raise CannotTrain("No factors are stored for this model. Send them again.")
        width = given.item_factors.shape[1]
        items = np.zeros((max(len(state.catalog), int(given.items.max()) + 1), width))
        items[given.items] = given.item_factors
        sigma = np.array(params.singular_values or [1.0] * width)
        arrays = {
            "sigma": sigma,
            "items": items,
            "described": np.isin(np.arange(len(items)), given.items),
            "unmixing": sigma[:, None] ** 2 * np.linalg.pinv((items * sigma).T @ (items * sigma)),
            "users": given.users,
            "user_factors": given.user_factors,
        }
        return Fitted(arrays | state.baseline.packed(), {"center": params.center if state.has_ratings else "neutral"})

    def folded_in(self, evidence: Evidence) -> Floats:
        factors: Floats = super().folded_in(evidence) @ self.fitted.arrays["unmixing"]
        return factors

    def user_factors(self, query: Query) -> Floats | None:
        users = self.fitted.arrays["users"]
        if (
            query.user is not None
            and (row := np.searchsorted(users, query.user)) < len(users)
            and users[row] == query.user
        ):
            given: Floats = self.fitted.arrays["user_factors"][row]
            return given
        return super().user_factors(query)

    def everyones_factors(self, state: DatasetState) -> tuple[Floats, Mask]:
        users, (folded, known) = self.fitted.arrays["users"], super().everyones_factors(state)
        more = max(int(users.max(initial=-1)) + 1 - len(folded), 0)
        factors, known = np.pad(folded, ((0, more), (0, 0))), np.pad(known, (0, more))
        factors[users], known[users] = self.fitted.arrays["user_factors"], True
        return factors, known

    def without_given_users(self, users: Ints) -> Ints:
        return users[~np.isin(users, self.fitted.arrays["users"])]
