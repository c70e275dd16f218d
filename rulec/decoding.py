"""Text from bytes, in the encodings that users save."""

import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

from rulec.errors import RulecError, notify, quoted


def decode(content: bytes, origin: str, encoding: str | None = None) -> str:
    """The text of a UTF-8, UTF-16 or Windows-1252 file, or of one in the given encoding, less its byte-order mark."""
    if encoding is not None:
        try:
            return content.decode(encoding).removeprefix("\ufeff")
        except LookupError as error:
            raise RulecError(f"--encoding {quoted(encoding)} is not a known text encoding.") from error
        except ValueError as error:
            raise RulecError(f"{origin} is not {encoding} text. Check --encoding.") from error
    import charset_normalizer

    # With no sample to judge by, valid UTF-8 always wins. Judged by its look, a UTF-8 "€5" passes for Windows-1252.
    match = charset_normalizer.from_bytes(
        content, steps=1, chunk_size=0, cp_isolation=["utf_8", "utf_16", "cp1252"], preemptive_behaviour=False
    ).best()
    if match is None:
        raise RulecError(
            f"{origin} is not UTF-8, UTF-16 or Windows-1252 text. Save it as UTF-8, or name its --encoding."
        )
    text = str(match)
    if match.encoding == "cp1252" and "\0" not in text and (odd := re.search(r"[^\0-\x7f]\w*", text)):
        word = re.split(r"\W", text[max(odd.start() - 20, 0) : odd.start()])[-1] + odd[0]
        notify(
            f"{origin} is not UTF-8, so it is read as Windows-1252, which gives {quoted(word)}. If that is garbled, "
            "save the file as UTF-8, or name a table's --encoding, such as cp1250 or cp1251."
        )
    return text


class TextFile:
    """The text that `decode` gives, to be read in blocks as often as needed."""

    def __init__(self, stream: IO[bytes], origin: str, encoding: str | None = None) -> None:
        self._stream, self._encoding = stream, encoding or "utf-8"
        try:
            with self._opened() as text:
                while text.read(2**20):
                    pass
        except (LookupError, ValueError):
            # Only the whole of a file shows which other encoding it has.
            stream.seek(0)
            self._stream = io.BytesIO(decode(stream.read(), origin, encoding).encode(errors="replace"))
            self._encoding = "utf-8"

    def blocks(self, size: int) -> Iterator[bytes]:
        """Whole lines in UTF-8, at least `size` characters at a time."""
        with self._opened() as text:
            block = (text.read(size) + text.readline()).removeprefix("\ufeff").encode(errors="replace")
            while block:
                yield block
                block = (text.read(size) + text.readline()).encode(errors="replace")

    @contextmanager
    def _opened(self) -> Iterator[io.TextIOWrapper]:
        self._stream.seek(0)
        text = io.TextIOWrapper(self._stream, self._encoding, newline="")
        try:
            yield text
        finally:
            if not text.closed:
                text.detach()
