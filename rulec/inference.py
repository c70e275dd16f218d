"""Applies a model to a typed table: lowering, then the engine."""

import numpy as np
from numpy.typing import NDArray

from rulec.data.table import Table
from rulec.engine.booleans import refuse_booleans
from rulec.engine.computed import Computed
from rulec.engine.first_match import first_match
from rulec.engine.interpreter import run_program
from rulec.engine.predictions import Decided, Voted
from rulec.engine.stepping import run_steps
from rulec.ir.models import AnyModel
from rulec.ir.policy import Policy
from rulec.ir.rules import RuleList
from rulec.lowering import lower, lower_policy, lower_rules


def apply_model(model: AnyModel, table: Table, jobs: int = 1) -> Decided | Voted | Computed:
    return run_program(lower(model), table, jobs)


def apply_policy(policy: Policy, table: Table) -> Computed:
    return run_steps(lower(policy), lower_policy(policy), table)


def decide(model: RuleList, table: Table) -> NDArray[np.intp]:
    """For each row, the index in `model.outcomes` of the rule that decides it."""
    if table.has_booleans:
        refuse_booleans(lower(model), table)
    return first_match(lower_rules(model.rules), table)
