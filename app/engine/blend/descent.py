"""Bounded L-BFGS that stops at a deadline."""

from collections.abc import Callable, Sequence

from app.engine.arrays import Floats
from app.engine.runtime.clock import working_time


def minimised(
    loss: Callable[[Floats], tuple[float, Floats]],
    start: Floats,
    bounds: Sequence[tuple[float, float | None]],
    iterations: int,
    deadline: float,
) -> Floats:
    # Only training needs it, and it slows every start.
    from scipy.optimize import minimize

    def stop_in_time(intermediate_result: object) -> None:
        if working_time() > deadline:
            raise StopIteration

    options = {"maxiter": iterations, "ftol": 1e-6}
    found: Floats = minimize(
        loss, start, method="L-BFGS-B", jac=True, bounds=bounds, callback=stop_in_time, options=options
    ).x
    return found
