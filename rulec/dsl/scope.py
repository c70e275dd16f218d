"""The names that a file has defined so far, and the values that each may be compared with."""

from collections.abc import Collection
from datetime import date, datetime, time

from rulec.dsl.errors import AlreadyReported, LimitError, SourceError, brief
from rulec.dsl.formatting import format_formula, format_label, format_path, shown
from rulec.dsl.literals import TYPE_WORDS
from rulec.dsl.statements import Name
from rulec.errors import did_you_mean
from rulec.ir.formulas import (
    Formula,
    Operation,
    Reference,
    parts_of,
    without_midnights,
)
from rulec.ir.schema import ColumnType, Input, Value, apart_from, literal_type, type_of
from rulec.ir.steps import Let, Use
from rulec.ir.syntax import HEAD, Span, Written
from rulec.limits import MAX_COLUMNS

MOMENTS = ("date", "timestamp")
_EXAMPLES = {
    "number": "30, without quotes",
    "text": '"abc", in quotes',
    "boolean": "true",
    "date": "2024-12-31",
    "timestamp": "2024-12-31T09:30",
}


class Scope:
    def __init__(self, all_names: Collection[str]) -> None:
        self.all_names = all_names
        self.columns: dict[str, Input] = {}
        self.inputs: dict[str, Input] = {}
        self.lists: dict[str, tuple[Value, ...]] = {}
        # The lists of each `collect` and of their fields, with the type of their items. Records have none.
        self.collections: dict[str, ColumnType | None] = {}
        self.uses: dict[str, Use] = {}
        # The columns that are not written as their plain names.
        self.references: dict[str, Reference] = {}
        # The inputs that have no line of their own.
        self.implied: set[str] = set()
        self.inline: dict[str, Let] = {}
        # Names whose definition has a mistake. Their uses would only repeat it.
        self.excused: set[str] = set()
        # Whether a `use` line failed, so that any name may be one that its model would have brought.
        self.lacks_model = False
        self._taken: set[str] = set()
        self._sets: dict[str, frozenset[Value]] = {}

    def claim(self, name: Name) -> None:
        """Until it is defined, the name's own definition cannot use it."""
        if name.text in self._taken:
            what = "The input {} is declared" if name.text in self.inputs else "The name {} is defined"
            raise SourceError(name.span, f"{what.format(shown(name.text))} twice.")
        self._taken.add(name.text)
        if name.path:
            self.references[name.text] = Reference(name.text, format_path(name.path))

    def declare(self, column: Input, span: Span) -> None:
        if len(self.inputs) >= MAX_COLUMNS:
            raise LimitError(span, f"A file may have at most {MAX_COLUMNS:,} inputs.")
        self.inputs[column.name] = self.columns[column.name] = column

    def column(self, name: Name) -> Input:
        if (column := self.columns.get(name.text)) is None:
            raise self.unknown(name)
        return column

    def reference(self, name: str) -> Reference:
        return self.references.get(name) or Reference(name)

    def unknown(self, name: Name, wanted: str = "value") -> SourceError:
        text, word = name.text, shown_as_written(name)
        if text in self.excused or self.lacks_model:
            return AlreadyReported(name.span, "")
        if text in self.lists:
            message = f"{word} is a list. Test a value against it with `in {word}`."
        elif text in self.collections:
            message = f"{word} is a `collect`, whose list nothing can test or use."
        elif text in self.uses or (name.path and name.path[0] in self.uses):
            use = self.uses[name.path[0] if name.path else text]
            given = ", ".join(format_path(column.path) for _, column in use.results) or "no values"
            message = f"{word} is not a value. The model {shown(use.name)} gives {brief(given)}."
        elif text in self.columns:
            message = f"{word} is not a {wanted}."
        elif text in self.all_names:
            message = f"{word} is used before it is defined. Move its definition above this."
        elif wanted == "list":
            message = f'Unknown list {word}.{did_you_mean(text, self.lists)} Write the values as in ("a", "b").'
        else:
            return unknown_name(name, self.columns)
        return SourceError(name.span, message)

    def named(self, formula: Formula, kind: ColumnType, span: Span) -> str:
        """The name of the inline `let` that holds the formula."""
        name = apart_from(self.all_names, _inline_name(without_midnights(formula)), " ")
        if name not in self.inline:
            column = self.columns[name] = Input(name=name, type=kind)
            self.inline[name] = Let(
                name=name, column=column, formula=formula, is_inline=True, written=Written(spans={HEAD: span})
            )
        return name

    def tested_for(self, name: str, value: Value, span: Span, value_span: Span | None = None) -> Value:
        """`fitted`, for a value that the column must be able to have."""
        column, value = self.columns[name], self.fitted(name, value, span)
        if column.is_closed and value not in self._listed(column):
            kind, advice = ("ordered", "") if column.type == "ordered" else ("listed", " Add it, or `or other`, there.")
            guess = did_you_mean(value, map(str, column.values)) if isinstance(value, str) else ""
            message = f"{brief(format_label(value))} is not among the {kind} values of {shown(name)}."
            raise SourceError(value_span or span, message + (guess or advice))
        return value

    def _listed(self, column: Input) -> frozenset[Value]:
        if column.name not in self._sets:
            self._sets[column.name] = frozenset(column.values)
        return self._sets[column.name]

    def whole_days(self, name: str, span: Span) -> str:
        """The column of a timestamp's dates, by which it equals a date."""
        formula = self.inline[name].formula if name in self.inline else self.reference(name)
        return self.named(Operation("day", (formula,)), "date", span)

    def fitted(self, name: str, value: Value, span: Span) -> Value:
        """The value as the column holds it, if the two can be compared. Cells lose their outer spaces, so it does."""
        column = self.columns[name]
        found, expected = type_of(value), column.type
        if found == literal_type(expected):
            return value.strip(" ") if isinstance(value, str) else value
        if expected == "timestamp" and isinstance(value, date):
            return datetime.combine(value, time())
        reason = (
            "was first compared with" if name in self.implied else "is declared as" if name in self.inputs else "is"
        )
        raise SourceError(
            span,
            f"{brief(name) if name in self.inline else shown(name)} {reason} {TYPE_WORDS[expected]}, but is compared "
            f"with {TYPE_WORDS[found]} here. Expected a value such as {_EXAMPLES[literal_type(expected)]}.",
        )


def _inline_name(formula: Formula) -> str:
    """Its text, which alone would not tell a whole day from its midnight."""
    by_day = any(isinstance(part, Operation) and part.operator == "day" for part in parts_of(formula))
    return format_formula(formula) + (" by day" if by_day else "")


def shown_as_written(name: Name) -> str:
    return brief(format_path(name.path)) if name.path else shown(name.text)


def unknown_name(name: Name, known: Collection[str], where: str = "") -> SourceError:
    unknown = f"Unknown name {shown_as_written(name)}.{did_you_mean(brief(name.text), known)}"
    if name.path:
        hint = f"A name with a dot in it goes in backticks: {shown(name.text)}."
    else:
        hint = f"Text goes in double quotes: {brief(format_label(name.text))}."
    return SourceError(name.span, f"{unknown} If it is a column, declare it with `input`{where}. {hint}")
