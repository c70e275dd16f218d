import json

import pytest

import rulec
from tests.evaluate.small_models import APPLICANTS, SCORECARD
from tests.report.test_page import MARKUP, words

MEASURE = """{
  overflow: page.documentElement.scrollWidth > page.documentElement.clientWidth,
  foreign: all("script, img, link, [src], [href]").length,
  titles: all("#factors tbody th").map(cell => cell.textContent),
  bars: all(".points i").map(bar => [bar.offsetLeft, bar.offsetWidth].map(x => x / bar.parentNode.offsetWidth)),
  heights: all("#distribution rect").map(bar => bar.getBBox().height),
  sides: all("#distribution rect").map(bar => bar.getBBox().x < all("#distribution .cut")[0].getBBox().x),
  cut: all("#cut-offs .in-use td").map(cell => cell.innerText),
  groups: all(".groups tr:nth-child(2) td:first-child").map(cell => cell.innerText),
}"""


def test_in_a_browser(in_browser):
    text = json.dumps(MARKUP)
    marked = SCORECARD.replace('"Debt"', text).replace('"yes"', text).replace("points", f"`{MARKUP}`")
    hostile = {"bad": [MARKUP if each == "yes" else each for each in APPLICANTS["bad"]], MARKUP + "!": [MARKUP] * 9}
    page = rulec.loads(SCORECARD).report(APPLICANTS, by="late")
    quoted = rulec.loads(marked).report(APPLICANTS | hostile, by=MARKUP + "!")
    plain, _, odd = found = in_browser([(page, 1200), (page, 400), (quoted, 1200)], MEASURE)
    assert [(each["overflow"], each["foreign"]) for each in found] == [(False, 0)] * 3
    assert plain["titles"] == ["Late From the bureau.", "Debt"]
    ends = [70 * end for bar in plain["bars"] for end in bar]
    assert ends == pytest.approx([0, 60, 40, 20, 60, 0, 50, 10, 60, 10], abs=0.5)
    # The rows that are yes, at 530, 570 and 610, then the others, at 550, 590 and 610.
    assert [each / plain["heights"][0] for each in plain["heights"]] == pytest.approx([1, 1, 1, 1, 2, 2], abs=0.01)
    assert plain["sides"] == [True, False, False, True, False, False]
    assert plain["cut"] == ["points >= 560 (in use)", "75.0%", "33.3%", "50.0%", "33.3%"]
    assert (odd["titles"][1], odd["groups"]) == (MARKUP, [text] * 2)


@pytest.mark.parametrize("points", ["0", "0.3", "1e-9", "1e11"])
def test_a_score_with_no_classes_has_bars_and_no_cut_offs(points):
    model = rulec.loads(f'input x: number score y from 0: factor "X": if x > 1 then {points} otherwise 0')
    text = words(model.report({"x": [1, 2], "y": [0, 1]}))
    assert "1 (50.0%) otherwise 0 1 (50.0%) How the scores are spread" in text
    assert "Where to cut" not in text
