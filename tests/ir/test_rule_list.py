import pytest
from pydantic import ValidationError

from rulec.dsl.parser import parse_rules
from rulec.ir.rules import Outcome, RuleList, probabilities
from rulec.ir.schema import Input, Schema

TEXT = """
    predict y: one of "b"
    input unused: text
    if 1 < x <= 2 and (z in (1, 2) or z is missing) then "a" [counts {"c": 1, "a": 3}]
    otherwise "b" [counts {"a": 0}]
"""
MODEL = parse_rules(TEXT)


def test_derived_properties():
    assert MODEL.classes == ("b", "a", "c")
    assert [column.name for column in MODEL.used_inputs] == ["x", "z"]
    assert MODEL.size == 4
    assert [probabilities(outcome, MODEL.classes) for outcome in MODEL.outcomes] == [(0, 0.75, 0.25), (1, 0, 0)]


def test_a_changed_copy_derives_its_own_properties():
    assert MODEL.classes and MODEL.used_inputs
    copy = MODEL.model_copy(update={"rules": ()})
    assert (copy.classes, copy.used_inputs) == (("b", "a"), ())


def test_the_fingerprint_follows_meaning_and_not_layout():
    assert parse_rules("# note\n" + TEXT.replace(" and ", "\nAND ")).fingerprint == MODEL.fingerprint
    assert parse_rules(TEXT.replace("<= 2", "< 2")).fingerprint != MODEL.fingerprint


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"rules": MODEL.rules * 2}, "share a name"),
        ({"header": Schema(inputs=(Input(name="x", type="text"),))}, "does not fit"),
        ({"otherwise": Outcome(label=1)}, "share one type"),
    ],
)
def test_an_inconsistent_list_cannot_be_built(change, message):
    with pytest.raises(ValidationError, match=message):
        RuleList(**{"header": MODEL.header, "rules": MODEL.rules, "otherwise": MODEL.otherwise, **change})
