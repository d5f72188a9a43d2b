import numpy as np
import pytest

from app.engine.data.filters import matching
from app.errors import Invalid
from app.values import DAY, as_time
from tests.support.states import state_of

NOW = as_time("2024-05-10")
CATALOG = state_of(
    [],
    [
        {"genres": ["Comedy", "Horror"], "year": 1985, "new": True, "at": "2024-05-09T00:00:00Z", "the size": "42"},
        {"genres": ["Comedy"], "year": 1999, "new": False, "at": "2024-01-01T00:00:00Z", "notes": 'a "b"'},
        {"details.color": "red"},
    ],
    {"details.color": "category"}
    | {"genres": "tags", "year": "number", "new": "flag", "at": "time", "the size": "category", "notes": "text"},
).catalog


@pytest.mark.parametrize(
    ("text", "items"),
    [
        ('genres = "Comedy" AND NOT genres = "Horror" AND (year >= 1990 OR year IN [5, 10])', [1]),
        ("year < 1990 or year > 1990 and new = true", [0]),
        ("genres != 'Horror'", [1, 2]),
        ('genres NOT IN ["Horror", "Drama"] AND genres IS NOT MISSING', [1]),
        ("year BETWEEN 1985 AND 1998.5 AND new = TRUE", [0]),
        ("year is missing", [2]),
        ("new = false", [1]),
        ("at > now - 7d", [0]),
        ('at <= "2024-01-01" OR at > now() + 1h', [1]),
        (f"at = {(NOW - DAY) // 10**6}", [0]),
        ("`the size` = 42", [0]),
        ('details.color = "red" AND `details.color` IS NOT MISSING', [2]),
        (r'notes = "a \"b\""', [1]),
        ('id IN ["i2", "unknown"]', [2]),
        ("year IN []", []),
        (" ", [0, 1, 2]),
    ],
)
def test_what_a_filter_lets_through(text, items):
    assert np.flatnonzero(matching(text, CATALOG, NOW)).tolist() == items


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("year >> 5", "position 7"),
        ("genres = Comedy", "position 10"),
        ("(year > 5", "position 10: it ends too soon"),
        ("yaer > 5", "Did you mean 'year'"),
        ('year = "soon"', "position 8, 'year' is of type number"),
        pytest.param('at > "\ud800"', "not valid Unicode", id="surrogate"),
        ("at > 2021", "date in quotes"),
        ('genres > "A"', "no order"),
        ("NOT " * 900 + "year > 5", "nested"),
        ("year > 5 OR " * 400 + "year > 5", "4,000 characters"),
    ],
)
def test_a_bad_filter_says_what_and_where(text, message):
    with pytest.raises(Invalid, match=message):
        matching(text, CATALOG, NOW)
