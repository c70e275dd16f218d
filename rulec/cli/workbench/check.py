"""`rulec check`."""

from typing import Annotated, Any

import typer

from rulec.cli.arguments import AsJson, RuleFile, option, reads_data
from rulec.cli.terminal import show, show_json
from rulec.cli.workbench.shared import OptionalData, Target, optional_data
from rulec.errors import counted


@reads_data
def check(
    rules: RuleFile,
    data: OptionalData = None,
    strict: Annotated[bool, option("Exit 1 on warnings too.", "--strict")] = False,
    target: Target = None,
    as_json: AsJson = False,
    **options: Any,
) -> None:
    """Find rules that can never fire, misspelled values and other faults. Exits 1 on an error."""
    from rulec.analysis.check import check_rules
    from rulec.storage import read_rule_text

    text = read_rule_text(rules)
    faults = check_rules(text, rules, optional_data(data, target, options), target)
    errors = sum(fault.severity == "error" for fault in faults)
    warnings = len(faults) - errors
    if as_json:
        show_json({"errors": errors, "warnings": warnings, "diagnostics": [fault.as_json(text) for fault in faults]})
    else:
        for fault in faults:
            show(fault.shown(text, rules) + "\n")
        tally = f"{counted(errors, 'error')}, {counted(warnings, 'warning')}" if faults else "no faults"
        show(f"{rules}: {tally}.")
    if errors or (strict and warnings):
        raise typer.Exit(1)
