"""Which items share their users: by regression, by cosine, and within orders."""

from app.engine.arrays import Sparse
from app.engine.models.ease import usual_regularization
from app.engine.signals.base import EASE_ITEMS, WIDE_BELOW, TrainingData
from app.engine.signals.item_to_item import ItemToItem
from app.engine.solvers.item_weights import basket_matrix, cosine_weights
from app.engine.solvers.regression import NormalisedEase

# The weights that are kept for each item.
EASE_WEIGHTS = 320
# EASE is worth its cost only if its items hold this share of the rows.
EASE_COVERAGE = 0.7
# The ridge penalty of a neighbor in a regression: a constant, and a share of its own sum of squares.
RIDGE, RIDGE_SHARE = 40.0, 0.7


class Ease(ItemToItem):
    """A regression of each of the commonest items on all the others."""

    name = "ease"
    weightings = {
        "all": 1,
        "rare": 0.3,
        "favorites": 1,
        "last-5": 0.3,
        "last-20": 0.3,
        "this-visit": 0.2,
        "recent": 0.3,
        "cart": 1.5,
        "dislikes": 1,
    }
    votes = {"all": 1.5, "favorites": 0.5, "last-5": 0.5, "recent": 0.5, "cart": 2, "dislikes": 1}

    @classmethod
    def item_weights(cls, data: TrainingData) -> Sparse | None:
        if data.ease_coverage < EASE_COVERAGE:
            return None
        liked = data.sampled_likes()
        return NormalisedEase(liked, EASE_ITEMS).item_weights(usual_regularization(liked), 0.5, EASE_WEIGHTS)


class NeighborRegression(ItemToItem):
    """A regression of every item on its nearest neighbors, for a catalog that is too wide for EASE."""

    name = "neighbor-regression"
    weightings = {"all": 0.7, "rare": 0.7, "favorites": 0.5, "last-1": 0.2, "last-5": 0.3, "recent": 0.3, "cart": 1}
    votes = {"all": 1, "rare": 0.7, "last-1": 0.3, "last-5": 0.5, "cart": 1}

    @classmethod
    def item_weights(cls, data: TrainingData) -> Sparse | None:
        if not 0 < data.ease_coverage < WIDE_BELOW:
            return None
        return data.cooccurrence.regression_weights(RIDGE + RIDGE_SHARE * data.cooccurrence.squares)


class Cosine(ItemToItem):
    name = "cosine"
    weightings = {
        "all": 0.3,
        "rare": 0.2,
        "favorites": 0.2,
        "last-1": 0.1,
        "last-5": 0.2,
        "this-visit": 0.1,
        "dislikes": 0.3,
    }
    votes = {"all": 0.2, "last-1": 0.1, "dislikes": 0.3}

    @classmethod
    def item_weights(cls, data: TrainingData) -> Sparse | None:
        return data.cooccurrence.cosine_weights() if data.liked.nnz else None


class Orders(ItemToItem):
    """The cosine over orders, in place of users."""

    name = "orders"
    weightings = {"all": 1, "this-visit": 0.5, "recent": 0.5, "cart": 4}
    votes = {"all": 0.5, "this-visit": 0.5, "cart": 2}

    @classmethod
    def item_weights(cls, data: TrainingData) -> Sparse | None:
        return cosine_weights(baskets, 60, data.budget) if (baskets := basket_matrix(data.state)).nnz else None
