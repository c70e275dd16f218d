"""A list's rules, or a tree's leaves, each with its record."""

from collections.abc import Sequence
from typing import Any

from rulec.backends.source_text import outcome_comments
from rulec.dsl.formatting import format_condition
from rulec.errors import RulecError
from rulec.ir.conditions import Precondition
from rulec.ir.models import AnyModel
from rulec.ir.program import Lookup
from rulec.ir.rules import Outcome, Rule, RuleList
from rulec.ir.schema import Label
from rulec.ir.trees import Tree
from rulec.lowering import lower
from rulec.report.markup import pages, palette, shown, slices
from rulec.showing.description import size_of

# Past this many, only those with the most rows are shown.
_MOST_RULES, _MOST_LEAVES = 2_000, 200


def notebook_html(model: AnyModel) -> str:
    """The table of the report, with the model's own facts in the place of a table's."""
    output = lower(model).output
    table = rule_table(model, output.outcomes, model.classes) if isinstance(output, Lookup) else None
    return pages().get_template("report/notebook.html.j2").render(table=table, size=size_of(model).heading)


def rule_table(model: AnyModel, records: Sequence[Outcome], classes: Sequence[Label]) -> dict[str, Any]:
    """`records` are the model's outcomes, with the facts to show."""
    colours, hits = palette(classes), [record.recorded_rows or 0 for record in records]
    assert isinstance(model, RuleList | Tree)
    program, names, total, largest = lower(model), model.names, sum(hits), max(hits)
    most, rules = (_MOST_RULES, model.rules) if isinstance(model, RuleList) else (_MOST_LEAVES, _leaf_rules(model))
    by_name = {rule.name: rule for rule in rules}
    ranks, outcomes = model.ranks if isinstance(model, RuleList) else None, model.outcomes
    lines = []
    for at in sorted(sorted(range(len(records)), key=lambda at: -hits[at])[:most]):
        record, rule = records[at], by_name.get(names[at])
        precondition = rule.precondition if rule else ()
        if isinstance(model, Tree) and not rule:
            precondition = (model.nodes.path_to(int(model.nodes.leaves[at]), model.used_inputs),)
        # A ranking list is judged by its rates, and any other by its labels.
        judged = record.label if ranks is None else ranks
        right = dict(record.counts or ()).get(judged, 0)
        line = {
            "place": at + 1,
            "name": shown(names[at]),
            "label": shown(record.label),
            "colour": colours.get(record.label),
            "hits": hits[at],
            "share": hits[at] / total if total else None,
            "length": hits[at] / (largest or 1),
            "slices": slices(record.counts or (), colours, judged),
            "accuracy": right / hits[at] if hits[at] else None,
            "rmse": record.rmse,
            "risk": model.risk(outcomes[at]) if isinstance(model, RuleList) else None,
            "tests": _tests(precondition),
            "keep": bool(rule and rule.keep),
            "comment": "".join(outcome_comments(program, names[at])).strip(),
        }
        lines.append(line)
    return {
        "lines": lines,
        "ranks": None if ranks is None else shown(ranks),
        "left_out": len(records) - len(lines),
        "measured": bool(total),
        "legend": [(shown(label), colour) for label, colour in colours.items()],
    }


def _leaf_rules(model: Tree) -> tuple[Rule, ...]:
    """A tree's exact rules say each thing once, where its paths repeat themselves. Not every leaf has one."""
    from rulec.learning.rules.exact_rules import equivalent_rules

    try:
        return equivalent_rules(model).rules
    except RulecError:
        return ()


def _tests(precondition: Precondition) -> list[tuple[str, str]]:
    """Each condition, after the word that joins it on."""
    return [
        ("and" if place else "or" if alternative else "if", format_condition(condition))
        for alternative, term in enumerate(precondition)
        for place, condition in enumerate(term)
    ]
