"""Rules over bins become a rule list over the user's own columns and values."""

from collections.abc import Sequence
from datetime import date

from rulec.ir.conditions import Bound, Condition, Interval, Membership, Presence
from rulec.ir.rules import Outcome, Rule, RuleList
from rulec.ir.schema import Input, Schema, as_date
from rulec.learning import config
from rulec.learning.binning import Feature
from rulec.learning.rules.bin_tests import MISSING_BIT, BinTest, Candidate, listed_bits, run_of, value_bits


def rule_list(candidates: Sequence[Candidate], default: int, features: Sequence[Feature], header: Schema) -> RuleList:
    """`header` holds all but the inputs, which are the features that the rules use."""
    assert header.target is not None
    classes = header.target.classes
    rules = [(each.tests, Outcome(label=classes[each.label], accuracy=round(each.accuracy, 3))) for each in candidates]
    return build_rule_list(rules, Outcome(label=classes[default]), features, header)


def build_rule_list(
    rules: Sequence[tuple[Sequence[BinTest], Outcome]],
    otherwise: Outcome,
    features: Sequence[Feature],
    header: Schema,
    names: Sequence[str] = (),
) -> RuleList:
    """Without `names`, the rules are numbered."""
    built = tuple(
        Rule(
            name=names[at] if names else f"r{at + 1}",
            precondition=(tuple(condition_of(test, features[test.feature]) for test in tests),),
            outcome=outcome,
        )
        for at, (tests, outcome) in enumerate(rules)
    )
    used = sorted({test.feature for tests, _ in rules for test in tests})
    inputs = tuple(_input_of(features[index]) for index in used)
    return RuleList(header=header.model_copy(update={"inputs": inputs}), rules=built, otherwise=otherwise)


def condition_of(test: BinTest, feature: Feature) -> Condition:
    values, or_missing = test.passing & value_bits(feature), bool(test.passing & MISSING_BIT)
    if values in (0, value_bits(feature)):
        return Presence(column=feature.name, missing=not values)
    if feature.is_ordered:
        first, last = run_of(values)
        low = Bound(value=_threshold(feature, first - 1), inclusive=False) if first > 1 else None
        high = Bound(value=_threshold(feature, last), inclusive=True) if last < feature.bins - 1 else None
        return Interval(column=feature.name, low=low, high=high, or_missing=or_missing)
    listed, negated = listed_bits(values, feature)
    named = tuple(category for bin_, category in enumerate(feature.categories, 1) if listed >> bin_ & 1)
    return Membership(column=feature.name, values=named, negated=negated, or_missing=or_missing)


def _threshold(feature: Feature, after_bin: int) -> float | date:
    threshold = feature.threshold_after(after_bin)
    return as_date(threshold) if feature.type == "date" else threshold


def _input_of(feature: Feature) -> Input:
    declared = feature.type == "text" and len(feature.categories) <= config.Length.max_declared
    return Input(name=feature.name, type=feature.type, values=feature.categories if declared else ())
