import numpy as np
from scipy.sparse import random_array

from app.engine.solvers import least_squares


def test_the_compiled_steps_reach_the_exact_solution():
    random = np.random.default_rng(0)
    pattern = random_array((70, 40), density=0.2, rng=random, format="csr")
    fixed = random.standard_normal((40, 6), np.float32)
    problem = (pattern, pattern.data, random.standard_normal(pattern.nnz), random.random(6), np.ones(70), fixed)
    exact, stepped = np.zeros((2, 70, 6), np.float32)
    _, weights, targets, diagonal, ridge, _ = problem
    for row in range(70):
        own = slice(*pattern.indptr[row : row + 2])
        vectors = fixed[pattern.indices[own]]
        matrix = np.diag(diagonal + ridge[row]) + vectors.T @ np.diag(weights[own]) @ vectors
        exact[row] = np.linalg.solve(matrix, targets[own] @ vectors)
    for _ in range(15):
        least_squares.solve_rows(*problem, stepped)
    assert np.abs(exact).max() > 0.5
    np.testing.assert_allclose(stepped, exact, atol=1e-4)
