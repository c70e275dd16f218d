"""Appends decisions to a file that several processes may share. `data/decision_log.py` reads it."""

import logging
import os
import stat
import sys
import threading
from contextlib import suppress
from io import FileIO
from pathlib import Path

from rulec.data.log_format import LOG_START, starts_as_log
from rulec.errors import RulecError
from rulec.files import FilePath

if sys.platform != "win32":
    import fcntl

_OWNER_ONLY = 0o600
_logger = logging.getLogger("rulec.serve")


class DecisionLog:
    """Nothing is buffered: once `append` returns, the lines outlive the process."""

    def __init__(self, path: FilePath) -> None:
        if sys.platform == "win32":
            raise RulecError("--log needs the file locks and permissions of Linux or macOS. Serve from a container.")
        self._path, self._lock = str(Path(path).absolute()), threading.Lock()
        # Why the last write failed, if it did.
        self.fault: str | None = None
        try:
            self._open()
        except OSError as error:
            raise RulecError(f"Cannot write the log {path}: {error.strerror}.") from error

    def append(self, lines: bytes) -> bool:
        """Whether they were written. If not, none of them stays in the file."""
        with self._lock:
            try:
                while not self._append(lines):
                    self._open()
            except OSError as error:
                if self.fault is None:
                    _logger.error("Cannot write the log %s: %s. Requests fail meanwhile.", self._path, error.strerror)
                self.fault = f"The log cannot be written: {error.strerror}."
                return False
            self.fault = None
            return True

    def __reduce__(self) -> tuple[type["DecisionLog"], tuple[str]]:
        return DecisionLog, (self._path,)

    def _open(self) -> None:
        # A pipe that was also open for reading would never tell that its reader has gone.
        is_file = Path(self._path).is_file() or not Path(self._path).exists()
        file = FileIO(self._path, "a+" if is_file else "a", opener=lambda at, flags: os.open(at, flags, _OWNER_ONLY))
        status = os.fstat(file.fileno())
        if is_file:
            if not starts_as_log(os.pread(file.fileno(), len(LOG_START), 0).partition(b"\n")[0]):
                file.close()
                raise OSError(0, "It holds something other than a decision log")
            if stat.S_IMODE(status.st_mode) & ~_OWNER_ONLY:
                os.fchmod(file.fileno(), _OWNER_ONLY)
        # `_end` is where this process last left the file.
        self._file, self._opened, self._is_file, self._end = file, status, is_file, 0

    def _append(self, lines: bytes) -> bool:
        """False if the file has been rotated or deleted, and must be opened anew."""
        descriptor = self._file.fileno()
        fcntl.lockf(descriptor, fcntl.LOCK_EX)
        try:
            try:
                now = os.stat(self._path)  # noqa: PTH116 (a Path would cost as much as the write)
            except FileNotFoundError:
                return False
            if not os.path.samestat(now, self._opened):
                return False
            size = now.st_size if self._is_file else 0
            # A process that was killed may have left a line unfinished.
            if size not in (0, self._end) and os.pread(descriptor, 1, size - 1) != b"\n":
                lines = b"\n" + lines
            try:
                written = os.write(descriptor, lines)
                while written < len(lines):
                    written += os.write(descriptor, lines[written:])
            except OSError:
                with suppress(OSError):
                    os.ftruncate(descriptor, size)
                raise
            self._end = size + written
            return True
        finally:
            fcntl.lockf(descriptor, fcntl.LOCK_UN)
