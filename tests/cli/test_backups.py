from tests.support.client import Dataset, without_list_ids
from tests.support.servers import running


def test_a_backup_made_while_serving_restores_to_the_same_answers(likewise, tmp_path):
    def answers(data):
        return [data.get(), *(data.get("/users/s0/recommendations", model=m, explain=True) for m in ("auto", "mine"))]

    likewise.home.mkdir()
    assert "nothing to back up" in likewise.run("backup", tmp_path / "backup.tar", status=1)
    with running(home=likewise.home, auto_train=False) as client:
        films = Dataset(client, "films").with_films().train()
        films.model("mine", "ease")
        likewise.run("backup", tmp_path / "backup.tar")
        expected = without_list_ids(answers(films))
        films.rate("s0", "jedi", 1)
        assert "never overwrites" in likewise.run("restore", tmp_path / "backup.tar", status=1)
    (tmp_path / "cut.tar").write_bytes((tmp_path / "backup.tar").read_bytes()[:20_000])
    assert "not a whole backup" in likewise.run("restore", tmp_path / "cut.tar", "--home", tmp_path / "new", status=1)
    likewise.run("restore", tmp_path / "backup.tar", "--home", tmp_path / "new")
    with running(home=tmp_path / "new", auto_train=False) as client:
        assert without_list_ids(answers(Dataset(client, "films"))) == expected
