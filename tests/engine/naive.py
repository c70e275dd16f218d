"""The meaning of a condition on one clean value, written as plainly as possible."""

from rulec.ir.conditions import Membership, Presence


def truth(condition, value):
    """True, False, or None for unknown. A missing value is None."""
    if isinstance(condition, Presence):
        return (value is None) == condition.missing
    if value is None:
        return True if condition.or_missing else None
    if isinstance(condition, Membership):
        return (value in condition.values) != condition.negated
    low, high = condition.low, condition.high
    above = low is None or value > low.value or (low.inclusive and value == low.value)
    below = high is None or value < high.value or (high.inclusive and value == high.value)
    return above and below


def holds(precondition, row):
    return any(all(truth(condition, row[condition.column]) for condition in term) for term in precondition)
