import stat
import threading
from concurrent.futures import ThreadPoolExecutor

from app.artifacts import key_file


def test_of_those_who_start_at_once_one_makes_the_key_and_all_read_it(tmp_path):
    file, together = tmp_path / "api-key", threading.Barrier(8)

    def start(_):
        together.wait()
        return key_file.make_if_missing(file), key_file.read(file)

    with ThreadPoolExecutor(8) as pool:
        made, keys = zip(*pool.map(start, range(8)), strict=True)
    assert (sum(made), set(keys)) == (1, {file.read_text().strip()})


def test_what_a_killed_start_left_is_replaced_by_a_private_file(tmp_path):
    for name in ("api-key", ".api-key.partial"):
        (tmp_path / name).touch(mode=0o644)
    assert key_file.make_if_missing(file := tmp_path / "api-key")
    assert key_file.read(file)
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
