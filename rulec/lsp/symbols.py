"""What an editor asks about a place in a rule file. It works from statements, so a mistake elsewhere does no harm."""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from typing import NamedTuple, get_args

from rulec.dsl.comments import Comments
from rulec.dsl.errors import LINE_END
from rulec.dsl.formatting import PART, bare_name, format_label, format_name, format_path
from rulec.dsl.grammar import keywords, tokens_in
from rulec.dsl.parser import parse_statements
from rulec.dsl.statements import (
    CollectLine,
    DecideLine,
    InputLine,
    Literal,
    Name,
    RuleLine,
    TargetLine,
    UseLine,
    names_defined,
)
from rulec.dsl.transformer import span_of
from rulec.dsl.using import Opener, names_brought, no_folder
from rulec.errors import RulecError
from rulec.ir.formulas import Function
from rulec.ir.schema import Input, Path
from rulec.ir.steps import Aggregation
from rulec.ir.syntax import Span

_LITERAL = r'(?:"(?:[^"\\\n]|\\.)*"|[\w.:+-]+)'
_NAME = re.compile(rf"(?:{PART.pattern})(?:\.(?:{PART.pattern}))*")
_AFTER_A_NAME = re.compile(
    rf"(?P<name>{_NAME.pattern})\s*(?:[<>!]?=|[<>]|\b(?:not\s+)?in\s*\((?:\s*{_LITERAL}\s*,)*)\s*$", re.IGNORECASE
)
_AFTER_THEN = re.compile(r"\b(?:then|otherwise)\s+$", re.IGNORECASE)
_AFTER_COLLECT = re.compile(r"\bcollect\s+$", re.IGNORECASE)
# Where an input of a used model is named.
_AFTER_WITH = re.compile(r'\buse\s*("(?:[^"\\]|\\.)*")\s*as\s+\S+\s+with\s(?:(?:(?!\n\S)[^:])*,)?\s*$', re.IGNORECASE)
_IN_PROBABILITY = re.compile(rf"\bprobability\s*\(\s*({_NAME.pattern})\s*,\s*$", re.IGNORECASE)
# What a cursor can be in the midst of, closed or not.
_PIECE = re.compile(
    r"""(?P<comment>\#.*)
    | "(?:[^"\\]|\\.?)*+(?P<text_end>")?
    | `(?:[^`]|``)*+(?P<name_end>`)?
    | (?:(?<![\w)`])-)?\d(?:[\w.:]|-(?=\d|$|\s))*
    | \w+(?:\.(?:\w+|`(?:[^`]|``)*+`)?)*""",
    re.VERBOSE,
)
# How far back from the cursor a completion looks.
_REACH = 1000


class Symbol(NamedTuple):
    name: str
    spelled: str
    # Of its name, where it is defined, or of the `use` line's name.
    span: Span
    definition: str
    comments: tuple[str, ...]
    # As literals.
    values: list[str]
    # Where a `use` line brings it: that file, and the name there.
    used: tuple[str, str] | None = None


class Completions(NamedTuple):
    # What each would replace.
    span: Span
    values: list[str]
    names: list[str]
    words: list[str]
    # The quote or backtick with which that starts, if any.
    quote: str = ""


class Symbols:
    def __init__(self, text: str, opener: Opener = no_folder) -> None:
        statements, comments = parse_statements(text)
        notes, self._text = Comments(text, comments, statements), text
        self.by_name: dict[str, Symbol] = {}
        self._classes: list[str] = []
        # By a used model's name, its file and its classes; and by the file as it is quoted, its inputs.
        self.files: dict[str, str] = {}
        self._used_classes, self._used_inputs = dict[str, list[str]](), dict[str, list[str]]()
        brought, outputs = dict[str, Symbol](), list[list[str]]()
        for statement in statements:
            if isinstance(statement, RuleLine):
                for values, result in zip(outputs, statement.result.operands, strict=False):
                    values += [result.source] if isinstance(result, Literal) and result.source not in values else []
                continue
            if isinstance(statement, TargetLine):
                self._classes = [each.source for each in statement.classes.literals]
            known = [each.source for each in statement.values.literals] if isinstance(statement, InputLine) else []
            source, fields = (
                text[slice(*statement.span)],
                statement.fields if isinstance(statement, CollectLine) else [],
            )
            symbols = {
                name.text: Symbol(name.text, _spelled(name), name.span, source, notes.on(statement), [*known])
                for name in (*fields, *names_defined(statement))
            }
            if isinstance(statement, UseLine):
                with suppress(RulecError):
                    brought = {each.name: each for each in self._brought(statement, opener)} | brought
            outputs = [symbol.values for symbol in symbols.values()] if isinstance(statement, DecideLine) else []
            self.by_name |= {name: symbol for name, symbol in symbols.items() if name not in self.by_name}
        self.by_name |= {name: symbol for name, symbol in brought.items() if name not in self.by_name}

    def _brought(self, line: UseLine, opener: Opener) -> Iterator[Symbol]:
        file = self.files[line.name.text] = str(line.file.value)
        model = opener(file)
        self._used_classes[line.name.text] = list(map(format_label, model.classes))
        self._used_inputs[line.file.source] = list(map(_spelled, model.used_inputs))
        inputs, results = names_brought(line, model)
        for each in (*inputs, *results):
            word, own = ("input", each.name) if each in inputs else ("output", ".".join(each.path[1:]))
            definition, values = f"{word} {_spelled(each)}: {each.type}", list(map(format_label, each.values))
            yield Symbol(
                each.name, _spelled(each), line.name.span, definition, (f" From {file}.",), values, (file, own)
            )

    def at(self, offset: int) -> Symbol | None:
        """The one whose name is under the cursor."""
        for token in tokens_in(self._text, 0, len(self._text)):
            start, end = span_of(token)
            if start > offset:
                break
            if offset <= end and token.type in ("WORD", "QUOTED_NAME"):
                return self.by_name.get(bare_name(token))
            if offset <= end and token.type == "PATH":
                # On its first part, the cursor is on the model.
                first, *_ = PART.findall(token)
                is_model = offset <= start + len(first) and bare_name(first) in self.files
                return self.by_name.get(bare_name(first) if is_model else ".".join(path_of(token)))
        return None

    def completions(self, offset: int) -> Completions:
        if (span := self._being_typed(offset)) is None:
            return Completions(Span(offset, offset), [], [], [])
        text, start, values = self._text, max(span.start - _REACH, 0), []
        if match := _AFTER_A_NAME.search(text, start, span.start):
            values = symbol.values if (symbol := self.by_name.get(".".join(path_of(match["name"])))) else []
        elif _AFTER_THEN.search(text, start, span.start):
            values = self._classes
        elif match := _IN_PROBABILITY.search(text, start, span.start):
            values = self._used_classes.get(".".join(path_of(match[1])), [])
        elif (match := _AFTER_WITH.search(text, start, span.start)) and match[0].count("(") == match[0].count(")"):
            return Completions(
                span, [], self._used_inputs.get(match[1], []), [], "`" if text.startswith("`", *span) else ""
            )
        elif _AFTER_COLLECT.search(text, start, span.start):
            return Completions(span, [], [], ["all", *get_args(Aggregation)])
        if text.startswith('"', *span):
            return Completions(span, [each for each in values if each.startswith('"')], [], [], '"')
        names = [symbol.spelled for symbol in self.by_name.values() if symbol.span.end < offset]
        if text.startswith("`", *span):
            return Completions(span, [], names, [], "`")
        return Completions(span, values, names, [*get_args(Function), *chain(*keywords().values())])

    def _being_typed(self, offset: int) -> Span | None:
        """The whole word, value or name at the cursor. None in a comment, or just after a closing quote."""
        text = self._text
        start = max(text.rfind(end, 0, offset) for end in "\r\n") + 1
        stop = end.start() if (end := LINE_END.search(text, offset)) else len(text)
        for piece in _PIECE.finditer(text, start, stop):
            if not piece.start() < offset <= piece.end():
                continue
            is_closed = piece["text_end"] or piece["name_end"]
            if piece["comment"] or (is_closed and offset == piece.end()):
                return None
            if piece[0][0] not in '"`':
                return Span(*piece.span())
            # A quote that is still open pairs with the first of a later value, and leaves the line's last one open.
            is_paired = is_closed and all(
                each["text_end"] or each["name_end"]
                for each in _PIECE.finditer(text, piece.end(), stop)
                if each[0][0] == piece[0][0]
            )
            return Span(piece.start(), piece.end() if is_paired else offset)
        return Span(offset, offset)


def path_of(typed: str) -> Path:
    """What is neither a name nor a path is a name that lacks its backticks."""
    return tuple(map(bare_name, PART.findall(typed))) if _NAME.fullmatch(typed) else (typed,)


def _spelled(named: Name | Input) -> str:
    return format_path(named.path) or format_name(named.text if isinstance(named, Name) else named.name)
