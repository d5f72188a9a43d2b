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
class PublishedFile:
    kind: Kind
    delimiter: str
    columns: tuple[str, ...]


_CELL = pl.col("cell")
_RATINGS = ("user_id", "item_id", "rating", "timestamp")
FILES = {
    "u.item": PublishedFile(
        "items", "|", ("item_id", "title", "release_date", "video_release_date", "imdb_url", *GENRES)
    ),
    "u.user": PublishedFile("users", "|", ("user_id", "age", "gender", "occupation", "zip_code")),
    "u.data": PublishedFile("ratings", "\t", _RATINGS),
    "movies.dat": PublishedFile("items", "::", ("item_id", "title", "genres")),
    "users.dat": PublishedFile("users", "::", ("user_id", "gender", "age", "occupation", "zip_code")),
    "ratings.dat": PublishedFile("ratings", "::", _RATINGS),
}


def published_file(filename: str, width: int) -> PublishedFile | None:
    found = FILES.get(filename.lower())
    return found if found and len(found.columns) == width else None


def delimiter(filename: str, text: str) -> str | None:
    """The published delimiter, if it gives the published number of columns."""
    found = FILES.get(filename.lower())
    first_line = text.lstrip().partition("\n")[0]
    return found.delimiter if found and published_file(filename, len(first_line.split(found.delimiter))) else None


def with_derived(
    cells: dict[str, pl.DataFrame], header: list[str], published: PublishedFile | None
) -> dict[str, pl.DataFrame]:
    """Gives a file of films its genres as tags and its years, and one of users the names of their occupations.

    Each column has a `row` and a `cell` for those of its cells that are not blank.
    """
    if published is FILES["users.dat"]:
        jobs = {str(k): job for k, job in enumerate(OCCUPATIONS)}
        return cells | {"occupation": cells["occupation"].with_columns(_CELL.replace(jobs))}
    if published is FILES["u.item"]:
        flagged = (cells[genre].filter(_CELL == "1").select("row", cell=pl.lit(genre)) for genre in GENRES[1:])
        genres = pl.concat(flagged).group_by("row").agg(_CELL.str.join("|")).sort("row")
        others = {name: column for name, column in cells.items() if name not in GENRES}
        return others | {"genres": genres, "year": _years(cells["title"])}
    if published is FILES["movies.dat"] or [names.key(name) for name in header] == ["movieid", "title", "genres"]:
        _, title, tags = header
        genres = cells[tags].filter(~_CELL.is_in(["(no genres listed)", "unknown"]))
        return cells | {tags: genres, "year": _years(cells[title])}
    return cells


def _years(titles: pl.DataFrame) -> pl.DataFrame:
    return titles.with_columns(_CELL.str.extract(r".*\(((?:18|19|20)\d\d)(?:[-–]\d*)?\)")).drop_nulls()
