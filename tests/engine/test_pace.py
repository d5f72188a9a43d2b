import numpy as np
import pytest

from app.engine.pace import if_quick
from app.engine.recommend import Wishes, recommend
from app.values import now
from tests.support.worlds import fitted, two_tastes


@pytest.mark.parametrize(("algorithm", "quick"), [("blend", True), ("popular", True), ("user-knn", False)])
def test_only_light_questions_are_answered_on_the_event_loop(algorithm, quick):
    world = two_tastes("stars")
    model = fitted(world, algorithm)

    def ask(**wishes):
        return recommend(model, world.subject(0), world, Wishes(3, now(), np.array([0]), **wishes))

    expected = ask()
    assert if_quick(ask) == (expected if quick else None)
    assert if_quick(lambda: ask(diversity=0.5)) is None
