"""Groups and cut-offs, in the words that both the terminal and the report use."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from rulec.dsl.formatting import format_label, format_name
from rulec.ir.outputs import label_text

# With more classes than this, only the commonest get columns.
_MOST_CLASSES = 4
# For each figure: its heading and its format.
_TREATMENT = {
    "flagged": ("flagged", ".1%"),
    "flagged_ratio": ("ratio", ".2f"),
    "passed_ratio": ("pass ratio", ".2f"),
    "false_positive_rate": ("false alarms", ".1%"),
    "false_negative_rate": ("missed", ".1%"),
    "stated_rate": ("stated rate", ".1%"),
    "rate": ("true rate", ".1%"),
}
_OF_ANSWERS = ("false_positive_rate", "false_negative_rate", "rate")
_ERRORS = {
    "mean_actual": ("mean actual", "{:.6g}"),
    "mean_predicted": ("mean predicted", "{:.6g}"),
    "rmse": ("RMSE", "{:.6g}"),
    "mae": ("MAE", "{:.6g}"),
    "errors": ("errors", "{:,}"),
    "accuracy": ("accuracy", "{:.1%}"),
    "accuracy_interval": ("95% interval", "{0[0]:.0%} to {0[1]:.0%}"),
    "cost": ("cost", "{:.4g}"),
}
_MEASURES = ("approved", "rate", "refused_rate", "caught")


class Figure(NamedTuple):
    text: str
    interval: str = ""


class GroupTable(NamedTuple):
    headings: list[str]
    # Each group's name and figures.
    lines: list[tuple[str, list[Figure]]]
    note: str = ""


def _error_table(report: Mapping[str, Any]) -> GroupTable:
    """From the `by` of an evaluation. A figure that no group has gets no column."""
    segments = report["segments"]
    classes = range(len(segments[0].get("classes", ())))
    size = "rows" if any(each["labelled"] for each in segments) else "predicted"
    shown = sorted(classes, key=lambda at: -sum(each["classes"][at][size] for each in segments))[:_MOST_CLASSES]
    is_partial = 0 < sum(each["labelled"] for each in segments) < sum(each["rows"] for each in segments)
    cells = [_error_cells(each, shown, is_partial=is_partial) for each in segments]
    headings = max(map(list, cells), key=len)
    lines = [
        (each["segment"], [Figure(own.get(heading, "-")) for heading in headings])
        for each, own in zip(segments, cells, strict=True)
    ]
    return GroupTable([report["column"], *headings], lines)


def _error_cells(segment: Mapping[str, Any], shown: list[int], *, is_partial: bool) -> dict[str, str]:
    cells = {"rows": f"{segment['rows']:,}"} | ({"with answer": f"{segment['labelled']:,}"} if is_partial else {})
    cells |= {heading: style.format(segment[key]) for key, (heading, style) in _ERRORS.items() if key in segment}
    for each in (segment["classes"][at] for at in shown):
        if segment["labelled"]:
            cells[f"are {label_text(each['label'])}"] = f"{each['rows'] / segment['labelled']:.1%}"
        cells[f"given {label_text(each['label'])}"] = f"{each['predicted'] / segment['rows']:.1%}"
    return cells


def group_tables(report: Mapping[str, Any]) -> list[GroupTable]:
    """The errors and, with two classes, how each group is treated."""
    if "positive" not in report:
        return [_error_table(report)]
    label, best = label_text(report["positive"]), f"{report['column']} {report['best_treated']}"
    segments = report["segments"]
    has_answers = any(each["labelled"] for each in segments)
    errors = f"False alarms are a share of the rows that are not {label}, and missed of those that are. "
    note = (
        f"Flagged rows are those given {label}. The ratios are of the shares flagged and passed, to those of {best}, "
        f"the least flagged of the large groups. {errors if has_answers else ''}"
        f"The stated rate is the mean probability of {label}. Under each figure is its 95% interval."
    )
    if has_answers and any(each["labelled"] < each["rows"] for each in segments):
        note += " Rows with no true answer count in the shares flagged and the ratios, and not in the rates."
    keys = [key for key in _TREATMENT if has_answers or key not in _OF_ANSWERS]
    lines = [(each["segment"], [_figure(each, key) for key in keys]) for each in segments]
    return [_error_table(report), GroupTable([report["column"], *(_TREATMENT[key][0] for key in keys)], lines, note)]


def _figure(segment: Mapping[str, Any], key: str) -> Figure:
    return figure(segment[key], _TREATMENT[key][1], segment.get(f"{key}_interval"))


def figure(value: float | None, style: str, ends: Sequence[float] | None = None) -> Figure:
    interval = f"{format(ends[0], style).rstrip('%')} to {ends[1]:{style}}" if ends else ""
    return Figure("-" if value is None else format(value, style), interval)


def cut_off_lines(score: Mapping[str, Any], positive: str) -> tuple[list[str], list[list[str]]]:
    """The headings and the rows, from the `score` of an evaluation."""
    headings = ["approve", "approved", f"approved that are {positive}", f"refused that are {positive}"]
    rows = [
        [
            f"{format_name(score['name'])} {cut['operator']} {cut['score']:.12g}{' (in use)' if cut['in_use'] else ''}",
            *("-" if cut[key] is None else f"{cut[key]:.1%}" for key in _MEASURES),
        ]
        for cut in score["cut_offs"]
    ]
    return [*headings, f"of all {positive}, refused"], rows


def amount(value: float) -> str:
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e15 else f"{value:.4g}"


def signed(points: float) -> str:
    return ("+" if points > 0 else "") + format_label(points)
