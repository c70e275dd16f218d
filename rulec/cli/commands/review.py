"""`rulec review`."""

from pathlib import Path
from typing import Annotated, Any

from rulec.cli.arguments import (
    OptionalData,
    Output,
    RuleFile,
    TargetName,
    cli_option,
    optional_data,
    reads_data,
)
from rulec.cli.outputs import load_for_output, refuse_replacing_work
from rulec.cli.terminal import destination


@reads_data
def review(
    rules: RuleFile,
    data: OptionalData = None,
    output: Output = None,
    against: Annotated[str | None, cli_option("Mark what has changed since this rule file.", metavar="OLD")] = None,
    target: TargetName = None,
    **options: Any,
) -> None:
    """Write one web page on which the owner of a policy can read it, try cases and sign it."""
    refuse_replacing_work(output, rules, *filter(None, (data, against)))
    page = load_for_output(rules, output).review(
        optional_data(data, options),
        None if against is None else load_for_output(against, output),
        target=target,
        name=Path(rules).name,
        against_name=Path(against or "").name,
    )
    with destination(output) as stream:
        stream.write(page.encode(errors="replace"))
