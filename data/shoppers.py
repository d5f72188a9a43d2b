"""Simulated shoppers with known tastes, who look less often at the later places of a list."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from app.engine.arrays import Floats, Mask


class Response(NamedTuple):
    """For each place of the lists, whether its item was clicked, and whether it was then bought."""

    clicked: Mask
    bought: Mask


class Shoppers:
    """`tastes[user, item]` is the chance that the user clicks the item once they have looked at it.

    A shopper looks at place p, counted from 1, with a chance of 1 / p ** `position_bias`, and buys a share `conversion`
    of what they click. They remember nothing from one list to the next.

    The methods take one user's number and a list of item numbers, or many users and a row of items for each.
    """

    def __init__(self, tastes: Floats, seed: int, position_bias: float = 1.0, conversion: float = 0.1) -> None:
        self.tastes, self.position_bias, self.conversion = tastes, position_bias, conversion
        self._random = np.random.default_rng(seed)

    def click_chances(self, users: ArrayLike, lists: ArrayLike) -> Floats:
        items = np.asarray(lists, np.intp)
        looks = np.arange(1.0, items.shape[-1] + 1) ** -self.position_bias
        chances: Floats = self.tastes[np.asarray(users, np.intp)[..., None], items] * looks
        return chances

    def respond(self, users: ArrayLike, lists: ArrayLike) -> Response:
        chances = self.click_chances(users, lists)
        draws = self._random.random(chances.shape)
        return Response(draws < chances, draws < chances * self.conversion)


def invent_tastes(users: int, items: int, seed: int, kinds: int = 8) -> Floats:
    """Each item is of one kind and more or less famous. Each user likes a few kinds, and is more or less keen."""
    random = np.random.default_rng(seed)
    liking = random.dirichlet(np.full(kinds, 0.3), users)[:, random.integers(kinds, size=items)]
    keenness, fame = random.lognormal(0, 0.4, (users, 1)), random.lognormal(0, 0.5, items)
    tastes: Floats = -np.expm1(-0.2 * keenness * fame * (0.02 + liking))
    return tastes
