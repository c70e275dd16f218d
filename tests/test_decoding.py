import pytest

from rulec.decoding import decode
from rulec.errors import RulecError, RulecWarning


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
