"""Tells cells that list things, as in `Dramas, Thrillers`, from names, addresses and sentences that have commas."""

import re
from collections import Counter, defaultdict

import polars as pl

from app.formats import names

# A comma parts nothing in brackets, in a number such as 1,000, or before the end of a name such as `Acme, Inc.`.
_MEMBER = {
    ",": r"(?:\([^()]*\)|\{[^{}]*\}|\[[^\[\]]*\]|\b\d{1,3}(?:,\d{3})+\b|, *(?:Inc|Ltd|LLC|Co|Jr|Sr)\b|, The$|[^,])+",
    ";": r"(?:\([^()]*\)|&#?\w+;|[^;])+",
}
_PLACES = frozenset({"address", "location", "city", "town", "place", "birthplace", "hometown", "street", "venue"})
_MAX_WORDS = 4
# A clause, the end of a sentence, or markup.
_PROSE = re.compile(r"^(and|but|or|so|with|which|who|that|it|is|for|not|very)\s|[a-z]{4}[.!?](\s|$)|</")
# A house number or a postcode.
_ADDRESS = re.compile(r"^\d+\w? [A-Z]\w+ \w|^[A-Z]\D+ \d+\w?$|\b\d{5}\b")
_FIGURE = re.compile(r"[-+]?[\d.]+")


def parted(cells: pl.Series, mark: str) -> pl.Series:
    """Each cell as a list of its members."""
    return cells.str.extract_all(_MEMBER[mark])


def are_lists(name: str, cells: pl.Series) -> bool:
    if not cells.str.contains("[,;]").any() or not _PLACES.isdisjoint(names.words(name)[-1:]):
        return False
    return any(_are_lists(name, cells, mark) for mark in _MEMBER if cells.str.contains(mark, literal=True).any())


def _are_lists(name: str, cells: pl.Series, mark: str) -> bool:
    lists = [[member.strip() for member in each if member.strip()] for each in parted(cells, mark).to_list()]
    several = [each for each in lists if len(each) > 1]
    members = [member for each in several for member in each]
    if len(several) * 100 <= len(lists) or sum(len(member.split()) for member in members) > _MAX_WORDS * len(members):
        return False
    if any(sum(any(map(sign.search, each)) for each in several) * 3 > len(several) for sign in (_PROSE, _ADDRESS)):
        return False
    lengths = Counter(map(len, lists))
    are_pairs = lengths[2] >= 0.9 * len(lists)
    if all(map(_FIGURE.fullmatch, members)) and (len(lengths) == 1 or max(lengths) == 2):
        return False  # Coordinates, measures or decimals.
    if mark == ";":
        return len(several) * 10 > len(lists)
    # Some first names are surnames too, so cells of two members need more evidence.
    if _moves(lists) > (0.4 if lengths[2] * 2 > len(lists) else 0.2) * len(several):
        return True
    if are_pairs or len(several) < 2:
        return False
    # Where no member comes twice, there are full names to go by, or a heading in the plural.
    ends_differ = len({each[-1] for each in several}) > 0.7 * len({tuple(each) for each in several})
    are_full_names = sum(" " in member and member[0].isupper() for member in members) >= 0.9 * len(members)
    is_plural = bool(re.search(r"[^sui]s$|^cast$|list$", names.key(name)))
    return ends_differ and (are_full_names or (is_plural and sum(len(each) > 2 for each in several) * 4 > len(several)))


def _moves(lists: list[list[str]]) -> int:
    """How often a member is not at its usual place from the end. A first name or a country always is."""
    places: dict[str, Counter[int]] = defaultdict(Counter)
    for each in lists:
        for place, member in enumerate(dict.fromkeys(reversed(each))):
            places[member][place] += 1
    return sum(counts.total() - max(counts.values()) for counts in places.values())
