"""Turns any model into a Program. The engine and the backends know nothing of the kinds of model."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, assert_never

from rulec.errors import counted
from rulec.ir.instants import with_offsets
from rulec.ir.policy import Policy
from rulec.ir.program import (
    Aggregate,
    Descend,
    FirstMatch,
    Lookup,
    Margins,
    Mean,
    MeanShares,
    Nearest,
    Program,
    Steps,
    Vote,
)
from rulec.ir.slack import on_paper
from rulec.ir.syntax import StatementKey

if TYPE_CHECKING:
    from rulec.ir.models import AnyModel


def lower(model: AnyModel) -> Program:
    output: Lookup | Aggregate | Steps
    comments: Mapping[StatementKey, tuple[str, ...]] = {}
    how_to_change = "learn it anew"
    # By `kind` and not by class, since the other classes would import NumPy.
    match model.kind:
        case "rules" if model.is_one_list:
            # Its answers are known in advance, as a tree's are, so every target can just look them up.
            output = Lookup(FirstMatch.of(model.branches), model.names, model.outcomes)
            title, how_to_change = f"A decision list of {counted(len(model.rules), 'rule')}", "edit the rule file"
            comments = {**model.written.comments, **model.labelled_list.written.comments}
        case "rules":
            output, title = lower_policy(model), f"A policy of {counted(model.rule_count, 'rule')}"
            comments, how_to_change = model.written.comments, "edit the rule file"
        case "tree":
            output, title = Lookup(Descend((model.nodes,)), model.names, model.outcomes), "A decision tree"
        case "bagging" | "forest":
            trees = Descend(model.trees)
            if model.shares:
                output = MeanShares(trees, model.share_tables, model.sum_block)
            else:
                output = Vote(trees) if model.classes else Mean(trees, model.sum_block)
            title = f"An ensemble of {counted(len(model.trees), 'tree')}"
        case "boosted":
            output = Margins(Descend(model.trees, model.coded, model.zero_is_missing), model.margins, model.link)
            title, how_to_change = f"A sum of {counted(len(model.trees), 'boosted tree')}", "import it anew"
        case "knn":
            euclidean, weighted = model.distance == "euclidean", model.votes == "distance"
            nearest = Nearest(model.k, euclidean, weighted, model.factors, model.columns, model.answers)
            output = Vote(nearest) if model.classes else Mean(nearest)
            title = f"A nearest-neighbour model that holds its {counted(len(model.answers), 'training row')}"
        case _:
            assert_never(model)
    about = model.kind, title, how_to_change, comments, lambda: model.fingerprint
    return Program(model.header, model.used_inputs, model.classes, output, *about)


def lower_stepwise(policy: Policy) -> tuple[Program, Steps]:
    """With its steps, even where it is one list."""
    program = lower(policy)
    return program, program.output if isinstance(program.output, Steps) else lower_policy(policy)


def lower_policy(policy: Policy) -> Steps:
    decision, target = policy.main_list, policy.header.target
    renames_main = (target is not None and target.name == policy.main) or (decision is not None and not decision.named)
    steps, offsets, columns = with_offsets(policy.steps, policy.header.inputs, policy.columns)
    steps, columns, slacks = on_paper(steps, columns)
    return Steps(
        steps=steps,
        columns=columns,
        outputs=policy.outputs,
        whole=policy.whole,
        main=policy.main,
        renames_main=renames_main,
        slacks=slacks,
        offsets=offsets,
        inline=policy.spellings,
        paths={name: policy.paths[name] for name in policy.outputs if name in policy.paths},
        programs={use.name: lower(use.model) for use in policy.uses},
    )
