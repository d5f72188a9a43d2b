"""The MovieLens releases as published. Their older files have no header."""

from dataclasses import dataclass

import polars as pl

from app.formats import names
from app.formats.rows import Kind

GENRES = (
    *("unknown", "Action", "Adventure", "Animation", "Children's", "Comedy", "Crime", "Documentary", "Drama"),
    *("Fantasy", "Film-Noir", "Horror", "Musical", "Mystery", "Romance", "Sci-Fi", "Thriller", "War", "Western"),
)
OCCUPATIONS = (
    *("other", "academic/educator", "artist", "clerical/admin", "college/grad student", "customer service"),
    *("doctor/health care", "executive/managerial", "farmer", "homemaker", "K-12 student", "lawyer", "programmer"),
    *("retired", "sales/marketing", "scientist", "self-employed", "technician/engineer", "tradesman/craftsman"),
    *("unemployed", "writer"),
)


@dataclass(frozen=True)
class Layout:
    kind: Kind
    delimiter: str
    columns: tuple[str, ...]


_RATINGS = ("user_id", "item_id", "rating", "timestamp")
LAYOUTS = {
    "u.item": Layout("items", "|", ("item_id", "title", "release_date", "video_release_date", "imdb_url", *GENRES)),
    "u.user": Layout("users", "|", ("user_id", "age", "gender", "occupation", "zip_code")),
    "u.data": Layout("ratings", "\t", _RATINGS),
    "movies.dat": Layout("items", "::", ("item_id", "title", "genres")),
    "users.dat": Layout("users", "::", ("user_id", "gender", "age", "occupation", "zip_code")),
    "ratings.dat": Layout("ratings", "::", _RATINGS),
}


def layout(filename: str, width: int) -> Layout | None:
    found = LAYOUTS.get(filename.lower())
    return found if found and len(found.columns) == width else None


def delimiter(filename: str, text: str) -> str | None:
    """The published delimiter, if it gives the published number of columns."""
    found = LAYOUTS.get(filename.lower())
    first_line = text.lstrip().partition("\n")[0]
    return found.delimiter if found and layout(filename, len(first_line.split(found.delimiter))) else None


def with_derived(cells: dict[str, pl.Series], header: list[str], published: Layout | None) -> dict[str, pl.Series]:
    """Gives a file of films its genres as tags and its years, and one of users the names of their occupations."""
    if published is LAYOUTS["users.dat"]:
        return cells | {"occupation": cells["occupation"].replace({str(k): job for k, job in enumerate(OCCUPATIONS)})}
    if published is LAYOUTS["u.item"]:
        flagged = (pl.when(pl.lit(cells[genre]) == "1").then(pl.lit(genre)) for genre in GENRES[1:])
        genres = pl.select(pl.concat_str(flagged, separator="|", ignore_nulls=True)).to_series()
        others = {name: column for name, column in cells.items() if name not in GENRES}
        return others | {"genres": genres.replace("", None), "year": _year(cells["title"])}
    if published is LAYOUTS["movies.dat"] or [names.key(name) for name in header] == ["movieid", "title", "genres"]:
        _, title, tags = header
        return cells | {tags: cells[tags].replace(["(no genres listed)", "unknown"], None), "year": _year(cells[title])}
    return cells


def _year(titles: pl.Series) -> pl.Series:
    return titles.str.extract(r".*\(((?:18|19|20)\d\d)(?:[-–]\d*)?\)")
