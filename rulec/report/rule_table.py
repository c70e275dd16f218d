"""A list's rules, or a tree's leaves, each with its record."""

from collections.abc import Sequence
from typing import Any

from rulec.analysis.fit import recorded_rows
from rulec.dsl.spelling import format_condition
from rulec.emit.source_text import outcome_comments
from rulec.errors import RulecError, counted
from rulec.evaluate.explain import path_to
from rulec.ir.conditions import Precondition
from rulec.ir.knn import Knn
from rulec.ir.models import AnyModel
from rulec.ir.rules import Outcome, Rule, RuleList
from rulec.ir.schema import Label
from rulec.ir.trees import Forest, Tree
from rulec.report.markup import pages, palette, shown, slices

# Past this many, only those with the most rows are shown.
_MOST_RULES, _MOST_LEAVES = 2_000, 200


def notebook_html(model: AnyModel) -> str:
    """The table of the report, with the model's own facts in the place of a table's."""
    table = rule_table(model, model.outcomes, model.classes) if isinstance(model, RuleList | Tree) else None
    return pages().get_template("report/notebook.html.j2").render(table=table, size=size_text(model))


def size_text(model: AnyModel) -> str:
    if isinstance(model, Forest):
        joined = "whose probabilities are averaged" if model.shares else "that vote"
        return f"{counted(len(model.trees), 'tree')} {joined}, with {model.leaf_count:,} leaves in all"
    if isinstance(model, Knn):
        return f"The {model.k} nearest of {counted(len(model.answers), 'stored row')}"
    if isinstance(model, Tree):
        leaves = len(model.outcomes)
        return f"A tree with {leaves:,} {'leaf' if leaves == 1 else 'leaves'}"
    return f"{counted(len(model.rules), 'rule')} with {counted(model.size, 'condition')}"


def rule_table(model: RuleList | Tree, records: Sequence[Outcome], classes: Sequence[Label]) -> dict[str, Any]:
    """`records` are the model's outcomes, with the facts to show."""
    colours, hits = palette(classes), [recorded_rows(record) or 0 for record in records]
    most = _MOST_RULES if isinstance(model, RuleList) else _MOST_LEAVES
    names, total, largest = model.names, sum(hits), max(hits)
    rules = _rules_by_name(model)
    lines = []
    for at in sorted(sorted(range(len(records)), key=lambda at: -hits[at])[:most]):
        record = records[at]
        right = dict(record.counts or ()).get(record.label, 0)
        line = {
            "place": at + 1,
            "name": shown(names[at]),
            "label": shown(record.label),
            "colour": colours.get(record.label),
            "hits": hits[at],
            "share": hits[at] / total if total else None,
            "length": hits[at] / (largest or 1),
            "slices": slices(record.counts or (), colours, record.label),
            "accuracy": right / hits[at] if hits[at] else None,
            "rmse": record.rmse,
        }
        lines.append(line | _wording(model, at, names[at], rules.get(names[at])))
    return {
        "lines": lines,
        "left_out": len(records) - len(lines),
        "measured": bool(total),
        "legend": [(shown(label), colour) for label, colour in colours.items()],
    }


def _rules_by_name(model: RuleList | Tree) -> dict[str, Rule]:
    """A tree's exact rules say each thing once, where its paths repeat themselves. Not every leaf has one."""
    if isinstance(model, RuleList):
        return {rule.name: rule for rule in model.rules}
    from rulec.rules.equivalent import equivalent_rules

    try:
        return _rules_by_name(equivalent_rules(model))
    except RulecError:
        return {}


def _wording(model: RuleList | Tree, at: int, name: str, rule: Rule | None) -> dict[str, Any]:
    if isinstance(model, Tree):
        precondition = rule.precondition if rule else (path_to(model, int(model.nodes.leaves[at])),)
        return {"tests": _tests(precondition), "keep": False, "comment": ""}
    return {
        "tests": _tests(rule.precondition if rule else ()),
        "keep": bool(rule and rule.keep),
        "comment": "".join(outcome_comments(model, name)).strip(),
    }


def _tests(precondition: Precondition) -> list[tuple[str, str]]:
    """Each condition, after the word that joins it on."""
    return [
        ("and" if place else "or" if alternative else "if", format_condition(condition))
        for alternative, term in enumerate(precondition)
        for place, condition in enumerate(term)
    ]
