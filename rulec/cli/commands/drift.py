"""`rulec drift`."""

from collections.abc import Mapping
from typing import Annotated, Any

import typer

from rulec.cli.arguments import (
    AsJson,
    DataFile,
    RuleFile,
    TargetName,
    cli_option,
    load_rules,
    open_data,
    optional_data,
    reads_data,
)
from rulec.cli.score_text import line_heading
from rulec.cli.terminal import aligned, number, print_table, show, show_json
from rulec.display.tables import signed
from rulec.dsl.errors import brief
from rulec.errors import counted
from rulec.ir.outputs import label_text

_ALARMS = {
    "shift": "{found:.1%} of the rows have moved between rules.",
    "factor": "{found:.1%} of the rows have moved between the lines of {name}.",
    "unreadable": "{found:.1%} of the rows have an unreadable cell and get no decision, against {expected:.1%}.",
    "share": "{name} decides {found:.1%} of the rows, against {expected:.1%}.",
    "error_rate": "{name} is wrong on {found:.1%} of its rows, against {expected:.1%}.",
    "rmse": "{name} has an RMSE of {found:.6g}, against {expected:.6g}.",
    "unseen": "{name} has an unseen value in {found:.1%} of the rows.",
    "missing": "{name} is missing in {found:.1%} of the rows, against {expected:.1%}.",
    "score": "{name} is at most {at_most:.12g} in {found:.1%} of the rows, against {expected:.1%}.",
    "calibration": "The odds of {name} give a rate of {expected:.1%}, and the true rate is {found:.1%}.",
    "auc": "{name} ranks with an AUC of {found:.3f}, against {expected:.3f}.",
}
# For each measure of a rule: its heading and its format.
_MEASURES = {"share": ("share", ".1%"), "error_rate": ("errors", ".1%"), "rmse": ("RMSE", ".6g")}


@reads_data
def drift(
    rules: RuleFile,
    data: DataFile,
    reference: Annotated[
        str | None, cli_option("Compare with this table, not the file's counts.", metavar="DATA")
    ] = None,
    threshold: Annotated[float, cli_option("The largest change to allow. Default: 0.05.", metavar="SHARE")] = 0.05,
    target: TargetName = None,
    as_json: AsJson = False,
    **options: Any,
) -> None:
    """Compare a new table with the one that the rules were made for. Needs no answers. Exits 1 on drift."""
    model, source, earlier = load_rules(rules)[0], open_data(data, options), optional_data(reference, options)
    report = model.drift(source, reference=earlier, threshold=threshold, target=target)
    if as_json:
        show_json(report)
    else:
        _show_tables(report, source.origin, earlier.origin if earlier else f"the counts of {rules}")
        limit = f"past the threshold of {threshold * 100:g}%"
        is_partial = "score" in report and report["score"]["psi"] is None
        clear = "The score was not compared. Nothing else" if is_partial else "No drift: nothing"
        show(f"\nDrift, {limit}:" if report["alarms"] else f"\n{clear} is {limit} and beyond chance.")
        for alarm in report["alarms"]:
            show("    " + _ALARMS[alarm["measure"]].format_map(alarm | {"name": alarm["name"] or "The list"}))
    if report["alarms"]:
        raise typer.Exit(1)


def _show_tables(report: Mapping[str, Any], origin: str, baseline: str) -> None:
    default = report["rules"][-1]
    measures = {name: form for name, form in _MEASURES.items() if name in default}
    lines = [
        ("Rows", f"{report['rows']:,} in {origin}, against {report['expected_rows']:,} in {baseline}"),
        ("Shift", f"{report['shift']:.1%} of the rows moved between rules (PSI {report['psi']:.3f})"),
        ("Otherwise", "{} of the rows, against {}".format(*_pair(default, "share", ".1%"))),
    ]
    for name, (heading, style) in measures.items():
        if name in report:
            lines.append((heading[0].upper() + heading[1:], "{}, against {}".format(*_pair(report, name, style))))
    score = report.get("score")
    show(aligned(lines + (_score_lines(score) if score else [])))
    rows = [
        [rule["name"], label_text(rule["label"]), rule["hits"]]
        + [cell for name, (_, style) in measures.items() for cell in _pair(rule, name, style)]
        for rule in report["rules"]
    ]
    print_table(("rule", "predicts", "hits", *(each for form in measures.values() for each in (form[0], "was"))), rows)
    lines_shown = _show_factors(score) if score else ()
    if others := [each for each in report.get("others", ()) if each["name"] not in lines_shown]:
        print_table(("other rule", "share", "was"), [(each["name"], *_pair(each, "share", ".1%")) for each in others])
    columns = [each for each in report["columns"] if each["missing"] or each["expected_missing"] or each["unseen"]]
    if columns:
        print_table(("column", "missing", "was", "unseen", "such as"), [_column_row(each) for each in columns])


def _score_lines(score: Mapping[str, Any]) -> list[tuple[str, str]]:
    text = f"{score['name']} averages {score['mean']:.5g}"
    if score["psi"] is None:
        lines = [("Score", f"{text}. Pass --reference to compare it with an earlier table.")]
    else:
        lines = [("Score", f"{text}, against {score['expected_mean']:.5g} (PSI {score['psi']:.3f})")]
    if "rate" in score:
        rates = f"{score['rate']:.1%} of the rows are {label_text(score['positive'])}"
        lines.append(("Odds", f"{rates}, where they give {score['stated_rate']:.1%}"))
        now, was = _pair(score, "auc", ".3f")
        lines.append(("AUC", now + (f", against {was}" if score["expected_auc"] is not None else "")))
    return lines


def _show_factors(score: Mapping[str, Any]) -> set[str]:
    """Gives the full names of their lines."""
    factors, rows = score["factors"], []
    if compared := [each for each in factors if each["psi"] is not None]:
        # The factor that has shifted most comes first.
        for factor in sorted(compared, key=lambda each: -each["psi"]):
            change = factor["mean"] - factor["expected_mean"]
            rows.append([factor["name"], "", "", "", f"{change:+z.2f}", f"{factor['psi']:.3f}"])
            rows += ([line_heading(x), signed(x["points"]), *_pair(x, "share", ".1%")] for x in factor["lines"])
        print_table(("factor", "points", "share", "was", "mean change", "PSI"), rows)
    return {f"{score['name']}.{factor['name']}.{line['name']}" for factor in factors for line in factor["lines"]}


def _column_row(column: Mapping[str, Any]) -> tuple[str, ...]:
    values = ", ".join(f"{brief(each['value'])!r} ({counted(each['rows'], 'row')})" for each in column["unseen_values"])
    return column["name"], *_pair(column, "missing", ".1%"), number(column["unseen"], ".1%"), values


def _pair(entry: Mapping[str, Any], measure: str, style: str) -> tuple[str, str]:
    return number(entry[measure], style), number(entry[f"expected_{measure}"], style)
