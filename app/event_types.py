"""What the name of a type of event says, however it is spelled.

The words are those of Google Analytics 4, of Segment's specifications for shops and video, of Gorse, and of the names
that people make up in the same manner.
"""

import re
from functools import lru_cache
from typing import Annotated, Literal

from pydantic import AfterValidator

from app.values import RATING, Id

Meaning = Literal["none", "weak", "strong", "second thought", "against"]
# In a dataset's list of types, the place of one that no stored event has any more.
FREE_SLOT = ""
# These are stored in lower case. Any other name is stored as it was first sent.
LOWER_CASE_TYPES = (
    *(RATING, "purchase", "impression", "view_item_list", "view", "click", "viewed", "clicked", "page_view"),
    *("pageview", "view_item", "select_item", "product_viewed", "remove_from_cart", "product_removed_from_cart"),
    *("unlike", "dislike", "return", "disliked", "returned", "refund", "thumbs_down", "downvote", "not_interested"),
)

# A name has the meaning of the first of these phrases whose words it all holds, in any order and any tense.
_PHRASES: list[tuple[Meaning, str]] = [
    # Not about the item, though they often carry its id.
    ("none", "video ad, skip ad, skip intro, buffer, seek, pause, interrupt, quality update, order update"),
    ("none", "coupon enter, coupon apply, coupon applied, coupon denied, coupon remove, un hide, un block, un dislike"),
    ("none", "session start, first visit, first open, user engagement, log in, log out, sign up, sign in, sign out"),
    ("weak", "return visit, view policy, block click, block view, cart abandon"),
    ("against", "dislike, return, refund, chargeback, hide, hidden, block, reject, hate, thumb down, down vote"),
    ("against", "not interest, un interest, not like, not show, not recommend, dont show, dont like, never show"),
    ("second thought", "remove, delete, cancel, skip, dismiss, un like, un favorite, un favourite, un star, un save"),
    ("second thought", "un follow, un subscribe, un bookmark, un wishlist"),
    ("none", "impression, shown, display, expose, exposure, serve, render, list filter"),
    ("none", "view list, view promotion, view promo, view category, view collection, view search"),
    ("weak", "view, preview"),
    ("strong", "purchase, buy, bought, order, checkout, payment, transaction, conversion, add, cart, wishlist, wish"),
    ("strong", "watchlist, like, love, star, favorite, favourite, fav, thumb up, up vote, bookmark, save, follow"),
    ("strong", "subscribe, share, review, comment, download, complete, finish, interaction"),
    ("weak", "click, select, tap, open, read, visit, browse, detail, seen, hover, scroll, expand, pv"),
    ("weak", "video start, video progress, video resume, video content play"),
    ("strong", "play, watch, listen, stream"),
    ("none", "show, recommend, search, filter"),
]
_RULES = [(meaning, frozenset(phrase.split())) for meaning, phrases in _PHRASES for phrase in phrases.split(",")]
# With these, a name that is written as one word, such as `removefromcart`, can be taken apart too.
_OTHER_WORDS = "to from item product page screen article movie song track result info shipping begin step playback"
_WORDS = sorted(frozenset(_OTHER_WORDS.split()).union(*(words for _, words in _RULES)), key=lambda word: -len(word))
# Each form of a word, with the word itself.
_FORMS = {
    stem + ending: word
    for word in _WORDS
    for stem in (word, word.removesuffix("e"), word + word[-1])
    for ending in ("ed", "ing", "al", "ation")
    if len(word) > 2
}
_FORMS |= {word + ending: word for ending in ("s", "") for word in _WORDS}
_LONGEST_COMPOUND = 40


def _tidied(name: str) -> str:
    name = name.strip() or name
    return name.lower() if name.lower() in LOWER_CASE_TYPES else name


EventType = Annotated[Id, AfterValidator(_tidied)]


@lru_cache(maxsize=4096)
def type_key(name: str) -> str:
    """The same for all spellings of one name, such as `addToCart` and `Add to cart`. `vote -1` is not `vote 1`."""
    return re.sub(r"[\s_]+|[-.:/](?!\d)", "", name).casefold() or name


@lru_cache(maxsize=4096)
def meaning_of(name: str) -> Meaning | None:
    """None for a name with no word that is known."""
    return next((meaning for meaning, needed in _RULES if needed <= _words(name)), None)


def is_about_buying(name: str) -> bool:
    return not _words(name).isdisjoint(
        ("purchase", "buy", "bought", "order", "checkout", "payment", "transaction", "cart")
    )


def is_before_buying(name: str) -> bool:
    """Whether it names a step on the way to a purchase, such as `add_to_cart` or `begin_checkout`."""
    words = _words(name)
    is_step = not words.isdisjoint(("cart", "add", "begin", "start", "step", "wishlist", "wish", "info"))
    return is_step and words.isdisjoint(("purchase", "buy", "bought", "complete"))


def is_buying(name: str) -> bool:
    return is_about_buying(name) and not is_before_buying(name)


def is_refund(name: str) -> bool:
    return not _words(name).isdisjoint(("refund", "return", "chargeback", "cancel"))


@lru_cache(maxsize=4096)
def is_impression(name: str) -> bool:
    """Whether it says that the item was shown among others, as `impression` and `view_item_list` do."""
    shown = ("impression", "shown", "show", "display", "expose", "exposure", "serve", "render", "recommend", "view")
    return meaning_of(name) == "none" and not _words(name).isdisjoint(shown)


def is_about_playing(name: str) -> bool:
    return not _words(name).isdisjoint(("play", "watch", "listen", "stream"))


def is_reading(name: str) -> bool:
    return not _words(name).isdisjoint(("read", "article"))


@lru_cache(maxsize=4096)
def _words(name: str) -> frozenset[str]:
    """The known words in a name, each in its plain form."""
    parts = re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name.replace("'", "")).casefold())
    # Taken whole first, so that `wish_list` is `wishlist`, and no list.
    return frozenset(_split("".join(parts)) or [word for part in parts for word in _split(part) or ()])


def _split(text: str) -> list[str] | None:
    """Into the fewest known words, or None if anything would be left over."""
    best: dict[int, list[str]] = {0: []}
    for stop in range(1, min(len(text), _LONGEST_COMPOUND) + 1):
        ways = [[*words, _FORMS[text[start:stop]]] for start, words in best.items() if text[start:stop] in _FORMS]
        if ways:
            best[stop] = min(ways, key=len)
    return best.get(len(text))
