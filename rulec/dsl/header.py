"""The statements that make a file's header, and the labels and facts that must agree with it."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, assert_never

from rulec.dsl.comments import Comments
from rulec.dsl.errors import LimitError, Mistakes, SourceError, brief
from rulec.dsl.formatting import shown
from rulec.dsl.literals import label_reader, plain_label, trimmed
from rulec.dsl.scope import Scope
from rulec.dsl.statements import (
    CostLine,
    Fact,
    InputLine,
    Literal,
    MissingLine,
    MonotoneLine,
    PercentLine,
    RankLine,
    Setting,
    Statement,
    TargetLine,
    Unparsed,
    ValueLine,
    Values,
    VersionLine,
)
from rulec.ir.rules import Outcome, unstated_probability
from rulec.ir.schema import Cost, Input, Label, Schema, Target, Trend, missing_markers
from rulec.ir.syntax import Note, Span, StatementKey
from rulec.limits import MAX_CLASSES


class Header:
    def __init__(self, statements: Sequence[Statement], scope: Scope, comments: Comments) -> None:
        self._scope, self._comments = scope, comments
        self.target_line = next((each for each in statements if isinstance(each, TargetLine)), None)
        self.is_regression = self.target_line is not None and not self.target_line.classes.literals
        self._settings = [each for each in statements if isinstance(each, TargetLine | RankLine | CostLine)]
        skipped = (word for each in statements if isinstance(each, Unparsed) for word in each.words)
        self._is_task_unknown = any("predict" in word.lower() for word in skipped)
        self._first = statements[0] if statements else None
        self._target: Target | None = None
        self._markers: list[str] = []
        self._costs: list[Cost] = []
        self._in_points = False
        self._value: str | None = None
        self.trends: list[MonotoneLine] = []
        self._plain: dict[str, Outcome] = {}
        self.ranks: Label | None = None
        self.label: Callable[[Literal], Label] = plain_label
        self.classes: set[Label] = set()
        self.spans: dict[StatementKey, Span] = {}
        self.comments: dict[StatementKey, tuple[str, ...]] = {}
        self.notes: dict[StatementKey, tuple[Note, ...]] = {}

    def settle_labels(self, results: Sequence[Literal], mistakes: Mistakes) -> None:
        """A label's type depends on all the others: the header's, and these of the main list."""
        labels = [*results, *(label for each in self._settings for label in _labels(each))]
        # In the file's order, each spelling once.
        labels = sorted({each.source: each for each in sorted(labels, key=_start, reverse=True)}.values(), key=_start)
        with mistakes:
            self.label = label_reader(labels, self.is_regression)
            for literal in () if self.is_regression else labels:
                self.classes.add(self.label(literal))
                if len(self.classes) > MAX_CLASSES:
                    raise LimitError(
                        literal.span,
                        f"A file may have at most {MAX_CLASSES:,} classes. For regression, add `predict NAME: number`.",
                    )

    def schema(self) -> Schema:
        return Schema(
            target=self._target,
            inputs=tuple(sorted(self._scope.inputs.values(), key=lambda each: each.inherited)),
            missing=tuple(self._markers),
            costs=tuple(self._costs),
            value=self._value,
            percent_as_points=self._in_points,
            monotone=tuple(
                Trend(column=each.name.text, direction="up" if each.rises else "down") for each in self.trends
            ),
        )

    def check_trend(self, line: MonotoneLine, has_odds: bool) -> None:
        """Once the whole file is read, since the line may name a `let` below it."""
        column = self._scope.column(line.name)
        if column.type == "text":
            advice = "Declare it as `ordered`, with its values from low to high."
            raise SourceError(line.name.span, f"{shown(column.name)} is text, which has no order. {advice}")
        if self.ranks is None and not has_odds:
            raise SourceError(
                line.span, '`monotone` is about a probability. Add a line such as rank "yes", or odds to a score.'
            )

    def add(self, line: Setting) -> None:
        key: StatementKey
        match line:
            case VersionLine():
                if line is not self._first:
                    raise SourceError(line.span, "The `rulec` line must come first, and only once.")
                key = ("rulec",)
            case TargetLine(span, name, values):
                key = self._claim(("predict",), span, "A file has only one `predict` line.")
                classes, self.notes[key] = self._distinct(values.literals), self._comments.notes(values)
                task: Any = "classification" if classes else "regression"
                self._target = Target(name=name.text, task=task, classes=classes)
            case InputLine():
                key = self._add_input(line)
            case MissingLine():
                key = self._add_markers(line)
            case CostLine(span, amount, actual, predicted):
                self._require_classes(span, "cost")
                cost = Cost(actual=self.label(actual), predicted=self.label(predicted), amount=amount)
                key = self._claim(("cost", cost.actual, cost.predicted), span, "This error already has a cost.")
                self._costs.append(cost)
            case RankLine(span, label):
                self._require_classes(span, "rank")
                key, self.ranks = self._claim(("rank",), span, "A file has only one `rank` line."), self.label(label)
            case PercentLine(span, implied):
                self._in_points = True
                if implied:
                    return
                key = self._claim(("percent",), span, "A file has only one `percent` line.")
            case MonotoneLine(span, name):
                key = self._claim(("monotone", name.text), span, f"{shown(name.text)} already has a `monotone` line.")
                self.trends.append(line)
            case ValueLine(span, name):
                self._require_classes(span, "value")
                key, self._value = self._claim(("value",), span, "A file has only one `value` line."), name.text
                if self._scope.column(name).type != "number" or name.text not in self._scope.inputs:
                    raise SourceError(name.span, "`value` names an input of type `number`.")
            case _:
                assert_never(line)
        self.spans.setdefault(key, line.span)
        if comments := self._comments.on(line):
            self.comments[key] = (*self.comments.get(key, ()), *comments)

    def outcome(self, label: Literal, stated: Sequence[Fact]) -> Outcome:
        if not stated:
            if label.source not in self._plain:
                self._plain[label.source] = Outcome(label=self.label(label))
            return self._plain[label.source]
        allowed = ("rmse", "rows") if self.is_regression else ("accuracy", "counts", "probability", "share")
        facts: dict[str, Any] = {}
        for name, value, span in stated:
            if name not in allowed and not self._is_task_unknown:
                task = "regression" if self.is_regression else "classification"
                raise SourceError(span, f"Expected `{allowed[0]}` or `{allowed[1]}`, the facts of a {task} list.")
            if name in facts:
                raise SourceError(span, f"`{name}` is given twice.")
            facts[name] = self._by_class(value) if isinstance(value, list) else value
            every_class = name == "probability" and len(facts[name]) == len(self.classes)
            if every_class and unstated_probability(chance for _, chance in facts[name]):
                raise SourceError(
                    span, "These probabilities add up to less than 1. Leave a class out to give it the rest."
                )
        return Outcome(label=self.label(label), **facts)

    def _add_input(self, line: InputLine) -> StatementKey:
        name, values = line.name, trimmed(line.values.literals)
        self._scope.claim(name)
        closed, exact = bool(values) and line.type != "ordered" and line.other is None, line.exact is not None
        column = Input(name=name.text, type=line.type, values=values, closed=closed, exact=exact, path=name.path)
        self._scope.declare(column, name.span)
        if line.implied:
            self._scope.implied.add(name.text)
        if line.type == "ordered":
            seen: set[object] = set()
            for value, literal in zip(values, line.values.literals, strict=True):
                if value in seen or value in missing_markers(()):
                    fault = "is listed twice" if value in seen else "always means missing"
                    raise SourceError(literal.span, f"{brief(literal.source)} {fault}.")
                seen.add(value)
        self.notes["input", name.text] = self._comments.notes(line.values)
        return "input", name.text

    def _add_markers(self, line: MissingLine) -> StatementKey:
        markers = [each.value if isinstance(each.value, str) else each.source for each in line.markers.literals]
        scope = self._scope
        if not line.columns:
            self._note_markers(("missing",), len(self._markers), line.markers)
            self._markers += markers
            return ("missing",)
        for name in line.columns:
            if name.text not in scope.inputs:
                if name.text in scope.columns:
                    raise SourceError(name.span, f"Markers apply to inputs only, and {shown(name.text)} is computed.")
                raise scope.unknown(name)
            if (column := scope.inputs[name.text]).inherited:
                raise SourceError(name.span, f"To give {shown(name.text)} markers here, declare it with `input`.")
            if name is line.columns[0]:
                self._note_markers(("missing", name.text), len(column.missing), line.markers)
            column = column.model_copy(update={"missing": (*column.missing, *markers)})
            scope.inputs[name.text] = scope.columns[name.text] = column
        return "missing", line.columns[0].text

    def _note_markers(self, key: StatementKey, before: int, values: Values) -> None:
        """Several lines are printed as one. Markers are printed as text, so they lose no digits."""
        notes = [note._replace(digits=None) for note in self._comments.notes(values)]
        if any(note.comments for note in notes):
            earlier = self.notes.get(key, ())
            self.notes[key] = (
                *earlier,
                *[Note()] * (before - len(earlier)),
                notes[0]._replace(new_line=True),
                *notes[1:],
            )

    def _require_classes(self, span: Span, keyword: str) -> None:
        if self.is_regression:
            raise SourceError(span, f"A regression list has no classes, so it takes no `{keyword}` line.")

    def _claim(self, key: StatementKey, span: Span, complaint: str) -> StatementKey:
        if key in self.spans:
            raise SourceError(span, complaint)
        return key

    def _by_class(self, pairs: list[tuple[Literal, float]]) -> tuple[tuple[Label, float], ...]:
        return tuple(zip(self._distinct([label for label, _ in pairs]), (number for _, number in pairs), strict=True))

    def _distinct(self, literals: Sequence[Literal]) -> tuple[Label, ...]:
        labels: dict[Label, None] = {}
        for literal in literals:
            if (label := self.label(literal)) in labels:
                raise SourceError(literal.span, f"The class {brief(literal.source)} is listed twice.")
            labels[label] = None
        return tuple(labels)


def _start(literal: Literal) -> int:
    return literal.span[0]


def _labels(line: TargetLine | RankLine | CostLine) -> Iterator[Literal]:
    if isinstance(line, TargetLine):
        yield from line.classes.literals
    else:
        yield from (line.label,) if isinstance(line, RankLine) else (line.actual, line.predicted)
