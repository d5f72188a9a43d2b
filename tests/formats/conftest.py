import pytest

from app.formats.interactions.reader import read_interactions
from app.formats.options import ImportOptions
from app.formats.records.reader import read_records
from app.formats.rows import ABSENT
from app.formats.scratch import unpacking_in
from app.values import iso


@pytest.fixture(autouse=True)
def _scratch(tmp_path):
    with unpacking_in(tmp_path):
        yield


@pytest.fixture
def write(tmp_path):
    def write(content, name="data.csv"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def interactions(write):
    """Reads content as tuples of the fields that `show` names, with the report."""

    def read(content, kind="ratings", *, name="data.csv", scale=None, show="user item value", **options):
        rows, report = read_interactions(write(content), name, kind, ImportOptions(**options), scale, lambda _: None)
        fields = {"value": rows.value.tolist(), "time": [iso(time) for time in rows.time.tolist()]}
        for role in ("user", "item", "type", "order"):
            column = getattr(rows, role)
            fields[role] = [None if code == ABSENT else column.names[code] for code in column.codes]
            assert set(fields[role]) - {None} == set(column.names)
        shown = [fields[field] for field in show.split()]
        return (list(zip(*shown, strict=True)) if len(shown) > 1 else shown[0]), report

    return read


@pytest.fixture
def records(write):
    def read(content, kind="items", *, name="data.csv", known=None, **options):
        return read_records(write(content), name, kind, ImportOptions(**options), known or {}, lambda _: None)

    return read
