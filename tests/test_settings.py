import pytest

from app.settings import Settings


@pytest.mark.parametrize("text", ["http://a,http://[::1]", "http://a http://[::1]", '["http://a/", "http://[::1]"]'])
def test_a_list_is_read_however_it_is_written(text):
    assert Settings(cors_origins=text).cors_origins == ["http://a", "http://[::1]"]
