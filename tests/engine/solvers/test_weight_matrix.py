import numpy as np
from scipy.sparse import random_array

from app.engine.solvers.weight_matrix import WeightMatrix


def test_it_reads_what_the_dense_matrix_holds_and_nothing_for_newer_items():
    matrix = random_array((60, 60), density=0.2, rng=0, format="csr")
    dense, rows, columns = np.pad(matrix.toarray(), (0, 5)), np.array([7, 62, 3, 50]), np.arange(62)[::-2]
    weights = np.array([2, 1, 0, -0.5])
    np.testing.assert_allclose(WeightMatrix(matrix).applied(rows, weights), weights @ dense[rows, :60], atol=1e-6)
    np.testing.assert_allclose(WeightMatrix(matrix).between(rows, columns), dense[rows][:, columns], atol=1e-6)
