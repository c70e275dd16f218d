"""`rulec check`."""

from typing import Annotated, Any

import typer

from rulec.cli.arguments import (
    AsJson,
    OptionalData,
    RuleFile,
    TargetName,
    cli_option,
    load_rules,
    optional_data,
    reads_data,
)
from rulec.cli.terminal import show, show_json
from rulec.dsl.source_errors import LINE_END, excerpt
from rulec.errors import counted


@reads_data
def check(
    rules: RuleFile,
    data: OptionalData = None,
    strict: Annotated[bool, cli_option("Exit 1 on warnings too.", "--strict")] = False,
    target: TargetName = None,
    as_json: AsJson = False,
    **options: Any,
) -> None:
    """Find rules that can never fire, misspelled values and other faults. Exits 1 on an error."""
    model, text = load_rules(rules)
    report = model.check(optional_data(data, options), target=target)
    errors, warnings = report["errors"], report["warnings"]
    if as_json:
        show_json(report)
    else:
        lines = LINE_END.split(text)
        for fault in report["diagnostics"]:
            show(_fault_text(fault, lines, rules))
        tally = f"{counted(errors, 'error')}, {counted(warnings, 'warning')}" if errors or warnings else "no faults"
        show(f"{rules}: {tally}.")
    if errors or (strict and warnings):
        raise typer.Exit(1)


def _fault_text(fault: dict[str, Any], lines: list[str], origin: str) -> str:
    (number, column), end = fault["start"].values(), fault["end"]
    length = end["column"] - column if end["line"] == number else len(lines[number - 1])
    message = f"{fault['severity']}[{fault['code']}]: {fault['message']}"
    return f"{excerpt(lines[number - 1], origin, number, column, length, message)}\n    hint: {fault['hint']}\n"
