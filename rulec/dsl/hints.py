"""A syntax error in plain words: what was expected, and the likely cause."""

import re
from collections.abc import Collection, Sequence

from lark import Token

from rulec.dsl.errors import LINE_END, SourceError, brief
from rulec.dsl.grammar import OPENERS, keywords
from rulec.dsl.transformer import span_of
from rulec.errors import did_you_mean
from rulec.ir.syntax import Span

_FOUND = re.compile(r'\w+|"[^"\r\n]*"|`[^`\r\n]*`|[<>=!&|]+|.', re.DOTALL)
_NAMES = ("WORD", "QUOTED_NAME")
_STATEMENTS = ("RULEC", "$END", *map(str.upper, OPENERS))
# In the order in which they are listed. Any other terminal is a keyword, spelled as it is named.
_DESCRIPTIONS = {
    "WORD": "a name",
    "COMPARE": "a comparison such as `>` or `=`",
    "TEXT": 'a value such as 30, "text", true or 2024-12-31',
    "NUMBER": "a number",
    "TYPE": "`number`, `text`, `boolean`, `date`, `timestamp`",
    "EQUAL": "`=`",
    "MEASURE": "`accuracy`, `rmse`, `rows`, `share`",
    "DIRECTION": "`up`, `down`",
    "ONE": "`one of`",
    "COLON": "`:`",
    "COMMA": "`,`",
    "OPEN": "`(`",
    "CLOSE": "`)`",
    "OPEN_FACTS": "facts in `[ ]`",
    "CLOSE_FACTS": "`]`",
    "OPEN_COUNTS": "`{`",
    "CLOSE_COUNTS": "`}`",
}
# Habits from other languages, by the word or sign at which parsing stopped.
_HABITS = {
    "else": "Write `otherwise` for the default, and a plain `if` for a further rule.",
    "elif": "Write a plain `if`: a rule is tried only when those above it fail.",
    "default": "Write `otherwise` for the default.",
    "&&": "Write `and`.",
    "|": "Write `or`.",
    "||": "Write `or`.",
    "!": "Write `not`, or `!=`.",
    "≤": "Write `<=`.",
    "≥": "Write `>=`.",
    "≠": "Write `!=`.",
    "\u2212": "Write a minus as a plain hyphen.",
    "like": "Write `contains`, `starts with` or `ends with`.",
    "between": "Write a range as `1 <= x <= 5`.",
    "null": "Test for a missing value with `is missing` or `is not missing`.",
    "none": "Test for a missing value with `is missing` or `is not missing`.",
    "'": "Text goes in double quotes.",
    '"': "This text has no closing quote on its line.",
    "`": "This name has no closing backtick.",
    ";": "A statement needs no semicolon.",
    "%": "A percentage may stand only as a value, such as 12.5%. Write a plain number here.",
    **dict.fromkeys(
        "\u201c\u201d\u201e\u2018\u2019", 'Word processors curl quotes. Text goes in straight ones: "text".'
    ),
    **dict.fromkeys("$€£¥", "Write a number without a currency sign."),
}
_OPERATORS = {"**": "^", "==": "=", "===": "=", "<>": "!=", "!==": "!=", "=>": ">=", "=<": "<="}
_SEPARATED_NUMBER = re.compile(r"[+-]?[0-9]+(?:[,_' ][0-9]+)+(?:\.[0-9]+)?")
_LOCAL_DATE = re.compile(r"[0-9]{1,4}[-/.][0-9]{1,2}[-/.][0-9]{1,4}")
_FENCE = re.compile(r"(?m)[ \t\ufeff]*((?:```+|~~~+) ?[\w-]*)[ \t\r]*$")
_SIGNS = re.compile("[<>=!*]+")
_LONG_NAME = re.compile(r"(\w[\w .()/%-]{1,60}?) *(?:[<>=!:]|\b(?:is|in|not)\b)", re.IGNORECASE)


def syntax_error(text: str, position: int, expected: Collection[str], recent: Sequence[Token]) -> SourceError:
    """Parsing stopped at `position`, where only `expected` could stand, after the `recent` tokens."""
    if fence := _FENCE.match(text, text.rfind("\n", 0, position) + 1):
        return SourceError(Span(*fence.span(1)), "This line is a Markdown fence, and no part of the rules. Delete it.")
    if slip := _slip_in_earlier_token(text, position, recent):
        return slip
    if "COLON" in expected or "WORD" in expected:
        for token in list(recent)[-2:]:
            if token.lower() == "require" and not text[: token.start_pos].rpartition("\n")[2].strip():
                return SourceError(span_of(token), "Expected a name before the test, as in: require adult: age >= 18")
    wanted = _described(expected)
    match = _FOUND.match(text, position)
    if not match:
        end = span_of(recent[-1]).end if recent else 0
        return SourceError(Span(end, end), f"Expected {wanted}, but the file ends here.")
    found = match[0]
    shown = brief(found) if found[0] in '"`' and len(found) > 1 else f"`{brief(found)}`"
    hint = _hint(text, found, expected, recent[-1] if recent else None)
    return SourceError(Span(*match.span()), f"Expected {wanted}, but found {shown}. {hint}".rstrip())


def _slip_in_earlier_token(text: str, position: int, recent: Sequence[Token]) -> SourceError | None:
    """A fault whose first part was valid by itself, such as the first `=` of `==`."""
    for token in reversed(recent):
        start = span_of(token).start
        if token.type == "QUOTED_NAME" and LINE_END.search(token):
            return SourceError(Span(start, start + 1), "This name runs past its line. Expected a closing backtick.")
        if (
            token.type in ("COMPARE", "EQUAL", "TIMES")
            and (signs := _SIGNS.match(text, start))
            and signs[0] in _OPERATORS
        ):
            return SourceError(Span(*signs.span()), f"Expected `{_OPERATORS[signs[0]]}` in place of `{signs[0]}`.")
        if token.type == "NUMBER":
            for pattern, message in (
                (_LOCAL_DATE, "Expected a date as year-month-day, such as 2024-12-31."),
                (_SEPARATED_NUMBER, "Expected a number without separators, and a point for decimals: 1000 or 2.5."),
            ):
                if (match := pattern.match(text, start)) and match.end() > position:
                    return SourceError(Span(*match.span()), message)
    return None


def _hint(text: str, found: str, expected: Collection[str], previous: Token | None) -> str:
    word, is_word = found.lower(), found[0].isalpha() or found[0] == "_"
    after_number = previous is not None and previous.type == "NUMBER" and word not in ("then", "and", "or")
    if word in _HABITS:
        return _HABITS[word]
    if ("WORD" in expected and word[0].isdigit()) or ("IS" in expected and is_word and after_number):
        return "A name that starts with a digit goes in backticks."
    if "WORD" in expected and found[0] == '"':
        return "A name goes in backticks, not in quotes."
    if "THEN" in expected and (found[0] == '"' or word in ("true", "false", "otherwise", "if", "rule")):
        return "Is `then` missing before the label?"
    if "TEXT" in expected and is_word and word not in ("then", "and", "or", "otherwise"):
        return f'Text goes in double quotes: "{brief(found)}".'
    if "OPEN" in expected and found == "[":
        return 'A list goes in round brackets: in ("a", "b").'
    if previous and previous.lower() == "is" and "MISSING" in expected and not is_word:
        return "Compare with a value by `=`."
    if "ELSE" in expected and word == ")":
        return "A choice has both its values: (if A then B else C)"
    if previous and previous.type == "WORD" and ("COMPARE" in expected or "COLON" in expected):
        name = _LONG_NAME.match(text, span_of(previous).start)
        if name and len(name[1]) > len(previous):
            return f"A name with spaces or signs goes in backticks: `{brief(name[1])}`."
    words = [spelling for terminal in expected for spelling in _spellings(terminal)]
    return did_you_mean(brief(found), sorted(words)).strip() if is_word else ""


def _spellings(terminal: str) -> list[str]:
    words = [] if terminal == "BOOLEAN" else keywords().get(terminal, [])
    return [f"{word} with" for word in words] if terminal == "SIDE" else words


def _described(expected: Collection[str]) -> str:
    terminals = set(expected) - {"BECAUSE", "PATH"}
    if "WORD" in terminals and "NOT" in terminals:
        return 'a value such as 30 or "text", or a test such as `age > 30`'
    if "WORD" in terminals and "TEXT" in terminals:
        return 'a name, or a value such as 30, "text", true or 2024-12-31'
    if "WORD" in terminals and "OPEN" in terminals:
        return "values in round brackets, or the name of a list"
    if "TYPE" in terminals:
        terminals.discard("EXACT")
    if "MINUS" in terminals:
        terminals.discard("OPEN")
    if "OTHERWISE" in terminals or ("AND" in terminals and "THEN" not in terminals):
        terminals -= {"COMPARE", "EQUAL", "CONTAINS", "SIDE", "AND", "OR", "IN", "IS", "NOT"}
    if "AND" in terminals and "IS" not in terminals:
        terminals.discard("COMPARE")
    if "COMPARE" in terminals:
        terminals -= {"EQUAL", "CONTAINS", "SIDE"}
    if "TEXT" in terminals:
        terminals.discard("NUMBER")
    statements = []
    if "OTHERWISE" in terminals:
        terminals.difference_update(_STATEMENTS)
        statements = ["a rule (`if ... then ...`)", "a declaration", "`otherwise`"]
    phrases = [phrase for terminal, phrase in _DESCRIPTIONS.items() if terminal in terminals]
    phrases += sorted(f"`{word}`" for terminal in terminals - _DESCRIPTIONS.keys() for word in _spellings(terminal))
    *others, last = phrases + statements
    return f"{', '.join(others)} or {last}" if others else last
