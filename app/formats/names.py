"""The usual names of columns. Exports in which they would mislead are described in `known`."""

import re
import unicodedata
from collections.abc import Container, Iterable, Mapping
from functools import lru_cache
from typing import Literal

Role = Literal[
    "id", "user", "item", "value", "time", "type", "order", "title", "price", "line_total", "list_id", "event_id",
    "visitor", "label",
]  # fmt: skip
# The position of each column that has a role.
Roles = dict[Role, int]
# Groups of names, the surest first. Two columns from one group are ambiguous.
Ranked = tuple[frozenset[str], ...]


def _ranked(*groups: str) -> Ranked:
    return tuple(frozenset(group.split()) for group in groups)


def _ids(nouns: str) -> str:
    return " ".join(f"{noun}{end} id{noun}" for noun in nouns.split() for end in ("id", "no", "nr", "number", "code"))


_USERS = "customer visitor reviewer member client account reader listener viewer shopper buyer person rater student"
_ITEMS = "product movie film book artist song track article anime game video show recipe course business content stock"

# Whom a site or an app knows before they sign in.
VISITOR = _ranked(
    "userpseudoid pseudouserid pseudoid anonymoususerid anonymousid anonuserid anonid fullvisitorid distinctid",
    "cookieid",
)
USER = _ranked(
    _ids("user"),
    "user uid",
    _ids(_USERS),
    f"{_USERS} username customeremail",
    "email billingemail",
    " ".join(f"{noun}{end}" for noun in f"user {_USERS}".split() for end in ("uuid", "guid", "key", "hash", "ref"))
    + " externaluserid hasheduserid custid custno profileid playerid steamid subscriberid householdid householdkey",
    *(" ".join(group) for group in VISITOR),
    _ids("session"),
    "session usersession deviceid",
)
ITEM = _ranked(
    _ids("item"),
    "item iid",
    _ids(_ITEMS),
    "sku asin lineitemsku variantsku",
    "isbn parentasin",
    _ITEMS.removesuffix(" stock"),
)
# Beside this, `customer_id` is new for each order.
LASTING_USER = _ranked("customeruniqueid uniquecustomerid")
RATING_VALUE = _ranked(
    "myrating yourrating userrating",
    "rating ratings ratingvalue bookrating movierating productrating itemrating starrating reviewrating",
    "stars overall score myscore reviewscore",
    "value eventvalue preference vote grade rate like liked",
    "label",
)
EVENT_VALUE = _ranked(
    "value eventvalue",
    "quantity qty lineitemquantity quantityordered units productqty productquantity itemquantity",
    "count plays playcount listens listencount weight views clicks",
)
TIME = _ranked(
    "timestamp datetime unixtime unixtimestamp unixreviewtime eventtime eventtimestamp ts epoch",
    "date ratedat daterated ratingdate eventdate invoicedate orderdate purchasedate transactiondate reviewdate",
    "time reviewtime ordertime occurredat purchasedat playedat watchedat when",
    "createdat created datecreated dateadded",
    "updatedat",
)
# A flag that says whether the user took what was shown.
LABEL = _ranked("label target", "click clicked isclick isclicked clk")
# Of several dates with unusual names, one with a word that starts like these is the event's.
EVENT_TIME_STEMS = (
    *("event", "purchas", "order", "trans", "sale", "sold", "rat", "review", "view", "click", "watch", "play"),
    *("listen", "read", "visit", "start"),
)
# In a file with one property in each row. The second group of names is not enough to tell such a file by.
PROPERTY = _ranked(
    "property propertyname propertykey attribute attributename attributekey attributecode metakey featurename",
    "key name field fieldname feature variable attr attributeid",
)
PROPERTY_VALUE = _ranked("value propertyvalue attributevalue metavalue featurevalue fieldvalue val")
TYPE = _ranked("eventtype feedbacktype interactiontype", "event eventname action behavior behaviortype", "type")
ORDER = _ranked(_ids("order"), _ids("invoice transaction basket receipt"), "order invoice transaction basket receipt")
TITLE = _ranked(
    "title",
    " ".join(f"{noun}title {noun}name" for noun in f"item {_ITEMS}".split()) + " primarytitle",
    "name",
    "originaltitle",
)
# Beside an item's id, in ratings and events. A bare `name` is as likely the user's.
ITEM_TITLE = (TITLE[1] | {"lineitemname", "orderitemname"}, *_ranked("title", "itemdescription productdescription"))
# With no id, an item is known by its name. A personal export has no other id or title that it could be taken for.
ITEM_BY_NAME = (TITLE[1], ITEM_TITLE[2])
PERSONAL_ITEM = (
    *_ranked("const tconst imdbid letterboxduri spotifytrackuri"),
    *ITEM_BY_NAME,
    *_ranked("title", "name"),
)
# Beside these, a bare `title` is the review's.
REVIEW_TEXT = frozenset({"text", "body", "content", "comment", "review", "reviewtext", "reviewbody", "reviewid"})
# What one unit sold for.
PRICE = _ranked(
    "unitprice priceperunit priceperitem priceeach itemunitprice lineitemunitprice productunitprice",
    "lineitemprice itemprice productprice orderitemprice",
    "price",
    "itemcost",
)
# What a whole line sold for. A bare `total` or `amount` may be the order's, and is not read.
LINE_TOTAL = _ranked("linetotal lineitemtotal lineamount rowtotal extendedprice", "linesubtotal lineitemsubtotal")
# A heading such as `Price (total)` is not a unit's price, though `key` drops its brackets.
NOT_A_UNIT_PRICE = re.compile(r"(?i)total|\bsum\b|\bline\)|\((discount|order)\)")
LIST_ID, EVENT_ID = _ranked("listid"), _ranked("eventid")
ITEM_ID = (*ITEM[:2], frozenset({"id"}), *ITEM[2:])
USER_ID = (*USER[:2], frozenset({"id"}), *LASTING_USER, *USER[2:])

_SUMMARY = re.compile(
    r"(user|item|movie|row|column|overall|grand|sub)?(mean|average|avg|median|total|sum|count|stdev|stddev|l2norm)s?"
    r"(ratings?|score)?|summe|gesamt|mittelwert|durchschnitt|moyenne"
)

# Of an attribute's name, the last word says the most: `plot_summary` is text and `zip_code` an id.
_TEXT_WORDS = frozenset({"title", "description", "plot", "overview", "summary", "synopsis", "tagline", "abstract"})
_TEXT_NAMES = frozenset({"text", "body", "bio", "about", "review", "notes"}).union(*TITLE)
_ID_WORDS = frozenset({"id", "uuid", "guid", "isbn", "sku", "asin", "ean", "upc", "gtin", "zip", "email", "phone"})
_ID_NAMES = re.compile(r"(imdb|tmdb|item|user|movie|product)id|(zip|post|postal|bar|stock)code|(isbn|ean|gtin)\d+")
_TIME_WORDS = frozenset({"date", "timestamp", "at", "released", "published", "created", "updated", "added"})
_OTHER_TIME = re.compile(
    r"\b(birth|born\b|dob\b|releas|publi|launch|premier|air(ed)?\b|sign ?up|regist|join|since\b|expir|valid"
    r"|ship|deliver|estimat|due\b|cancel|refund|return|delet|modif|updat|export|import|load|first\b|version)"
)
_NUMBER_WORDS = frozenset(
    {"no", "nr", "num", "number", "code", "key", "ref", "mobile", "tel", "size", "bytes", "price"}
)
_TAG_WORDS = frozenset({"tags", "genres", "keywords", "categories", "labels", "topics"})


@lru_cache(maxsize=4096)
def words(name: str) -> tuple[str, ...]:
    """`userID`, `User Id *` and RecBole's `user_id:token` all give ("user", "id"). A unit in brackets is dropped."""
    name = re.sub(r":(token|float)(_seq)?$|(?<=\S)\s*[(\[].*[)\]]\W*$", "", unicodedata.normalize("NFKC", name))
    return tuple(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold()))


def key(name: str) -> str:
    return "".join(words(name))


def surest(columns: Mapping[int, str], ranked: Iterable[Container[str]]) -> list[int]:
    """The positions of the columns whose names are in the first group that has any of them."""
    keys = {position: key(name) for position, name in columns.items()}
    return next(filter(None, ([k for k, each in keys.items() if each in group] for group in ranked)), [])


def summaries(labels: list[str]) -> list[str]:
    """The labels of a matrix that stand for means and totals."""
    keys = {label: key(label) for label in labels}
    # `L2` is the length of a vector, unless it is one of a series.
    is_series = sum(bool(re.fullmatch(r"[a-z]\d+", each)) for each in keys.values()) > 1
    # A bracket may hold a film's year, which `key` drops.
    plain = {label: each for label, each in keys.items() if not re.search(r"\d{4}", label)}
    return [label for label, each in plain.items() if _SUMMARY.fullmatch(each) or (each == "l2" and not is_series)]


def _last_word(name: str) -> str:
    return "".join(words(name)[-1:])


def names_text(name: str) -> bool:
    return key(name) in _TEXT_NAMES or _last_word(name) in _TEXT_WORDS


def names_id(name: str) -> bool:
    return _last_word(name) in _ID_WORDS or bool(_ID_NAMES.fullmatch(key(name)))


def names_time(name: str) -> bool:
    return _last_word(name) in _TIME_WORDS or words(name)[:1] == ("date",)


def names_another_time(name: str) -> bool:
    """Whether it is the date of something other than the event, such as a birth, a release or a delivery."""
    return bool(_OTHER_TIME.search(" ".join(words(name))))


def names_a_number(name: str) -> bool:
    """Whether long numbers under this name are ids or amounts, however much they look like Unix times."""
    is_named = _last_word(name) in _NUMBER_WORDS or key(name).endswith("id")
    return is_named or names_id(name) or any(key(name) in group for group in (*USER, *ITEM, *ORDER))


def names_tags(name: str) -> bool:
    return _last_word(name) in _TAG_WORDS
