"""Everything that `rulec check` looks for."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from rulec.analysis.coverage_checks import coverage_faults
from rulec.analysis.diagnostics import Diagnostic
from rulec.analysis.logic_checks import logical_faults
from rulec.analysis.monotone import monotone_faults
from rulec.analysis.policy_checks import listing_faults, surroundings_of, unused_names
from rulec.analysis.solver import BUDGET
from rulec.analysis.surroundings import Surroundings, list_of
from rulec.analysis.value_checks import long_numbers, long_results, unknown_labels, unknown_values
from rulec.ir.policy import Policy, RuleFile, as_policy
from rulec.ir.rules import RuleList
from rulec.ir.steps import Collect

if TYPE_CHECKING:
    from rulec.data.source import Source


def check_rules(
    model: RuleFile,
    text: str,
    source: "Source | None" = None,
    target: str | None = None,
    budget: int = BUDGET,
    *,
    gaps: bool = False,
    overlaps: bool = False,
) -> list[Diagnostic]:
    """The faults of a rule file, from top to bottom. `model` was parsed from `text`."""
    policy = as_policy(model)
    faults = [*unknown_labels(policy, text), *long_numbers(policy)]
    if isinstance(model, RuleList):
        faults = [
            *logical_faults(model, budget),
            *unknown_values(model.written, policy.columns, text, model.header.inputs),
            *faults,
        ]
    else:
        faults += long_results(policy)
    if isinstance(model, Policy) or model.version > 1:
        faults += unused_names(policy)
    if isinstance(model, Policy) or gaps or overlaps or model.header.monotone:
        around, unmeetable = surroundings_of(policy, budget)
        faults += [*unmeetable, *(listing_faults(around, text, budget) if isinstance(model, Policy) else ())]
        faults += _coverage(around, budget, gaps, overlaps) if gaps or overlaps else ()
        faults += monotone_faults(around, budget)
    if source is not None:
        from rulec.analysis.data_checks import data_faults

        dead = [fault.span for fault in faults if fault.severity == "error"]
        faults += data_faults(policy, source, target, dead)
    return sorted(faults, key=lambda fault: fault.span.start)


def _coverage(around: Surroundings, budget: int, gaps: bool, overlaps: bool) -> Iterator[Diagnostic]:
    for name, listing in around.policy.listings.items():
        if not isinstance(listing, Collect):
            model = list_of(listing.branches, around.columns, listing.written)
            yield from coverage_faults(name, model, around, budget, gaps=gaps, overlaps=overlaps)
