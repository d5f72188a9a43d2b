"""The accuracy tasks: how each public data set is split into training rows and questions."""

import gzip
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from hashlib import sha256
from pathlib import Path

import polars as pl

MINUTE, DAY, WEEK = 60, 86_400, 604_800
RETAIL_CUT = int(datetime(2011, 11, 9, tzinfo=UTC).timestamp())
LIKED_RATING = 4


@dataclass(frozen=True)
class Question:
    """One request for a list. A guest has no `user`, and `history` is sent with the request."""

    wanted: frozenset[str]
    user: str | None = None
    history: Sequence[str] = ()


@dataclass(frozen=True)
class Problem:
    # user_id and item_id, and any of rating, value, timestamp and order_id.
    training: pl.DataFrame
    questions: list[Question]
    # None for ratings.
    event_type: str | None
    # Whether lists may hold what the user already had.
    repeats: bool = False
    # A file of item attributes: its name and its content.
    items: tuple[str, bytes] | None = None
    held_ratings: pl.DataFrame | None = None


@dataclass(frozen=True)
class Task:
    """`--check` fails where `metric` at `n` is under `floor`, or RMSE is over `rmse_ceiling`."""

    read: Callable[[Path], Problem]
    metric: str
    n: int
    floor: float
    rmse_ceiling: float | None = None


def _sequences(file: Path) -> list[list[str]]:
    return [line.split() for line in gzip.decompress(file.read_bytes()).decode().splitlines()]


def _table(rows: list[tuple[object, ...]], *more_columns: str) -> pl.DataFrame:
    table = pl.DataFrame(rows, ["user_id", "item_id", *more_columns], orient="row")
    return table.cast({"user_id": pl.String})


def _now() -> int:
    return int(datetime.now(UTC).timestamp())


def _questions(wanted: pl.DataFrame) -> list[Question]:
    """One for each user of these rows."""
    by_user = wanted.group_by("user_id", maintain_order=True).agg("item_id")
    return [Question(frozenset(items), user) for user, items in by_user.iter_rows()]


def next_purchase(folder: str, data: Path) -> Problem:
    """Each user's last item is wanted. The one before it is not trained on, but comes with the question."""
    rows, questions, now = [], [], _now()
    for user, (*earlier, recent, last) in enumerate(_sequences(data / folder / "sequences.txt.gz")):
        rows += [(user, item, now + step * DAY) for step, item in enumerate(earlier, -len(earlier))]
        questions.append(Question(frozenset([last]), str(user), [recent]))
    return Problem(_table(rows, "timestamp"), questions, "purchase")


def diginetica(data: Path) -> Problem:
    """Each view of a test session is wanted from the views before it. Sessions and views are a minute apart."""
    sessions, yesterday = _sequences(data / "diginetica/train.txt.gz"), _now() - DAY
    rows = [
        (number, item, yesterday + step * MINUTE)
        for number, session in enumerate(sessions)
        for step, item in enumerate(session, number - len(sessions))
    ]
    questions = [
        Question(frozenset([item]), history=session[:place])
        for session in _sequences(data / "diginetica/test.txt.gz")
        for place, item in enumerate(session)
        if place
    ]
    return Problem(_table(rows, "timestamp"), questions, "view", repeats=True)


def gowalla(data: Path) -> Problem:
    """The published split, which has no times."""
    training, held = (
        _table([(user, place) for user, places in enumerate(_sequences(data / file)) for place in places])
        for file in ("gowalla/train.txt.gz", "gowalla/test.txt.gz")
    )
    return Problem(training, _questions(held), "visit")


def ta_feng(data: Path) -> Problem:
    """Each customer's last basket is wanted. Baskets are a week apart."""
    rows, questions, now = [], [], _now()
    for user, (*earlier, last) in enumerate(_sequences(data / "ta-feng/baskets.txt.gz")):
        for number, basket in enumerate(earlier):
            time = now - (len(earlier) - number) * WEEK
            rows += [(user, item, time, f"{user}-{number}") for item in basket.split(",")]
        questions.append(Question(frozenset(last.split(",")), str(user)))
    return Problem(_table(rows, "timestamp", "order_id").unique(maintain_order=True), questions, "purchase", True)


def _retail_sales(data: Path) -> tuple[pl.DataFrame, tuple[str, bytes]]:
    """The invoice lines that have a customer and are no return, and a file of their products' descriptions."""
    lines = pl.read_csv(data / "online-retail/online_retail.csv.gz", infer_schema=False)
    lines = lines.filter(pl.col("CustomerID").is_not_null(), pl.col("Quantity").cast(pl.Int64) > 0)
    time = pl.col("InvoiceDate").str.to_datetime().dt.epoch("s")
    sales = lines.select(user_id="CustomerID", item_id="StockCode", timestamp=time, order_id="InvoiceNo")
    products = lines.group_by(item_id="StockCode", maintain_order=True).agg(description=pl.col("Description").last())
    return sales, ("items.csv", products.write_csv().encode())


def retail_next_month(repeats: bool, data: Path) -> Problem:
    """What known customers buy in the 30 days after one cut is wanted: all of it, or what is new to them."""
    sales, items = _retail_sales(data)
    sales = sales.group_by("order_id", "item_id", maintain_order=True).last().select(sales.columns)
    training = sales.filter(pl.col("timestamp") < RETAIL_CUT)
    wanted = sales.filter(pl.col("timestamp").is_between(RETAIL_CUT, RETAIL_CUT + 30 * DAY, closed="left"))
    wanted = wanted.join(training, "user_id", "semi", maintain_order="left")
    if not repeats:
        wanted = wanted.join(training, ["user_id", "item_id"], "anti", maintain_order="left")
    return Problem(training, _questions(wanted), "purchase", repeats, items)


def _latest_fifth(rows: pl.DataFrame, event_type: str | None, items: tuple[str, bytes] | None = None) -> Problem:
    """Holds out the end of each user's rows. A hash of the user and the item orders rows that time does not."""
    histories = defaultdict(list)
    times = rows["timestamp"] if "timestamp" in rows.columns else [0] * len(rows)
    for place, (user, item, time) in enumerate(zip(rows["user_id"], rows["item_id"], times, strict=True)):
        histories[user].append((time, sha256(f"{user}|{item}".encode()).digest(), place))
    rows = rows[[place for history in histories.values() for *_, place in sorted(history)]]
    is_held = (pl.int_range(pl.len(), 0, -1) <= pl.len() // 5).over("user_id")
    training, held = rows.filter(~is_held), rows.filter(is_held)
    if event_type:
        return Problem(training, _questions(held), event_type, items=items)
    liked = held.filter(pl.col("rating") >= LIKED_RATING)
    return Problem(training, _questions(liked), None, items=items, held_ratings=held)


def _read(file: Path, columns: dict[str, type[pl.DataType]], **options: object) -> pl.DataFrame:
    """A CSV file whose first two columns are the user and the item, and whose others are these."""
    schema = {"user_id": pl.String, "item_id": pl.String} | columns
    return pl.read_csv(file, new_columns=list(schema), schema_overrides=list(schema.values()), **options)


def movielens(ratings: str, films: str, data: Path, **options: object) -> Problem:
    rows = _read(data / ratings, {"rating": pl.Float64, "timestamp": pl.Int64}, **options)
    return _latest_fifth(rows, None, (Path(films).name, (data / films).read_bytes()))


def retail_first_purchases(data: Path) -> Problem:
    sales, items = _retail_sales(data)
    first = sales.group_by("user_id", "item_id", maintain_order=True).agg(pl.col("timestamp").min())
    return _latest_fifth(first, "purchase", items)


def lastfm(data: Path) -> Problem:
    return _latest_fifth(_read(data / "lastfm-2k/user_artists.dat", {"value": pl.Float64}, separator="\t"), "play")


def ml_1m_pairs(data: Path) -> Problem:
    return _latest_fifth(_read(data / "ml-1m-pairs/pairs.csv.gz", {}), "watch")


ml_100k = partial(movielens, "ml-100k/u.data", "ml-100k/u.item", separator="\t", has_header=False)
ml_latest_small = partial(movielens, "ml-latest-small/ratings.csv", "ml-latest-small/movies.csv")

TASKS = {
    "retail-new": Task(partial(retail_next_month, False), "nDCG", 10, 0.1450),
    "retail-all": Task(partial(retail_next_month, True), "nDCG", 10, 0.3866),
    "ta-feng": Task(ta_feng, "nDCG", 10, 0.1481),
    "diginetica": Task(diginetica, "MRR", 20, 0.2000),
    "toys": Task(partial(next_purchase, "amazon-toys"), "nDCG", 10, 0.0725),
    "sports": Task(partial(next_purchase, "amazon-sports"), "nDCG", 10, 0.0387),
    "gowalla": Task(gowalla, "nDCG", 20, 0.1540),
    "ml-100k": Task(ml_100k, "nDCG", 10, 0.2230, 0.9457),
    "ml-latest-small": Task(ml_latest_small, "nDCG", 10, 0.1560, 0.8600),
    "online-retail": Task(retail_first_purchases, "nDCG", 10, 0.2238),
    "lastfm-2k": Task(lastfm, "nDCG", 10, 0.2477),
    "ml-1m-pairs": Task(ml_1m_pairs, "nDCG", 10, 0.4386),
}
