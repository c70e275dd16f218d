import html
import json
import re

import numpy as np
import pytest

from rulec.data.opening import open_source
from rulec.data.target_column import model_target, read_dataset
from rulec.dsl.parser import parse_rules
from rulec.lowering import lower
from rulec.report.curve_drawing import Curve, Point, curve_drawing
from rulec.report.importance import importance
from rulec.report.page import report_page
from rulec.report.rule_table import notebook_html
from tests.evaluate.small_models import FOREST, KNN, TABLE, TREE

MARKUP = '"></style></title><img src=x onerror=alert(1)><script>{{ 7*7 }}</script>&amp;'
MEASURE = """{
  overflow: page.documentElement.scrollWidth > page.documentElement.clientWidth,
  foreign: all("script, img, link, [src], [href]").length,
  fetched: frame.contentWindow.performance.getEntriesByType("resource").length,
  heading: all("h1")[0].textContent,
  rules: all(".rules tbody tr").map(line => [...line.cells].map(cell => cell.innerText.replace(/\\s+/g, " ").trim())),
  bars: all(".rules tbody tr:first-child td:last-child .bar i")
    .map(part => part.offsetWidth / part.parentNode.offsetWidth),
  confusion: all("#confusion .cell").map(cell => cell.innerText),
  boxes: all("#tree g").map(box => box.getBBox().width),
}"""


def words(page):
    return " ".join(html.unescape(re.sub(r"<style>.*?</style>|<[^>]*>", " ", page, flags=re.DOTALL)).split())


def steps(count):
    """A rule for each value of x. A quarter of the rows are wrong."""
    rules = "".join(f"if x = {n} and {'long_name_' * 20} > 0 then {n % 2} " for n in range(count))
    x = np.repeat(np.arange(count), 4)
    columns = {"x": x, "long_name_" * 20: x + 1, "y": (x + np.tile([0, 0, 0, 1], count)) % 2}
    return report_page(parse_rules(rules + "otherwise 0"), open_source(columns))


def test_in_a_browser(in_browser):
    name, text = f"`{MARKUP}`", json.dumps(MARKUP)
    marked = parse_rules(f'#{MARKUP}\nrule {name}: if {name} = {text} then {text} otherwise "no"')
    columns = {MARKUP: [MARKUP, "a"], MARKUP + "!": [MARKUP, "no"]}
    pages = [
        (steps(5), 1200),
        (steps(200), 1200),
        (steps(5), 400),
        (report_page(marked, open_source(columns), name=MARKUP), 1200),
        (report_page(TREE, open_source(TABLE)), 1200),
    ]
    short, long, _, quoted, tree = found = in_browser(pages, MEASURE)
    assert [(page["overflow"], page["foreign"], page["fetched"]) for page in found] == [(False, 0, 0)] * len(pages)
    assert short["rules"][1] == ["2", "r2", f"if x = 1 and {'long_name_' * 20} > 0", "1", "4 (20.0%)", "75.0%"]
    assert short["bars"] == pytest.approx([0.75, 0.25], abs=0.02)
    assert short["confusion"] == ["9", "2", "3", "6"]
    assert [line[1] for line in long["rules"]] == [*(f"r{n}" for n in range(1, 201)), "otherwise"]
    assert quoted["heading"] == f"Predicting {MARKUP}!"
    assert quoted["rules"][0][1:4] == [MARKUP, f"{MARKUP} if {name} = {text}", MARKUP]
    assert tree["rules"][1][1:4] == ["r2", 'if age > 30 and job = "cook"', "yes"]
    assert len(tree["boxes"]) == 5


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        (TREE, "A tree with 3 leaves, tried on 4 rows of the data. Accuracy 75.0%"),
        (FOREST, "3 trees that vote, with 9 leaves in all, tried on 4 rows of the data. Accuracy 75.0%"),
        (KNN, "The 2 nearest of 3 stored rows, tried on 4 rows"),
        (parse_rules('otherwise "no"'), "0 rules with 0 conditions, tried on 4 rows of the data. Accuracy 50.0%"),
    ],
)
def test_every_kind_of_model(model, expected):
    assert expected in words(report_page(model, open_source(TABLE)))
    assert expected.partition(",")[0] in words(notebook_html(model))


def test_regression():
    model = parse_rules("predict y: number if x > 1 then 10 otherwise 0")
    text = words(report_page(model, open_source({"x": [1, 2, 3, 4], "y": [0, 10, 10, 14]})))
    assert "RMSE 2 against 5.172 by always answering the mean Mean error 1" in text
    assert "r1 if x > 1 10 3 (75.0%) 2.309" in text


def test_many_classes_give_a_list_of_errors():
    page = report_page(parse_rules("otherwise 0"), open_source({"y": [*range(40), 7]}))
    assert "True class Taken for Rows 7 0 2 1 0 1" in words(page)


def test_the_rows_that_a_model_was_fitted_to_get_a_caution():
    model = parse_rules("otherwise 0 [counts {0: 2, 1: 1}]")
    cautions = ["fitted to" in report_page(model, open_source({"y": y})) for y in ([0, 0, 1], [0, 1, 1])]
    assert cautions == [True, False]


def test_a_notebook_shows_the_files_own_facts():
    model = parse_rules('keep rule a: if x > 1 then "<b>" [counts {"<b>": 3, "no": 1}] otherwise "no"')
    assert "1 a keep if x > 1 <b> 4 (100.0%) 75.0% 2 otherwise" in words(notebook_html(model))


def test_importance_is_the_accuracy_lost_by_shuffling():
    model, source = (
        parse_rules("if z > 5 or x = 1 then 1 otherwise 0"),
        open_source({"z": [0, 1], "x": [0, 1], "y": [0, 1]}),
    )
    answers = model_target(source, model.header, model.classes, "y")
    found = importance(lower(model), read_dataset(source, model.header, model.used_inputs, answers)[0])
    assert found == [("x", pytest.approx(0.5, abs=0.02)), ("z", 0)]


def test_the_curve_marks_the_chosen_size():
    curve = Curve("rules", [Point(1, 0.7, 0.7), Point(5, 0.8, 0.78), Point(50, 1.0, 0.72)], 5, "Accuracy")
    drawing = curve_drawing(curve)
    assert drawing["chosen"][0] == drawing["series"]["validation"][1][0]
    assert drawing["series"]["training"][2][1] == {text: y for y, text in drawing["levels"]}["100%"]
    assert "chosen: 5" in words(report_page(TREE, open_source(TABLE), curve=curve))
