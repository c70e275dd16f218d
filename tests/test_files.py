import os

import pytest

from rulec.errors import RulecError, RulecWarning
from rulec.files import decode, refuse_overwrite, replacing


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("text", ["", "é", "€5\n", "£12\n", "°C\n", "a,b\nMüller,São Paulo\n"])
def test_western_text(text, encoding):
    assert decode(text.encode(encoding), "f") == text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize("text", ["日本語", "a,b\n1,Привет\n", "مرحبا", "😀"])
def test_other_scripts(text, encoding):
    assert decode(text.encode(encoding), "f") == text


@pytest.mark.parametrize("text", ["é", "€5\n", "£12\n", "°C\n", "a,b\nMüller,São Paulo\n"])
def test_windows_1252_gets_a_notice(text):
    with pytest.warns(RulecWarning, match="read as Windows-1252.*--encoding"):
        assert decode(text.encode("cp1252"), "f") == text


def test_the_notice_shows_a_garbled_word():
    with pytest.warns(RulecWarning, match="which gives 'Gdañsk'"):
        decode("city,y\nGdańsk,1\n".encode("cp1250"), "f")


def test_a_stated_encoding():
    assert decode("Привет".encode("cp1251"), "f", "cp1251") == "Привет"
    assert decode("é".encode("utf-8-sig"), "f", "utf-8") == "é"


@pytest.mark.parametrize(
    ("encoding", "message"), [(None, "f is not UTF-8"), ("utf-8", "f is not utf-8"), ("klingon", "not a known")]
)
def test_undecodable_bytes(encoding, message):
    with pytest.raises(RulecError, match=message):
        decode(b"a\x81\x8d", "f", encoding)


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
