"""The digest in the head of a file that a command wrote, which tells later whether anyone has changed it."""

import hashlib
import io
import re
from codecs import BOM_UTF8
from collections.abc import Iterable
from functools import partial
from itertools import chain
from typing import BinaryIO, NamedTuple

_DIGITS = 16
_REMARK = "rulec digest {}. Once this file is edited rulec will not replace it unasked."
_REMARK_PATTERN = rf"rulec digest ([0-9a-f]{{{_DIGITS}}})" + re.escape(_REMARK.partition("{}")[2])
# A line of a rule file, or a cell of a decision table.
DIGEST_LINE = re.compile(rf"^# {_REMARK_PATTERN}[ \t]*(?:\r?\n|\Z)", re.MULTILINE)
_FIELD_PATTERN = rf'"digest"\s*:\s*"([0-9a-f]{{{_DIGITS}}})"\s*,'
_FIRST_LINE = re.compile(rf"(?:#|//|--|<!--) {_REMARK_PATTERN}(?: -->|,*)\n|(\{{)\n  {_FIELD_PATTERN}".encode())
# The most bytes that a digest adds to a model's file.
DIGEST_ROOM = 100
_BLOCK_BYTES = 2**20
_PROPERTIES = "docProps/core.xml"
WORKBOOK_BLANK = _REMARK.format("0" * _DIGITS)


class Mark(NamedTuple):
    """How a format holds a digest."""

    # With {} for the digits.
    text: str
    # It follows this, if the file starts so.
    after: bytes = BOM_UTF8


def comment_mark(sign: str, end: str = "\n") -> Mark:
    return Mark(f"{sign} {_REMARK}{end}")


XML_MARK = comment_mark("<!--", " -->\n")
JSON_MARK = Mark('\n  "digest": "{}",', b"{")


def write_marked(stream: BinaryIO, pieces: Iterable[bytes], mark: Mark) -> None:
    """To a new file, in one pass, since a forest's text is never in memory whole."""
    pieces, digest = iter(pieces), hashlib.sha256()
    first = next(pieces)
    start = stream.write(mark.after if first.startswith(mark.after) else b"")
    stream.write(mark.text.format("0" * _DIGITS).encode() + first[start:])
    digest.update(_plain(first.removeprefix(BOM_UTF8)))
    for piece in pieces:
        digest.update(_plain(piece))
        stream.write(piece)
    stream.seek(start)
    stream.write(mark.text.format(digest.hexdigest()[:_DIGITS]).encode())


def marked_workbook(content: bytes) -> bytes:
    """With its digest in the place of `WORKBOOK_BLANK`, among its properties."""
    import zipfile

    result = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(content)) as old, zipfile.ZipFile(result, "w") as new:
        for part in old.infolist():
            data = old.read(part)
            if part.filename == _PROPERTIES:
                data = data.replace(WORKBOOK_BLANK.encode(), _REMARK.format(_of_parts(io.BytesIO(content))).encode())
            new.writestr(part, data)
    return result.getvalue()


def is_unchanged(stream: BinaryIO) -> bool | None:
    """None if the file has no digest."""
    head = stream.read(_BLOCK_BYTES).removeprefix(BOM_UTF8)
    if head.startswith(b"PK\x03\x04"):
        return _is_unchanged_workbook(stream)
    if not (found := _FIRST_LINE.match(_plain(head))):
        return False if re.search(f"{_REMARK_PATTERN}|{_FIELD_PATTERN}".encode(), head) else None
    digest = hashlib.sha256((found[2] or b"") + _plain(head + stream.readline())[found.end() :])
    while block := stream.read(_BLOCK_BYTES) + stream.readline():
        digest.update(_plain(block))
    return digest.hexdigest()[:_DIGITS].encode() == (found[1] or found[3])


def with_digest_of(old: str, new: str) -> str:
    """A rule file's new text with the old one's digest line, never renewed, so that an edit stays one."""
    if not (found := DIGEST_LINE.search(old)):
        return new
    above = old[: found.start()] if new.startswith(old[: found.start()]) else ""
    return above + found[0].rstrip() + line_end(new) + new.removeprefix(above)


def line_end(text: str) -> str:
    return "\r\n" if text.endswith("\r\n") else "\n"


def _plain(text: bytes) -> bytes:
    """A checkout on another system changes line ends, which is no edit."""
    return text.replace(b"\r\n", b"\n")


def _is_unchanged_workbook(stream: BinaryIO) -> bool | None:
    import zipfile
    import zlib

    try:
        with zipfile.ZipFile(stream) as book, book.open(_PROPERTIES) as properties:
            found = re.search(_REMARK_PATTERN.encode(), properties.read(_BLOCK_BYTES))
        return found and found[1].decode() == _of_parts(stream)
    except (zipfile.BadZipFile, zlib.error, KeyError, EOFError, RuntimeError):
        return None


def _of_parts(workbook: BinaryIO) -> str:
    """Of all but its properties, so that a note or a colour is an edit too."""
    import zipfile

    digest = hashlib.sha256()
    with zipfile.ZipFile(workbook) as book:
        for name in sorted(set(book.namelist()) - {_PROPERTIES}):
            with book.open(name) as part:
                for block in chain([name.encode()], iter(partial(part.read, _BLOCK_BYTES), b"")):
                    digest.update(block)
    return digest.hexdigest()[:_DIGITS]
