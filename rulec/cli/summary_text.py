"""What `rulec learn` says when it is done."""

from collections.abc import Sequence
from typing import Any, get_args

from rulec.cli.score_text import score_lines
from rulec.cli.terminal import aligned, number
from rulec.data.dataset import Dataset
from rulec.display.description import size_of
from rulec.errors import counted
from rulec.ir.models import AnyModel
from rulec.ir.outputs import label_text
from rulec.ir.schema import ColumnType
from rulec.learning.distillation.distilling import closeness
from rulec.learning.goal import Goal
from rulec.metrics.uncertainty import auc_beats_chance
from rulec.results import ProtectedColumn, Segment

_MOST_NAMED = 8
_METHODS = {
    "latest-period": " of the latest period, by a model of the earlier rows alone",
    "out-of-bag": ", each by the trees that did not see it (out of bag)",
    "leave-one-out": ", each by the other rows (leave one out)",
}


def summary_of(model: AnyModel, dataset: Dataset, goal: Goal | None, estimate: dict[str, Any] | None) -> dict[str, Any]:
    return {
        "target": dataset.target,
        "classes": list(dataset.classes),
        "rows": len(dataset),
        "columns": {name: column.type for name, column in dataset.table.columns.items()},
        "model": model.kind,
        **size_of(model).figures,
        **({"goal": goal.name, "goal_reason": goal.reason} if goal else {}),
        "estimate": estimate,
    }


def summary_text(summary: dict[str, Any], size: str, output: str | None, *, target_was_named: bool) -> str:
    hint = "" if target_was_named else ". It is the last column; --target names another"
    lines, noun = _opening_lines(summary, size, output, hint), _naming(summary)[1]
    if estimate := summary["estimate"]:
        trials = estimate["trials"]
        scorer = f"{counted(trials, f'trial {noun}')}, learned the same way" if trials else f"the {noun}"
        how = _METHODS.get(estimate["method"], f" held out from {scorer}")
        lines += [*score_lines(estimate), ("Measured", f"on {counted(estimate['rows'], 'row')}{how}")]
        if summary.get("goal") == "rank":
            if estimate.get("auc") is None:
                lines.append(("Caution", "those rows are all of one class, so the ranking is not measured"))
            elif _no_better_than_chance(estimate):
                lines.append(("Caution", f"on those rows, the {noun} does not clearly rank better than chance"))
        elif _no_better_than_constant(estimate):
            lines.append(("Caution", f"on those rows, the {noun} is not clearly better than one constant answer"))
    else:
        lines.append(("Accuracy", "not measured: there are too few rows, or groups, to hold any out"))
    return aligned(lines)


def distilled_text(summary: dict[str, Any], size: str, output: str | None) -> str:
    lines, fidelity = _opening_lines(summary, size, output, f", by {summary['teacher']}"), summary["fidelity"]
    if "mean_difference" in fidelity:
        lines.append(("Fidelity", closeness(fidelity)))
    noun = _naming(summary)[1]
    scorer = f"1 trial {noun}, learned the same way" if fidelity["trials"] else f"the {noun}"
    return aligned(
        [
            *lines,
            ("Agreement", f"the teacher's label on {fidelity['agreement']:.1%} of the rows"),
            ("Measured", f"on {counted(fidelity['rows'], 'row')} held out from {scorer}"),
            ("Accuracy", "not measured: run rulec eval on rows that the teacher did not learn from"),
        ]
    )


def _opening_lines(summary: dict[str, Any], size: str, output: str | None, hint: str) -> list[tuple[str, str]]:
    answers = counted(len(summary["classes"]), "class") if summary["classes"] else "a number"
    lines = [("Target", f"{summary['target']} ({answers}, {counted(summary['rows'], 'row')}){hint}")]
    for column_type in get_args(ColumnType):
        if names := [name for name, own in summary["columns"].items() if own == column_type]:
            more = f" and {len(names) - _MOST_NAMED} more" if len(names) > _MOST_NAMED else ""
            lines.append((column_type.capitalize(), ", ".join(names[:_MOST_NAMED]) + more))
    if "goal" in summary and len(summary["classes"]) == 2:
        lines.append(("Goal", f"{summary['goal']}, {summary['goal_reason']}"))
    return [*lines, (_naming(summary)[0], size + (f", in {output}" if output else ""))]


def _naming(summary: dict[str, Any]) -> tuple[str, str]:
    """The heading of the model's size, and what to call the model."""
    if "factors" in summary:
        return "Factors", "scorecard"
    return ("Rules", "list") if "rules" in summary else ("Model", "model")


def _no_better_than_chance(estimate: dict[str, Any]) -> bool:
    rarer = estimate["rows"] * (1 - estimate["baseline"]["accuracy"])
    return not auc_beats_chance(estimate["auc"], rarer, estimate["rows"] - rarer)


def _no_better_than_constant(estimate: dict[str, Any]) -> bool:
    if "best_constant" in estimate:
        return bool(estimate["cost"] >= estimate["best_constant"]["cost"])
    if "baseline" in estimate and "accuracy" in estimate:
        return bool(estimate["accuracy_interval"][0] <= estimate["baseline"]["accuracy"])
    return (estimate["r2"] or 0) <= 0


def protected_text(columns: Sequence[ProtectedColumn]) -> str:
    lines = []
    for column in columns:
        alike = ", ".join(f"{each['name']} ({each['likeness']:.2f})" for each in column["stand_ins"])
        lines.append(("Protected", f"{column['column']} is no input. Inputs that stand in for it: {alike or 'none'}"))
        width = max(len(each["segment"]) for each in column["segments"])
        lines += [("", f"{each['segment']:<{width}}  {_outcomes(each, column)}") for each in column["segments"]]
    return aligned(lines)


def _outcomes(group: Segment, column: ProtectedColumn) -> str:
    if "positive" in column:
        figures = [
            f"{number(group['rate'], '.1%')} are {label_text(column['positive'])}",
            f"{number(group['flagged'], '.1%')} flagged",
            f"passed {number(group['passed_ratio'], '.2f')} times as often as {column['best_treated']}",
        ]
    elif "classes" in group:
        figures = [f"{x['predicted'] / group['rows']:.1%} given {label_text(x['label'])}" for x in group["classes"]]
    else:
        figures = [f"mean {group['mean_actual']:.6g}", f"predicted {group['mean_predicted']:.6g}"]
    return f"{counted(group['rows'], 'row')}: {', '.join(figures)}"
