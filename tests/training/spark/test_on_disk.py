import numpy as np
from scipy.sparse import random_array

from app.training.spark import on_disk


def test_matrices_on_disk_equal_those_in_memory(tmp_path, monkeypatch):
    monkeypatch.setattr(on_disk, "ENTRIES_AT_ONCE", 17)
    matrix = random_array((60, 9), density=0.2, format="csr", rng=0)
    whole = on_disk.stacked(tmp_path, [matrix[:0], matrix[:25], matrix[25:]], matrix.nnz, 9)
    for ours, expected in ((whole, matrix), (on_disk.transposed(tmp_path, whole), matrix.T.tocsr())):
        for part in ("shape", "indptr", "indices", "data"):
            np.testing.assert_array_equal(getattr(ours, part), getattr(expected, part))
