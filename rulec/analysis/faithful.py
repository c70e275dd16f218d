"""Text that is safe to put in the place of an author's file."""

from rulec.dsl.parser import parse_rules
from rulec.dsl.printer import print_rules
from rulec.errors import RulecError
from rulec.ir.rules import RuleList


def faithful_text(model: RuleList, like: str) -> str:
    """The list as a file that reads back with the same rules and comments. Its line ends are those of `like`."""
    text = print_rules(model)
    if "\r\n" in like:
        text = text.replace("\n", "\r\n")
    again = parse_rules(text, "the new text")
    if again != model or again.written.comments != model.written.comments:
        raise RulecError("The new text would not read back as the same rules and comments, so nothing was written.")
    return text
