"""The measures of `engine.similarity.measures` as one query, over a table of user, item and value."""

from app.engine.similarity.measures import NOISE, measure
from app.engine.similarity.nearest import NeighborWeighting


def _rounded(value: str) -> str:
    return f"rint(({value}) * 1e12) / 1e12"


def _difference(larger: str, smaller: str) -> str:
    return f"if({larger} - {smaller} > {NOISE} * {larger}, {larger} - {smaller}, 0)"


_COSINE = "try_divide(sum(x * y), first(x_norm) * first(y_norm))"
_X_SPREAD, _Y_SPREAD = (_difference(f"count(*) * sum({v} * {v})", f"sum({v}) * sum({v})") for v in "xy")
# Each is an aggregate over the users that two items share, who give them the values x and y.
FORMULAS = {
    "dot": "sum(x * y)",
    "cosine": _COSINE,
    "adjusted-cosine": _COSINE,
    "pearson": f"try_divide(count(*) * sum(x * y) - sum(x) * sum(y), sqrt({_X_SPREAD} * {_Y_SPREAD}))",
    "jaccard": "count(*) / (first(x_size) + first(y_size) - count(*))",
    "dice": "2 * count(*) / (first(x_size) + first(y_size))",
    "euclidean": "sqrt(sum((x - y) * (x - y)))",
    "manhattan": "sum(abs(x - y))",
    "chebyshev": "max(abs(x - y))",
    "hamming": f"count_if(abs(x - y) > {NOISE} * abs(x))",
}


def nearest_items_query(weighting: NeighborWeighting, k: int | None) -> str:
    """Each item's k heaviest others, with their places from 1. The table is `{entries}`."""
    value = "value"
    if weighting.measure == "adjusted-cosine":
        value = _rounded("value - avg(value) OVER (PARTITION BY user)")
    weight = _rounded(FORMULAS[weighting.measure])
    if measure(weighting.measure).is_distance:
        weight = f"1 / (1 + {weight})"
    return f"""
        WITH compared AS (SELECT user, item, {value} AS value FROM {{entries}}),
        items AS (SELECT item, count(*) AS size, sqrt(sum(value * value)) AS norm FROM compared GROUP BY item),
        sized AS (SELECT * FROM compared JOIN items USING (item)),
        shared AS (
            SELECT a.item AS a, b.item AS b, a.value AS x, b.value AS y,
                a.size AS x_size, b.size AS y_size, a.norm AS x_norm, b.norm AS y_norm
            FROM sized a JOIN sized b ON a.user = b.user AND a.item < b.item
        ),
        pairs AS (
            SELECT a, b, count(*) AS overlap, {weight} * (count(*) / (count(*) + {weighting.shrinkage:.17e})) AS weight
            FROM shared GROUP BY a, b HAVING overlap >= {weighting.min_overlap} AND weight > 0
        ),
        both_ways AS (SELECT stack(2, a, b, b, a) AS (item, neighbor), weight, overlap FROM pairs),
        ranked AS (
            SELECT *, row_number() OVER (PARTITION BY item ORDER BY weight DESC, overlap DESC, neighbor) AS place
            FROM both_ways
        )
        SELECT * FROM ranked {f"WHERE place <= {k}" if k else ""}
    """
