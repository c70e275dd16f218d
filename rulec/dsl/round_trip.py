"""Text that is safe to put in the place of an author's file."""

import re

from rulec.dsl.parser import parse_rules
from rulec.dsl.printer import print_rules
from rulec.errors import RulecError
from rulec.ir.policy import RuleFile, all_written
from rulec.ir.syntax import StatementKey

# A line break between backticks is part of a name. Comments and text are matched for the backticks that they may hide.
_LINE_END_OR_QUOTE = re.compile(r'\n|`[^`]*`|#.*|"(?:[^"\\]|\\.)*"')


def round_trip_text(model: RuleFile, like: str) -> str:
    """The list as a file that reads back with the same rules and comments. Its line ends are those of `like`."""
    text = print_rules(model)
    if 2 * like.count("\r\n") > like.count("\n"):
        text = _LINE_END_OR_QUOTE.sub(lambda match: "\r\n" if match[0] == "\n" else match[0], text)
    again = parse_rules(text, "the new text")
    if again != model or _comments(again) != _comments(model):
        raise RulecError("The new text would not read back as the same rules and comments, so nothing was written.")
    return text


def _comments(model: RuleFile) -> list[dict[StatementKey, list[str]]]:
    """In any order within a statement, since those beside its values are printed after the rest."""
    return [{key: sorted(lines) for key, lines in each.comments.items() if lines} for each in all_written(model)]
