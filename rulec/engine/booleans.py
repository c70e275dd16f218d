"""Stops a run, as generated code does, where typed booleans stand in for text that they could never match."""

from rulec.data.table import Table
from rulec.errors import RulecError
from rulec.ir.program import Program
from rulec.ir.tested_text import boolean_refusals


def refuse_booleans(program: Program, table: Table) -> None:
    if table.has_booleans:
        for name, refusal in boolean_refusals(program).items():
            if table.columns[name].has_booleans:
                raise RulecError(refusal)
