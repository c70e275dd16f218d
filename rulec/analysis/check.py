"""Everything that `rulec check` looks for."""

from typing import TYPE_CHECKING

from rulec.analysis.diagnostics import Diagnostic
from rulec.analysis.logic import logical_faults
from rulec.analysis.search import BUDGET
from rulec.analysis.vocabulary import unknown_labels, unknown_values
from rulec.dsl.parser import parse_rules

if TYPE_CHECKING:
    from rulec.data.source import Source


def check_rules(
    text: str, origin: str, source: "Source | None" = None, target: str | None = None, budget: int = BUDGET
) -> list[Diagnostic]:
    """The faults of a rule file, from top to bottom."""
    model = parse_rules(text, origin)
    faults = [*logical_faults(model, budget), *unknown_values(model, text), *unknown_labels(model, text)]
    if source is not None:
        from rulec.analysis.fit import misfits

        dead = {fault.rules[0] for fault in faults if fault.severity == "error"}
        faults += misfits(model, source, target, dead)
    return sorted(faults, key=lambda fault: fault.span.start)
