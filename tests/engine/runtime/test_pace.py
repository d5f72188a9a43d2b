import numpy as np
import pytest

from app.engine.kernels import Kernel
from app.engine.kernels.item_weights import add_rows
from app.engine.pipeline import RankingOptions, recommend
from app.engine.runtime.pace import if_quick
from app.values import now
from tests.support.states import fitted, two_tastes


@pytest.mark.parametrize(("algorithm", "quick"), [("blend", True), ("popular", True), ("user-knn", False)])
def test_only_light_questions_are_answered_on_the_event_loop(algorithm, quick):
    state = two_tastes("stars")
    model = fitted(state, algorithm)

    def ask(**ranking):
        return recommend(model, state.query(0), state, RankingOptions(3, now(), np.array([0]), **ranking))

    expected = ask()
    assert if_quick(ask) == (expected if quick else None)
    assert if_quick(lambda: ask(diversity=0.5)) is None


def test_nothing_is_compiled_on_the_event_loop():
    kernel = Kernel(add_rows._function)
    assert (if_quick(kernel.load), kernel.is_loaded) == (None, False)
