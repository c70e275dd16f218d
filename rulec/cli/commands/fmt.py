"""`rulec fmt`."""

from typing import Annotated

import typer

from rulec.cli.arguments import RuleFile, cli_option
from rulec.cli.terminal import destination, say
from rulec.storage import read_rule_text


def fmt(
    rules: RuleFile,
    check: Annotated[bool, cli_option("Change nothing, and exit 1 if the layout would change.", "--check")] = False,
) -> None:
    """Rewrite a rule file in the standard layout. Its rules, their order and its comments stay."""
    from rulec.dsl.parser import parse_rules
    from rulec.dsl.round_trip import round_trip_text

    text = read_rule_text(rules)
    formatted = round_trip_text(parse_rules(text, rules), like=text)
    if formatted == text:
        say(f"{rules} is already formatted.")
    elif check:
        say(f"{rules} is not formatted. Run rulec fmt on it.")
        raise typer.Exit(1)
    else:
        with destination(rules) as stream:
            stream.write(formatted.encode())
        say(f"Formatted {rules}.")
