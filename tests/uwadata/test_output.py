import os

import pytest

from uwadata.errors import UserError
from uwadata.output import OutputKind, whole_file


@pytest.mark.parametrize("failure", [OSError, KeyboardInterrupt])
def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path, failure):
    path = tmp_path / "x.txt"
    path.write_text("old")

    def write_half():
        with whole_file(path) as scratch:
            scratch.write_text("ne")
            raise failure

    with pytest.raises(failure):
        write_half()
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_the_name_appears_only_when_the_file_is_whole(tmp_path):
    path = tmp_path / "new" / "x.txt"
    with whole_file(path) as scratch:
        scratch.write_text("new")
        assert not path.exists()
    assert path.read_text() == "new"


def test_an_output_is_never_an_input_or_a_folder(tmp_path):
    anything = OutputKind("anything", lambda path: True)
    (tmp_path / "input").touch()
    (tmp_path / "link").symlink_to(tmp_path / "input")
    with pytest.raises(UserError, match="also an input"):
        anything.check(tmp_path / "link", [tmp_path / "input"])
    with pytest.raises(UserError, match="folder"):
        anything.check(tmp_path)


def test_the_next_write_removes_what_a_killed_one_left(tmp_path):
    names = [".x[1].txt.0123abcd.partial", ".x[1].txt.mine.partial", ".x[1].txt.4567abcd.partial"]
    for name in names:
        (tmp_path / name).touch()
    for name in names[:2]:  # the last is still being written
        os.utime(tmp_path / name, (0, 0))
    with whole_file(tmp_path / "x[1].txt") as scratch:
        scratch.touch()
    assert {file.name for file in tmp_path.iterdir()} == {"x[1].txt", *names[1:]}
