import math

import pytest

from app.formats.attributes import convert, infer_type


@pytest.mark.parametrize(
    ("name", "value", "type"),
    [
        ("war", True, "flag"),
        ("price", 1, "number"),
        ("genres", ["a"], "tags"),
        ("genres", [], "tags"),
        ("embedding", [1, 0.5], "vector"),
        ("poster", "https://example.com/a.jpg", "link"),
        ("released", "2024-05-01", "time"),
        ("part", "2024-55-01", "category"),
        ("title", "2024-05-01", "text"),
        ("story", "word " * 30, "text"),
        ("imdbId", "0114709", "id"),
        ("paid", "12", "category"),
    ],
)
def test_infer_type(name, value, type):
    assert infer_type(name, value) == type


@pytest.mark.parametrize("value", [{}, math.nan, [1, "a"], [True], [[1]], [math.inf], 2**64])
def test_some_values_have_no_type(value):
    with pytest.raises(ValueError, match="expected"):
        infer_type("a", value)


@pytest.mark.parametrize(
    ("value", "type", "stored"),
    [
        ("12", "number", 12),
        ("1.5", "number", 1.5),
        (True, "number", 1),
        (12, "category", "12"),
        (["a"], "category", "a"),
        ("a", "tags", ["a"]),
        (1, "flag", True),
        (862.0, "id", "862"),
        ([1, 2], "vector", [1.0, 2.0]),
        ("2024-05-01T02:00:00+02:00", "time", "2024-05-01T00:00:00Z"),
    ],
)
def test_convert(value, type, stored):
    assert repr(convert(value, type)) == repr(stored)


@pytest.mark.parametrize(
    ("value", "type"),
    [
        ("1e999", "number"),
        (2**63, "number"),
        (2, "flag"),
        (["a", "b"], "category"),
        ("a\0", "text"),
        (["\ud800"], "tags"),
        ("x" * 100_001, "text"),
        (["a"] * 1_001, "tags"),
        ([0] * 4_097, "vector"),
        ([1e300], "vector"),
        ("soon", "time"),
    ],
    ids=lambda value: ascii(value)[:12],
)
def test_what_does_not_fit_says_what_was_expected(value, type):
    with pytest.raises(ValueError, match="expected"):
        convert(value, type)
