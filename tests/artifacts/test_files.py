import numpy as np

from app.artifacts.files import Files


def test_only_its_own_folders_are_ever_listed_for_removal(tmp_path):
    files = Files(tmp_path)
    own = files.write("0123456789abcdef", "model", {"a": np.zeros(1)}, {})
    (tmp_path / "mine/my-notes").mkdir(parents=True)
    assert files.names() == {own}
