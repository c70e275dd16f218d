"""`rulec diff`."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Annotated, Any

import typer

from rulec.cli.arguments import AsJson, OptionalData, TargetName, load_rules, optional_data, reads_data
from rulec.cli.terminal import aligned, print_table, show, show_json
from rulec.dsl.formatting import format_answer, format_dotted
from rulec.errors import counted

_MOST_PLACES = 10
_MOST_MOVES = 20
# For each score: its heading, the format of its value and of a change, and whether more is better.
_SCORES = {
    "accuracy": ("Accuracy", ".2%", "+.2%", True),
    "cost": ("Cost", ".4g", "+.3g", False),
    "log_loss": ("Log loss", ".4f", "+.4f", False),
    "auc": ("AUC", ".4f", "+.4f", True),
    "mae": ("MAE", ".6g", "+.4g", False),
    "mse": ("MSE", ".6g", "+.4g", False),
}


@reads_data
def diff(
    old: Annotated[str, typer.Argument(metavar="OLD", help="The rule file before the edit.")],
    new: Annotated[str, typer.Argument(metavar="NEW", help="The rule file after it.")],
    data: OptionalData = None,
    target: TargetName = None,
    as_json: AsJson = False,
    **options: Any,
) -> None:
    """Show what an edit changes. Exits 1 unless every possible row, or row of DATA, keeps its answer and reasons."""
    report = load_rules(old)[0].diff(load_rules(new)[0], optional_data(data, options), target=target)
    if as_json:
        show_json(report)
    else:
        show(aligned(change_lines(report["changes"])) or "No rule was added, removed, moved or changed.")
        if data is None:
            show("\n" + _verdict(report))
        else:
            _show_effect(report, "standard input" if data == "-" else data)
    effect = report.get("data")
    if effect["flipped"] or "reasons" in effect if effect else report["verdict"] != "same":
        raise typer.Exit(1)


def change_lines(changes: Sequence[Mapping[str, Any]]) -> Iterator[tuple[str, str]]:
    for each in changes:
        heading, name, old, new = each["change"].capitalize(), each["name"], each["old"], each["new"]
        if heading == "Changed":
            yield from ((heading, name), ("", f"- {old}"), ("", f"+ {new}"))
        elif heading == "Moved":
            yield (
                heading,
                f"{name}, from place {old} to {new}" if old != new else f"{name}, past others, still at {new}",
            )
        else:
            yield heading, f"{old} to {new}" if heading == "Renamed" else f"{name}: {old or new}"


def _verdict(report: Mapping[str, Any]) -> str:
    if report["verdict"] == "same":
        same = "outputs" if len(report["outputs"]) > 1 else "label and probability" if "ranks" in report else "label"
        return f"Proved: the two {'files' if same == 'outputs' else 'lists'} give every possible row the same {same}."
    if report["verdict"] == "undecided":
        return f"Undecided whether the lists can differ. {report['reason']} Only a table can compare them."
    example = report["example"]
    sides = (f"    {side}: {_answer(example[side], report['outputs'])}" for side in ("old", "new"))
    return "\n".join([f"The lists differ on a row such as: {example['text']}", *sides])


def _answer(decision: Mapping[str, Any], outputs: Sequence[str]) -> str:
    risk = f" at {decision['probability']:.4g}" if "probability" in decision else ""
    output = f"{format_dotted(decision['output'])} = " if [decision["output"]] != outputs else ""
    rule = f" by {decision['rule']}" if decision["rule"] else ""
    return f"{output}{format_answer(decision['label'])}{risk}{rule}"


def _show_effect(report: Mapping[str, Any], origin: str) -> None:
    effect = report["data"]
    rows, flipped, moves = counted(effect["rows"], "row"), effect["flipped"], effect["moves"]
    if not flipped and "reasons" in effect:
        other = f"{effect['reasons']:,} of {rows} of {origin}"
        show(f"\nThe edit changes no output, but gives other reasons to {other}.\n{_verdict(report)}")
        return
    if not flipped:
        show(f"\nThe edit changes no row: all {rows} of {origin} keep their label.\n{_verdict(report)}")
        return
    unit, positions = effect["flipped_at"]["unit"], effect["flipped_at"]["positions"]
    places = ", ".join(map(str, positions[:_MOST_PLACES]))
    more = f" and {flipped - _MOST_PLACES:,} more, which --json lists" if flipped > _MOST_PLACES else ""
    changed = effect["outputs"] if len(effect["outputs"]) > 1 else {}
    lines = [
        (
            "Re-rated" if "relabelled" in effect else "Flipped",
            f"{flipped:,} of {rows} ({flipped / effect['rows']:.2%})",
        ),
        *([("Flipped", f"{effect['relabelled']:,} of those to the other label")] if "relabelled" in effect else []),
        ("At", f"{unit}{'s' if flipped > 1 else ''} {places}{more}"),
        *(
            (("Outputs", ", ".join(f"{name} {count:,}" for name, count in changed.items() if count)),)
            if any(changed.values())
            else ()
        ),
        *(("Score", _rescored(name, each)) for name, each in effect.get("rescored", {}).items()),
        *([("Reasons", f"change on {counted(effect['reasons'], 'row')}")] if "reasons" in effect else []),
        *(_score_line(name, score) for name, score in effect.get("scores", {}).items()),
    ]
    show("\n" + aligned(lines))
    listed = moves[:_MOST_MOVES]
    if counts := [name for name in ("rows", "better", "worse") if any(name in each for each in listed)]:
        print_table(
            ("old", "new", *counts),
            [
                (
                    *(_answer(each[side], report["outputs"]) for side in ("old", "new")),
                    *(each.get(key, "") for key in counts),
                )
                for each in listed
            ],
        )
    if len(moves) > _MOST_MOVES:
        show(f"and {counted(len(moves) - _MOST_MOVES, 'rarer move')}, which --json lists")


def _rescored(name: str, change: Mapping[str, Any]) -> str:
    rows = " and ".join(f"{way} on {counted(change[way], 'row')}" for way in ("up", "down") if change[way])
    if change["least"] == change["most"]:
        return f"{name} goes {rows}, by {abs(change['most']):.6g}"
    return f"{name} goes {rows}: from {change['least']:+.6g} to {change['most']:+.6g}, {change['mean']:+.4g} on average"


def _score_line(name: str, score: Mapping[str, Any]) -> tuple[str, str]:
    heading, style, step, more_is_better = _SCORES[name]
    low, high = score["interval"]
    finding = "within chance" if low <= 0 <= high else "better" if (low > 0) == more_is_better else "worse"
    change = f"{score['change']:{step}} (95% interval {low:{step}} to {high:{step}})"
    return heading, f"{score['old']:{style}} -> {score['new']:{style}}: {change}, {finding}"
