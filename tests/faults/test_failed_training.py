from tests.faults.helpers import answers, ended, leftovers
from tests.support.servers import eventually

# Python loads this at the start of the trainer process. While the flag exists, one number of `svd` is NaN.
POISON = """
import os
from app.engine.registry import ALGORITHMS

sound = ALGORITHMS["svd"].fit

def fit(*arguments):
    fitted = sound(*arguments)
    if os.path.exists({flag!r}):
        fitted.arrays["sigma"][0] = float("nan")
    return fitted

ALGORITHMS["svd"].fit = fit
"""


def test_a_trainer_that_dies_or_gives_nan_leaves_the_last_model_serving(server, films, tmp_path):
    (flag := tmp_path / "poisoned").touch()
    (tmp_path / "sitecustomize.py").write_text(POISON.format(flag=str(flag)))
    server.start(PYTHONPATH=str(tmp_path))
    films.rate("r0", "alien", 3)
    before, trained = answers(films), films.get("/models/svd")["trained"]

    job = films.call("POST", "/train")
    eventually(server.children, pause=0.005)[0].kill()
    assert "training process died" in ended(films, job)["error"]["detail"]
    assert answers(films) == before

    assert "svd: Training failed: Training gave numbers that are not finite" in films.refusal(
        500, "POST", "/train", wait=True
    )
    assert films.get("/models/svd")["trained"] == trained
    assert films.results("/users/s0/recommendations", model="svd") == before[1]

    flag.unlink()
    assert "svd" in films.call("POST", "/train", wait=True)["result"]["trained"]
    assert films.get("/models/svd")["reason"] is None
    eventually(lambda: not leftovers(server.home))
