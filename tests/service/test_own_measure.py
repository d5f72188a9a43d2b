from tests.support.client import Dataset


def test_an_installed_package_can_add_a_measure(likewise, tmp_path, monkeypatch):
    (tmp_path / "mine.py").write_text("def agreement(x, y):\n    return float((abs(x - y) <= 1).mean())\n")
    (info := tmp_path / "mine-1.dist-info").mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: mine\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[likewise.measures]\nagreement = mine:agreement\n")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    data = Dataset(likewise.serve(forked=False, auto_train="false"), "d")
    data.load("ratings", "user,item,rating\na,x,5\na,y,1\nb,x,4\nb,y,4\nb,z,2\nc,x,5\nc,z,5")
    data.load("items", "item,red,big\nx,1,1\ny,1,0\nz,0,1")
    assert data.get("/users/a/similarity/b", measure="agreement")["value"] == 0.5
    data.model("users", "user-knn", "textbook", measure="agreement", min_overlap=1)
    assert data.results("/users/a/predictions", model="users", item="z")[0]["rating"] == (0.5 * 2 + 5) / 1.5
    data.model("content", "content", "textbook", measure="agreement", aggregate="mean", rating_weight="none")
    [best] = data.results("/users/a/recommendations", model="content", explain=True)
    assert (best["score"], best["reasons"]) == (1, [{"kind": "feature", "id": "big", "contribution": 1}])
