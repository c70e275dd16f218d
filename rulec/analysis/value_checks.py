"""Values and labels that are not in their `one of` list, and so may be misspelled."""

from collections.abc import Iterator, Sequence

from rulec.analysis.diagnostics import Diagnostic, span_of_outcome
from rulec.dsl.formatting import format_label, format_name
from rulec.dsl.source_errors import brief
from rulec.errors import did_you_mean
from rulec.ir.rules import RuleList
from rulec.ir.schema import Label, Value
from rulec.ir.syntax import Span, leaves


def unknown_values(model: RuleList, text: str) -> Iterator[Diagnostic]:
    declared = {column.name: dict.fromkeys(column.values) for column in model.header.inputs if column.values}
    for name, expression in model.written.expressions.items():
        for leaf in leaves(expression):
            test = leaf.condition
            if not (known := declared.get(test.column)):
                continue
            for value in dict.fromkeys(value for value in test.listed if value not in known):
                message = f"{brief(format_label(value))} is not among the values of {format_name(test.column)}."
                hint = _hint(value, list(known), "input")
                yield Diagnostic("unknown-value", _narrowed(leaf.span, value, text), message, hint, (name,))


def unknown_labels(model: RuleList, text: str) -> Iterator[Diagnostic]:
    target, written = model.header.target, model.written
    if target is None or not target.classes:
        return
    uses: list[tuple[Label, Span, tuple[str, ...]]] = [
        (label, written.spans["cost", cost.actual, cost.predicted], ())
        for cost in model.header.costs
        for label in (cost.actual, cost.predicted)
    ]
    for name, outcome in zip(model.names, model.outcomes, strict=True):
        start, end = span_of_outcome(model, name)
        if name in written.expressions:
            start = leaves(written.expressions[name])[-1].span.end
        uses.append((outcome.label, Span(start, end), (name,)))
    for label, span, rules in uses:
        if label not in target.classes:
            message = f"{brief(format_label(label))} is not among the classes of {format_name(target.name)}."
            hint = _hint(label, target.classes, "predict")
            yield Diagnostic("unknown-label", _narrowed(span, label, text), message, hint, rules)


def _hint(value: Label | Value, known: Sequence[Label | Value], keyword: str) -> str:
    guess = did_you_mean(value, map(str, known)) if isinstance(value, str) else ""
    return f"{guess} If it is right as it stands, add it to the `{keyword}` line.".lstrip()


def _narrowed(span: Span, value: Label | Value, text: str) -> Span:
    """The value itself, where the author spelled it in the usual way."""
    spelled = format_label(value)
    start = text.find(spelled, *span)
    return span if start < 0 else Span(start, start + len(spelled))
