import pytest

from rulec.dsl.parser import parse_rules
from rulec.errors import RulecError
from rulec.ir.outputs import output_columns
from rulec.lowering import lower

MODEL = parse_rules("if Rule > 1 then true otherwise false")


def test_names_and_order():
    assert output_columns(lower(MODEL)) == ("prediction",)
    assert output_columns(lower(MODEL), proba=True) == ("prediction", "probability_true", "probability_false")
    assert output_columns(lower(MODEL), "risk", proba=True, explain=True) == (
        "risk",
        "risk_rule",
        "risk_probability_true",
        "risk_probability_false",
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"explain": True}, "'rule' clashes with the input column 'Rule'"),
        ({"taken": ["id", "prediction "]}, "clashes with the input column 'prediction '"),
        ({"output_column": " "}, "needs a name"),
    ],
)
def test_bad_names_are_refused(options, message):
    with pytest.raises(RulecError, match=message):
        output_columns(lower(MODEL), **options)


def test_regression_has_no_probability_columns():
    with pytest.raises(RulecError, match="no class probabilities"):
        output_columns(lower(parse_rules("predict y: number otherwise 1")), proba=True)
