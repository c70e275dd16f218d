"""Bytes in and out: decoding what users save, and replacing files atomically."""

import io
import os
import re
import secrets
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, BinaryIO

from rulec.errors import RulecError, notify, quoted

FilePath = str | os.PathLike[str]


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


@contextmanager
def replacing(path: FilePath) -> Iterator[BinaryIO]:
    """A stream whose content replaces the file only if the block ends without an error."""
    try:
        old, descriptor = _status(path), _descriptor(path)
        if descriptor is not None or (old and not stat.S_ISREG(old.st_mode)):
            # A pipe, a device or what the shell has opened is written to as it stands, never renamed over.
            with Path(path).open("wb") if descriptor is None else os.fdopen(os.dup(descriptor), "wb") as stream:
                yield stream
            return
        target = Path(path).resolve()
        draft = target.with_name(f".rulec-{secrets.token_hex(8)}.tmp")
        try:
            with draft.open("xb") as stream:
                if old:
                    _copy_access(old, draft)
                yield stream
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise RulecError(f"Cannot write {path}: {error.strerror}.") from error


def _status(path: FilePath) -> os.stat_result | None:
    """None where there is no such file. Unlike `exists`, it does not hide a loop of links."""
    try:
        return Path(path).stat()
    except FileNotFoundError:
        return None


def _descriptor(path: FilePath) -> int | None:
    """The open file that a path such as /dev/stdout or /dev/fd/3 stands for."""
    link = Path(path)
    while not (link.name.isdecimal() and link.parent.resolve() == Path("/dev/fd").resolve()):
        if not link.is_symlink():
            return None
        link = link.parent / link.readlink()
    return int(link.name)


def _copy_access(old: os.stat_result, draft: Path) -> None:
    if hasattr(os, "chown"):
        # One by one, since anyone may choose among their groups, and only root may give a file away.
        for owner, group in ((-1, old.st_gid), (old.st_uid, -1)):
            with suppress(OSError):
                os.chown(draft, owner, group)
    draft.chmod(stat.S_IMODE(old.st_mode))


def refuse_overwrite(output: FilePath | None, *inputs: object) -> None:
    """Before any long work, refuse an output that cannot be written or would destroy an input."""
    if output is None or output == "-":
        return
    if Path(output).is_dir() or not Path(output).parent.is_dir():
        raise RulecError(f"Cannot write {output}: it is a folder, or its folder does not exist.")
    try:
        _status(output)
    except OSError as error:
        raise RulecError(f"Cannot write {output}: {error.strerror}.") from error
    for path in (each for each in inputs if isinstance(each, str | os.PathLike)):
        if Path(output).is_file() and _same_file(output, "/dev/stdin" if path == "-" else path):
            name = "the file on standard input" if path == "-" else f"the input {path}"
            raise RulecError(f"The output would replace {name}. Choose another name for the output.")
        if Path(path).is_dir() and Path(output).resolve().is_relative_to(Path(path).resolve()):
            raise RulecError(f"The output would become part of the input {path}. Choose another folder for it.")


def refuse_shared_output(output: str | None, report: str | None) -> None:
    """Refuse two outputs of which one would replace, or run into, the other."""
    if report is None:
        return
    first, second = ("/dev/stdout" if path in (None, "-") else str(path) for path in (output, report))
    if _same_file(first, second) and not _same_file(first, os.devnull):
        place = "standard output" if report == "-" else report
        raise RulecError(f"The model and the report would both go to {place}. Choose another name for one of them.")


def _same_file(first: FilePath, second: FilePath) -> bool:
    try:
        return Path(first).samefile(second)
    except OSError:
        return os.path.realpath(first) == os.path.realpath(second)
