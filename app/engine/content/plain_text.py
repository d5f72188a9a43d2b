"""Text without the markup and the accents that would part equal words, or join unequal texts."""

import re
import unicodedata

from selectolax.lexbor import LexborHTMLParser

# Angle brackets alone, as in "<Untitled>" or "a < b", do not make a text HTML.
_HTML = re.compile(r"</[a-z][a-z\d]*\s*>|<(br|p|li|hr|img|div|span)\b[^<>]*>|<!--|&(#x?[\da-f]+|[a-z]+\d*);", re.I)
_ACCENTS = re.compile("[\u0300-\u036f]")


def without_markup(text: str) -> str:
    """What a browser would show of the text."""
    # Feeds often escape their HTML, so that the first reading leaves tags.
    for _ in range(2):
        if ("<" in text or "&" in text) and _HTML.search(text):
            page = LexborHTMLParser(text)
            page.strip_tags(["script", "style"])
            text = " ".join(page.text(separator=" ").split())
    return text


def folded(text: str) -> str:
    """In lower case and without accents."""
    if text.isascii():
        return text.lower()
    return unicodedata.normalize("NFC", _ACCENTS.sub("", unicodedata.normalize("NFKD", text).lower()))
