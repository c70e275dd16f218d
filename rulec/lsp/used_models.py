"""The models that an open file uses. Each is read again only when one of its files changes, not at every key."""

from pathlib import Path

from rulec.ir.models import AnyModel
from rulec.storage import opener_in

_Stamps = dict[Path, tuple[int, int] | None]


class UsedModels:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._known: dict[str, tuple[AnyModel, _Stamps]] = {}

    def __call__(self, name: str) -> AnyModel:
        known = self._known.get(name)
        if known is None or any(_stamp(path) != stamp for path, stamp in known[1].items()):
            stamps: _Stamps = {}
            model = opener_in(self.folder, lambda path: stamps.setdefault(path, _stamp(path)))(name)
            known = self._known[name] = model, stamps
        return known[0]


def _stamp(path: Path) -> tuple[int, int] | None:
    try:
        status = path.stat()
    except (OSError, ValueError):
        return None
    return status.st_mtime_ns, status.st_size
