import os
import signal
import subprocess
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import psutil
import pytest

from app.artifacts.installation import Installation
from app.engine.data import interactions
from app.engine.evaluation.evaluator import Evaluator
from app.engine.evaluation.holdout import EvaluationOptions
from app.engine.fitting import FitContext
from app.engine.similarity.measures import MEASURES
from app.settings import Settings
from app.training.fitting import read_dataset
from tests.support.client import Dataset
from tests.support.servers import COMMAND, eventually
from tests.support.states import fitted, random_ratings, state_of_matrix

pytestmark = pytest.mark.slow
ML_100K = Path(os.environ.get("LIKEWISE_TEST_DATA", "../shared/data")) / "ml-100k"


class TestBesideLocalTraining:
    @pytest.fixture(scope="class")
    @classmethod
    def spark(cls, master, tmp_path_factory):
        from app.training.spark.session import connected

        with connected(master, tmp_path_factory.mktemp("my staging")) as cluster:
            yield FitContext(cluster=cluster)

    @staticmethod
    def assert_same_files(state, spark, **params):
        ours, theirs = (fitted(state, "item-knn", context=context, **params).fitted for context in (None, spark))
        assert (ours.metadata, ours.arrays.keys()) == (theirs.metadata, theirs.arrays.keys())
        assert len(ours.arrays["nearest.data"]) > 20
        for name, array in ours.arrays.items():
            np.testing.assert_allclose(theirs.arrays[name], array, rtol=1e-9, err_msg=name)

    @pytest.mark.parametrize("measure", MEASURES)
    def test_similarities_are_equal(self, spark, measure, monkeypatch):
        monkeypatch.setattr(interactions, "ROWS_AT_ONCE", 150)
        state = state_of_matrix(random_ratings(1, users=40, items=25, density=0.4))
        self.assert_same_files(state, spark, measure=measure, k=6, min_overlap=2, shrinkage=3)

    def test_fold_in_gives_the_users_that_spark_would(self, spark):
        from pyspark.ml.recommendation import ALS

        state = state_of_matrix(random_ratings(2, users=40, items=25, density=0.4))
        model = fitted(state, "als", context=spark, factors=4)
        matrix = state.matrix("evidence").tocoo()
        assert (matrix.data < 0).any()
        # Spark solves its users last, from the items that it returns.
        rows = zip(matrix.row.tolist(), matrix.col.tolist(), matrix.data.tolist(), strict=True)
        values = ", ".join(f"({user}, {item}, {value}D)" for user, item, value in rows)
        table = spark.cluster._session.sql(f"SELECT * FROM VALUES {values} AS t(user, item, rating)")
        penalty = model.fitted.metadata["penalty_per_like"]
        theirs = ALS(rank=4, maxIter=2, regParam=penalty, implicitPrefs=True, alpha=3, numUserBlocks=1, numItemBlocks=1)
        result = theirs.fit(table)
        users, items = (
            np.array([row.features for row in sorted(side.collect())])
            for side in (result.userFactors, result.itemFactors)
        )
        diagonal, turn = np.linalg.eigh(items.T @ items)
        arrays = {"items": np.float32(items @ turn), "diagonal": np.float32(diagonal)}
        model = type(model)(model.params, type(model.fitted)(arrays, model.fitted.metadata))
        np.testing.assert_allclose(model.fold_in(state.evidence) @ model.items.T, users @ items.T, atol=1e-4)
        np.testing.assert_allclose(model.score_all(state.query(3), state), items @ users[3], atol=1e-4)

    @pytest.mark.skipif(not ML_100K.exists(), reason="MovieLens 100K is not at hand")
    def test_on_movielens_als_is_as_accurate_and_the_neighbors_are_equal(self, spark, likewise):
        likewise.run("import", "ml", ML_100K.absolute())
        installation = Installation(Settings(home=likewise.home))
        evaluator = Evaluator(read_dataset(installation, "ml")[1], EvaluationOptions(split="user"))
        installation.close()
        measured = [evaluator.measure(fitted(evaluator.state, "als", context=c), lambda _: None) for c in (None, spark)]
        ours, theirs = (evaluator.report(each, each)["metrics"]["ndcg"]["value"] for each in measured)
        print(f"nDCG@10 of als: {ours:.4f} here, {theirs:.4f} on Spark")
        assert theirs == pytest.approx(ours, rel=0.02)
        self.assert_same_files(evaluator.state, spark)


def test_a_running_server_serves_what_the_command_publishes(master, likewise, tmp_path):
    films = Dataset(likewise.serve(auto_train="false"), "films").with_films()
    plots = {"star-wars": "ships lasers galaxy", "jedi": "galaxy lasers ships", "amelie": "love letters paris"}
    films.call("PUT", "", {"item_attributes": {"plot": "text"}})
    for item, plot in plots.items():
        films.call("PATCH", f"/items/{item}", {"attributes": {"plot": plot}})
    words = 'words={"algorithm": "content", "params": {"text": "word2vec", "attributes": ["plot"]}}'
    output = likewise.run("train", "films", "--spark", master, "--staging", tmp_path, "--define", words)
    assert "Trained: item-knn, words, als\nLeft to the usual trainer: popular" in output
    assert not list(tmp_path.glob("likewise-*"))

    films.rate("new", "star-wars", 5)
    for model, likely in {
        "als": {"empire", "jedi", "alien"},
        "item-knn": {"empire", "jedi", "alien"},
        "words": {"jedi"},
    }.items():
        assert films.get(f"/models/{model}")["trained"]["spark"]
        [best] = films.results("/users/new/recommendations", model=model, n=1, explain=True)
        assert (best["id"] in likely, best["source"]) == (True, model)
        assert sum(reason["contribution"] for reason in best["reasons"]) == pytest.approx(best["score"], abs=1e-5)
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
    eventually(lambda: stage == "starting" or any(tmp_path.glob("likewise-*/**/*.parquet")))
    run.send_signal(number)
    # The pipe closes only once the JVM has gone too.
    assert "Traceback" not in run.communicate(timeout=120)[1]
    assert (run.returncode, list(tmp_path.glob("likewise-*"))) == (130, [])


def test_a_local_run_listens_on_loopback_alone(master, long_run, tmp_path, monkeypatch):
    monkeypatch.delenv("SPARK_LOCAL_IP")
    run = long_run("local[1]")
    eventually(lambda: any(tmp_path.glob("likewise-*/**/*.parquet")))
    [jvm] = psutil.Process(run.pid).children()
    hosts = {each.laddr.ip.removeprefix("::ffff:") for each in jvm.net_connections() if each.status == "LISTEN"}
    assert hosts == {"127.0.0.1"}
    run.terminate()
    run.communicate(timeout=120)
    assert not list(tmp_path.glob("likewise-*"))
