"""A rule list as the text of a rule file."""

import re
from collections.abc import Iterator

from rulec.dsl.dnf import to_dnf
from rulec.dsl.formatting import format_condition, format_label, format_name
from rulec.ir.rules import Outcome, Rule, RuleList
from rulec.ir.schema import Label, Value
from rulec.ir.syntax import And, Expression, Group, Leaf, Not, Or, StatementKey

_WIDTH = 100
_INDENT = "    "
# A stretch up to and including the next comma that is outside quotes and backticks.
_LIST_ITEM = re.compile(r'(?:"(?:[^"\\]|\\.)*+"|`[^`]*+`|[^,"`])++,?')

_Statement = tuple[StatementKey, str]


def print_rules(model: RuleList) -> str:
    """The file's text, with the author's comments and grouping where the model has them."""
    paragraphs: list[list[_Statement]] = [
        *_header(model),
        *([_rule(rule, model.written.expressions.get(rule.name))] for rule in model.rules),
        [(("otherwise",), _wrapped(f"otherwise {_outcome(model.otherwise)}"))],
        [(("end",), "")],
    ]
    texts = ("".join(_commented(model, *statement) for statement in paragraph) for paragraph in paragraphs)
    return "\n".join(filter(None, texts))


def _commented(model: RuleList, key: StatementKey, text: str) -> str:
    comments = (line for comment in model.written.comments.get(key, ()) for line in re.split("\r\n?|\n", comment))
    return "".join(f"#{line.rstrip()}\n" for line in comments) + text


def _header(model: RuleList) -> Iterator[list[_Statement]]:
    header = model.header
    yield [(("rulec",), f"rulec {model.version}\n")]
    if target := header.target:
        yield [(("predict",), _declaration("predict", target.name, "number", target.classes))]
    yield [(("input", each.name), _declaration("input", each.name, each.type, each.values)) for each in header.inputs]
    settings: list[_Statement] = []
    if header.missing:
        settings.append((("missing",), _wrapped("missing " + ", ".join(map(format_label, header.missing)))))
    for cost in header.costs:
        amount, actual, predicted = map(format_label, (cost.amount, cost.actual, cost.predicted))
        text = f"cost {amount} if {actual} is taken for {predicted}\n"
        settings.append((("cost", cost.actual, cost.predicted), text))
    if model.ranks is not None:
        settings.append((("rank",), f"rank {format_label(model.ranks)}\n"))
    yield settings


def _declaration(keyword: str, name: str, type_name: str, values: tuple[Label | Value, ...]) -> str:
    domain = "one of " + ", ".join(map(format_label, values)) if values else type_name
    return _wrapped(f"{keyword} {format_name(name)}: {domain}")


def _rule(rule: Rule, written: Expression | None) -> _Statement:
    # An expression left over from before a change to the rule must never reach the file.
    if written is not None and to_dnf(written)[0] == rule.precondition:
        terms = [list(map(_expression, _operands(term, And))) for term in _operands(written, Or)]
    else:
        terms = [list(map(format_condition, term)) for term in rule.precondition]
    lines = [*_precondition_lines(terms), f"{_INDENT}then {_outcome(rule.outcome)}"]
    heading = f"{'keep ' if rule.keep else ''}rule {format_name(rule.name)}:\n"
    return ("rule", rule.name), heading + "".join(map(_wrapped, lines))


def _precondition_lines(terms: list[list[str]]) -> Iterator[str]:
    """One condition a line. Among alternatives the layout shows that `and` binds tighter than `or`."""
    for index, (first, *rest) in enumerate(terms):
        opening = f"{_INDENT}{'or' if index else 'if'} {first}"
        whole = " and ".join([opening, *rest])
        if len(terms) > 1 and len(whole) <= _WIDTH:
            yield whole
        else:
            yield opening
            yield from (f"{_INDENT * min(len(terms), 2)}and {condition}" for condition in rest)


def _operands(expression: Expression, kind: type[And] | type[Or]) -> tuple[Expression, ...]:
    return expression.operands if isinstance(expression, kind) else (expression,)


def _expression(expression: Expression) -> str:
    if isinstance(expression, Leaf):
        return format_condition(expression.condition)
    if isinstance(expression, Not):
        return f"not {_expression(expression.operand)}"
    if isinstance(expression, Group):
        return f"({_expression(expression.operand)})"
    return (" and " if isinstance(expression, And) else " or ").join(map(_expression, expression.operands))


def _outcome(outcome: Outcome) -> str:
    facts = []
    for name in ("accuracy", "probability", "share", "rmse", "rows", "counts"):
        if isinstance(fact := getattr(outcome, name), tuple):
            facts.append(f"{name} {{{', '.join(': '.join(map(format_label, pair)) for pair in fact)}}}")
        elif fact is not None:
            facts.append(f"{name} {format_label(fact)}")
    return format_label(outcome.label) + (f"  [{', '.join(facts)}]" if facts else "")


def _wrapped(line: str) -> str:
    """The line with its end, broken after commas where it is too long."""
    if len(line) <= _WIDTH:
        return line + "\n"
    continuation = " " * (len(line) - len(line.lstrip(" "))) + _INDENT
    first, *items = _LIST_ITEM.findall(line)
    lines = [first]
    for item in items:
        if len(lines[-1]) + len(item) <= _WIDTH:
            lines[-1] += item
        else:
            lines.append(continuation + item.lstrip(" "))
    return "\n".join(lines) + "\n"
