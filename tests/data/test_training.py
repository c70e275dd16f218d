import pytest

from rulec.data.training import read_training
from rulec.errors import RulecError, RulecWarning
from rulec.limits import MAX_CLASSES


def csv(x, y=None):
    return "x,y\n" + "".join(f"{left},{right}\n" for left, right in zip(x, y or "a" * len(x), strict=True))


def typed(values):
    return [(type(value), value) for value in values]


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["0", "1"], [0.0, 1.0]),
        (["TRUE", "false", "1", "NA"], [True, False, True, None]),
        (["yes", "no"], ["yes", "no"]),
        (["t", "f"], ["t", "f"]),
        (["01234", "90210"], ["01234", "90210"]),
        (["NA", " EU ", "?"], ["NA", "EU", None]),
        (["2", "3", "4", "5more"], ["2", "3", "4", "5more"]),
        (["", "?"], [None, None]),
    ],
)
def test_guesses(learned, cells, values):
    assert typed(learned(csv(cells))["x"]) == typed(values)


def test_a_rare_bad_cell_is_reported_with_its_line(learned):
    with pytest.warns(RulecWarning, match="'x'.*1 cell taken as missing.*'12kg' on line 60002"):
        assert learned(csv([7] * 60_000 + ["12kg", "1.5"]))["x"][-3:] == [7, None, 1.5]


def test_a_late_code_makes_the_column_text(learned):
    assert learned(csv([7] * 20_000 + ["007"]))["x"][-2:] == ["7", "007"]


def test_a_badly_damaged_column_is_text_with_a_notice(learned):
    content = csv([*range(30), *["unknown"] * 10])
    with pytest.warns(RulecWarning, match="read as text.*'unknown' on line 32.*--type x=number"):
        assert learned(content)["x"][0] == "0"
    assert learned(content, missing=["unknown"])["x"] == [*range(30), *[None] * 10]


def test_target_ignore_and_types(learned):
    table = learned("id,Risk,zip,n\n1,a,5,007\n", target="risk", ignore=["ID"], types={"zip": "text", "n": "number"})
    assert list(table.items()) == [("zip", ["5"]), ("n", [7]), ("Risk", ["a"])]


def test_categories_and_classes_are_sorted(opened):
    training = read_training(opened(csv("cab", [10, 9, 2])), target=None, ignore=(), types={}, missing=())
    assert (training.table.columns["x"].categories, training.labels.classes) == (("a", "b", "c"), (2, 9, 10))


@pytest.mark.parametrize(
    ("cells", "labels"),
    [
        (["1.0", "1", "-1"], [1, 1, -1]),
        (["TRUE", "false", "1"], [True, False, True]),
        (["01", "2"], ["01", "2"]),
        (["1", "U", "NA"], ["1", "U", "NA"]),
        (["+", "-"], ["+", "-"]),
        (["9007199254740993", "0"], [9007199254740993, 0]),
    ],
)
def test_labels_share_one_type(learned, cells, labels):
    assert typed(learned(csv(range(len(cells)), cells))["y"]) == typed(labels)


def test_rows_without_a_target_have_no_say(learned):
    with pytest.warns(RulecWarning, match="Left out 3 rows.*from line 3"):
        table = learned(csv([1, 2, 3, "Total"], [1, "NA", "-9.0", ""]), missing=["-9"])
    assert table == {"x": [1], "y": [1]}


def test_a_fractional_target(learned, opened):
    source, plain = opened(csv("ab", [1, 2.5])), {"target": None, "ignore": (), "types": {}, "missing": ()}
    with pytest.warns(RulecWarning, match="this is a regression"):
        assert read_training(source, **plain).values.tolist() == [1, 2.5]
    assert read_training(source, **plain, task="classification").labels.classes == (1.0, 2.5)
    assert learned(csv("ab", [1, 2.5]), types={"y": "text"})["y"] == ["1", "2.5"]


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (csv(range(MAX_CLASSES + 1), range(MAX_CLASSES + 1)), {}, "1,001 classes; the limit"),
        (csv("a", "?"), {}, "has no values"),
        ("age,risk\n1,a\n", {"target": "rsk"}, "no column 'rsk'. Did you mean 'risk'"),
        (csv("a"), {"target": "y", "ignore": ["y"]}, "cannot also be ignored"),
        (csv("a"), {"types": {"x": "float"}}, "not a column type"),
    ],
    ids=range(5),
)
def test_refusals(learned, content, options, message):
    with pytest.raises(RulecError, match=message):
        learned(content, **options)


@pytest.mark.parametrize("content", [csv(["Zürich", "Zurich"]), csv("ab", ["Yes", "yes"])])
def test_lookalikes_get_a_warning(learned, content):
    with pytest.warns(RulecWarning, match="differ only in case, accents"):
        learned(content)
