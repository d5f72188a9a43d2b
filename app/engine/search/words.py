"""From text to words. Items and queries are read by the same rules, so that spelling alone decides what matches."""

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from app.engine.content.plain_text import without_accents

APOSTROPHES = "'`\u00b4\u02bc\u2018\u2019\uff07"
# Scripts that do not put a space after each word: Thai, Lao, Burmese, Khmer, kana, Han and Hangul.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\U00020000-\U0003ffff"
UNSPACED = re.compile(f"[{_UNSPACED}]")
DIGIT_OR_UNSPACED = re.compile(rf"[\d{_UNSPACED}]")
RUNS = re.compile(f"[{_UNSPACED}]+|[^ {_UNSPACED}]+")
LETTERS_AND_NUMBER = re.compile(r"([a-z]+)(\d+)|(\d+)([a-z]+)")
KATAKANA_TO_HIRAGANA = {code: code - 0x60 for code in range(0x30A1, 0x30F7)}

# A query may hold these though the item does not.
OPTIONAL = frozenset({"the", "a", "an", "and", "of"})
LEADING_ARTICLE = re.compile(r"(?:the|an?)\s+", re.IGNORECASE)
# Catalogs that sort by title move its article to the end, as in "Matrix, The".
TRAILING_ARTICLE = re.compile(
    r", (the|an?|l[aeo]s?|l['\u2019]|une?|un[ao]|el|il|i|gli|der|die|das|eine?|de|het|een|den|det|en|os?|as)$",
    re.IGNORECASE,
)
# Brackets that are part of a word, as in "Frontière(s)", do not count.
BRACKETS = re.compile(r"(?:(?<![a-z])[(\[]|[\uff08\u3010])([^()\[\]\uff08\uff09\u3010\u3011]*)[)\]\uff09\u3011]")
ALSO_KNOWN_AS = re.compile(r"a\.?k\.?a\.?\s+", re.IGNORECASE)
YEAR = re.compile(r"\d{4}")

PLURAL_ENDINGS = [
    *((ending, ending + "es") for ending in ("s", "x", "z", "ch", "sh", "o")),
    *[("", "s"), ("y", "ies"), ("f", "ves"), ("fe", "ves"), ("eau", "eaux"), ("man", "men"), ("child", "children")],
    *[("foot", "feet"), ("tooth", "teeth"), ("mouse", "mice"), ("goose", "geese")],
]
MIN_SINGULAR = 3
# The ways to write each number from 1 to 13.
NUMERALS = list(
    zip(
        map(str, range(1, 14)),
        ["one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve", "thirteen"],
        ["i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix", "x", "xi", "xii", "xiii"],
        strict=True,
    )
)


class _Folding(dict[int, str]):
    """For `str.translate`: each character in lower case and without accents. Punctuation becomes a space."""

    def __missing__(self, code: int) -> str:
        character = chr(code)
        category = unicodedata.category(character)
        if character in APOSTROPHES:
            folded = "'"
        elif category[0] not in "LMN":
            # A soft hyphen or a joiner is invisible, and does not end a word.
            return "" if category == "Cf" else " "
        else:
            folded = "".join(c if unicodedata.category(c)[0] in "LMN" else " " for c in without_accents(character))
        self[code] = folded = folded.translate(KATAKANA_TO_HIRAGANA)
        return folded


_FOLDING = _Folding({code: " " for code in range(128) if not chr(code).isalnum() and chr(code) not in APOSTROPHES})


def _folded(text: str) -> str:
    return unicodedata.normalize("NFC", text.translate(_FOLDING))


def compact(text: str) -> str:
    """The text as one word: `walle` for both "WALL·E" and "wall e". Text that has only symbols keeps them."""
    return _folded(text.replace(" & ", "and")).replace(" ", "").replace("'", "") or text.strip()


def read_chunk(chunk: str) -> tuple[Sequence[str], Sequence[str]]:
    """The words of some text that has no spaces, and further spellings by which it is found.

    "Spider-Man" has the words `spider` and `man`, and is also found by `spiderman`. In a script that has no spaces,
    each two neighboring characters count as a word.
    """
    if chunk.isascii() and (chunk.isalpha() or chunk.isdigit()):
        return (chunk.lower(),), ()
    if chunk == "&":
        return ("and",), ()
    folded = _folded(chunk)
    words: list[str] = []
    spellings: list[str] = []
    has_unspaced = not folded.isascii() and UNSPACED.search(folded)
    for run in RUNS.findall(folded) if has_unspaced else folded.split():
        if has_unspaced and UNSPACED.match(run):
            words += [run[start : start + 2] for start in range(len(run) - 1)] or [run]
            spellings += run[1:][-1:]
        elif word := run.replace("'", ""):
            words.append(word)
            if word != run:
                spellings += (part for part in run.split("'") if len(part) > 2)
            elif parts := LETTERS_AND_NUMBER.fullmatch(word):
                spellings += filter(None, parts.groups())
    if len(words) > 1 and not has_unspaced:
        spellings.append("".join(words))
    return words, spellings


def words_of(text: str) -> list[str]:
    return [word for chunk in text.split() for word in read_chunk(chunk)[0]]


class Title(NamedTuple):
    # Each text that counts as the exact title, made compact.
    names: Sequence[str]
    # The title without its article and its brackets, and then those.
    main: str
    notes: str


def read_title(title: str) -> Title:
    """Brackets hold another title if they say "a.k.a.", or if a year in brackets follows, as it does for a work."""
    main, *rest = BRACKETS.split(title)
    if not rest and "," not in title and not LEADING_ARTICLE.match(title):
        return Title((compact(title),), title, "")
    notes, main = rest[::2], " ".join([main, *rest[1::2]]).strip() or title
    is_work = bool(notes and YEAR.fullmatch(notes[-1]))
    others = [note for note in notes[: len(notes) - is_work] if is_work or ALSO_KNOWN_AS.match(note)]
    forms = [_with_and_without_article(name) for name in (main, *(ALSO_KNOWN_AS.sub("", note) for note in others))]
    bare = forms[0][-1]
    return Title(tuple(map(compact, {title}.union(*forms))), bare, " ".join([main.replace(bare, "", 1), *notes]))


def _with_and_without_article(name: str) -> tuple[str, ...]:
    if found := TRAILING_ARTICLE.search(name):
        return name, f"{found[1]} {name[: found.start()]}", name[: found.start()]
    return (name, name[found.end() :]) if (found := LEADING_ARTICLE.match(name)) else (name,)


def can_have_typos(word: str) -> bool:
    """A number or a code that is nearly right names something else, and so does another character of Chinese."""
    return not DIGIT_OR_UNSPACED.search(word)


def digits_of(text: str) -> str:
    return "".join(filter(str.isdigit, text))


def other_numerals(word: str) -> list[str]:
    """`two` and `ii` for `2`. A single letter is too often something else to stand for a number in a query."""
    if len(word) == 1 and word.isalpha():
        return []
    return [other for ways in NUMERALS if word in ways for other in ways if other != word]


@lru_cache(1024)
def inflections(word: str) -> Sequence[str]:
    """What the word's plural or singular could be. Most of these are no words, and so match nothing."""
    if len(word) < MIN_SINGULAR or not word.isalpha():
        return []
    swaps = (swap for endings in PLURAL_ENDINGS for swap in (endings, endings[::-1]))
    forms = (word.removesuffix(old) + new for old, new in swaps if word.endswith(old))
    return [form for form in forms if len(form) >= MIN_SINGULAR]
