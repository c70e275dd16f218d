"""Text that is safe to put in the place of an author's file."""

import re

from rulec.dsl.parser import parse_rules
from rulec.dsl.printer import print_rules
from rulec.errors import RulecError
from rulec.ir.rules import RuleList

# A line break between backticks is part of a name. Comments and text are matched for the backticks that they may hide.
_LINE_END_OR_QUOTE = re.compile(r'\n|`[^`]*`|#.*|"(?:[^"\\]|\\.)*"')


def round_trip_text(model: RuleList, like: str) -> str:
    """The list as a file that reads back with the same rules and comments. Its line ends are those of `like`."""
    text = print_rules(model)
    if 2 * like.count("\r\n") > like.count("\n"):
        text = _LINE_END_OR_QUOTE.sub(lambda match: "\r\n" if match[0] == "\n" else match[0], text)
    again = parse_rules(text, "the new text")
    if again != model or again.written.comments != model.written.comments:
        raise RulecError("The new text would not read back as the same rules and comments, so nothing was written.")
    return text
