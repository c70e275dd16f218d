"""What a release saved and offered keeps working. Each release has a folder here, which is never edited."""

import json
import re
import shutil
from pathlib import Path

import pytest

import rulec
from tests.released.surface import surface

HERE = Path(__file__).parent
SAVED = {
    f"{path.parent.name}/{name}": expected
    for path in sorted(HERE.glob("*/expected.json"))
    for name, expected in json.loads(path.read_text(encoding="utf-8")).items()
}
PINNED = {line for path in HERE.glob("*/surface.txt") for line in path.read_text(encoding="utf-8").splitlines()}


@pytest.mark.parametrize("name", SAVED)
def test_a_saved_model_opens_whole_and_can_be_saved_again(name, tmp_path):
    path, expected = HERE / name, SAVED[name]
    rows = path.with_name("rows.csv")
    # Beside the models that it may use.
    again = shutil.copytree(path.parent, tmp_path / "copy") / "again"
    rulec.load(path).save(again)
    for model in (rulec.load(path), rulec.load(again)):
        assert model.predict(rows).tolist() == expected["labels"]
        if "probabilities" in expected:
            # An exponential may differ in its last digit between machines.
            slack = 1e-12 * (model.kind == "boosted" or "[odds " in str(model))
            assert abs(model.predict_proba(rows) - expected["probabilities"]).max() <= slack
        if "outputs" in expected:
            found = model.decide_all(rows, reasons=2).items()
            cells = {key: [None if x != x else x for x in own.tolist()] for key, own in found}
            assert json.loads(json.dumps(cells, default=str)) == expected["outputs"]
        assert {key: model.describe()[key] for key in expected["facts"]} == expected["facts"]
        # A digest is of the bytes on disk, and no part of the model.
        comments = re.findall("#(?! rulec digest).*", path.read_text(encoding="utf-8"))
        assert [comment for comment in comments if comment not in str(model)] == []


def test_every_kind_is_kept_for_both_tasks():
    kept = {(each["facts"]["model"], "probabilities" in each) for each in SAVED.values()}
    assert kept >= {
        ("bagging", True),
        *((kind, task) for kind in ("rules", "tree", "forest", "knn", "boosted") for task in (0, 1)),
    }


def test_nothing_public_is_lost():
    assert sorted(PINNED - set(surface())) == []


def test_nothing_becomes_public_by_accident():
    """To add to the surface, write `python -m tests.released.surface` to the next release's surface.txt."""
    assert sorted(set(surface()) - PINNED) == []


def test_a_saved_model_keeps_the_fingerprint_that_its_exports_carry():
    recorded = json.loads((HERE / "fingerprints.json").read_text(encoding="utf-8"))
    assert {name: rulec.load(HERE / name).fingerprint for name in SAVED} == recorded
