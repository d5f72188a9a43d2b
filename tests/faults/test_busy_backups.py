import itertools
import shutil
import stat
import tarfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from app.artifacts import backups
from app.artifacts.installation import Installation
from app.errors import Invalid
from app.settings import Settings
from tests.faults.helpers import answers, query
from tests.support.client import Dataset
from tests.support.servers import Server


def test_a_backup_amid_writes_holds_one_moment(server, films, likewise, tmp_path):
    busy, target = Dataset(server.start().client, "busy"), tmp_path / "backup.tar"
    busy.rate("a", "0", 3)
    with ThreadPoolExecutor() as pool:
        command = pool.submit(likewise.run, "backup", target)
        for number in itertools.takewhile(lambda _: not command.done(), itertools.count(1)):
            busy.events(*({"user": user, "item": str(number), "type": "view"} for user in "ab"))
        assert "Saved busy, films" in command.result()
    assert stat.S_IMODE(target.stat().st_mode) == 0o600
    backups.restore(Settings(home=tmp_path / "new"), target)
    assert stat.S_IMODE((tmp_path / "new/likewise.db").stat().st_mode) == 0o600
    assert list(tmp_path.rglob("*.partial")) == []
    with Server(tmp_path / "new", server.log) as restored:
        assert answers(Dataset(restored.start(until="live").client, "films")) == answers(films)
        counts = Dataset(restored.client, "busy").get()["counts"]
    assert counts["events"] == 2 * (counts["items"] - 1) > 0


def test_files_that_go_while_the_database_is_copied_are_saved_whole(server, tmp_path, monkeypatch):
    files = {path.relative_to(server.home): path.read_bytes() for path in server.home.glob("models/*/*/*")}
    with closing(Installation(Settings(home=server.home))) as installation:
        copy_to = installation.database.copy_to
        monkeypatch.setattr(
            installation.database, "copy_to", lambda path: (copy_to(path), shutil.rmtree(installation.files.root))
        )
        backups.back_up(installation, tmp_path / "backup.tar")
    backups.restore(Settings(home=(new := tmp_path / "new")), tmp_path / "backup.tar")
    assert {path.relative_to(new): path.read_bytes() for path in new.glob("models/*/*/*")} == files != {}


def test_a_damaged_backup_is_refused_and_a_sound_one_ignores_an_old_log(server, films, tmp_path):
    with closing(Installation(Settings(home=server.home))) as installation:
        backups.back_up(installation, target := tmp_path / "backup.tar")
        with pytest.raises(Invalid, match="file of its own"):
            backups.back_up(installation, installation.settings.home / "likewise.db")
    with tarfile.open(target) as archive:
        members = archive.getmembers()
    whole, inside = target.read_bytes(), members[-1].offset_data + 5000
    for harmed in (whole[: members[3].offset], whole[:inside] + bytes([whole[inside] ^ 1]) + whole[inside + 1 :]):
        (tmp_path / "harmed.tar").write_bytes(harmed)
        with pytest.raises(Invalid, match="not a whole backup"):
            backups.restore(Settings(home=tmp_path / "new"), tmp_path / "harmed.tar")
        assert list((tmp_path / "new").iterdir()) == []

    server.start()
    films.rate("later", "jedi", 5)
    server.stop(kill=True)
    (server.home / "likewise.db").unlink()
    backups.restore(Settings(home=server.home), target)
    assert query(server.home, "PRAGMA integrity_check") == [("ok",)]
    assert query(server.home, "SELECT key FROM users WHERE key = 'later'") == []
