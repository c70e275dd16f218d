"""Text that is safe to put in the place of an author's file."""

import re
from contextlib import suppress

from rulec.digests import with_digest_of
from rulec.dsl.errors import FaultyFile
from rulec.dsl.formatting import LANGUAGE_VERSION
from rulec.dsl.parser import parse_rules
from rulec.dsl.printer import print_rules
from rulec.dsl.using import opener_of
from rulec.dsl.versions import version_kept
from rulec.errors import RulecError
from rulec.ir.policy import Policy
from rulec.ir.syntax import StatementKey

# A line break between backticks is part of a name. Comments and text are matched for the backticks that they may hide.
_LINE_END_OR_QUOTE = re.compile(r'\n|`[^`]*`|#.*|"(?:[^"\\]|\\.)*"')


def round_trip_text(model: Policy, like: str, *, upgrade: bool = False) -> str:
    """A file that reads back with the same rules and comments. It has the line ends of `like`, and its version too
    where that can hold the model.
    """
    text = _text_in(model, LANGUAGE_VERSION if upgrade else version_kept(like))
    if text is None:
        raise RulecError("The new text would not read back as the same rules and comments, so nothing was written.")
    if 2 * like.count("\r\n") > like.count("\n"):
        text = _LINE_END_OR_QUOTE.sub(lambda match: "\r\n" if match[0] == "\n" else match[0], text)
    return with_digest_of(like, text)


def text_like(model: Policy, like: str) -> str:
    """In the version of `like`, where that can hold the model."""
    version = version_kept(like)
    return (version < LANGUAGE_VERSION and _text_in(model, version)) or print_rules(model)


def _text_in(model: Policy, lowest: int) -> str | None:
    for version in range(lowest, LANGUAGE_VERSION + 1):
        with suppress(FaultyFile):
            again = parse_rules(text := print_rules(model, version), opener=opener_of(model))
            if again == model and _comments(again) == _comments(model):
                return text
    return None


def _comments(model: Policy) -> list[dict[StatementKey, list[str]]]:
    """In any order within a statement, since those beside its values are printed after the rest."""
    return [{key: sorted(lines) for key, lines in each.comments.items() if lines} for each in model.all_written]
