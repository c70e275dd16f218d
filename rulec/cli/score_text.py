"""Scores, as a person reads them."""

import textwrap
from collections.abc import Callable, Mapping, Sequence
from operator import itemgetter
from typing import Any

from rulec.cli.terminal import aligned, number, print_table, show
from rulec.errors import counted
from rulec.ir.outputs import label_text
from rulec.ir.rules import OTHERWISE
from rulec.ir.schema import Label
from rulec.results import Catch, Gain, ValueCaught

# With more classes than this, the matrix gives way to a list of its largest cells.
_WIDEST_MATRIX = 30
_NOTE_WIDTH, _LINE_WIDTH = 100, 64
_MOST_OVERLAPS = 2
_Cell = Callable[[Mapping[str, Any]], str | int]


def baseline_line(baseline: Mapping[str, Any]) -> tuple[str, str]:
    return "Baseline", f"{baseline['accuracy']:.1%}, by always answering {label_text(baseline['label'])}"


def score_lines(scores: Mapping[str, Any]) -> list[tuple[str, str]]:
    consulting = [("Features", f"cost {scores['feature_cost']:.4g} a row")] if "feature_cost" in scores else []
    if "rmse" in scores:
        return [*((name.upper(), number(scores[name], ".6g")) for name in ("rmse", "mae", "r2")), *consulting]
    low, high = scores["accuracy_interval"]
    lines = [
        ("Accuracy", f"{scores['accuracy']:.1%} (95% interval {low:.1%} to {high:.1%})"),
        baseline_line(scores["baseline"]),
    ]
    if constant := scores.get("best_constant"):
        against = f"{constant['cost']:.4g} for the best constant answer, {label_text(constant['label'])}"
        lines.append(("Cost", f"{scores['cost']:.4g} a row, against {against}"))
    ranking = []
    if scores.get("auc") is not None:
        ranking = [("Ranking", f"AUC {scores['auc']:.3f}, KS {scores['ks']:.3f}, log loss {scores['log_loss']:.4f}")]
        ranking += gains_lines(scores["gains"], scores["positive"])
    value = _value_lines(scores["value"], scores["rows"]) if "value" in scores else []
    if "caught" in scores:
        return [*value, _caught_line(scores["caught"]), *ranking, *lines, *consulting]
    return value + lines + ranking + consulting


def _value_lines(value: ValueCaught, rows: int) -> list[tuple[str, str]]:
    from rulec.display.tables import amount

    of = f"the {value['column']} of {label_text(value['label'])}"
    amounts = f"{amount(value['caught'])} of {amount(value['at_stake'])}"
    text = (
        f"{number(value['share'], '.1%')} of {of} is caught ({amounts}), by flagging {value['flagged']:.1%} of the rows"
    )
    lines = [("Value", text)]
    if value["unvalued"]:
        lines.append(("", f"it counts as 0 in {counted(value['unvalued'], 'row')} where it is missing or negative"))
    if "profit" in value:
        each = amount(value["profit"] / rows)
        lines.append(("Profit", f"{amount(value['profit'])}, or {each} a row, against flagging none"))
    return lines


def _caught_line(caught: Catch) -> tuple[str, str]:
    name = label_text(caught["label"])
    if caught["precision"] is None:
        return "Caught", f"none of {name}, since no row gets that label"
    flagging = f"flagging {caught['flagged']:.1%} of the rows, of which {caught['precision']:.1%} are {name}"
    return "Caught", f"{caught['recall']:.1%} of {name}, by {flagging} (F1 {caught['f1']:.3f})"


def gains_lines(gains: Sequence[Gain], positive: Label, title: str = "") -> list[tuple[str, str]]:
    name = label_text(positive)
    rows = {
        "riskiest rows": [f"{line['share']:.0%}" for line in gains],
        f"of all {name}": [f"{line['caught']:.1%}" for line in gains],
        f"that are {name}": [f"{line['rate']:.1%}" for line in gains],
        "lift": [f"{line['lift']:.1f}" for line in gains],
    }
    width = max(map(len, rows))
    texts = [title] if title else []
    texts += (heading.ljust(width) + "".join(cell.rjust(8) for cell in cells) for heading, cells in rows.items())
    return [("" if at else "Gains", text) for at, text in enumerate(texts)]


def print_evaluation(report: Mapping[str, Any]) -> None:
    lines = [("Target", f"{report['target']} ({counted(report['rows'], 'row')})")]
    apart = {"problems": "had an unreadable cell or broke a requirement", "unanswered": "got a missing prediction"}
    lines += [("Apart", f"{counted(report[key], 'more row')} {why}") for key, why in apart.items() if report.get(key)]
    if "rmse" not in report and "accuracy" not in report:
        show(aligned([*lines, ("Answers", "none in the table, so only the decisions are compared")]))
        return
    show(aligned(lines + score_lines(report)))
    if "rmse" in report:
        _print_rules(report, "RMSE", lambda rule: number(rule["rmse"], ".6g"))
    else:
        _print_classes(report)
    if "score" in report:
        _print_score(report["score"], label_text(report["positive"]) if "positive" in report else None)


def _print_classes(report: Mapping[str, Any]) -> None:
    labels = [label_text(each["label"]) for each in report["classes"]]
    _print_confusion(labels, report["confusion"])
    print_table(
        ("class", "rows", "precision", "recall"),
        [
            (label, each["rows"], number(each["precision"], ".1%"), number(each["recall"], ".1%"))
            for label, each in zip(labels, report["classes"], strict=True)
        ],
    )
    _print_rules(report, "errors", lambda rule: rule["errors"])


def _print_score(score: Mapping[str, Any], positive: str | None) -> None:
    from rulec.display.tables import cut_off_lines, signed

    rows: list[Sequence[str | int]] = []
    for factor in score["factors"]:
        rows.append([factor["name"]])
        for line in factor["lines"]:
            rates = [] if positive is None else [number(line["rate"], ".1%")]
            rows.append([line_heading(line), signed(line["points"]), line["hits"], f"{line['share']:.1%}", *rates])
    print_table(("factor", "points", "hits", "share", *([] if positive is None else [f"are {positive}"])), rows)
    if positive is not None and "cut_offs" in score:
        print_table(*cut_off_lines(score, positive))


def line_heading(line: Mapping[str, Any]) -> str:
    """Of a factor's line, to stand under the factor's title."""
    return "  " + textwrap.shorten(
        f"{line['name']}: {line['test']}".removeprefix("otherwise: "), _LINE_WIDTH, placeholder=" ..."
    )


def _print_rules(report: Mapping[str, Any], heading: str, measure: _Cell) -> None:
    for rules in filter(None, (report.get("rules"), report.get("collected"))):
        # Every rule of a `collect` is taken alone, and so is the one rule of a list.
        is_list = rules[-1]["name"] == OTHERWISE or "alone" not in rules[-1]
        columns: dict[str, _Cell] = {"rule": lambda rule: rule["name"]}
        if is_list:
            columns |= {
                "predicts": lambda rule: label_text(rule["label"]),
                "hits": itemgetter("hits"),
                heading: measure,
            }
        else:
            columns["gives"] = lambda rule: label_text(rule["label"])
        shown = [key for key in _ALONE if any(key in rule for rule in rules) and (len(rules) > 2 or not is_list)]
        rows = [
            [*(cell(rule) for cell in columns.values()), *(_ALONE[key](rule) if key in rule else "" for key in shown)]
            for rule in rules
        ]
        print_table([*columns, *(key.replace("_", " ") for key in shown)], rows)


def _overlaps(rule: Mapping[str, Any]) -> str:
    listed = [f"{each['name']} {each['rows'] / rule['alone']:.0%}" for each in rule["overlaps"][:_MOST_OVERLAPS]]
    more = len(rule["overlaps"]) - len(listed)
    return ", ".join(listed) + (f", +{more}" if more else "")


_ALONE: dict[str, _Cell] = {
    "alone": itemgetter("alone"),
    "precision": lambda rule: number(rule["precision"], ".1%"),
    "only": itemgetter("only"),
    "only_caught": itemgetter("only_caught"),
    "only_value": lambda rule: f"{rule['only_value']:,.0f}",
    "overlaps": _overlaps,
}


def _print_confusion(labels: list[str], confusion: list[list[int]]) -> None:
    if len(labels) > _WIDEST_MATRIX:
        cells = [
            (labels[i], labels[j], n) for i, row in enumerate(confusion) for j, n in enumerate(row) if n and i != j
        ]
        print_table(("actual", "taken for", "rows"), sorted(cells, key=lambda cell: -cell[2])[:_WIDEST_MATRIX])
        return
    headings = labels
    if sum(map(len, labels)) > 60:
        headings = [f"({number})" for number in range(1, len(labels) + 1)]
        labels = [f"{number} {label}" for number, label in zip(headings, labels, strict=True)]
    print_table(
        ("actual \\ predicted", *headings), [(label, *row) for label, row in zip(labels, confusion, strict=True)]
    )


def print_segments(report: Mapping[str, Any]) -> None:
    from rulec.display.tables import group_tables

    for table in group_tables(report):
        rows = []
        for name, figures in table.lines:
            texts, intervals = zip(*figures, strict=True)
            rows.append((name, *texts))
            if any(intervals):
                rows.append(("", *intervals))
        print_table(table.headings, rows)
        if table.note:
            show("\n" + textwrap.fill(table.note, _NOTE_WIDTH))
