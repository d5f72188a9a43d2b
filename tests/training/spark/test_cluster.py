import signal
import subprocess
import venv
from contextlib import ExitStack

import psutil
import pytest

from tests.support.client import Dataset, explained
from tests.support.servers import COMMAND, eventually

pytestmark = pytest.mark.slow


def test_executors_without_likewise_are_named_as_the_cause(master, likewise, tmp_path, monkeypatch):
    (tmp_path / "views.csv").write_text("user,item\na,x\na,y\nb,x\n")
    likewise.run("import", "shop", "--events", tmp_path / "views.csv")
    venv.create(tmp_path / "bare")
    monkeypatch.setenv("PYSPARK_PYTHON", str(tmp_path / "bare/bin/python"))
    command = [COMMAND, "train", "shop", "--home", likewise.home, "--spark", master]
    run = subprocess.run(command, capture_output=True, text=True, check=False)
    assert run.returncode == 1
    assert "The executors need Likewise installed" in " ".join(run.stderr.split())
    assert "Traceback" not in run.stderr


def test_a_running_server_serves_what_the_command_publishes(master, likewise, tmp_path):
    films = Dataset(likewise.serve(auto_train="false"), "films").with_films()
    plots = {"star-wars": "ships lasers galaxy", "jedi": "galaxy lasers ships", "amelie": "love letters paris"}
    films.call("PUT", "", {"item_attributes": {"plot": "text"}})
    for item, plot in plots.items():
        films.call("PATCH", f"/items/{item}", {"attributes": {"plot": plot}})
    words = 'words={"algorithm": "content", "params": {"text": "word2vec", "attributes": ["plot"]}}'
    (staging := tmp_path / "my staging").mkdir()
    output = likewise.run("train", "films", "--spark", master, "--staging", staging, "--define", words)
    assert "Trained: item-knn, auto, words, als\nLeft to the usual trainer: popular" in output
    assert not list(staging.iterdir())

    films.rate("new", "star-wars", 5)
    for model, likely in {
        "auto": {"empire", "jedi", "alien"},
        "als": {"empire", "jedi", "alien"},
        "item-knn": {"empire", "jedi", "alien"},
        "words": {"jedi"},
    }.items():
        assert films.get(f"/models/{model}")["trained"]["spark"]
        [best] = films.results("/users/new/recommendations", model=model, n=1, explain=True)
        assert (best["id"] in likely, best["source"]) == (True, model)
        # Word vectors have more components than a reply has reasons.
        assert model == "words" or explained(best) == pytest.approx(best["score"], abs=1e-5)
    assert "als" in films.call("POST", "/train", wait=True)["result"]["trained"]


@pytest.fixture
def long_run(likewise, tmp_path):
    """Starts the command, and returns once it has launched Spark."""
    (tmp_path / "views.csv").write_text("user,item\n" + "".join(f"u{k % 9},i{k % 7}\n" for k in range(30)))
    likewise.run("import", "shop", "--events", tmp_path / "views.csv")
    endless = 'als={"algorithm": "als", "params": {"iterations": 200}}'
    command = [COMMAND, "train", "shop", "--home", likewise.home, "--staging", tmp_path, "--define", endless]
    with ExitStack() as stack:

        def start(master):
            run = stack.enter_context(
                subprocess.Popen([*command, "--spark", master], stderr=subprocess.PIPE, text=True)
            )
            stack.callback(run.terminate)
            eventually(psutil.Process(run.pid).children)
            return run

        yield start


@pytest.mark.parametrize(("number", "stage"), [(signal.SIGINT, "training"), (signal.SIGTERM, "starting")])
def test_an_interrupted_run_ends_quietly_and_leaves_nothing_behind(master, long_run, tmp_path, number, stage):
    run = long_run(master)
    eventually(lambda: stage == "starting" or any(tmp_path.glob("likewise-*/*")))
    run.send_signal(number)
    # The pipe closes only once the JVM has gone too.
    assert "Traceback" not in run.communicate(timeout=120)[1]
    assert (run.returncode, list(tmp_path.glob("likewise-*"))) == (130, [])


def test_a_local_run_listens_on_loopback_alone(master, long_run, tmp_path, monkeypatch):
    monkeypatch.delenv("SPARK_LOCAL_IP")
    run = long_run("local[1]")
    eventually(lambda: any(tmp_path.glob("likewise-*/*")))
    [jvm] = psutil.Process(run.pid).children()
    hosts = {each.laddr.ip.removeprefix("::ffff:") for each in jvm.net_connections() if each.status == "LISTEN"}
    assert hosts == {"127.0.0.1"}
    run.terminate()
    run.communicate(timeout=120)
    assert not list(tmp_path.glob("likewise-*"))
