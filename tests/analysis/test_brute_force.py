"""`check` and `diff` against trying every row."""

from collections import Counter
from datetime import date
from random import Random

from hypothesis import given

from rulec.analysis.check import check_rules
from rulec.analysis.diagnostics import line_starts
from rulec.analysis.equivalence import compare
from rulec.dsl.dnf import to_dnf
from rulec.dsl.errors import locate
from rulec.dsl.parser import parse_rules
from rulec.dsl.printer import print_rules
from rulec.ir.conditions import Presence
from rulec.ir.syntax import Group, Leaf, Not
from tests.analysis.worlds import World, as_read, first_holding, label_of, text_of
from tests.engine.naive import holds
from tests.strategies import rule_lists


def shorter_forms(expression):
    """The expression with any one operand left out, and that operand."""
    if isinstance(expression, Not | Group):
        yield from ((type(expression)(form), gone) for form, gone in shorter_forms(expression.operand))
    elif not isinstance(expression, Leaf):
        for at, operand in enumerate(expression.operands):
            before, after = expression.operands[:at], expression.operands[at + 1 :]
            yield type(expression)(before + after), operand
            yield from ((type(expression)((*before, form, *after)), gone) for form, gone in shorter_forms(operand))


def true_codes(model, at, rows):
    rule, label = model.rules[at], model.rules[at].outcome.label
    meeting = [row for row in rows if holds(rule.precondition, row)]
    if not meeting:
        return {"contradiction"}
    if all(first_holding(model, row) != at for row in meeting):
        return {"unreachable"}
    forms = [
        form
        for form, gone in shorter_forms(model.main_list.written.expressions[rule.name])
        if not (rule.keep and isinstance(gone, Leaf) and getattr(gone.condition, "missing", None) is False)
    ]
    emptied = (
        row | {each.column: None}
        for term in rule.precondition
        for each in term
        if not any(isinstance(other, Presence) and other.column == each.column for other in term)
        for row in meeting
        if holds((term,), row)
    )
    overruling = (model.rules[first_holding(model, row)] for row in meeting)
    facts = {
        "redundant-condition": any(
            [row for row in rows if holds(dnf, row)] == meeting for dnf, _ in map(to_dnf, forms)
        ),
        "no-effect": not rule.keep and all(label_of(model, row, at) == label_of(model, row) for row in meeting),
        "keep-outvoted": rule.keep and any(not each.keep and each.outcome.label != label for each in overruling),
        "keep-missing": rule.keep
        and any(first_holding(model, row) > at and label_of(model, row) != label for row in emptied),
    }
    return {code for code, is_true in facts.items() if is_true}


def test_check_finds_just_the_faults_that_trying_every_row_finds():
    seen = Counter()
    for seed in range(500):
        world = World(Random(seed))
        text = text_of(world.lines())
        model, faults = parse_rules(text), check_rules(parse_rules(text), text)
        rows = [as_read(model, row) for row in world.rows]
        for at, rule in enumerate(model.rules):
            assert {each.code for each in faults if each.rules[:1] == (rule.name,)} == true_codes(model, at, rows), text
        for fault in (each for each in faults if each.code == "unreachable"):
            rows_of = {
                rule.name: {n for n, row in enumerate(rows) if holds(rule.precondition, row)} for rule in model.rules
            }
            own, *covers = (rows_of[name] for name in fault.rules)
            assert own <= set().union(*covers), text
            assert not any(own <= set().union(*covers[:at], *covers[at + 1 :]) for at in range(len(covers))), text
            seen["together"] += len(covers) > 1
        unused = [each for each in model.header.inputs if each.name not in {used.name for used in model.used_inputs}]
        assert sum(fault.code == "unused" for fault in faults) == len(unused), text
        seen.update(fault.code for fault in faults)
    assert len(seen) == 8
    assert min(seen.values()) >= 10


def edited(world, lines):
    random, (markers, *rules, default) = world.random, lines
    edit = random.choice(["add", "drop", "move", "markers", "all"] if rules else ["add", "all"])
    if edit in ("add", "move"):
        rule = world.rule("new") if edit == "add" else rules.pop(random.randrange(len(rules)))
        rules.insert(random.randint(0, len(rules)), rule)
    elif edit == "drop":
        del rules[random.randrange(len(rules))]
    return world.lines() if edit == "all" else [world.lines()[0] if edit == "markers" else markers, *rules, default]


def test_diff_agrees_with_trying_every_row_and_its_examples_are_real():
    seen = Counter()
    for seed in range(700):
        world = World(Random(seed))
        lines = world.lines()
        old, new = parse_rules(text_of(lines)), parse_rules(text_of(edited(world, lines)))
        report = compare(old, new)
        alike = all(label_of(old, row) == label_of(new, row) for row in world.rows)
        # A marker that only one file has is unreadable to the other, except in a column of its type or of text.
        shared = {each.name for each in old.used_inputs} & {each.name for each in new.used_inputs}
        markers = {*old.header.missing} ^ {*new.header.missing}
        refused = any(shared - {"t", {"1.0": "n", "2020-01-03": "d"}.get(each)} for each in markers)
        assert report["verdict"] == ("same" if alike and not refused else "different"), seed
        seen[alike and not refused] += 1
        if not alike:
            example = report["example"]
            row = {
                name: date.fromisoformat(cell) if name == "d" and cell else cell
                for name, cell in example["row"].items()
            }
            for model, side in ((old, example["old"]), (new, example["new"])):
                assert side == {
                    "output": "prediction",
                    "rule": model.names[first_holding(model, row)],
                    "label": label_of(model, row),
                }, seed
            assert example["old"]["label"] != example["new"]["label"]
    assert min(seen.values()) > 200


@given(rule_lists())
def test_any_list_equals_itself_and_has_its_faults_placed_in_its_text(model):
    text = print_rules(model)
    assert compare(model, parse_rules(text)) == {"verdict": "same"}
    for fault in check_rules(parse_rules(text), text):
        assert 0 <= fault.span.start < fault.span.end <= len(text)
        assert locate(text, "rules", fault.span, fault.message).startswith(
            f"rules:{fault.as_json(line_starts(text))['start']['line']}:"
        )
