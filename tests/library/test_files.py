import os

import pytest

from surro.files import replacing


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    path = tmp_path / "model.pt"
    path.write_bytes(b"old")
    with pytest.raises(TypeError), replacing(path) as file:
        file.writelines([b"new", None])
    assert [(entry.name, entry.read_bytes()) for entry in tmp_path.iterdir()] == [("model.pt", b"old")]


def test_a_link_and_the_permissions_survive(tmp_path):
    path, link = tmp_path / "model.pt", tmp_path / "link.pt"
    path.touch(mode=0o600)
    link.symlink_to(path)
    with replacing(link) as file:
        file.write(b"new")
    assert (link.is_symlink(), path.read_bytes(), path.stat().st_mode & 0o777) == (True, b"new", 0o600)


def test_a_pipe_is_written_to():
    reader, writer = os.pipe()
    with replacing(f"/dev/fd/{writer}") as file:
        file.write(b"new")
    assert os.read(reader, 9) == b"new"
    os.close(reader)
    os.close(writer)
