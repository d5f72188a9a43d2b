import numpy as np
import pytest

from app.engine.kernels import Kernel
from app.engine.kernels.links import add_rows
from app.engine.ranking.recommend import Wishes, recommend
from app.engine.runtime.pace import if_quick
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


def test_nothing_is_compiled_on_the_event_loop():
    kernel = Kernel(add_rows._function)
    assert (if_quick(kernel.load), kernel.is_loaded) == (None, False)
