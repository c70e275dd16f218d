"""The models that an open file uses. Each is read again only when one of its files changes, not at every key."""

from pathlib import Path

from rulec.files import file_stamp
from rulec.ir.models import AnyModel
from rulec.storage import opener_in

_Stamps = dict[Path, tuple[int, ...] | None]


class UsedModels:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._known: dict[str, tuple[AnyModel, _Stamps]] = {}

    def __call__(self, name: str) -> AnyModel:
        known = self._known.get(name)
        if known is None or any(file_stamp(path) != stamp for path, stamp in known[1].items()):
            stamps: _Stamps = {}
            model = opener_in(self.folder, lambda path: stamps.setdefault(path, file_stamp(path)))(name)
            known = self._known[name] = model, stamps
        return known[0]
