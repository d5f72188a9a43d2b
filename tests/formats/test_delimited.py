import csv
import gzip
import io
import unicodedata

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from app.errors import Invalid, TooLarge
from app.formats.sources import archives, delimited
from app.formats.sources.splitting import split_cells, split_rows
from tests.support.archives import zipped

CLEAN = "user,item,rating\nJürgen,Käsekuchen,4.5\nRené,Größe für Bären,3\nann,Brazil,1\n"
BODY = CLEAN.partition("\n")[2]
ROWS = [("Jürgen", "Käsekuchen", 4.5), ("René", "Größe für Bären", 3), ("ann", "Brazil", 1)]


SAVED = {
    **{encoding: CLEAN.encode(encoding) for encoding in ("utf-8-sig", "utf-16", "utf-16-le", "utf-32", "cp1252")},
    **{f"parted by {mark!r}": CLEAN.replace(",", mark) for mark in (";", "\t", "|", "::", ", ")},
    **{f"no header, {mark!r}": BODY.replace(",", mark) for mark in (",", ";", "\t", "|", "::")},
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "spaces": 'user   item rating\n Jürgen Käsekuchen   4.5\nRené "Größe für Bären" 3\nann Brazil 1 \n',
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "decimal commas, no header": BODY.replace(",", ";").replace(".", ",").replace("3", "3,0").replace("1", "1,0"),
    "all quoted": "".join('"' + line.replace(",", '","') + '"\n' for line in CLEAN.splitlines()),
    "title": "Ratings, spring 2024\nUser,ann\n\n,,\n" + CLEAN,
    "title with more commas": "Ratings, films, and books, 2024\n" + CLEAN.replace(",", ";"),
    "title, no header": "Ratings\n" + BODY,
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "empty rows": CLEAN.replace("\n", "\n\n  \n,,\n"),
    "empty last column": CLEAN.replace("\n", ",\n"),
    "header again": CLEAN.replace("ann,", "user,item,rating\nann,"),
    "other names": "Customer ID,movieId,Rating (1-5)\n" + BODY,
    "typed names": "user_id:token,item_id:token,rating:float\n" + BODY,
    "gzip": gzip.compress(CLEAN.encode()),
    "zip": zipped({"out/ratings.csv": CLEAN, "__MACOSX/out/._ratings.csv": "x"}),
}


@pytest.mark.parametrize("form", SAVED)
def test_a_file_reads_the_same_however_it_was_saved(interactions, form):
    rows, report = interactions(SAVED[form])
    assert (rows, report.read, report.rejected) == (ROWS, 3, 0)


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_the_first_accent_may_come_late(interactions, encoding):
    items, _ = interactions(("user,item,rating\n" + "1000,2000,3\n" * 30_000 + BODY).encode(encoding), show="item")
    assert items[-3:] == ["Käsekuchen", "Größe für Bären", "Brazil"]


@pytest.mark.parametrize(
    ("encoding", "title"),
    [("cp1251", "Преступление и наказание"), ("cp932", "吾輩は猫である。名前はまだ無い"), ("cp1252", "Voucher £40")],
)
def test_a_code_page_is_told_by_words_that_come_late(interactions, encoding, title):
    text = "user,item,rating\n" + "1000,2000,3\n" * 3_000 + f"1,{title},4\n" * 3
    assert interactions(text.encode(encoding), show="item")[0][-1] == title


def test_commas_in_a_cell_of_several_lines_are_not_the_delimiter(interactions):
    text = "user;item;rating\n" + 'ann;"Red, blue\nGreen, grey\nBlack, white";4\n' * 3
    assert interactions(text)[0] == [("ann", "Red, blue\nGreen, grey\nBlack, white", 4)] * 3


def test_options_settle_the_encoding_and_the_delimiter(interactions):
    assert interactions(CLEAN.replace(",", "~").encode("cp850"), encoding="cp850", delimiter="~")[0] == ROWS
    with pytest.raises(Invalid, match="Set encoding"):
        interactions(CLEAN.encode("cp1252"), encoding="utf-8")


@pytest.mark.parametrize(
    "items",
    [
        ['"Heavy Sam', "The Lamps", 'Big "B" Band'],
        ['"Weird Al" Yankovic', "The Lamps", "x"],
        ['"Heavy Sam', "The Lamps", "Royce da 5'9\""],
        ['"Heavy Sam', "Royce da 5'9\""],
    ],
)
@pytest.mark.parametrize("mark", [",", "\t"])
def test_a_stray_quote_is_text(interactions, items, mark):
    text = "user,artist,plays\n" + "".join(f"u,{item},1\n" for item in items)
    assert interactions(text.replace(",", mark), "events", show="item")[0] == items


def test_quotes_may_be_escaped_with_a_backslash(interactions):
    assert interactions('user;item;rating\n"a";"say \\"hi\\"; go";"4"\n', show="item")[0] == ['say "hi"; go']


@settings(max_examples=60, deadline=None, suppress_health_check=[HealthCheck.too_slow])
@given(st.lists(st.lists(st.text('a ,"\\é', max_size=6).map(lambda s: f"x{s}x"), min_size=2, max_size=2), min_size=1))
def test_what_a_csv_writer_writes_is_read_back(rows):
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows)
    assert split_cells(split_rows(text.getvalue(), ",", 1), ",")["cells"].to_list() == rows


def test_cells_and_line_numbers_hold_across_blocks(interactions, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_LENGTH", 150)
    monkeypatch.setattr(delimited, "MAX_ROW_LENGTH", 40)
    text = "user,item,rating\n" + "".join(f'{k},"one\ntwo, ""three""\n",4\n' for k in range(30)) + "a,x,bad\n"
    rows, report = interactions(text)
    assert rows == [(str(k), 'one\ntwo, "three"', 4) for k in range(30)]
    assert report.rejections == ["line 92: the rating 'bad' is not a finite number"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "empty"),
        ("\ufeff \n,,\n", "empty"),
        ("user,item,rating\n", "empty"),
        ("<!DOCTYPE html><p>Sign in", "HTML"),
        (b"PAR1\x15\x04\x00\x00\x01", "Parquet"),
        (zipped({"[Content_Types].xml": "", "xl/workbook.xml": ""}), "workbook"),
        (zipped({"a.csv": CLEAN, "b.csv": CLEAN}), "2 files"),
        (gzip.compress(CLEAN.encode())[:-12], "cut short"),
        (zipped({"a.csv": CLEAN})[:-30], "cut short"),
        ("User,Alien,Brazil\nann,5,3\n", "matrix"),
    ],
    ids=lambda value: value if isinstance(value, str) else "bytes",
)
def test_other_files_are_refused_with_the_cause(interactions, content, cause):
    with pytest.raises(Invalid, match=cause):
        interactions(content)


def test_limits(interactions, monkeypatch):
    with pytest.raises(TooLarge, match="line 5"):
        interactions(CLEAN + "x" * 1_000_001)
    with pytest.raises(TooLarge, match="5,000 columns"):
        interactions("a," * 5_001)
    monkeypatch.setattr(archives, "MAX_UNPACKED_BYTES", 1_000)
    for packed in (gzip.compress(CLEAN.encode() * 100), zipped({"a.csv": CLEAN * 100})):
        with pytest.raises(TooLarge, match="Unpacked"):
            interactions(packed)


def test_ids_keep_their_accents_as_written_so_that_they_match_those_sent_over_http(interactions):
    rows, _ = interactions(unicodedata.normalize("NFD", CLEAN))
    assert rows[0][0] == "Ju\u0308rgen"
