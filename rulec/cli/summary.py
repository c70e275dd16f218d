"""What `rulec learn` says when it is done."""

from typing import Any, get_args

from rulec.cli.reports import aligned, score_lines
from rulec.errors import counted
from rulec.ir.rules import RuleList
from rulec.ir.schema import ColumnType
from rulec.pipeline.lesson import Lesson

_MOST_NAMED = 8


def summary_of(model: RuleList, lesson: Lesson, forecast: dict[str, Any] | None) -> dict[str, Any]:
    return {
        "target": lesson.target,
        "classes": list(lesson.labels.classes),
        "rows": lesson.table.row_count,
        "columns": {name: column.type for name, column in lesson.table.columns.items()},
        "rules": len(model.rules),
        "conditions": model.size,
        "estimate": forecast,
    }


def summary_text(summary: dict[str, Any], output: str | None, *, target_was_named: bool) -> str:
    sizes = f"{counted(len(summary['classes']), 'class')}, {counted(summary['rows'], 'row')}"
    hint = "" if target_was_named else ". It is the last column; --target names another"
    lines = [("Target", f"{summary['target']} ({sizes}){hint}")]
    for column_type in get_args(ColumnType):
        if names := [name for name, own in summary["columns"].items() if own == column_type]:
            more = f" and {len(names) - _MOST_NAMED} more" if len(names) > _MOST_NAMED else ""
            lines.append((f"{column_type.capitalize()}", ", ".join(names[:_MOST_NAMED]) + more))
    saved = f", in {output}" if output else ""
    lines.append(("Rules", f"{summary['rules']:,}, with {counted(summary['conditions'], 'condition')}{saved}"))
    if forecast := summary["estimate"]:
        rows, trials = counted(forecast["rows"], "row"), forecast["trials"]
        scorer = f"{counted(trials, 'trial list')}, learned the same way" if trials else "the list"
        lines += [*score_lines(forecast), ("Measured", f"on {rows} held out from {scorer}")]
    else:
        lines.append(("Accuracy", "not measured: there are too few rows to hold any out"))
    return aligned(lines)
