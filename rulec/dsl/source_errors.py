"""A fault at a place in a rule file, and how it is shown."""

import re
import unicodedata

from rulec.errors import RulecError
from rulec.ir.syntax import Span

LINE_END = re.compile(r"\r\n?|\n")
# Characters shown on each side of the place, so that a file on one line does not flood the terminal.
_CONTEXT = 100


class SourceError(RulecError):
    """Raised where the place is known but the file is not. The parser adds the rest with `locate`."""

    def __init__(self, span: Span, message: str) -> None:
        super().__init__(message)
        self.span = span


def locate(text: str, origin: str, span: Span, message: str) -> str:
    """`file:line:column: message`, then the line, with carets under the span."""
    lines = LINE_END.split(text[: span.start])
    after = LINE_END.split(text[span.start : span.start + _CONTEXT + 1], maxsplit=1)[0]
    return excerpt(lines[-1] + after, origin, len(lines), len(lines[-1]) + 1, span.end - span.start, message)


def excerpt(line: str, origin: str, number: int, column: int, length: int, message: str) -> str:
    """As `locate`, for a place in one line. Lines and columns count from 1."""
    before, after = line[: column - 1], line[column - 1 :]
    left = _visible(before if len(before) <= _CONTEXT else "..." + before[-_CONTEXT:])
    right = _visible(after if len(after) <= _CONTEXT else after[:_CONTEXT] + "...")
    carets = "^" * max(1, _width(right[:length]))
    return f"{origin}:{number}:{column}: {message}\n    {left}{right}\n    {' ' * _width(left)}{carets}"


def brief(text: str) -> str:
    """The user's own text, made fit to quote in a message."""
    return _visible(text if len(text) <= 40 else text[:40] + "...")


def _visible(text: str) -> str:
    return "".join(letter if letter.isprintable() else " " if letter.isspace() else "\ufffd" for letter in text)


def _width(text: str) -> int:
    """Terminal cells: none for an accent, two for a wide character."""
    spacing = (letter for letter in text if not unicodedata.combining(letter))
    return sum(2 if unicodedata.east_asian_width(letter) in "WF" else 1 for letter in spacing)
