"""Finds the lines of an order export that are no product, such as postage, a fee or a discount.

To hide a product is worse than to miss a fee. So a name must be made wholly of the words below, and the more easily
those words could name a product, the more other evidence is needed.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median

import numpy as np
from numpy.typing import NDArray

from app.event_types import meaning_of
from app.formats.rows import ABSENT, InteractionRows


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


# Nothing is sold under these names.
_SHIPPING = _set("shipping postage versand versandkosten verzendkosten")
_SURE = _SHIPPING | _set("surcharge surcharges gratuity rounding mwst")
# These are as sure after another word of this file, as in `Bank charges`.
_FEES = _set("fee fees charge charges cost costs")
# These are sums of money, but one of them might be the title of a book.
_MONEY = _FEES | _set(
    "tax taxes vat gst hst duty duties discount discounts coupon rebate rabatt tip deposit pfand adjustment "
    "adjustments correction refund debt delivery freight handling"
)
# Shops also sell things that have these names.
_THINGS = _set("manual sample samples carriage commission tips")
_NOUNS = _SURE | _MONEY | _THINGS
# These only say which fee or which delivery it is.
_MODIFIERS = _set(
    "and standard express expedited economy priority overnight next day free flat rate ground local domestic "
    "international extra additional packing packaging insurance protection sales state import customs order "
    "invoice price amount total cart bank payment credit card transaction processing service restocking late cod "
    "misc adjust bad paypal stripe klarna amazon ebay etsy ups usps fedex dhl dpd"
)
# A name may also end in one of these, as in `Shipping (express)`. It may not end in `card`, as `Discount card` does.
_ENDINGS = _set("standard express economy domestic international insurance protection amount total")
_LONGEST_NAME = 60
_PERCENTAGE = re.compile(r"\d[\d.,]* ?%")
_ANY_NOUN = re.compile("|".join(sorted(_NOUNS)))
_ISBN = re.compile(r"(97[89])?\d{9}[\dX]")
_DIGIT = re.compile(r"\d")
_PURCHASE = re.compile(r"(?i)purchase|buy|bought|order|sale|sold|transaction|invoice")


@dataclass(frozen=True)
class _Wording:
    """A name that ends in one of the nouns above."""

    noun: str
    is_sure: bool
    # A first word that is not known. It may be a firm's, as in `Acme postage`, or a product's, as in `Baby carriage`.
    unknown_word: str | None


def find_non_products(rows: InteractionRows, has_negative_price: NDArray[np.bool_]) -> dict[str, str]:
    """Returns the id and the name of each item that is only in order lines and is plainly no product.

    `has_negative_price` has a flag for each row. An item's name is its title, or its id if it has no title.
    """
    is_order_line = _order_lines(rows)
    if not is_order_line.any():
        return {}
    ids = rows.item.names

    def on_every_row(flags: NDArray[np.bool_]) -> NDArray[np.bool_]:
        return np.asarray(np.bincount(rows.item.codes[~flags], minlength=len(ids)) == 0)

    wordings = {
        code: wording
        for code in np.flatnonzero(on_every_row(is_order_line)).tolist()
        if not _ISBN.fullmatch(ids[code]) and (wording := _wording(rows.titles.get(ids[code], ids[code])))
    }
    if not wordings:
        return {}
    usual_length = _length_of_numbered_ids([key for code, key in enumerate(ids) if code not in wordings])
    is_credit = on_every_row(has_negative_price)
    is_taken_off = np.bincount(rows.item.codes, weights=rows.value, minlength=len(ids)) < 0
    return {
        ids[code]: rows.titles.get(ids[code], ids[code])
        for code, wording in wordings.items()
        if _is_evident(ids[code], wording, _is_odd(ids[code], usual_length), is_credit[code], is_taken_off[code])
    }


def _order_lines(rows: InteractionRows) -> NDArray[np.bool_]:
    """Flags the purchases, and the other rows of an order that are not ratings, views or changes to a cart."""
    types = rows.type.names
    may_be_ordered = np.array([meaning_of(name) in ("strong", "against", None) for name in types], bool)
    is_purchase = np.array([bool(_PURCHASE.search(name)) for name in types], bool)
    is_in_an_order = is_purchase[rows.type.codes] | (rows.order.codes != ABSENT)
    return np.asarray(is_in_an_order & may_be_ordered[rows.type.codes] & ~rows.is_rating())


def _wording(name: str) -> _Wording | None:
    """None for a name that says anything but what kind of charge or credit it is."""
    if len(name) > _LONGEST_NAME or not _ANY_NOUN.search(name := name.casefold()):
        return None
    words = re.findall(r"[^\W_]+", _PERCENTAGE.sub(" ", name))
    while words and words[-1] in _ENDINGS:
        words.pop()
    if not words or words[-1] not in _NOUNS:
        return None
    *before, noun = words
    unknown = [word for word in before if word not in _NOUNS and word not in _MODIFIERS]
    if unknown:
        return _Wording(noun, False, unknown[0]) if len(before) == 1 else None
    is_sure = (
        noun in _SURE
        or (noun in _FEES and bool(before))
        or (noun in _MONEY and (not _SHIPPING.isdisjoint(before) or bool(_PERCENTAGE.search(name))))
        or words[-2:] in (["sales", "tax"], ["bad", "debt"])
    )
    return _Wording(noun, is_sure, None)


def _is_evident(key: str, wording: _Wording, has_odd_id: bool, is_credit: bool, is_taken_off: bool) -> bool:
    """An item `is_credit` if its price is always negative, and `is_taken_off` if its quantities add up to under 0."""
    noun = wording.noun
    if wording.unknown_word:
        if noun in _SHIPPING:
            return has_odd_id and wording.unknown_word.startswith(key.casefold())
        # A course fee or an art commission is for sale, but a marketplace's is taken off the shop's income.
        if noun in _FEES or noun == "commission":
            return has_odd_id and (is_credit or is_taken_off)
        return is_credit and noun in _MONEY
    if noun in _THINGS:
        return has_odd_id
    # An id in lower case may be only the slug of a title.
    id_agrees = key.isupper() and _wording(key) is not None
    return wording.is_sure or has_odd_id or is_credit or id_agrees


def _length_of_numbered_ids(ids: Sequence[str]) -> float | None:
    """The usual length of the ids, if there are several and nine in ten hold a digit. Otherwise they have no rule."""
    lengths = [len(key) for key in ids if _DIGIT.search(key)]
    return median(lengths) if len(lengths) >= max(3, 0.9 * len(ids)) else None


def _is_odd(key: str, usual_length: float | None) -> bool:
    """Whether an id stands out among numbered ones: it has no digit, or it is a short code such as `X1`."""
    if usual_length is None or key.isdigit():
        return False
    return not _DIGIT.search(key) or 2 * len(key) < usual_length
