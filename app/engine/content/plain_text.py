"""Text without the markup and the accents that would part equal words, or join unequal texts."""

import re
import unicodedata

from selectolax.lexbor import LexborHTMLParser

# Angle brackets alone, as in "<Untitled>" or "a < b", do not make a text HTML.
_HTML = re.compile(r"</[a-z][a-z\d]*\s*>|<(br|p|li|hr|img|div|span)\b[^<>]*>|<!--|&(#x?[\da-f]+|[a-z]+\d*);", re.I)
# Accents, the optional vowel marks of Hebrew and Arabic, and variation selectors. The gaps are Hebrew punctuation.
_ACCENTS = re.compile(
    "[\u0300-\u036f\u0591-\u05bd\u05bf\u05c1\u05c2\u05c4\u05c5\u05c7\u0640\u064b-\u065f\ufe00-\ufe0f]"
)
# Letters that Unicode does not split into a plain letter and an accent.
_PLAIN_LETTERS = {"æ": "ae", "œ": "oe", "ø": "o", "ł": "l", "đ": "d", "ð": "d", "þ": "th", "ħ": "h", "\u0131": "i"}
_MARKED_LETTER = re.compile(f"[{''.join(_PLAIN_LETTERS)}]")


def without_markup(text: str) -> str:
    """What a browser would show of the text."""
    # Feeds often escape their HTML, so that the first reading leaves tags.
    for _ in range(2):
        if ("<" in text or "&" in text) and _HTML.search(text):
            page = LexborHTMLParser(text)
            page.strip_tags(["script", "style"])
            text = " ".join(page.text(separator=" ").split())
    return text


def without_accents(text: str) -> str:
    """In lower case too. The result is decomposed, as in Unicode's form NFKD."""
    decomposed = unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", text).casefold())
    return _MARKED_LETTER.sub(lambda letter: _PLAIN_LETTERS[letter[0]], _ACCENTS.sub("", decomposed))


def folded(text: str) -> str:
    """In lower case, without accents, and composed."""
    return text.lower() if text.isascii() else unicodedata.normalize("NFC", without_accents(text))
