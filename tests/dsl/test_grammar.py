"""Stock Lark reads what rulec reads, and its cache is safe."""

import os
import re

import pytest
from hypothesis import given
from lark import Lark, UnexpectedInput

import rulec
from rulec.dsl import grammar
from rulec.dsl.printer import print_rules
from tests.samples import ROOT
from tests.strategies import rule_lists

FILES = [*ROOT.glob("examples/**/*.dsl"), *ROOT.glob("tests/**/*.dsl")]
FOLDERS = {path.read_text(encoding="utf-8"): path.parent for path in sorted(FILES)}
PAGES = (page.read_text(encoding="utf-8") for page in sorted(ROOT.glob("docs/*.md")))
TEXTS = [
    *FOLDERS,
    *(block for page in PAGES for block in re.findall(r"(?s)```rulec\n(rulec .*?)```", page)),
    "if order > 1 or android = 2 and notes is missing and trueish = true then 1 otherwise 0",
    "input if: number input rule: number let score = if -1 - -2 IF score>1OR rule<-1 THEN 1 OTHERWISE 0",
    "\ufeffif 年齢 >= 18 # adult\r\nthen 1 otherwise 0",
]


@pytest.fixture(scope="module")
def stock():
    return Lark((ROOT / "grammar" / "rules.lark").read_text(encoding="utf-8"), parser="lalr")


@pytest.mark.parametrize("text", TEXTS, ids=range(len(TEXTS)))
def test_stock_lark_reads_what_rulec_reads_and_writes(stock, text):
    model = rulec.loads(text, folder=FOLDERS.get(text))
    for each in (text, str(model)):
        assert len(list(stock.parse(each).find_data("rule"))) == model.rule_count


@given(rule_lists())
def test_stock_lark_reads_any_printed_list(stock, model):
    assert len(list(stock.parse(print_rules(model)).find_data("rule"))) == len(model.rules)


def test_a_keyword_ends_with_its_word(stock):
    text = "if a > 1 order > 2 then 1 otherwise 0"
    with pytest.raises(UnexpectedInput):
        stock.parse(text)
    with pytest.raises(rulec.RulecError, match=r"1:10: .* but found `order`"):
        rulec.loads(text)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(grammar, "user_cache_path", lambda name: tmp_path / name)
    return tmp_path / "rulec"


def parses():
    return len(grammar.parser.__wrapped__().parse("if a > 1 then 1 otherwise 0")) == 2


def test_the_cache_is_private_is_used_again_and_survives_damage(folder):
    assert parses()
    (path,) = folder.iterdir()
    written = path.stat().st_mtime_ns
    assert folder.stat().st_mode & 0o777 == 0o700
    assert parses() and path.stat().st_mtime_ns == written
    path.write_bytes(path.read_bytes()[:1000])
    assert parses()


@pytest.mark.parametrize("fault", ["open to others", "another's", "a link", "a file"])
def test_no_cache_is_kept_where_others_could_write(folder, monkeypatch, fault):
    (elsewhere := folder.with_name("elsewhere")).mkdir(mode=0o700)
    if fault == "a link":
        folder.symlink_to(elsewhere)
    elif fault == "a file":
        folder.touch()
    else:
        folder.mkdir(mode=0o700)
        folder.chmod(0o777 if fault == "open to others" else 0o700)
        uid = os.getuid() + (fault == "another's")
        monkeypatch.setattr(os, "getuid", lambda: uid)
    assert parses()
    assert list(folder.parent.rglob("*.pickle")) == []
