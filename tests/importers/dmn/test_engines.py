"""A model has the meaning that it had on the engine that it was saved for."""

import pytest

import rulec
from tests.dmn_models import column, decision, definitions, given, imported, output, table

CAMUNDA = 'namespace="http://camunda.org/schema/1.0/dmn" xmlns:camunda="http://camunda.org/schema/1.0/dmn"'
HEADS = {
    "standard": 'namespace="urn:test"',
    "Drools": 'namespace="https://kie.org/dmn/_1"',
    "Camunda 7": CAMUNDA,
    "Camunda 8": f'{CAMUNDA} xmlns:m="http://camunda.org/schema/modeler/1.0" m:executionPlatform="Camunda Cloud"',
}


@pytest.fixture
def model_of(tmp_path):
    return lambda engine, *parts: imported(tmp_path, definitions(*parts).replace(HEADS["standard"], HEADS[engine]))


def answers(model, values):
    return [model.decide({"x": each})["out"] for each in values]


@pytest.mark.parametrize(
    ("engine", "counts", "length"),
    [("standard", [None, 3], None), ("Camunda 8", [None, 3], None), ("Camunda 7", [0, 3], None), ("Drools", [0, 2], 0)],
)
def test_counts_and_lists_where_no_rule_holds_or_results_repeat(model_of, engine, counts, length):
    rows, x = ["> 1|5", "> 2|7", "> 3|5"], given("x", "number")
    assert answers(model_of(engine, x, decision("out", table("COLLECT:COUNT", ["x"], rows), "x")), (0, 4)) == counts
    fees = decision("fees", table("COLLECT", ["x"], rows), "x")
    assert answers(model_of(engine, x, fees, decision("out", "count(fees)", "fees")), (0, 4)) == [length, 3]


@pytest.mark.parametrize("engine", ["Camunda 7", "Camunda 8"])
def test_camunda_does_not_check_the_values_that_a_column_offers(model_of, engine):
    logic = table("FIRST", [column("x", "string", '"a", "b"')], ['"a"|"low"', '|"other"'], [output(values='"low"')])
    assert answers(model_of(engine, decision("out", logic)), ("a", "c", None)) == ["low", "other", "other"]


@pytest.mark.parametrize("engine", ["standard", "Drools", "Camunda 8"])
def test_a_column_of_numbers_may_still_be_typed_string(model_of, engine):
    logic = table("FIRST", [column("x", "string")], ["[1..5)|1", "-|2"])
    assert answers(model_of(engine, decision("out", logic)), (1, 5)) == [1, 2]
    with pytest.raises(rulec.RulecError, match="rule 1, input 1: Expected text"):
        model_of("Camunda 7", decision("out", logic))


def test_camunda_7_tests_the_input_variable_and_sums_no_empty_entry(model_of):
    head = column("", "string").replace("<input>", '<input camunda:inputVariable="x">')
    logic = table("COLLECT:SUM", [head], ["> 1|5", "> 2|", "x > 3|2"])
    assert answers(model_of("Camunda 7", decision("out", logic)), (0, 3, 4)) == [None, 5, 7]


def test_camunda_7_s_dates_have_a_time_of_day(model_of):
    logic = table("FIRST", [column("x", "date")], ["> due|true", "|false"])
    row = {"x": "2025-01-01T12:00", "due": "2025-01-01T09:00"}
    assert model_of("Camunda 7", decision("out", logic)).decide(row) == {"out": True}


def test_camunda_7_keeps_the_results_of_all_earlier_decisions(model_of):
    first = decision("First", table("FIRST", [column("x", "long")], ["> 1|10", "|20"], [output("base")]))
    model = model_of("Camunda 7", first, decision("next", "base + 1", "First"), decision("out", "base + next", "next"))
    assert answers(model, [2]) == [21]


def test_camunda_s_undeclared_variables_become_inputs(model_of):
    heads = [column("guests", "integer"), column("order.at", "date"), column("")]
    rows = ['cellInput > 4|< date and time("2025-01-01T12:00:00")||"stew"', '||budget > 20|"steak"', '|||"soup"']
    dish = f'<decision id="dish" name="Dish">{table("FIRST", heads, rows, [output("meal")])}</decision>'
    drink = decision("Drink", table("FIRST", [column("meal", "string")], ['"steak"|"wine"', "|"]), "dish")
    model = model_of("Camunda 7", drink, dish)
    row = {"guests": 5, "order": {"at": "2025-01-01T11:00"}, "budget": 30}
    assert model.decide(row) == {"Dish": "stew", "Drink": None}
    assert model.decide(row | {"guests": 2}) == {"Dish": "steak", "Drink": "wine"}
