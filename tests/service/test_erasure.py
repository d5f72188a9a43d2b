import numpy as np
import pytest

from tests.support.client import Dataset
from tests.support.servers import running

TELLTALE = 4.123456789


@pytest.mark.sqlite
def test_after_retraining_no_file_holds_anything_of_an_erased_user(tmp_path):
    def files_with_traces():
        traces = (b"leaver", b"tightrope walker", np.float64(TELLTALE).tobytes(), np.array(TELLTALE, ">f8").tobytes())
        return {
            file.name
            for file in tmp_path.rglob("*")
            if file.is_file() and any(trace in file.read_bytes() for trace in traces)
        }

    with running(home=tmp_path, auto_train=False) as client:
        films = Dataset(client, "films").with_films()
        films.call("PUT", "/users/leaver", {"attributes": {"job": "tightrope walker"}})
        films.rate("leaver", "jedi", TELLTALE)
        films.call("PUT", "/models/given/factors", {"users": {"leaver": [TELLTALE]}, "items": {"jedi": [1]}}, wait=True)
        films.model("textbook", "user-knn", "textbook")
        films.train()
        assert {"value.npy", "user_factors.npy", "users.data.npy", "manifest.json"} <= files_with_traces()
        films.call("DELETE", "/users/leaver")
        assert "leaver" not in films.get("/models/given/factors")["users"] | films.get("/models/svd/factors")["users"]
        films.train()
        assert files_with_traces() == set()
