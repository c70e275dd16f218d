"""Literals that may not mean what they say: values outside their `one of` list, and numbers with too many digits."""

from collections.abc import Iterator, Mapping, Sequence

from rulec.analysis.diagnostics import Diagnostic
from rulec.dsl.errors import brief
from rulec.dsl.formatting import format_column, format_label, format_name
from rulec.errors import did_you_mean
from rulec.ir.formulas import Constant, parts_of
from rulec.ir.policy import Policy
from rulec.ir.rules import key_of
from rulec.ir.schema import Input, Label, Value
from rulec.ir.syntax import Span, Written, leaves


def unknown_values(
    written: Written, columns: Mapping[str, Input], text: str, inputs: Sequence[Input]
) -> Iterator[Diagnostic]:
    declared = {name: dict.fromkeys(column.values) for name, column in columns.items() if column.values}
    for name, expression in written.expressions.items():
        for leaf in leaves(expression):
            test = leaf.condition
            if not (known := declared.get(test.column)):
                continue
            for value in dict.fromkeys(value for value in test.listed if value not in known):
                subject = format_column(test.column, written.references)
                message = f"{brief(format_label(value))} is not among the values of {subject}."
                hint = _hint(value, list(known), "input" if columns[test.column] in inputs else None)
                yield Diagnostic("unknown-value", _narrowed(leaf.span, value, text), message, hint, (name,))


def unknown_labels(model: Policy, text: str) -> Iterator[Diagnostic]:
    target, written = model.header.target, model.written
    if target is None or not target.classes:
        return
    uses: list[tuple[Label, Span, tuple[str, ...]]] = [
        (label, written.spans["cost", cost.actual, cost.predicted], ())
        for cost in model.header.costs
        for label in (cost.actual, cost.predicted)
    ]
    if decision := model.main_list:
        for branch in decision.branches:
            start, end = decision.written.spans[key_of(branch.name)]
            if expression := decision.written.expressions.get(branch.name):
                start = leaves(expression)[-1].span.end
            uses += [(branch.outcome.label, Span(start, end), (branch.name,))] if branch.outcome else []
    for label, span, rules in uses:
        if label not in target.classes:
            message = f"{brief(format_label(label))} is not among the classes of {format_name(target.name)}."
            hint = _hint(label, target.classes, "predict")
            yield Diagnostic("unknown-label", _narrowed(span, label, text), message, hint, rules)


def long_numbers(policy: Policy) -> Iterator[Diagnostic]:
    for written in policy.all_written:
        places = [(leaf.span, leaf.notes) for each in written.expressions.values() for leaf in leaves(each)]
        places += [(written.spans[key], notes) for key, notes in written.notes.items() if key != ("predict",)]
        for span, notes in places:
            if digits := next((note.digits for note in notes if _is_long(note.digits)), None):
                message = f"{brief(digits)} has more digits than a number holds, so it equals its neighbours too."
                hint = f'If it is a code, declare the input as `text`, and write "{brief(digits)}".'
                yield Diagnostic("long-number", span, message, hint)


def long_results(policy: Policy) -> Iterator[Diagnostic]:
    """A file of one list keeps such a label whole, but any other computes in floats."""
    for listing in () if policy.is_one_list else policy.listings.values():
        for branch in listing.branches:
            parts = (part for result in branch.results for part in parts_of(result))
            if digits := next(
                (part.digits for part in parts if isinstance(part, Constant) and _is_long(part.digits)), None
            ):
                message = f"{brief(digits)} has more digits than a number holds, so the result is rounded."
                hint = f'If it is a code, write "{brief(digits)}".'
                yield Diagnostic("long-number", listing.written.spans[key_of(branch.name)], message, hint)


def _is_long(digits: str | None) -> bool:
    """Unlike a percentage or a day, which are kept as typed too."""
    return digits is not None and digits.lstrip("-").isdigit()


def _hint(value: Label | Value, known: Sequence[Label | Value], keyword: str | None) -> str:
    guess = did_you_mean(value, map(str, known)) if isinstance(value, str) else ""
    advice = f"If it is right as it stands, add it to the `{keyword}` line." if keyword else "No rule gives it."
    return f"{guess} {advice}".lstrip()


def _narrowed(span: Span, value: Label | Value, text: str) -> Span:
    """The value itself, where the author spelled it in the usual way."""
    spelled = format_label(value)
    start = text.find(spelled, *span)
    return span if start < 0 else Span(start, start + len(spelled))
