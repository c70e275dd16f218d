"""Rules' tests as their author worded them, and a file with some of those edited."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from rulec.dsl.dnf import to_dnf
from rulec.ir.conditions import Condition, Precondition
from rulec.ir.policy import Policy
from rulec.ir.rules import Branch
from rulec.ir.steps import Collect, Decision
from rulec.ir.syntax import And, Expression, Leaf, Or, Span

# What an `otherwise` tests.
ALWAYS = And(())


def expression_of(precondition: Precondition, written: Expression | None) -> Expression:
    """As its author grouped it, where that is known."""
    if written is not None and to_dnf(written)[0] == precondition:
        return written
    terms = tuple(And(tuple(map(leaf_of, term))) for term in precondition)
    return Or(terms) if len(terms) > 1 else terms[0] if terms else ALWAYS


def leaf_of(condition: Condition) -> Leaf:
    return Leaf(condition, Span(0, 0))


def with_tests(policy: Policy, pairs: Sequence[tuple[Branch, Expression]]) -> Policy:
    """With these rules as its main list, each with its test as it is worded here."""
    new = policy.with_branches(
        rule if test == ALWAYS else replace(rule, precondition=to_dnf(test)[0]) for rule, test in pairs
    )
    return with_listing(
        new, new.labelled_list, new.branches, {rule.name: test for rule, test in pairs if test != ALWAYS}
    )


def with_listing(
    policy: Policy, old: Decision | Collect, rules: Sequence[Branch], tests: Mapping[str, Expression]
) -> Policy:
    """The rules that stay keep their comments."""
    names = {each.name for each in rules}
    comments = {key: lines for key, lines in old.written.comments.items() if key[0] != "rule" or key[1] in names}
    new = replace(old, branches=tuple(rules), written=replace(old.written, comments=comments, expressions=tests))
    return replace(policy, parts=tuple(new if part is old else part for part in policy.parts))
