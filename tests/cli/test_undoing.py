import pytest


@pytest.mark.slow
def test_an_import_is_listed_and_undone(likewise, tmp_path):
    (file := tmp_path / "ratings.csv").write_text("user_id,item_id,rating\nann,lamp,4\n")
    likewise.run("import", "shop", "--ratings", file)
    [line] = likewise.run("imports", "shop").splitlines()
    assert "ratings.csv (1 ratings)" in line
    assert "undone" in likewise.run("undo", "shop", line.split()[0])
    assert likewise.run("export", "shop", "ratings").splitlines() == ["user_id,item_id,rating,timestamp"]
