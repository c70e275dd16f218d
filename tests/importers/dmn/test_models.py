import pytest

import rulec
from tests.dmn_models import (
    boxed,
    column,
    context,
    decision,
    definitions,
    given,
    imported,
    item,
    knowledge,
    output,
    table,
)

ROWS = ['> 1|"low"', '> 2|"high"', '> 3|"low"']
FEES = ["> 1|5", "> 2|5", "> 3|2"]
RANKED = [output(values='"high", "low"')]


@pytest.fixture
def model_of(tmp_path):
    return lambda *parts, **options: imported(tmp_path, definitions(*parts, **options))


def answers(model, values=(0, 2, 3, 4)):
    return [model.decide({"x": each})["out"] for each in values]


@pytest.mark.parametrize(
    ("policy", "rows", "outputs", "expected"),
    [
        ("FIRST", ROWS, [output()], [None, "low", "low", "low"]),
        ("FIRST", ROWS, [output(default='"none"')], ["none", "low", "low", "low"]),
        ("PRIORITY", ROWS, RANKED, [None, "low", "high", "high"]),
        ("RULE ORDER", ROWS, RANKED, [[], ["low"], ["low", "high"], ["low", "high", "low"]]),
        ("OUTPUT ORDER", ROWS, RANKED, [[], ["low"], ["high", "low"], ["high", "low", "low"]]),
        ("COLLECT", ["-|1", "> 3|x"], [output()], [[1], [1], [1], [1, 4]]),
        ("COLLECT:SUM", FEES, [output()], [None, 5, 10, 12]),
        ("COLLECT:MIN", FEES, [output(default="0")], [0, 5, 5, 2]),
        ("COLLECT:MAX", FEES, [output()], [None, 5, 5, 5]),
        ("COLLECT:COUNT", ROWS, [output()], [None, 1, 2, 3]),
        ("ANY", FEES[:2], [output()], [None, 5, 5, 5]),
        ("UNIQUE", ["< 2|1", "[2..3]|2", "> 3|3"], [output()], [1, 2, 2, 3]),
    ],
)
def test_each_hit_policy(model_of, policy, rows, outputs, expected):
    assert (
        answers(model_of(given("x", "number"), decision("out", table(policy, ["x"], rows, outputs), "x"))) == expected
    )


@pytest.mark.parametrize(
    ("policy", "rows", "expected"),
    [
        ("UNIQUE", FEES, [None, 5, None, None]),
        ("UNIQUE", ["-|1", "> 3|2"], [1, 1, 1, None]),
        ("ANY", FEES, [None, 5, 5, None]),
        ("ANY", ["> 1|x", "> 2|3"], [None, 2, 3, None]),
    ],
)
def test_rules_that_overlap_against_their_hit_policy_give_no_result(model_of, policy, rows, expected):
    with pytest.warns(
        rulec.RulecWarning, match=f"decision 'out': Against the hit policy {policy}, rules r1 and r. both"
    ):
        model = model_of(given("x", "number"), decision("out", table(policy, ["x"], rows), "x"))
    assert answers(model) == expected


def test_rules_may_overlap_only_on_null(model_of):
    logic = table("UNIQUE", ["x"], ["not(true)|1", "not(false)|2"])
    with pytest.warns(rulec.RulecWarning, match="x is missing"):
        model = model_of(given("x", "boolean"), decision("out", logic, "x"))
    assert answers(model, (False, True, None)) == [1, 2, None]


def test_a_graph_reads_as_a_rule_file(model_of):
    fields = item("age", "number", "[18..120]", tag="itemComponent") + item("job", "tJob", tag="itemComponent")
    rows = ['[18..25)|not("retired")|"high"|0.09', '-|-|"low"|0.04']
    risk = table("FIRST", ["Applicant.age", "Applicant.job"], rows, [output("band"), output("rate")])
    binding = f'<binding><parameter name="rate"/>{boxed("Risk.rate")}</binding>'
    steps = {"yearly": f"<invocation>{boxed('Interest on loan')}{binding}</invocation>", "": "yearly / 12"}
    model = model_of(
        item("tJob", "string", '"employed", "retired"'),
        item("tApplicant", fields=fields),
        decision("Monthly cost", context(steps), "Risk", calls=["Interest on loan"]),
        decision("Risk", risk.replace("<rule>", "<rule><description>Young drivers.</description>", 1), "Applicant"),
        knowledge("Interest on loan", ["rate"], "1200 * rate"),
        given("Applicant", "tApplicant"),
    )
    assert str(model) == (
        '# Imported from the DMN model "test".\nrulec 3\n\n'
        'input Applicant.age: number\ninput Applicant.job: exact one of "employed", "retired"\n\n'
        "require Applicant_age_allowed: 18 <= Applicant.age <= 120 or Applicant.age is missing\n\n"
        "decide Risk.band, Risk.rate:\n"
        "    # Young drivers.\n"
        "    if 18 <= Applicant.age < 25\n"
        '    and (Applicant.job != "retired" or Applicant.job is missing)\n'
        '    then "high", 0.09\n'
        '    otherwise "low", 0.04\n\n'
        "let yearly = 1200 * Risk.rate\noutput `Monthly cost` = yearly / 12\n"
    )
    assert model.decide({"Applicant": {"age": 20, "job": None}})["Monthly cost"] == 9


def test_a_table_in_a_function_is_written_out_for_each_call(model_of):
    fee = knowledge("fee", ["n"], table("UNIQUE", [column("n", values=">= 0")], ["< 3|1", ">= 3|10"]))
    out = decision("out", "if x < 0 then 0 else fee(x) + fee(n: x * 2)", "x", calls=["fee"])
    assert answers(model_of(given("x", "number"), fee, out), (-1, 0, 2, 3)) == [0, 2, 11, 20]


def test_a_context_that_ends_in_one_of_its_names_adds_no_output(model_of):
    steps = context({"fee": table("FIRST", ["x"], FEES), "": "fee"})
    assert model_of(given("x", "number"), decision("out", steps, "x")).decide({"x": 2}) == {"out": 5}


def test_a_function_s_result_has_the_type_that_it_declares(model_of):
    kind = '<itemDefinition name="tScore"><functionItem outputTypeRef="tPoints"/></itemDefinition>'
    score = knowledge("score", ["n"], "n * 2").replace("<enc", '<variable name="score" typeRef="tScore"/><enc')
    out = decision("out", "score(x)", "x", calls=["score"])
    model = model_of(item("tPoints", "number", "[0..6]"), kind, score, given("x", "number"), out)
    assert answers(model, [3]) == [6]
    with pytest.raises(rulec.NoDecision):
        model.decide({"x": 4})


def test_a_collected_list_can_be_counted_summed_and_searched(model_of):
    out = decision(
        "out", "{n: count(fees), total: sum(fees), small: list contains(fees, 2), none: fees = null}", "fees"
    )
    model = model_of(given("x", "number"), decision("fees", table("COLLECT", ["x"], FEES), "x"), out)
    found = [tuple(each.values()) for each in answers(model, (None, 3, 4))]
    assert found == [(None, None, None, True), (2, 10, False, False), (3, 12, True, False)]


@pytest.mark.parametrize(
    ("kind", "logic", "good", "bad"),
    [
        ("tSize", "x", "S", "s"),
        ("tSize", 'x = "XL"', None, "XL"),
        ("string", table("FIRST", [column("x", values='"S", "M"')], ["-|1"]), "S", None),
        ("number", table("FIRST", ["x"], ["-|x * 2"], [output(values="[0..10]")]), 5, 6),
    ],
)
def test_a_value_that_is_not_allowed_gets_no_decision(model_of, kind, logic, good, bad):
    model = model_of(item("tSize", "string", '"S", "M"'), given("x", kind), decision("out", logic, "x"))
    assert model.decide({"x": good})["out"] is not None
    with pytest.raises(rulec.NoDecision):
        model.decide({"x": bad})


@pytest.mark.parametrize(
    "version",
    [
        "http://www.omg.org/spec/DMN/20151101/dmn.xsd",
        "http://www.omg.org/spec/DMN/20180521/MODEL/",
        "https://www.omg.org/spec/DMN/20230324/MODEL/",
    ],
)
def test_each_version_and_prefixed_types(model_of, version):
    parts = item("tAge", "feel:number"), given("x", "own:tAge"), decision("out", "x + 1", "x")
    assert answers(model_of(*parts, version=version), [1]) == [2]


def test_every_fault_is_reported_with_its_place(model_of):
    script = boxed("x").replace("<literalExpression", '<literalExpression expressionLanguage="groovy"')
    with pytest.raises(rulec.RulecError) as caught:
        model_of(
            item("tMany", "number", is_list=True),
            given("x", "number"),
            given("many", "tMany"),
            decision("a", table("FIRST", ["x"], ["1|1", '"two"|2']), "x"),
            decision("after a", "a", "a"),
            decision("b", script, "x"),
            decision("c", "many", "many"),
            decision("d", "x", "x", kind="string"),
            decision("e", "1", "elsewhere"),
            decision("f", "f", "f"),
        )
    assert [line.partition("model.dmn, decision ")[2] for line in str(caught.value).splitlines()] == [
        "'f': It requires itself.",
        "'a', rule 2, input 1: Expected a number, but \"two\" is text.",
        "'b': A rule file cannot hold an expression in 'groovy'. Only FEEL is read.",
        "'c': A rule file cannot hold the input 'many': a list.",
        "'d': Expected text, but x is a number.",
        "'e': It requires '#elsewhere', which is not in this file.",
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('<!DOCTYPE definitions [<!ENTITY name "text">]>' + definitions(decision("out", "1")), "has a DOCTYPE"),
        ("<definitions", "is not XML"),
        ("<PMML/>", "is not a DMN model"),
        (definitions(), "has no decision"),
        (
            definitions('<import name="rates"/>', decision("out", "rates.base + 1")),
            "import 'rates': Only a model in one",
        ),
    ],
)
def test_other_files_are_refused(tmp_path, text, message):
    with pytest.raises(rulec.RulecError, match=message):
        imported(tmp_path, text)


def test_limits_on_size_and_on_calls_that_multiply(model_of, monkeypatch):
    monkeypatch.setattr("rulec.importers.dmn.draft.MAX_DMN_STEPS", 5000)
    chain = [knowledge(f"f{at}", ["n"], f"f{at + 1}(n) + f{at + 1}(n)", [f"f{at + 1}"]) for at in range(30)]
    with pytest.raises(rulec.RulecError, match="limit of 5,000 steps"):
        model_of(*chain, knowledge("f30", ["n"], "n"), decision("out", "f0(1)", calls=["f0"]))
    with pytest.raises(rulec.RulecError, match="limit for a DMN file, 16 MB"):
        model_of(" " * 2**24)
