"""Damaged and hostile files end in a refusal that names the cause."""

import struct
import zipfile

import pytest

from app.errors import Invalid
from tests.support.archives import zipped

RATINGS = "user,item,rating\nann,alien,3\n"
WORKBOOK = {"xl/workbook.xml": "", "xl/worksheets/sheet1.xml": "<row/>"}


@pytest.mark.parametrize("method", [zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA])
@pytest.mark.parametrize("files", [{"ratings.csv": RATINGS}, WORKBOOK])
def test_a_compression_whose_memory_has_no_bound_is_refused(interactions, files, method):
    with pytest.raises(Invalid, match="unusual compression"):
        interactions(zipped(files, method))


@pytest.mark.parametrize("files", [{"ratings.csv": RATINGS}, WORKBOOK])
def test_a_zip_whose_member_lies_before_its_start_is_refused(interactions, files):
    content = zipped(files)
    with pytest.raises(Invalid, match="damaged"):
        interactions(content[:-6] + struct.pack("<I", 2**20) + content[-2:])


@pytest.mark.parametrize(("encoding", "half"), [("unicode_escape", r"\ud800"), ("utf-7", "+2AA-")])
def test_an_encoding_that_gives_half_of_a_surrogate_pair_is_refused(interactions, encoding, half):
    with pytest.raises(Invalid, match=f"not {encoding} text"):
        interactions(f"{RATINGS}{half},alien,4\n", encoding=encoding)
