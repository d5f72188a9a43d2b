import itertools
import os
import shutil

import numpy as np
import pytest

from app.artifacts.files import FORMAT, MANIFEST, MAPPED_FROM_BYTES, Damaged, Files
from tests.faults.helpers import answers, no_job_runs, query
from tests.support.client import Dataset
from tests.support.servers import eventually


def flip(file, at=-1):
    """In place, so that a process which has mapped the file sees it."""
    file.chmod(0o600)
    with file.open("r+b") as opened:
        opened.seek(at, os.SEEK_END if at < 0 else os.SEEK_SET)
        byte = opened.read(1)[0]
        opened.seek(-1, os.SEEK_CUR)
        opened.write(bytes([byte ^ 0x41]))


def cut(file):
    file.chmod(0o600)
    os.truncate(file, file.stat().st_size - 8)


def published(home):
    names = query(home, "SELECT snapshot FROM datasets UNION SELECT files FROM models")
    return {home / "models" / name for (name,) in names if name}


def test_a_change_to_any_byte_of_a_folder_is_noticed(tmp_path):
    name = Files(tmp_path).write("uid", "model", {"positions": np.arange(4)}, {"mean": 3.25})
    for file in (tmp_path / name).iterdir():
        for at in range(file.stat().st_size):
            flip(file, at)
            with pytest.raises(Damaged):
                Files(tmp_path).read(name)
            flip(file, at)
    assert Files(tmp_path).read(name)[1] == {"mean": 3.25}


def test_damage_is_never_served_and_is_mended_at_a_start_and_while_serving(server, films):
    server.start()
    before, history, damaged = answers(films), films.history("r5"), published(server.home)
    server.stop()
    harms = itertools.cycle([flip, cut, os.unlink])
    for folder in sorted(damaged):
        next(harms)(max(folder.iterdir(), key=lambda file: file.stat().st_size))
    server.start(until="live")
    assert films.history("r5") == history
    early = films.send("GET", "/users/s0/recommendations", model="svd")
    assert early.status_code == 409 or early.json()["results"] == before[1]
    eventually(lambda: not published(server.home) & damaged and no_job_runs(server.home))
    assert answers(films) == before

    damaged = published(server.home)
    for folder in damaged:
        for file in folder.iterdir():
            flip(file)
    assert answers(films) == before
    shutil.rmtree(min(damaged), ignore_errors=True)
    eventually(lambda: films.top("s0", model="svd") and not published(server.home) & damaged)
    eventually(lambda: no_job_runs(server.home))
    assert answers(films) == before


def test_a_mapped_snapshot_that_is_written_to_is_dropped_and_rebuilt(server):
    data, rows = Dataset(server.start().client, "large"), MAPPED_FROM_BYTES // 8
    data.load("ratings", "user,item,rating\n" + "".join(f"u{k // 256},i{k % 256},4\n" for k in range(rows)))
    history = data.history(last := f"u{(rows - 1) // 256}")
    [(name,)] = query(server.home, "SELECT snapshot FROM datasets WHERE name = 'large'")
    flip(server.home / "models" / name / "value.npy")
    eventually(lambda: "Files of large are missing or damaged" in server.log.read_text())
    assert (data.history(last), data.get(f"/users/{last}")["mean"]) == (history, 4)
    eventually(lambda: server.home / "models" / name not in published(server.home))


def test_files_of_an_older_format_are_rebuilt_with_no_word_of_damage(server):
    server.start()
    for folder in (older := published(server.home)):
        text = (folder / MANIFEST).read_text().replace(f'"format":{FORMAT}', f'"format":{FORMAT - 1}')
        (folder / "older").write_text(text)
        (folder / "older").replace(folder / MANIFEST)
    eventually(lambda: not published(server.home) & older)
    assert "Files of films are from an earlier version" in (log := server.log.read_text()) and "damaged" not in log
