"""Amazon's reviews as McAuley Lab publishes them, and a reader's library from Goodreads."""

from app.formats.known.description import Export, cell

# The metadata is keyed by `parent_asin`, and `asin` is one colour or size.
AMAZON_REVIEWS_2023 = Export(
    "Amazon reviews of 2023",
    ("ratings", "events"),
    marks=("user_id", "parent_asin"),
    roles={"item": "item_id|parent_asin"},
)

AMAZON_RATINGS_2018 = Export(
    "Amazon ratings of 2018",
    ("ratings", "events"),
    patterns=(r"B[0-9A-Z]{9}|\d{9}[\dX]", r"A[0-9A-Z]{8,}"),
    roles={"item": "column_1", "user": "column_2"},
)

_GOODREADS = ("Book Id", "My Rating", "Exclusive Shelf|Bookshelves|Date Added")

GOODREADS_RATINGS = Export(
    "Goodreads library",
    ("ratings",),
    marks=_GOODREADS,
    roles={"item": "Book Id", "value": "My Rating", "time": "Date Read", "title": "Title"},
    fallbacks={"time": cell("Date Added")},
)

GOODREADS_BOOKS = Export(
    "Goodreads library",
    ("items",),
    marks=_GOODREADS,
    roles={"id": "Book Id"},
    types={"Bookshelves": "tags"},
    # An ISBN is written as a formula, such as ="0439023483".
    cleaned={isbn: cell(isbn).str.strip_chars('="').replace("", None) for isbn in ("ISBN", "ISBN13")},
)
