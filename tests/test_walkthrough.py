"""The worked examples in the docs give what they show."""

import json
import re
from pathlib import Path

import pytest

from tests.support.client import Dataset
from tests.support.pages import run_page
from tests.support.servers import bearer, kept_key, running

PAGE = Path(__file__).parents[1] / "docs/walkthrough.md"


def table(heading):
    """The first and the last cell of each row in a section."""
    section = PAGE.read_text().partition(f"## {heading}\n")[2].partition("\n## ")[0]
    rows = re.findall(r"^\| `(.*?)` \|.*\| (\S+) \|$", section, re.MULTILINE)
    assert rows
    return [(name, pytest.approx(float(value), abs=0.0006)) for name, value in rows]


@pytest.fixture
def server(tmp_path):
    """It needs a key, as the one that a reader starts does."""
    with running(home=tmp_path, auto_train=False, open=False) as client:
        client.headers.update(bearer(kept_key(tmp_path)))
        yield client


def test_the_calls_and_the_tables(server, tmp_path):
    assert run_page(PAGE, server, home=tmp_path) > 15
    tiny = Dataset(server, "tiny")
    for measure, value in table("Measures"):
        assert tiny.get("/users/u1/similarity/u2", measure=measure)["value"] == value, measure
    sections = [
        ("Content", "content", {"attributes": ["language", "kind"]}),
        ("User-user", "user-knn", {}),
        ("Item-item", "item-knn", {}),
    ]
    for heading, algorithm, params in sections:
        for change, value in table(heading):
            tiny.model("m", algorithm, "textbook", **params | json.loads(f"{{{change}}}"))
            assert tiny.results("/users/u1/predictions", model="m", item="shrek")[0]["score"] == value, change


def test_the_shop_guide(server, tmp_path):
    assert run_page(PAGE.with_name("shop.md"), server, home=tmp_path) == 13


def test_the_guide_to_outcomes(server, tmp_path):
    assert run_page(PAGE.with_name("outcomes.md"), server, folder=tmp_path, home=tmp_path) == 5
