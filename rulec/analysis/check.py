"""Everything that `rulec check` looks for."""

from typing import TYPE_CHECKING

from rulec.analysis.diagnostics import Diagnostic
from rulec.analysis.logic_checks import logical_faults
from rulec.analysis.solver import BUDGET
from rulec.analysis.value_checks import unknown_labels, unknown_values
from rulec.ir.rules import RuleList

if TYPE_CHECKING:
    from rulec.data.source import Source


def check_rules(
    model: RuleList, text: str, source: "Source | None" = None, target: str | None = None, budget: int = BUDGET
) -> list[Diagnostic]:
    """The faults of a rule file, from top to bottom. `model` was parsed from `text`."""
    faults = [*logical_faults(model, budget), *unknown_values(model, text), *unknown_labels(model, text)]
    if source is not None:
        from rulec.analysis.data_checks import data_faults

        dead = {fault.rules[0] for fault in faults if fault.severity == "error"}
        faults += data_faults(model, source, target, dead)
    return sorted(faults, key=lambda fault: fault.span.start)
