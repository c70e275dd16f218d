"""`rulec refit`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

from rulec.cli.arguments import (
    DataFile,
    Output,
    RuleFile,
    SummaryAsJson,
    TargetName,
    ValueName,
    cli_option,
    load_rules,
    open_data,
    reads_data,
    with_flags,
)
from rulec.cli.commands.diff import change_lines
from rulec.cli.learning_flags import learning_progress, require_room_for_json
from rulec.cli.outputs import Force, GuardedOutput
from rulec.cli.terminal import aligned, number, say, show_json
from rulec.digests import DIGEST_LINE, comment_mark, line_end
from rulec.errors import RulecError, counted
from rulec.files import same_file
from rulec.ir.outputs import label_text
from rulec.learning.options import LearnOptions
from rulec.progress import report_stage
from rulec.storage import file_content, used_files

_SCORES = {
    "recall": ("Caught", ".1%"),
    "precision": ("Precision", ".1%"),
    "f1": ("F1", ".3f"),
    "accuracy": ("Accuracy", ".1%"),
    "cost": ("Cost", ".4g"),
    "auc": ("AUC", ".3f"),
    "log_loss": ("Log loss", ".4f"),
    "rmse": ("RMSE", ".6g"),
}
_MOST_LINES = 30


@reads_data
@with_flags(LearnOptions, "positive")
def refit(
    rules: RuleFile,
    data: DataFile,
    output: Output = None,
    force: Force = False,
    prune: Annotated[bool, cli_option("Drop the conditions and rules that do not help on DATA.", "--prune")] = False,
    sort: Annotated[bool, cli_option("Put the most accurate rules, or the riskiest, first.", "--sort")] = False,
    extend: Annotated[bool, cli_option("Learn more rules for the rows left to otherwise.", "--extend")] = False,
    alert_rate: Annotated[
        float | None, cli_option("Tune the rules to flag at most this share of the rows.", metavar="SHARE")
    ] = None,
    value: ValueName = None,
    ignore: Annotated[
        list[str] | None, cli_option("Keep it out of new rules and conditions. Repeatable.", metavar="COLUMN")
    ] = None,
    protected: Annotated[
        list[str] | None, cli_option("In tuning, add or move no test on it. Repeatable.", metavar="COLUMN")
    ] = None,
    target: TargetName = None,
    weight: Annotated[str | None, cli_option("How much each row counts.", metavar="COLUMN")] = None,
    as_json: SummaryAsJson = False,
    **options: Any,
) -> None:
    """Measure a rule file's facts afresh. Rules change only on request, and `keep` rules never do."""
    from rulec.dsl.round_trip import round_trip_text
    from rulec.evaluate.alert_refit import refitted

    require_room_for_json(as_json, output)
    in_place = output is not None and output != "-" and same_file(output, rules)
    before = file_content(rules) if in_place else None
    model, text = load_rules(rules)
    old = model._rules("refit")
    saved = GuardedOutput(output, force or in_place, data, *map(str, used_files(old, Path(rules).parent)))
    saved.require_uses(old)
    with learning_progress():
        report_stage(f"Refitting to {data}")
        steps = {"prune": prune, "sort": sort, "extend": extend}
        given = {"target": target, "weight": weight, "ignore": ignore, "protected": protected}
        tuning = {"alert_rate": alert_rate, "value": value, "positive": options["positive"]}
        new, summary = refitted(old, open_data(data, options), given | tuning, steps)
    content = round_trip_text(new, like=text)
    if not in_place:
        saved.write([DIGEST_LINE.sub("", content).encode()], comment_mark("#", line_end(content)))
    elif force or file_content(rules) == before:
        saved.write([content.encode()], None)
    else:
        raise RulecError(f"{rules} was changed during the work, so nothing was written. Run refit again.")
    if as_json:
        show_json(summary)
    else:
        say(_summary_text(summary, output))


def _summary_text(summary: dict[str, Any], output: str | None) -> str:
    old, new, edits = summary["old"], summary["new"], list(change_lines(summary["changes"]))

    def step(key: str, style: str) -> str:
        return f"{old[key]:{style}} -> {new[key]:{style}}" if edits and key in old else f"{new[key]:{style}}"

    # Tuning is to be read edit by edit.
    is_short = len(edits) <= _MOST_LINES or "effect" in summary
    lines = edits if is_short else [("Edits", f"{len(summary['changes']):,}; rulec diff lists them")]
    saved = f", in {output}" if output else ""
    lines = [
        *lines,
        _budget_line(summary)
        if "effect" in summary
        else ("Facts", f"measured on {counted(summary['rows'], 'row')}" + ("" if edits else "; no rule changed")),
        (
            "Rules",
            f"{step('rules', ',')}, with {step('conditions', ',')} condition"
            f"{'' if new['conditions'] == 1 else 's'}{saved}",
        ),
        *((heading, f"{step(key, style)} on these rows") for key, (heading, style) in _SCORES.items() if key in new),
    ]
    return aligned([*lines, *(_effect_lines(summary["effect"], bool(edits)) if "effect" in summary else ())])


def _budget_line(summary: dict[str, Any]) -> tuple[str, str]:
    old, new, budget = summary["old"]["flagged"], summary["new"]["flagged"], summary["effect"]["alert_rate"]
    shares = f"{old:.2%} -> {new:.2%}" if summary["changes"] else f"{new:.2%}"
    unchanged = "" if summary["changes"] else "; no rule changed"
    return "Budget", f"{budget:.2%}; the rules flag {shares} of all {counted(summary['rows'], 'row')}{unchanged}"


def _effect_lines(effect: dict[str, Any], is_edited: bool) -> Iterator[tuple[str, str]]:
    sides = [effect["old"], effect["new"]] if is_edited else [effect["new"]]
    label = label_text(effect["label"])
    held = f"{counted(effect['rows'], 'row')}, {effect['positives']:,} of them {label}"
    yield "Held out", f"{held}, had no say in the edits. On those:"
    yield "Alerts", " -> ".join(f"{each['alerts']:,} ({each['flagged']:.2%})" for each in sides)
    yield "Caught", " -> ".join(f"{each['caught']:,} ({number(each['recall'], '.1%')})" for each in sides)
    if "value" in effect:
        shares = " -> ".join(number(each["value_caught"], ".1%") for each in sides)
        yield "Value", f"{shares} of the {effect['value']} of {label}"
    yield "Precision", " -> ".join(number(each["precision"], ".1%") for each in sides)
