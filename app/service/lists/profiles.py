"""A user's tastes and an item's make-up, by feature."""

import numpy as np
from typing_extensions import TypedDict

from app.engine.arrays import top
from app.engine.models.base import HasProfiles, Profile
from app.engine.models.content import Content
from app.errors import Invalid
from app.service.replies import Count
from app.service.runtime.loaded import LoadedDataset
from app.values import Strict


class ProfileOptions(Strict):
    model: str = "content"
    n: Count = 50


class Feature(TypedDict):
    name: str
    weight: float


class ProfileReply(TypedDict):
    model: str
    features: list[Feature]


def _model(loaded: LoadedDataset, name: str) -> HasProfiles:
    if not isinstance(model := loaded.model(name), HasProfiles):
        raise Invalid(f"The model {name!r} has no profiles. Use content or svd.")
    return model


def _reply(profile: Profile, options: ProfileOptions) -> ProfileReply:
    sizes = np.round(np.abs(profile.weights), 12)
    largest = top(sizes, np.flatnonzero(sizes), options.n).tolist()
    features: list[Feature] = [{"name": profile.names[k], "weight": float(profile.weights[k])} for k in largest]
    return {"model": options.model, "features": features}


def of_user(loaded: LoadedDataset, key: str, options: ProfileOptions) -> ProfileReply:
    query = loaded.state.query(loaded.user(key))
    return _reply(_model(loaded, options.model).user_profile(query, loaded.state), options)


def of_item(loaded: LoadedDataset, key: str, options: ProfileOptions) -> ProfileReply:
    item, model = loaded.item(key).position, _model(loaded, options.model)
    # A variant has attributes of its own, but all that is learned from histories is its product's.
    known_as = item if isinstance(model, Content) else loaded.state.product_of(item)
    return _reply(model.item_profile(known_as, loaded.state), options)
