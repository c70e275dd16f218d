"""The model in force, which a change to its file, or to one that it uses, replaces only if all are sound."""

import logging
import os
import threading
import time
import weakref
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from rulec.api.loading import load, model_in
from rulec.api.model import Model
from rulec.errors import RulecError, counted, quoted
from rulec.files import FilePath, file_stamp, refuse_url
from rulec.ir.policy import Policy
from rulec.serve.answers import Answerer
from rulec.serve.following import follower_of
from rulec.storage import opener_in, read_model_file, used_files

POLL_SECONDS = 0.25
# A file that has lost outputs or tests may be the first half of one whose writer has stalled.
SHRUNK_SECONDS = 3
_logger = logging.getLogger("rulec.serve")

_Stamps = dict[Path, tuple[int, ...] | None]


class Live:
    """Requests take `current` once, so each is answered by one version from start to end."""

    def __init__(self, source: Model | FilePath) -> None:
        # Why the file as it now stands is not in force. It shows no path.
        self.fault: str | None = None
        self._watcher: threading.Thread | None = None
        if isinstance(source, Model):
            self._path, self.current = None, Answerer(source)
            return
        if not isinstance(source, str | os.PathLike):
            raise RulecError(f"The server takes a model or its file, not a {type(source).__name__}.")
        refuse_url(source)
        # Not resolved, since a release is often made by pointing a link elsewhere.
        self._path = Path(source).absolute()
        self._seen: _Stamps = {}
        self.current = _vetted(Path(source), self._seen)
        self._tried = self._seen

    def watch(self) -> None:
        """Starts to, unless this process already does. Not every host of an application says when it starts."""
        if self._path and not (self._watcher and self._watcher.is_alive()):
            self._watcher = threading.Thread(target=_keep_polling, args=[weakref.ref(self)], daemon=True)
            self._watcher.start()

    def poll(self) -> None:
        """A file must stand still from one poll to the next, since half a file may well load."""
        assert self._path is not None
        before, self._seen = self._seen, _stamps(self._seen)
        if self._seen != before or self._seen == self._tried:
            return
        read: _Stamps = {}
        try:
            new, why = _vetted(self._path, read), None
        except RulecError as error:
            new, why = self.current, str(error)
        except Exception:
            _logger.exception("Loading %s failed.", self._path)
            new, why = self.current, "The file cannot be loaded. The server's own output has the cause."
        if _has_less(new.model, self.current.model):
            time.sleep(SHRUNK_SECONDS)
        self._seen = _stamps(read)
        # One changed meanwhile, or is newly used and has yet to stand still.
        if self._seen != read or not read.items() <= before.items():
            return
        if why:
            _logger.warning("Still serving %s. %s", new.fingerprint, why)
        elif new.fingerprint != self.current.fingerprint:
            _logger.info("%s is now served as %s.", self._path, new.fingerprint)
        self.current, self.fault, self._tried = new, why and _without_paths(why, self._path), self._seen

    def __reduce__(self) -> tuple[Any, ...]:
        """A new worker starts with the version in force, even while the file is faulty."""
        return follower_of(self)


def _has_less(new: Model, old: Model) -> bool:
    tests = [len(each._ir.tests) if isinstance(each._ir, Policy) else 0 for each in (new, old)]
    return len(new.outputs) < len(old.outputs) or tests[0] < tests[1]


def _keep_polling(reference: "weakref.ref[Live]") -> None:
    while live := reference():
        live.poll()
        del live
        time.sleep(POLL_SECONDS)


def _stamps(paths: Iterable[Path]) -> _Stamps:
    return {path: file_stamp(path) for path in paths}


def _vetted(path: Path, read: _Stamps) -> Answerer:
    """`read` gains each file that was looked for, even if this fails, since mending any of them may mend the whole."""

    def note(file: Path) -> None:
        read.setdefault(file := file.absolute(), file_stamp(file))

    note(path)
    model = model_in(read_model_file(path), str(path), opener_in(path.parent, note))
    if not model.outputs:
        raise RulecError(f"{path} has no outputs.")
    for used in dict.fromkeys(used_files(model._ir, path.parent)):
        _require_sound(load(used), used)
    _require_sound(model, path)
    return Answerer(model)


def _require_sound(model: Model, name: Path) -> None:
    if model.kind == "rules":
        if failed := [each["name"] for each in model.test()["tests"] if not each["passed"]]:
            raise RulecError(f"{name} fails {counted(len(failed), 'test')}, first {quoted(failed[0])}. Run rulec test.")
        if errors := [each for each in model.check()["diagnostics"] if each["severity"] == "error"]:
            first = f"line {errors[0]['start']['line']}: {errors[0]['message']}"
            raise RulecError(f"{name} fails rulec check with {counted(len(errors), 'error')}, first on {first}")


def _without_paths(message: str, path: Path) -> str:
    """Its first line alone, since the rest quotes the file."""
    message = message.replace(f"Cannot read {path}", "Cannot read the file").replace(f"{path} ", "The file ")
    message = message.replace(f"{path}:", "The file does not load, at ")
    for folder in (each for each in (path.parent.resolve(), path.parent) if each.name):
        message = message.replace(f"{folder}{os.sep}", "").replace(str(folder), "its folder")
    return message.partition("\n")[0]
