import os
import subprocess
import sys

import pytest

from app.artifacts.installation import Installation
from app.settings import Settings
from tests.support.client import Dataset
from tests.support.servers import Commands, client_for, eventually, free_port, is_ready

# Polars reads the processor as it is imported, so its check is loaded first, and told that it has no AVX2.
WITHOUT_AVX2 = """
import importlib.util, pathlib, sys
file = pathlib.Path(importlib.util.find_spec("polars").origin).with_name("_cpu_check.py")
spec = importlib.util.spec_from_file_location("polars._cpu_check", file)
sys.modules[spec.name] = check = importlib.util.module_from_spec(spec)
spec.loader.exec_module(check)
flags = check._read_cpu_flags() | {"avx2": False}
check._read_cpu_flags = lambda: flags
from app.cli.main import main
main()
"""


@pytest.mark.parametrize("name", ["my%20home", "what? #1"])
def test_a_home_may_have_any_name(tmp_path, name):
    (events := tmp_path / "events.csv").write_text("user,item\nann,lamp\n")
    with Commands(tmp_path / name) as likewise:
        likewise.run("import", "shop", "--events", events)
        likewise.run("backup", backup := tmp_path / "backup.tar")
    with Commands(tmp_path / f"{name} again") as likewise:
        likewise.run("restore", backup)
        assert Dataset(likewise.serve(auto_train="false"), "shop").ids("/items") == ["lamp"]
    strays = {path.name for path in tmp_path.iterdir() if path.suffix not in (".csv", ".tar", ".log")}
    assert strays == {name, f"{name} again"}


def test_the_address_that_kubernetes_puts_in_the_port_variable_is_ignored(monkeypatch):
    from app.cli import main

    seen = []
    monkeypatch.setenv("LIKEWISE_PORT", "tcp://10.0.0.11:8000")
    monkeypatch.setattr(main, "cli", lambda: sys.exit(seen.append(os.environ.get("LIKEWISE_PORT"))))
    with pytest.raises(SystemExit):
        main.main()
    assert seen == [None]


def test_a_user_with_no_home_folder_keeps_compiled_code_in_the_home(tmp_path, monkeypatch):
    from numba.misc.appdirs import user_cache_dir

    monkeypatch.setattr(os, "environ", {"HOME": str(tmp_path / "none")})
    Installation(Settings(home=tmp_path)).close()
    assert user_cache_dir("numba") == str(tmp_path / "cache/numba")


@pytest.mark.skipif(os.uname().machine != "x86_64", reason="only these processors have AVX2")
def test_a_processor_without_avx2_gets_advice(likewise, tmp_path):
    (events := tmp_path / "events.csv").write_text("user,item\nann,lamp\n")
    command = [sys.executable, "-c", WITHOUT_AVX2, "import", "shop", "--events", events, "--home", likewise.home]
    ended = subprocess.run(command, capture_output=True, text=True, check=False)
    assert ended.returncode == 1
    [sentence] = ended.stderr.splitlines()
    assert sentence.startswith("Error: This processor lacks AVX2") and "polars[rtcompat]" in sentence


@pytest.mark.slow
@pytest.mark.skipif(os.uname().machine != "x86_64", reason="only these processors have AVX2")
def test_a_server_without_avx2_gives_the_same_advice(tmp_path):
    command = [sys.executable, "-c", WITHOUT_AVX2, "serve", "--open", "--port", str(port := free_port())]
    with subprocess.Popen([*command, "--home", tmp_path]) as server, client_for(port) as client:
        try:
            eventually(lambda: is_ready(client))
            (data := Dataset(client, "shop")).rate("ann", "lamp", 5)
            assert "lacks AVX2" in data.send("POST", "/imports", "user,item\nann,lamp", kind="events", wait=True).text
            assert "lacks AVX2" in data.send("GET", "/exports/ratings").text
        finally:
            server.terminate()
