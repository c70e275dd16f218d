import os

import pytest

from rulec.errors import RulecError
from rulec.files import refuse_overwrite, replacing


def test_a_file_is_replaced_only_on_success(tmp_path):
    (path := tmp_path / "out").write_bytes(b"old")
    with pytest.raises(KeyboardInterrupt), replacing(path) as stream:
        stream.write(b"half")
        raise KeyboardInterrupt
    assert (path.read_bytes(), list(tmp_path.iterdir())) == (b"old", [path])
    with replacing(path) as stream:
        stream.write(b"new")
    assert (path.read_bytes(), list(tmp_path.iterdir())) == (b"new", [path])


def test_an_unwritable_path(tmp_path):
    with pytest.raises(RulecError, match="Cannot write"), replacing(tmp_path / "no" / "out"):
        pass


def test_a_replaced_file_keeps_its_owner_and_mode(tmp_path):
    (path := tmp_path / "out").write_bytes(b"old")
    owner = (1234, 5678) if os.geteuid() == 0 else (os.geteuid(), max([os.getegid(), *os.getgroups()]))
    os.chown(path, *owner)
    path.chmod(0o640)
    with replacing(path) as stream:
        stream.write(b"new")
    assert (path.stat().st_uid, path.stat().st_gid, path.stat().st_mode & 0o777) == (*owner, 0o640)


def test_an_open_descriptor_is_written_to_as_it_stands(tmp_path):
    (log := tmp_path / "log").write_bytes(b"old ")
    with log.open("ab") as opened:
        (link := tmp_path / "link").symlink_to(f"/dev/fd/{opened.fileno()}")
        with replacing(link) as stream:
            stream.write(b"new")
    assert log.read_bytes() == b"old new"


def test_a_link_to_itself(tmp_path):
    (link := tmp_path / "link").symlink_to("link")
    with pytest.raises(RulecError, match=r"Cannot write .* symbolic links"), replacing(link):
        pass
    with pytest.raises(RulecError, match=r"Cannot write .* symbolic links"):
        refuse_overwrite(link)


def test_an_output_inside_a_folder_of_inputs(tmp_path):
    with pytest.raises(RulecError, match="part of the input"):
        refuse_overwrite(tmp_path / "scored.parquet", tmp_path)
