"""What a release stored opens, whole, with today's code. `record.py` had the release itself write each fixture."""

import json
import shutil
import sqlite3
import tarfile
from contextlib import closing
from pathlib import Path

import pytest
from sqlalchemy import JSON, MetaData, insert

from app.artifacts.installation import Installation
from app.settings import Settings
from app.store.migrate import migrate
from tests.support import servers
from tests.support.client import Dataset
from tests.support.servers import running

RELEASES = sorted(file.parent for file in Path(__file__).parent.glob("*/answers.json"))


def assert_holds(now, then, place):
    """Today's reply may have more fields."""
    if isinstance(then, dict):
        for name in then.keys() - {"next_cursor"}:
            assert_holds(now[name], then[name], f"{place} {name}")
    elif isinstance(then, list):
        assert len(now) == len(then), place
        for pair in zip(now, then, strict=True):
            assert_holds(*pair, place)
    else:
        assert now == (pytest.approx(then, rel=1e-5) if isinstance(then, float) else then), place


def copy_unmigrated(file, home, url):
    """Puts the rows into another database at the release's own schema, so that the migrations run there."""
    with (
        closing(sqlite3.connect(file)) as source,
        closing(Installation(Settings(home=home, database_url=url))) as target,
    ):
        source.row_factory = sqlite3.Row
        migrate(target.database, target.locks, source.execute("SELECT * FROM alembic_version").fetchone()[0])
        with target.database.writing() as connection:
            (schema := MetaData()).reflect(connection)
            for table in schema.tables.values():
                connection.execute(table.delete())
                documents = {column.name for column in table.c if isinstance(column.type, JSON)}
                for row in map(dict, source.execute(f"SELECT * FROM {table.name}")):
                    values = {k: json.loads(v) if k in documents else v for k, v in row.items() if v is not None}
                    connection.execute(insert(table).values(values))
            connection.exec_driver_sql("SELECT setval(pg_get_serial_sequence('datasets', 'id'), max(id)) FROM datasets")


@pytest.mark.parametrize("origin", ["home", "home without model files", "backup"])
@pytest.mark.parametrize("release", RELEASES, ids=lambda folder: folder.name)
def test_everything_that_a_release_stored_is_found(release, origin, likewise):
    home, answers = likewise.home, json.loads((release / "answers.json").read_bytes())
    if origin == "backup":
        likewise.run("restore", release / "backup.tar", database_url="")
        if url := servers.database_for(home):
            likewise.run("move", url, database_url="")
    else:
        with tarfile.open(release / "home.tar.gz") as archive:
            archive.extractall(home.parent, filter="data")
        if url := servers.database_for(home):
            copy_unmigrated(home / "likewise.db", home, url)
        if origin != "home":
            shutil.rmtree(home / "models")
    # The changelog names these: the first release counted each like a purchase.
    for name, weight in {"Product Viewed": 0.25, "product-viewed": 0.25, "dislike ": -1}.items():
        answers["replies"]["/v1/datasets/shop"]["event_types"][name]["weight"] = weight
    # It names this too: `together` scores in another way, and still lists the same item.
    del answers["replies"]["/v1/datasets/shop/users/bob/recommendations?model=pairs&n=1"]["results"][0]["score"]
    keys = {scope: {"Authorization": f"Bearer {key}"} for scope, key in answers["keys"].items()}

    with running(home=home, auto_train=False) as client:
        client.headers.update(keys["admin"])
        for path, then in answers["replies"].items():
            reply = client.get(path).raise_for_status()
            assert_holds(reply.text if isinstance(then, str) else reply.json(), then, path)
        for name, models in answers["models"].items():
            data = Dataset(client, name)
            for then in models:
                assert_holds(
                    data.get(f"/models/{then['name']}"),
                    {field: then[field] for field in ("name", "algorithm", "params")},
                    name,
                )
                if then["trained"]:
                    data.top("anyone", model=then["name"])

        event = [{"user": "new", "item": "tea", "type": "purchase"}]
        callers = [("write", "shop"), ("write", "films"), ("read", "shop")]
        posts = (client.post(f"/v1/datasets/{name}/events", json=event, headers=keys[scope]) for scope, name in callers)
        assert [reply.status_code for reply in posts] == [200, 403, 403]
        assert Dataset(client, "shop").train().history("new") == [("tea", "purchase", 1)]


def test_there_is_a_fixture_of_the_first_release():
    assert "c3bbefb" in [folder.name for folder in RELEASES]
