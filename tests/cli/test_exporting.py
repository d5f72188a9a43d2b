import os


def test_an_export_goes_through_a_pipe_or_a_link_and_replaces_neither(likewise, tmp_path):
    (events := tmp_path / "events.csv").write_text("user,item\nann,lamp\n")
    likewise.run("import", "shop", "--events", events)
    os.mkfifo(pipe := tmp_path / "pipe")
    with os.fdopen(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        likewise.run("export", "shop", "items", "-o", pipe)
        assert (reader.read(), pipe.is_fifo()) == (b"item_id\nlamp\n", True)
    (link := tmp_path / "latest.JSONL").symlink_to(file := tmp_path / "monday")
    likewise.run("export", "shop", "items", "-o", link)
    assert (file.read_text(), link.is_symlink()) == ('{"item_id":"lamp"}\n', True)
