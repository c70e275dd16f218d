from collections import Counter
from pathlib import Path

from tests.samples import ROOT

SOURCE = ROOT / "rulec"


def test_no_two_modules_share_a_name():
    """Except a command and the module that does its work, and the `backend` of each target."""
    modules = (path for path in SOURCE.rglob("*.py") if path.parent.name != "commands")
    names = Counter(path.stem for path in modules if path.stem not in ("__init__", "backend"))
    assert [name for name, count in names.items() if count > 1] == []


def test_the_tests_mirror_the_source():
    folders = {path.parent.relative_to(ROOT / "tests") for path in (ROOT / "tests").rglob("test_*.py")}
    assert [folder for folder in folders if not (SOURCE / folder).is_dir()] == [Path("released")]
