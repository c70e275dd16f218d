"""Fits the main list of a file to a budget of alerts: its rules, a ladder's labels, or a card's cut-off."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from rulec.analysis.diagnostics import named
from rulec.analysis.monotone import computed_from
from rulec.data.dataset import Dataset
from rulec.data.estimators import unused_name
from rulec.data.table import BOOLEANS, Column, Table
from rulec.dsl.dnf import to_dnf
from rulec.engine.first_match import Mask, first_match, meets
from rulec.engine.interpreter import decide, run_policy
from rulec.errors import RulecError
from rulec.ir.conditions import Presence
from rulec.ir.policy import Policy
from rulec.ir.program import FirstMatch
from rulec.ir.rules import Branch, Outcome, columns_tested, unused_rule_names
from rulec.ir.schema import Label
from rulec.ir.steps import Score
from rulec.ir.syntax import Expression, Group, Not
from rulec.learning import config
from rulec.learning.binning import bin_table
from rulec.learning.by_value import ladder_by_value, without_copies
from rulec.learning.goal import risk_sample, risks_of
from rulec.learning.plain_types import in_plain_types
from rulec.learning.refit.alert_search import AlertSearch, Tunable
from rulec.learning.refit.edits import Editor, Floats, takes_blanks
from rulec.learning.refit.keeping import require_one_output
from rulec.learning.refit.wording import ALWAYS, expression_of, with_tests
from rulec.learning.rules.unknowns import is_guard
from rulec.learning.scorecards.policy import decides_by_score
from rulec.learning.teacher.boosting import risk_teacher


@dataclass(frozen=True, eq=False)
class Tuner:
    policy: Policy
    # With all that the file computes, and its positive class settled.
    dataset: Dataset
    # The rows by which edits are chosen. The others only count towards the budget, which takes no answers.
    seen: Mask
    alert_rate: float
    # The columns whose tests stay as they are, and those that may get new ones.
    barred: Collection[str]
    offered: Mapping[str, tuple[int, ...]]

    def tuned(self) -> Policy:
        """The same policy, where it uses its budget or no edit would make better use of it."""
        policy, load = self.policy, self._load(self._flagged)
        self._require_room()
        is_ladder, value = policy.ranks is not None and not policy.scorecard, self.dataset.value
        is_used = config.Tuning.enough * self.alert_rate <= load <= self._budget
        if is_used and not (is_ladder and value != policy.header.value):
            return policy
        if is_ladder:
            return self._ladder() if value is None else self._ladder_by_value()
        return self._list(fewer=load > self._budget)

    @cached_property
    def _budget(self) -> float:
        # Sums of shares carry rounding errors.
        return self.alert_rate * (1 + 1e-9)

    @cached_property
    def _shares(self) -> Floats:
        return np.asarray(self.dataset.row_weights() / self.dataset.row_weights().sum())

    def _load(self, rows: Mask) -> float:
        return float(self._shares @ rows)

    @cached_property
    def _labels(self) -> tuple[Label, Label]:
        """That of a row that passes, then that of an alert."""
        return self.dataset.classes[1 - self.dataset.positive_class], self.dataset.classes[self.dataset.positive_class]

    def _flags(self, rule: Branch) -> bool:
        return rule.facts.label == self._labels[1]

    @cached_property
    def _flagged(self) -> Mask:
        return flagged_by(self.policy, self.dataset)

    def _require_room(self) -> None:
        rules = [each for each in self.policy.rules if each.keep or not self._flags(each)]
        fired = first_match(FirstMatch(tuple(each.precondition for each in rules)), self.dataset.table)
        loads = np.bincount(fired, self._shares, len(rules)).tolist()
        kept = {rule.name: load for rule, load in zip(rules, loads, strict=False) if load and self._flags(rule)}
        if sum(kept.values()) > self._budget:
            raise RulecError(
                f"The `keep` rules alone ({named(list(kept))}) flag {sum(kept.values()):.2%} of the rows, which is "
                f"over --alert-rate {self.alert_rate:g}. Raise that, or take `keep` off a rule."
            )

    def _test(self, rule: Branch) -> Expression:
        return expression_of(rule.precondition, self.policy.labelled_list.written.expressions.get(rule.name))

    def _list(self, fewer: bool) -> Policy:
        policy, is_card = self.policy, decides_by_score(self.policy)
        *rules, default = policy.branches
        tunables = [self._tunable(at, fewer, is_card) for at in range(len(rules))]
        if self._flags(default):
            rest_rule = Tunable(ALWAYS, True, guarded=self._guarded(len(rules)))
            tunables.append(rest_rule._replace(freedom="conditions") if fewer and not is_card else rest_rule)
        tests = self._search(tunables, self._flagged == fewer, 0.0 if fewer else self._load(self._flagged), fewer)
        pairs = [(rule, test) for rule, test in zip(rules, tests, strict=False) if test is not None]
        if self._flags(default) and (rest := tests[-1]) is not None and rest != ALWAYS:
            # The `otherwise` keeps its label, and a new rule passes what would fail its conditions.
            passing = to_dnf(Not(Group(rest)))[0]
            name = next(unused_rule_names(policy.names))
            pairs.append((self._labelled(replace(default, name=name), False), expression_of(passing, None)))
        return with_tests(policy, [*pairs, (default, ALWAYS)])

    def _tunable(self, at: int, fewer: bool, is_card: bool) -> Tunable:
        rule = self.policy.rules[at]
        fixed = Tunable(self._test(rule), self._flags(rule))
        # Where rows pass by default, a rule that passes them is an exemption from every rule below it.
        is_exemption = not (fixed.flags or is_card or self._flags(self.policy.branches[-1]))
        # A wider rule could take rows from one below it that must keep them.
        below = (each for each in self.policy.rules[at:] if each.results != rule.results)
        is_above_kept = any(each.keep or self._guards(each) for each in below)
        if rule.keep or is_exemption or (fixed.flags != fewer and is_above_kept):
            return fixed
        if is_card or not fixed.flags or self._guards(rule):
            return fixed._replace(freedom="thresholds")
        return fixed._replace(freedom="conditions", drop_price=config.Tuning.dropping, guarded=self._guarded(at))

    def _guards(self, rule: Branch) -> set[str]:
        """The columns whose blanks it flags, and which other rules test. Without it, a blank would slip past those."""
        if not (blanks := _blanks_taken(rule)) or not self._flags(rule):
            return set()
        return blanks & columns_tested(other for other in self.policy.rules if other is not rule)

    def _guarded(self, at: int) -> frozenset[str]:
        """The columns whose blanks are flagged above this rule, or get no decision, and those that have none."""
        above = (rule for rule in self.policy.rules[:at] if self._flags(rule))
        names = {name for rule in above if rule.keep or self._guards(rule) for name in _blanks_taken(rule)}
        for each in self.policy.requirements:
            tested = {test.column for term in each.precondition for test in term}
            names |= {name for name in tested if not takes_blanks(each.precondition, name)}
        names |= {column.name for use in self.policy.uses for _, column in use.probabilities}
        return frozenset({*names, *(step.name for step in self.policy.steps if isinstance(step, Score))})

    def _ladder(self) -> Policy:
        """Rules are flagged from the top. Of the one in which the budget ends, a part becomes a rule above it."""
        policy, fired = self.policy, decide(self.policy, self.dataset.table)
        loads = np.bincount(fired, self._shares, len(policy.branches))
        is_fixed = np.array([each.keep or (is_guard(each) and self._flags(each)) for each in policy.branches])
        flags = is_fixed & list(map(self._flags, policy.branches))
        if (spent := float(loads @ flags)) > self._budget:
            raise self._out_of_reach()
        is_within = spent + np.cumsum(loads * ~is_fixed) <= self._budget
        flags |= is_within & ~is_fixed
        flagged = zip(policy.branches, flags.tolist(), strict=True)
        pairs = [(self._labelled(each, flag), self._test(each)) for each, flag in flagged]
        if (spent := float(loads @ flags)) < config.Tuning.enough * self.alert_rate:
            at = int(is_within.argmin())
            rule, test = pairs[at]
            (part,) = self._search(
                [Tunable(test, True, "conditions", 0.0, self._guarded(at))], fired == at, spent, True
            )
            if part is not None:
                name = unused_name(f"{rule.name if rule.precondition else 'rest'}_top", policy.names)
                pairs.insert(at, (replace(self._labelled(rule, True), name=name), part))
        return with_tests(policy, pairs)

    def _ladder_by_value(self) -> Policy:
        """As learning flags it. That aims at the rate from either side, so the aim is lowered until the alerts fit."""
        require_one_output(self.policy, "--alert-rate and --value")
        for share in config.Tuning.aims:
            new = ladder_by_value(without_copies(self.policy), self.dataset, share * self.alert_rate)
            if self._load(flagged_by(new, self.dataset)) <= self._budget:
                return new
        raise self._out_of_reach()

    def _labelled(self, rule: Branch, flags: bool) -> Branch:
        if self._flags(rule) == flags:
            return rule
        if len(rule.results) > 1:
            raise RulecError(
                "To fit --alert-rate, a rule must get another label, and its list has other outputs too. "
                "Give those a `decide` of their own."
            )
        facts = Outcome(label=self._labels[flags], probability=rule.facts.probability)
        return Branch.giving(facts, rule.name, rule.precondition)

    def _search(self, rules: Sequence[Tunable], rows: Mask, spent: float, fewer: bool) -> list[Expression | None]:
        """Only the flags of `rows` can change. `spent` is what the other rows take of the budget."""
        policy, settings, weights = self.policy, config.Tuning, self._shares * self.seen
        gains, movable = self._risks * self._stakes * weights, self.dataset.table.columns.keys() - set(self.barred)
        # Rows that are hardly riskier than the rest are not worth a review, though there is room for them.
        least = 0.0 if fewer else settings.least_lift * gains[rows].sum() / (weights[rows].sum() or 1)
        flagged, cases = rows if fewer else self._flagged, self.seen & (self.dataset.y == self.dataset.positive_class)
        caught = gains[flagged].sum() * min(self.alert_rate / (self._load(flagged) or 1), 1)
        caught = max(caught, gains.sum() * self.alert_rate)
        price = max(settings.edit_price * caught, settings.least_cases * (weights * self._stakes)[cases].mean())
        if (score := policy.scorecard) and decides_by_score(policy):
            movable, least = {score.name, *computed_from(policy, score.name)}, 0.0
            price = settings.cut_off_price * caught
        editor = Editor(self.dataset.table.take(rows), gains[rows], weights[rows], frozenset(movable), self.offered)
        tests = AlertSearch(rules, editor, self._shares[rows], price, fewer).fit(self._budget - spent, least)
        if tests is None:
            raise self._out_of_reach()
        return tests

    def _out_of_reach(self) -> RulecError:
        fixed = [each.name for each in self.policy.rules if self._flags(each) and (each.keep or self._guards(each))]
        why = f" It leaves `keep` rules and rules for missing values alone: {named(fixed)}." if fixed else ""
        only = " In a scorecard it moves only the cut-off." if decides_by_score(self.policy) else ""
        return RulecError(f"refit found no edits that bring the alerts within {self.alert_rate:.2%}.{only}{why}")

    @cached_property
    def _stakes(self) -> Floats | float:
        """A blank counts as the mean, as in learning."""
        if (values := self.dataset.values) is None:
            return 1.0
        stakes, is_blank = self.dataset.stakes, np.isnan(values)
        return np.where(is_blank, self._shares @ stakes / (self._load(~is_blank) or 1), stakes)

    @cached_property
    def _risks(self) -> Floats:
        """A card's own, or else each row's class, smoothed by boosted trees so that no edit follows a few rows."""
        dataset, seen = self.dataset, self.seen
        if decides_by_score(self.policy):
            at = self.policy.classes.index(self._labels[1])
            return run_policy(self.policy, dataset.table).probabilities()[:, at]
        tested = columns_tested(self.policy.rules) - set(self.barred)
        columns = {name: each for name, each in dataset.table.columns.items() if name in {*tested, *self.offered}}
        met = (meets(rule.precondition, dataset.table) for rule in self.policy.rules)
        columns |= {f"\0{at}": Column("boolean", each.astype(np.int32), BOOLEANS) for at, each in enumerate(met)}
        known = in_plain_types(replace(dataset, table=Table(columns, len(dataset))).take(seen))
        risks, share = np.zeros(len(dataset)), config.Tuning.label_share
        risks[seen] = risks_of(known, dataset.positive_class)
        if columns:
            sample = risk_sample(known, bin_table(known.table), slice(None), dataset.positive_class)
            taught = risk_teacher(sample, np.random.default_rng(0)).predict(sample.binned.by_row)
            risks[seen] = share * risks[seen] + (1 - share) * taught
        return risks


def flagged_by(policy: Policy, dataset: Dataset) -> Mask:
    labels = dataset.encode([each.label for each in policy.outcomes])
    return np.asarray(labels[decide(policy, dataset.table)] == dataset.positive_class)


def _blanks_taken(rule: Branch) -> set[str]:
    lone = (term[0] for term in rule.precondition if len(term) == 1)
    return {test.column for test in lone if isinstance(test, Presence) and test.missing}
