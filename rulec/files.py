"""Replaces files atomically, and refuses an output that would destroy an input."""

import os
import re
import secrets
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from rulec.errors import RulecError, has_password

FilePath = str | os.PathLike[str]

URL_ADVICE = (
    "It is not shown, to keep any password out of logs. Save the table as a CSV or Parquet file. "
    "Only export takes a database's URL, after --connect."
)
# `Path` makes one slash of two.
_URL = re.compile(r"\s*[\w+:-]{2,}:/|password\s*=", re.IGNORECASE)


@contextmanager
def replacing(path: FilePath) -> Iterator[BinaryIO]:
    """A stream whose content replaces the file only if the block ends without an error."""
    refuse_url(path)
    try:
        if is_stream(path):
            descriptor = _descriptor(path)
            with Path(path).open("wb") if descriptor is None else os.fdopen(os.dup(descriptor), "wb") as stream:
                yield stream
            return
        old, target = _status(path), Path(path).resolve()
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


def is_stream(path: FilePath) -> bool:
    """A pipe, a device or what the shell has opened is written to as it stands, never renamed over."""
    status = _status(path)
    return _descriptor(path) is not None or bool(status and not stat.S_ISREG(status.st_mode))


def refuse_url(path: object) -> None:
    """Before the system is asked to open it, since its error would repeat any password."""
    if not isinstance(path, str | os.PathLike):
        return
    text = os.fsdecode(path)
    if (_URL.match(text) or has_password(text)) and not os.path.lexists(text):
        raise RulecError(f"Expected a file, but got a URL or a connection string. {URL_ADVICE}")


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
    for path in (output, *inputs):
        refuse_url(path)
    if output is None or output == "-":
        return
    if Path(output).is_dir() or not Path(output).parent.is_dir():
        raise RulecError(f"Cannot write {output}: it is a folder, or its folder does not exist.")
    try:
        _status(output)
    except OSError as error:
        raise RulecError(f"Cannot write {output}: {error.strerror}.") from error
    for path in (each for each in inputs if isinstance(each, str | os.PathLike)):
        if Path(output).is_file() and same_file(output, "/dev/stdin" if path == "-" else path):
            name = "the file on standard input" if path == "-" else f"the input {path}"
            raise RulecError(f"The output would replace {name}. Choose another name for the output.")
        if Path(path).is_dir() and Path(output).resolve().is_relative_to(Path(path).resolve()):
            raise RulecError(f"The output would become part of the input {path}. Choose another folder for it.")


def refuse_shared_output(output: str | None, report: str | None) -> None:
    """Refuse two outputs of which one would replace, or run into, the other."""
    if report is None:
        return
    first, second = ("/dev/stdout" if path in (None, "-") else str(path) for path in (output, report))
    if same_file(first, second) and not same_file(first, os.devnull):
        place = "standard output" if report == "-" else report
        raise RulecError(f"The model and the report would both go to {place}. Choose another name for one of them.")


def same_file(first: FilePath, second: FilePath) -> bool:
    try:
        return Path(first).samefile(second)
    except OSError:
        return os.path.realpath(first) == os.path.realpath(second)


def file_stamp(path: Path) -> tuple[int, ...] | None:
    """What changes when the file does. None if it is not there."""
    try:
        status = path.stat()
    except (OSError, ValueError):
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
