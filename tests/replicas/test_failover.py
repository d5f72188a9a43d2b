"""A database that has lost its last writes gives their versions and positions out again."""

import shutil

from tests.support.client import Dataset
from tests.support.postgres import cluster
from tests.support.servers import Server


def test_replicas_follow_a_failover_to_a_copy_that_is_behind(tmp_path):
    with (
        cluster() as postgres,
        Server(tmp_path / "a", tmp_path / "a.log") as a,
        Server(tmp_path / "b", tmp_path / "b.log") as b,
    ):
        shared = {"LIKEWISE_DATABASE_URL": postgres.url(tmp_path), "LIKEWISE_MODEL_STORE": str(tmp_path / "store")}
        first, second = (Dataset(server.start(**shared).client, "films") for server in (a, b))
        first.with_films().train()
        data, copy = postgres.folder / "data", postgres.folder / "copy"
        postgres.stop()
        shutil.copytree(data, copy)
        postgres.start()
        for k in range(3):
            first.rate("fan", f"lost-{k}", 5)
        first.train()
        assert "lost-0" in second.top("nobody", n=20)

        postgres.stop()
        shutil.rmtree(data)
        copy.rename(data)
        for path in (data, *data.rglob("*")) if postgres.owner else ():
            shutil.chown(path, postgres.owner)
        postgres.start()
        for k in range(20):
            first.rate("other", f"new-{k}", 5)
        for _ in range(2):
            for replica in (first, second):
                for listed in (replica.ids("/items", n=100), replica.top("nobody", n=100)):
                    assert {item for item in listed if item.startswith(("lost", "new"))} == {
                        f"new-{k}" for k in range(20)
                    }
            first.train()
        assert second.top("s0", model="item-knn")[0] == "jedi"
