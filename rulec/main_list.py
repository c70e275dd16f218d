"""The list that a policy predicts by, as a plain one, so that what works on plain lists works on it too."""

from collections.abc import Iterable
from dataclasses import replace

from rulec.data.inputs import read_inputs
from rulec.data.source import Source
from rulec.engine.computed import Computed
from rulec.errors import RulecError, counted, notify
from rulec.inference import apply_policy
from rulec.ir.policy import Policy, RuleFile, as_policy
from rulec.ir.rules import Rule, RuleList
from rulec.ir.schema import Input
from rulec.ir.steps import Collect, Decision, Let, Requirement, columns_written, names_read
from rulec.ir.syntax import StatementKey, Written


def is_labelled(policy: Policy) -> bool:
    """Whether every rule of its main list gives a literal, and so can have facts."""
    return policy.main_decision is not None and all(branch.outcome for branch in policy.main_decision.branches)


def main_list(policy: Policy) -> RuleList:
    """What the policy computes above it are inputs of the list. `computed_source` supplies them."""
    if (decision := policy.main_decision) is None or not is_labelled(policy):
        raise RulecError("This needs a list whose every rule gives a literal. Name such an output with `predict`.")
    *branches, otherwise = ((branch, branch.outcome) for branch in decision.branches if branch.outcome)
    rules = tuple(Rule(name=b.name, precondition=b.precondition, outcome=facts, keep=b.keep) for b, facts in branches)
    header = policy.header.model_copy(update={"inputs": (*policy.header.inputs, *_computed_above(policy))})
    own, comments = decision.written, policy.written.comments
    written = Written(2, {**own.comments, ("rulec",): comments.get(("rulec",), ())}, own.spans, own.expressions)
    return RuleList(header=header, rules=rules, otherwise=otherwise[1], ranks=policy.ranks, written=written)


def _computed_above(policy: Policy) -> list[Input]:
    decision = policy.main_decision
    steps = policy.steps[: policy.steps.index(decision)] if decision else policy.steps
    return [column for step in steps for column in columns_written(step)]


def computed_source(policy: Policy, source: Source, *, every_input: bool = False) -> tuple[Source, Computed]:
    """The rows that meet the requirements, with what the main list can test already typed. The result has all rows."""
    used = {each.name: each for each in policy.used_inputs}
    inputs = [
        used.get(each.name, each)
        for each in policy.header.inputs
        if each.name in used or (every_input and source.has(each.name))
    ]
    result = apply_policy(policy, read_inputs(source.require_rows(), inputs, policy.header.missing))
    if broken := int((~result.valid).sum()):
        if broken == source.row_count:
            raise RulecError(
                f"No row of {source.origin} meets the requirements. rulec predict names each row's problem."
            )
        notify(f"Left out {counted(broken, 'row')} of {source.origin} that broke a requirement.")
    columns, computed = result.table.columns, [column.name for column in _computed_above(policy)]
    typed = {source.find(each.name): columns[each.name] for each in inputs} | {name: columns[name] for name in computed}
    cells = {name: columns[name].values for name in computed if name not in source.columns}
    return replace(source, columns={**cells, **source.columns}, typed=typed).where(result.valid), result


def unusable_columns(policy: Policy, source: Source) -> list[str]:
    """Those that a new rule cannot test: a name that the policy has another use for, or a test's own truth."""
    taken = {part.name for part in policy.parts if not isinstance(part, Requirement)} | set(policy.outputs)
    taken -= {column.name for column in (*policy.header.inputs, *_computed_above(policy))} | {policy.main or ""}
    taken |= {each.name for each in policy.inline if each.column.type == "boolean"}
    return [name for name in source.names if name in taken]


def with_main_list(policy: Policy | None, model: RuleList, inline: Iterable[Let] = ()) -> RuleFile:
    """The policy with this list as its main one. `inline` are expressions that the list may test, beside its own."""
    base = policy or Policy(header=model.header.model_copy(update={"inputs": ()}), parts=())
    used = {column.name for column in model.used_inputs}
    added = [each for each in inline if each.name in used]
    if policy is None and not added:
        return model
    computed = {*base.columns, *(each.name for each in inline)} - {each.name for each in base.header.inputs}
    inputs = {each.name: each for each in (*base.header.inputs, *model.header.inputs) if each.name not in computed}
    (decision,), old = as_policy(model).parts, base.main_decision
    assert isinstance(decision, Decision)
    comments = {key: lines for key, lines in model.written.comments.items() if key[0] in ("head", "rule", "otherwise")}
    decision = replace(decision, written=replace(model.written, comments=comments, notes={}))
    if old:
        results = {branch.name: branch.results for branch in old.branches}
        is_alone = len(old.outputs) == 1
        branches = tuple(each if is_alone else replace(each, results=results[each.name]) for each in decision.branches)
        decision = replace(
            decision,
            name=old.name,
            outputs=decision.outputs if is_alone else old.outputs,
            branches=branches,
            named=old.named,
        )
        if is_alone:
            decision = replace(decision, outputs=(decision.outputs[0].model_copy(update={"name": old.name}),))
        parts = tuple(decision if part is old else part for part in base.parts)
    else:
        # Under a `collect`, rules with no heading would be read as more of its own.
        parts = (*base.parts, replace(decision, named=any(isinstance(part, Collect) for part in base.parts)))
    heading: dict[StatementKey, tuple[str, ...]] = {("rulec",): model.written.comments.get(("rulec",), ())}
    new = replace(
        base,
        header=model.header.model_copy(update={"inputs": tuple(inputs.values())}),
        parts=parts,
        ranks=model.ranks,
        written=replace(base.written, comments={**base.written.comments, **heading}),
    )
    tested = {name for step in new.steps for name in names_read(step)}
    lets = {each.name: each for each in (*base.inline, *added) if each.name in tested}
    return replace(new, inline=tuple(lets[name] for name in sorted(lets)))
