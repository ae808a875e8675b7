import errno
from pathlib import Path

import pytest

import rltoolkit as rl
from rltoolkit.files import output


def test_a_write_that_fails_leaves_the_old_file_and_names_it():
    path = Path("a.txt")
    path.write_text("old")
    with pytest.raises(OSError, match=r"a\.txt"), output.replacing(path) as scratch:
        scratch.write_text("half")
        raise OSError(errno.ENOSPC, "No space left on device")
    assert [file.read_text() for file in Path().iterdir()] == ["old"]


@pytest.mark.parametrize(("name", "message"), [(".", "is a folder"), ("a.txt/b.txt", "Cannot write")])
def test_a_place_that_cannot_hold_a_file_is_refused(name, message):
    Path("a.txt").touch()
    with pytest.raises(rl.InputError, match=message):
        output.writable(name, overwrite=True)


def test_a_name_that_is_taken_gets_the_first_free_number():
    Path("a.txt").touch()
    Path("a-2.txt").touch()
    assert output.unused(Path("a.txt")) == Path("a-3.txt")
