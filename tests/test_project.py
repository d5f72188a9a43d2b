"""The packaging and the docs agree with the code."""

import re
import tomllib
from pathlib import Path

from app.api.application import create_app
from app.engine.models.registry import ALGORITHMS
from app.settings import Settings
from tests.support.pages import run_page

ROOT = Path(__file__).parents[1]
DOCS = "\n".join(page.read_text() for page in (ROOT / "docs").glob("*.md"))


def test_every_package_is_listed_for_setuptools():
    folders = {
        file.parent.relative_to(ROOT) for top in ("app", "migrations", "data") for file in (ROOT / top).rglob("*.py")
    }
    packages = {".".join(folder.parts if folder.parts[0] == "app" else ("app", *folder.parts)) for folder in folders}
    assert set(tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]) == packages


def test_the_lock_file_names_only_the_public_registry():
    assert set(re.findall(r"\w+://[^/\"]*", (ROOT / "uv.lock").read_text())) == {
        "https://pypi.org",
        "https://files.pythonhosted.org",
    }


def test_every_setting_route_and_parameter_is_documented():
    names = [f"LIKEWISE_{name.upper()}" for name in Settings.model_fields]
    names += [f"{path.replace('/v1/datasets/{dataset}', 'D')}" for path in create_app(Settings()).openapi()["paths"]]
    names += [
        f"`{name}`" for model in ALGORITHMS.values() for name in (model.algorithm, *model.Parameters.model_fields)
    ]
    assert [name for name in names if name not in DOCS] == []


def test_the_readmes_calls_give_the_replies_that_it_shows(likewise):
    assert run_page(ROOT / "README.md", likewise.serve("--demo", auto_train="false")) >= 4
