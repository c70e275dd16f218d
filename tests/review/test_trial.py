"""The page in Chromium, which is started once."""

import json
import os
import shutil

import pytest
from playwright.sync_api import sync_playwright

import rulec
from tests.samples import ROOT

LENDING = (ROOT / "examples/lending.dsl").read_text()
LIT = "[...document.querySelectorAll('tr[aria-current]')].map(row => row.dataset.says)"


@pytest.fixture(scope="module")
def tab():
    if (browser := shutil.which("chromium") or shutil.which("chromium-browser")) is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not on PATH.")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=browser, args=["--disable-background-networking"]).new_page()
        page.set_default_timeout(20_000)
        yield page


@pytest.fixture
def opened(tab, tmp_path):
    """Opens a page from a file. The test fails if it logs an error, or asks for anything else."""
    faults = []
    listeners = {
        "pageerror": lambda error: faults.append(error),
        "console": lambda message: faults.append(message.text),
        "request": lambda request: request.is_navigation_request() or faults.append(request.url),
    }
    for event, listener in listeners.items():
        tab.on(event, listener)

    def open_page(html, width=1300, media="screen"):
        (path := tmp_path / "review.html").write_bytes(html.encode())
        tab.set_viewport_size({"width": width, "height": 800})
        tab.emulate_media(media=media)
        tab.goto(path.as_uri())
        return tab

    yield open_page
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    assert faults == []


@pytest.fixture(scope="module")
def lending():
    return rulec.loads(LENDING).review()


def answer(page):
    return page.locator("#answer").inner_text().split("\n")


def copied(page):
    page.evaluate("document.getElementById('copy').click()")
    return page.input_value("#test-text")


def test_typing_decides_and_lights_the_rules(opened, lending):
    page = opened(lending)
    assert " ".join(answer(page)).split() == [
        "decision",
        "approve",
        "points",
        "735",
        "flags",
        "none",
        "rate",
        "4.9%",
        "limit",
        "36,000",
    ]
    page.get_by_label("repayments").fill("2500")
    assert "decline" in answer(page)
    assert page.evaluate(LIT) == [
        *("Credit grade: +60 points", "Debt against income: \N{MINUS SIGN}60 points", "Missed payments: +20 points"),
        *("Time as a customer: +15 points", "decision: unaffordable", "rate and limit: rule 1"),
    ]
    assert page.locator("#working ol").inner_text() == "Debt against income"
    assert "burden\n0.55" in page.locator("#working dl").inner_text()


def test_each_problem_is_named(opened, lending):
    page = opened(lending)
    page.get_by_label("age", exact=True).fill("17")
    page.get_by_label("income", exact=True).fill("50k")
    assert page.locator("#answer li").all_inner_texts() == [
        "income cannot be read. Write a plain number, such as 1250.5.",
        "It does not meet adult: age is from 18 to 100.",
    ]
    assert page.evaluate(LIT) == ["adult"]
    assert page.get_by_label("income", exact=True).get_attribute("aria-invalid") == "true"
    assert copied(page) == ""
    assert "income" in page.inner_text("#copy-note")


def test_every_test_loads_and_is_copied_as_one_that_passes(opened, lending):
    page = opened(lending)
    texts = page.evaluate("""[...document.querySelectorAll("#tests button")].map(button => {
        button.click();
        document.getElementById("copy").click();
        return document.getElementById("test-text").value;
    })""")
    run = rulec.loads("\n".join([LENDING, *texts])).test()
    assert (run["passed"], run["failed"]) == (14, 0)
    assert [each["rules"] for each in run["tests"][7:]] == [each["rules"] for each in run["tests"][:7]]


def test_it_works_by_keyboard(opened, lending):
    page = opened(lending)
    for key in ("Tab", "Enter", "Tab", "ArrowDown"):
        page.keyboard.press(key)
    assert "refer" in answer(page)
    for key in ("Tab", "9", "Enter"):
        page.keyboard.press(key)
    assert "No decision" in answer(page)


def test_it_fits_a_phone_and_prints_without_the_form(opened):
    html = rulec.loads(LENDING).review(against=rulec.loads(LENDING.replace("18 <= age", "21 <= age")))
    page = opened(html, width=340)
    assert page.evaluate("document.documentElement.scrollWidth") <= 340
    page.locator("#changes button").click()
    assert page.evaluate("document.activeElement.id") == "try"
    assert page.get_by_label("age", exact=True).input_value() == "20"
    page.emulate_media(media="print")
    assert not page.is_visible("#try") and page.is_visible("#approval") and page.is_visible("svg")


def test_users_text_stays_text(opened):
    text = "</script><!--<script>alert(1)</script><img src=x>'\"&amp;{0}${a}\u2028 end"
    name, value = f"`{text}`", json.dumps(text)
    source = f"""# {text}
        rulec 3
        # {text}
        input {name}: one of {value}, "b"
        input `__proto__`: text
        input constructor: number
        require `r{text}`: {name} is not missing
        list `l{text}` = ({value})
        let `v{text}` = constructor + 1
        score `s{text}` from 0:
            factor {value}:
                # {text}
                rule {name}: if {name} in `l{text}` then -1 because {value}
                otherwise 0
        decide `d{text}`:
            rule `__proto__`: if `__proto__` = {value} and `v{text}` > 1 then {value}
            otherwise "b"
        test {name}: given {name} = {value}, `__proto__` = {value}, constructor = 1 expect `d{text}` = {value}
    """
    old = rulec.loads(source.replace("> 1", "> 5"))
    page = opened(rulec.loads(source).review(against=old, name=text, against_name=text))
    assert page.locator("script").count() == 2 and page.locator("img").count() == 0
    assert page.locator(".headline strong").text_content() == text
    assert page.inner_text("h1") == text.replace("\u2028", "\\u2028")
    assert len(page.evaluate(LIT)) == 2
    page.locator("#changes button").click()
    assert rulec.loads(source + copied(page)).test()["passed"] == 2


def test_a_thousand_rules_touch_only_the_rows_that_change(opened):
    rules = "".join(f'if x < {at} and y > 0 then "c{at % 7}"\n' for at in range(1, 1001))
    page = opened(rulec.loads(rules + 'otherwise "none"').review())
    page.fill("#field2", "1")
    touched = page.evaluate("""() => {
        const watcher = new MutationObserver(() => {}), field = document.getElementById("field1");
        watcher.observe(document.getElementById("rules"), {subtree: true, attributes: true, childList: true});
        field.value = "998.5";
        field.dispatchEvent(new Event("input"));
        return watcher.takeRecords().length;
    }""")
    assert (touched, page.evaluate(LIT)) == (2, ["prediction: rule 999"])


def test_paths_and_a_used_file_are_tried_from_a_made_up_case(opened, tmp_path):
    (tmp_path / "card.dsl").write_text(
        """rulec 3 input age: number input job: exact text score points from 0:
        factor "Age": if age < 20 then 0 if age < 30 then 5 if age < 60 then 9 otherwise 7
        factor "Job": if job = "fixed" then 3 otherwise 0"""
    )
    source = """rulec 3 input loan.amount: number input job: one of "fixed" or other use "card.dsl" as card
        collect all check.name, check.cost: if loan.amount >= 500 and card.points > 10 then "large", 2
    """
    page = opened(rulec.loads(source, folder=tmp_path).review())
    assert [each.input_value() for each in page.locator("form input").all()] == ["500", "fixed", "30"]
    assert page.evaluate(LIT) == ["card, Age: +9 points", "card, Job: +3 points", "check: rule 1"]
    assert "made-up" in page.inner_text("#origin")
    first = copied(page)
    page.get_by_label("job").fill("FIXED")
    assert "none" in answer(page) and page.inner_text("#origin") == ""
    assert rulec.loads(source + first + copied(page), folder=tmp_path).test()["passed"] == 2


def test_a_tree_has_the_form(opened):
    model = rulec.learn(ROOT / "examples/tennis.csv", model="tree")
    page, row = opened(model.review()), dict.fromkeys(model.inputs)
    for name, label in zip(model.inputs, page.locator("form label").all_inner_texts(), strict=True):
        assert name == label
    assert page.locator(".headline strong").inner_text() == model.decide(row)[model.outputs[0]]
