"""Bytes in and out: decoding what users save, and replacing files atomically."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import charset_normalizer

from rulec.errors import RulecError

FilePath = str | os.PathLike[str]


def decode(content: bytes, origin: str) -> str:
    """The text of a UTF-8, UTF-16 or Windows-1252 file, without its byte-order mark."""
    match = charset_normalizer.from_bytes(
        content, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=10.0, preemptive_behaviour=False
    ).best()
    if match is None:
        raise RulecError(f"{origin} is not UTF-8, UTF-16 or Windows-1252 text.")
    return str(match)


@contextmanager
def replacing(path: FilePath) -> Iterator[BinaryIO]:
    """A stream whose content replaces the file only if the block ends without an error."""
    try:
        if Path(path).exists() and not Path(path).is_file():
            # A pipe or a device such as /dev/null is written to, never renamed over.
            with Path(path).open("wb") as stream:
                yield stream
            return
        target = Path(path).resolve()
        draft = target.with_name(f".rulec-{secrets.token_hex(8)}.tmp")
        try:
            with draft.open("xb") as stream:
                yield stream
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise RulecError(f"Cannot write {path}: {error.strerror}.") from error
