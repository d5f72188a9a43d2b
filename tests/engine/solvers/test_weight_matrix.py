import numpy as np
import pytest
from scipy.sparse import random_array

from app.engine.kernels import MANY_ITEMS
from app.engine.solvers.weight_matrix import WeightMatrix


@pytest.mark.parametrize("size", [60, MANY_ITEMS])
def test_compiled_or_not_it_reads_what_the_dense_matrix_holds(size):
    matrix = random_array((size, size), density=0.2, rng=0, format="csr")
    dense, rows, columns, weights = matrix.toarray(), np.array([7, 3, 50]), np.arange(40)[::-2], np.array([2, 0, -0.5])
    np.testing.assert_allclose(WeightMatrix(matrix).applied(rows, weights), weights @ dense[rows], atol=1e-6)
    np.testing.assert_allclose(WeightMatrix(matrix).between(rows, columns), dense[rows][:, columns], atol=1e-6)
