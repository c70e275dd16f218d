"""A list's rules, or a tree's leaves, each with its record."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from rulec.backends.source_text import branch_comments
from rulec.display.description import size_of
from rulec.dsl.formatting import Inline, format_condition
from rulec.dsl.printer import format_results
from rulec.errors import RulecError
from rulec.ir.conditions import Precondition
from rulec.ir.models import AnyModel
from rulec.ir.policy import Policy
from rulec.ir.program import Lookup
from rulec.ir.rules import Branch, Outcome
from rulec.ir.schema import Label
from rulec.ir.steps import PROBLEM, Decision
from rulec.ir.syntax import Written
from rulec.ir.trees import Tree
from rulec.lowering import lower
from rulec.report.markup import pages, palette, shown, slices

if TYPE_CHECKING:
    from rulec.engine.steps import Computed

# Past this many, only those with the most rows are shown.
_MOST_RULES, _MOST_LEAVES = 2_000, 200


def notebook_html(model: AnyModel) -> str:
    """The table of the report, with the model's own facts in the place of a table's."""
    output = lower(model).output
    table = rule_table(model, output.outcomes, model.classes) if isinstance(output, Lookup) else None
    lists = policy_tables(model, None) if isinstance(model, Policy) and not table else []
    return pages().get_template("report/notebook.html.j2").render(table=table, lists=lists, size=size_of(model).heading)


def rule_table(model: AnyModel, records: Sequence[Outcome], classes: Sequence[Label]) -> dict[str, Any]:
    """`records` are the outcomes of a tree or of a main list, with the facts to show."""
    colours, hits = palette(classes), [record.recorded_rows or 0 for record in records]
    assert isinstance(model, Policy | Tree)
    names, total, largest = model.names, sum(hits), max(hits)
    if isinstance(model, Tree):
        most, rules, ranks, inline, written = _MOST_LEAVES, _leaf_rules(model), None, {}, Written()
    else:
        most, rules, ranks = _MOST_RULES, model.rules, model.ranks
        inline, written = dict(model.spellings), model.labelled_list.written
    by_name = {rule.name: rule for rule in rules}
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
            "risk": model.risk(model.outcomes[at]) if isinstance(model, Policy) else None,
            "tests": _tests(precondition, inline),
            "keep": bool(rule and rule.keep),
            "comment": "".join(branch_comments(written.comments, names[at])).strip(),
        }
        lines.append(line)
    return {
        "lines": lines,
        "ranks": None if ranks is None else shown(ranks),
        "left_out": len(records) - len(lines),
        "measured": bool(total),
        "legend": [(shown(label), colour) for label, colour in colours.items()],
    }


def policy_tables(policy: Policy, result: "Computed | None") -> list[dict[str, Any]]:
    """Its requirements and each of its lists, with the rows that each rule takes if there is a `result`."""
    hits, rows = result.hits() if result else {}, int(result.valid.sum()) if result else 0
    tables = []
    if policy.requirements:
        branches = [Branch(each.name, each.precondition, ()) for each in policy.requirements]
        broken = Counter(result.output(PROBLEM).tolist() if result else ())
        table = _hits_table(policy, branches, Written(), broken, broken.total())
        tables.append(table | {"title": "Requirements", "counted": "Rows that break it", "is_main": False})
    for name, listing in policy.listings.items():
        table = _hits_table(policy, listing.branches, listing.written, hits.get(name, {}), rows)
        title = ", ".join(listing.names) if isinstance(listing, Decision) else name
        is_main = listing is policy.main_list
        tables.append(table | {"name": name, "title": shown(title), "counted": "Rows", "is_main": is_main})
    return tables


def _hits_table(
    policy: Policy, branches: Sequence[Branch], written: Written, hits: Mapping[str, int], rows: int
) -> dict[str, Any]:
    lines = [
        {
            "place": at,
            "name": shown(branch.name),
            "label": format_results(branch),
            "colour": None,
            "risk": None,
            "hits": (count := hits.get(branch.name, 0)),
            "share": count / (rows or 1),
            "length": count / (rows or 1),
            "tests": _tests(branch.precondition, policy.spellings),
            "keep": branch.keep,
            "comment": "".join(branch_comments(written.comments, branch.name)).strip(),
        }
        for at, branch in enumerate(branches[:_MOST_RULES], 1)
    ]
    return {"lines": lines, "ranks": None, "left_out": len(branches) - len(lines), "measured": bool(rows), "legend": []}


def _leaf_rules(model: Tree) -> tuple[Branch, ...]:
    """A tree's exact rules say each thing once, where its paths repeat themselves. Not every leaf has one."""
    from rulec.learning.rules.exact_rules import equivalent_rules

    try:
        return equivalent_rules(model).rules
    except RulecError:
        return ()


def _tests(precondition: Precondition, inline: Inline) -> list[tuple[str, str]]:
    """Each condition, after the word that joins it on."""
    return [
        ("and" if place else "or" if alternative else "if", format_condition(condition, inline))
        for alternative, term in enumerate(precondition)
        for place, condition in enumerate(term)
    ]
