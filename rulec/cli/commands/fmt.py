"""`rulec fmt`."""

from pathlib import Path
from typing import Annotated, Any

from rulec.cli.arguments import cli_option
from rulec.cli.rule_files import RuleFiles, for_each_file
from rulec.cli.terminal import destination, say
from rulec.storage import opener_in, read_rule_text


def fmt(
    rules: RuleFiles,
    check: Annotated[bool, cli_option("Change nothing, and exit 1 if the layout would change.", "--check")] = False,
    upgrade: Annotated[
        bool, cli_option("Write the current version of the language, with the same meaning.", "--upgrade")
    ] = False,
) -> None:
    """Rewrite rule files in the standard layout. The rules, their order and the comments stay."""
    from rulec.dsl.parser import parse_rules
    from rulec.dsl.round_trip import round_trip_text

    def format_file(path: str) -> tuple[dict[str, Any], bool]:
        text = read_rule_text(path)
        formatted = round_trip_text(parse_rules(text, path, opener_in(Path(path).parent)), like=text, upgrade=upgrade)
        if formatted == text:
            say(f"{path} is already formatted.")
        elif check:
            say(f"{path} is not formatted. Run rulec fmt on it.")
        else:
            with destination(path) as stream:
                stream.write(formatted.encode())
            say(f"Formatted {path}.")
        return {}, check and formatted != text

    for_each_file(rules, format_file)
