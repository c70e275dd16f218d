"""`rulec refit`."""

from typing import Annotated, Any

from rulec.cli.arguments import DataFile, Output, RuleFile, check_output, open_data, option, reads_data
from rulec.cli.learning import learning_progress, require_room_for_json
from rulec.cli.reports import aligned
from rulec.cli.terminal import destination, say, show_json
from rulec.cli.workbench.diff import change_lines
from rulec.cli.workbench.shared import Target
from rulec.errors import counted

_SCORES = {"accuracy": ("Accuracy", ".1%"), "cost": ("Cost", ".4g"), "rmse": ("RMSE", ".6g")}
_MOST_LINES = 30


@reads_data
def refit(
    rules: RuleFile,
    data: DataFile,
    output: Output = None,
    prune: Annotated[bool, option("Drop the conditions and rules that do not help on DATA.", "--prune")] = False,
    sort: Annotated[bool, option("Put the most accurate rules first.", "--sort")] = False,
    extend: Annotated[bool, option("Learn more rules for the rows left to otherwise.", "--extend")] = False,
    ignore: Annotated[list[str] | None, option("Keep it out of new rules. Repeatable.", metavar="COLUMN")] = None,
    target: Target = None,
    weight: Annotated[str | None, option("How much each row counts.", metavar="COLUMN")] = None,
    as_json: Annotated[bool, option("Print the summary as JSON. Needs -o.", "--json")] = False,
    **options: Any,
) -> None:
    """Measure a rule file's facts afresh. Rules change only on request, and `keep` rules never do."""
    from rulec.analysis.changes import changes
    from rulec.analysis.faithful import faithful_text
    from rulec.dsl.parser import parse_rules
    from rulec.pipeline.options import LearnOptions
    from rulec.storage import read_rule_text

    require_room_for_json(as_json, output)
    check_output(output, data)
    text = read_rule_text(rules)
    old, chosen = parse_rules(text, rules), LearnOptions.checked(target=target, ignore=ignore, weight=weight)
    with learning_progress() as show:
        from rulec.pipeline.refit import refit as fit

        show(f"Refitting to {data}")
        new, summary = fit(old, open_data(data, options), chosen, prune=prune, sort=sort, extend=extend)
    content = faithful_text(new, like=text).encode()
    with destination(output) as stream:
        stream.write(content)
    summary["changes"] = changes(old, new)
    if as_json:
        show_json(summary)
    else:
        say(_summary_text(summary, output))


def _summary_text(summary: dict[str, Any], output: str | None) -> str:
    old, new, edits = summary["old"], summary["new"], list(change_lines(summary["changes"]))

    def step(key: str, style: str) -> str:
        return f"{old[key]:{style}} -> {new[key]:{style}}" if edits else f"{new[key]:{style}}"

    lines = edits if len(edits) <= _MOST_LINES else [("Edits", f"{len(summary['changes']):,}; rulec diff lists them")]
    saved = f", in {output}" if output else ""
    lines = [
        *lines,
        ("Facts", f"measured on {counted(summary['rows'], 'row')}" + ("" if edits else "; no rule changed")),
        ("Rules", f"{step('rules', ',')}, with {step('conditions', ',')} conditions{saved}"),
        *((heading, f"{step(key, style)} on these rows") for key, (heading, style) in _SCORES.items() if key in new),
    ]
    return aligned(lines)
