"""Learns around a file: its rules stay first, and only its main list or its scorecard grows."""

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulec.data.dataset import Dataset
from rulec.data.source import Source
from rulec.data.table import Rows
from rulec.engine.interpreter import decide
from rulec.errors import RulecError, quoted
from rulec.ir.policy import Policy
from rulec.ir.rules import Branch, Outcome, unused_rule_names
from rulec.ir.schema import Label
from rulec.ir.steps import columns_written, conditions_of, names_read
from rulec.learning.by_value import labelled, value_copies
from rulec.learning.goal import Goal, is_ranking, require_two_classes
from rulec.learning.learner import Learner
from rulec.learning.methods import Fit, fit_rules
from rulec.learning.options import LearnOptions, flag
from rulec.learning.refit.kept_data import computed_source, read_known, unusable_columns, with_other_columns
from rulec.learning.refit.rule_statistics import RuleStatistics, remeasured
from rulec.learning.scorecards.policy import decides_by_score, fit_scorecard
from rulec.learning.training_data import read_for_learning, read_like, written_out


def kept_rules_learner(
    kept: Policy, data: Any, given: Mapping[str, Any], opened: Callable[[Any], Source]
) -> "KeptRulesLearner":
    """For `learn --keep`: all of the list's rules become `keep` rules, and its `otherwise` is learned anew.

    The other arguments are those of `read_for_learning`.
    """
    options, held_out = LearnOptions.with_validation_data(given)
    for name, used in (
        ("max_rules", len(kept.rules)),
        ("max_total_conditions", sum(each.size for each in conditions_of(kept.labelled_list))),
    ):
        if most := getattr(options, name):
            if most <= used:
                raise RulecError(f"{flag(name)} counts the kept rules too, so it must be above {used}.")
            options = options.model_copy(update={name: most - used})
    if kept.ranks is not None and options.learner == "pooled" and options.goal is None:
        options = options.model_copy(update={"goal": "rank"})
    if options.learner == "pooled" and options.value is None and value_copies(kept):
        options = options.model_copy(update={"value": kept.header.value})
    header, known, source = read_known(kept, kept.tested_columns, written_out(opened(data), options), options)
    fixed = replace(kept, header=header).with_branches(
        [*(replace(rule, keep=True) for rule in kept.rules), kept.branches[-1]]
    )
    validation = None if held_out is None else opened(held_out)
    return KeptRulesLearner(fixed, source, known, options, validation)


class KeptRulesLearner(Learner):
    """Each list that it learns starts with the fixed rules."""

    def __init__(
        self,
        fixed: Policy,
        source: Source,
        known: Dataset,
        options: LearnOptions,
        validation: Source | None = None,
        taken: Collection[str] = (),
    ) -> None:
        """`known` has the same rows as the source, with just the columns that the fixed rules test.

        No new rule gets a name in `taken`.
        """
        self._taken = {*fixed.names, *taken}
        dataset, hidden = with_other_columns(known, fixed.header, source, options, fixed.ranks)
        held_out = None if validation is None else read_like(validation, dataset, options)
        super().__init__(dataset, options, held_out)
        self._hidden = hidden
        # What the file computes is in the dataset already, so here those columns are inputs.
        computed = (each for each in fixed.tested_columns if each.name not in {own.name for own in fixed.header.inputs})
        inputs = {each.name: each for each in (*fixed.header.inputs, *computed)}
        header = fixed.header.model_copy(update={"inputs": tuple(inputs.values()), "costs": dataset.costs})
        alone = (Branch.giving(each.facts, each.name, each.precondition, each.keep) for each in fixed.branches)
        self.kept, self._fixed = fixed, replace(Policy.of_list(header, alone, fixed.ranks), written=fixed.written)
        self._left = self._left_of(dataset)
        self._pruning_left = (
            held_out.take(self._left_of(held_out)) if held_out and options.prunes_on_validation else None
        )
        self.statistics = RuleStatistics(dataset, fixed)

    def with_facts(self, model: Policy) -> Policy:
        return self._measured(super().with_facts(model), self.dataset)

    def _measured(self, model: Policy, dataset: Dataset) -> Policy:
        """New rules keep their own estimates, unless those must fall in with a ladder's to obey its trends."""
        measured = remeasured(model, RuleStatistics(dataset, model), model.outcomes[-1].probability is not None)
        if self._is_ladder and model.header.monotone:
            return measured
        fixed = len(self._fixed.rules)
        return model.with_outcomes([*measured.outcomes[:fixed], *model.outcomes[fixed:]])

    @property
    def _is_ladder(self) -> bool:
        return bool(self._fixed.ranks is not None and self._fixed.rules and self._fixed.outcomes[-1].probability)

    def fit(self, rows: Rows, jobs: int, goal: Goal | None = None) -> Policy:
        left = np.arange(len(self._left))[rows]
        left = left[self._left[left]]
        if not len(left):
            return self._fixed
        goal = goal or self._goal(rows)
        fit = Fit(self.lasting(rows), left, self._options_for(rows), jobs, self._pruning_left, ranks=is_ranking(goal))
        joined = _joined(self._fixed, self._below_fixed(fit), self._taken)
        # The fixed rules need probabilities too, or they would rank by their labels.
        return joined if joined.ranks is None else self._measured(joined, self.dataset.take(rows))

    def _below_fixed(self, fit: Fit) -> Policy:
        """A ladder has its cut-off. With no rate or costs to move that, new rules only divide up its `otherwise`."""
        if not (fit.ranks and self._is_ladder) or fit.options.alert_rate or fit.options.balanced or fit.dataset.costs:
            return fit_rules(fit)
        learned = fit_rules(fit._replace(dataset=replace(fit.dataset, value=None)))
        return learned.with_branches(labelled(each, self._fixed.outcomes[-1].label) for each in learned.branches)

    def _options_for(self, rows: Rows) -> LearnOptions:
        """The rows that the fixed rules flag count towards the alert rate."""
        if not self.options.alert_rate:
            return self.options
        dataset, left = self.dataset.take(rows), self._left[rows]
        labels = dataset.encode([outcome.label for outcome in self._fixed.outcomes])[decide(self._fixed, dataset.table)]
        weights = dataset.row_weights()
        unspent = self.options.alert_rate * weights.sum() - weights[~left & (labels == dataset.positive_class)].sum()
        return self.options.model_copy(update={"alert_rate": float(np.clip(unspent / weights[left].sum(), 1e-9, 1))})

    def _left_of(self, dataset: Dataset) -> NDArray[np.bool_]:
        left: NDArray[np.bool_] = decide(self._fixed, dataset.table) == len(self._fixed.rules)
        return left


def _joined(fixed: Policy, learned: Policy, taken: set[str]) -> Policy:
    # A ladder's rule for unknown values may repeat what a fixed one has taken already.
    names, above = unused_rule_names(taken), {term for rule in fixed.rules for term in rule.precondition}
    left = ((rule, tuple(term for term in rule.precondition if term not in above)) for rule in learned.rules)
    rules = (*fixed.rules, *(replace(rule, name=next(names), precondition=terms) for rule, terms in left if terms))

    inputs = {column.name: column for column in fixed.header.inputs}
    for column in learned.header.inputs:
        own = inputs.setdefault(column.name, column)
        if own.values and own.type != "ordered":
            inputs[column.name] = own.model_copy(update={"values": tuple(dict.fromkeys(own.values + column.values))})
    target = fixed.header.target
    if target and target.classes:
        classes = tuple(dict.fromkeys((*target.classes, *_named_classes(learned))))
        target = target.model_copy(update={"classes": classes})
    joined = fixed.with_header(inputs=tuple(inputs.values()), target=target).with_branches(
        [*rules, learned.branches[-1]]
    )
    return joined if learned.ranks is None else replace(joined, ranks=learned.ranks)


def _named_classes(model: Policy) -> Iterator[Label]:
    for outcome in model.outcomes:
        yield from (outcome.label, *(label for label, _ in outcome.probability or ()))


class ScorecardLearner(Learner):
    def __init__(self, policy: Policy, data: Any, given: Mapping[str, Any], opened: Callable[[Any], Source]) -> None:
        """The last three are as for `read_for_learning`."""
        options, held_out = LearnOptions.with_validation_data(given)
        _require_agreement(policy, options)
        header, known, source = read_known(policy, policy.used_inputs, written_out(opened(data), options), options)
        dataset, hidden = with_other_columns(known, header, source, options, policy.positive)
        validation = None if held_out is None else read_like(opened(held_out), dataset, options)
        super().__init__(dataset, options, validation)
        require_two_classes(dataset, "--model scorecard")
        if policy.positive not in (None, dataset.classes[dataset.positive_class]):
            raise RulecError(f"The file after --keep ranks by {quoted(policy.positive)}, so leave out --positive.")
        self.kept = self._policy = replace(policy, header=header.model_copy(update={"costs": dataset.costs}))
        self._hidden = {*hidden, *_spoken_for(policy)}

    def fit(self, rows: Rows, jobs: int, goal: Goal | None = None) -> Policy:
        hidden = self.dataset.table.columns.keys() - self.lasting(rows).table.columns.keys()
        return fit_scorecard(self.dataset, rows, self.options, jobs, self._policy, hidden)


def _require_agreement(policy: Policy, options: LearnOptions) -> None:
    if not ((score := policy.scorecard) and score.odds):
        return
    for name in sorted({"odds", "odds_at", "doubled_by"} & options.given.keys()):
        raise RulecError(f"The score after --keep states its own odds, so leave out {flag(name)}.")
    if score.odds.doubled_by < 0 or policy.positive == score.odds.of:
        raise RulecError("Learned factors give more points for less risk. The odds after --keep must say the same.")
    if (options.alert_rate or options.value) and decides_by_score(policy):
        name = flag("alert_rate" if options.alert_rate else "value")
        raise RulecError(f"The file after --keep has a cut-off. Delete that rule, or leave out {name}.")


def _spoken_for(policy: Policy) -> set[str]:
    """The columns that a kept factor has to itself, and those that are computed too late for a factor to test."""
    if not (score := policy.scorecard):
        return set()
    later = policy.steps[policy.steps.index(score) :]
    alone = (set(names_read(replace(score, factors=(each,)))) for each in score.factors)
    return {name for each in alone if len(each) == 1 for name in each} | {
        column.name for step in later for column in columns_written(step)
    }


def learner_around(policy: Policy, data: Any, given: Mapping[str, Any], opened: Callable[[Any], Source]) -> Learner:
    """For `learn --keep`. What the file computes is offered beside the table's columns."""
    options = LearnOptions.with_validation_data(given)[0]
    if not options.writes_rules:
        raise RulecError("--keep puts a policy above learned rules, so it needs --model rules or scorecard.")
    if policy.scorecard and options.model == "rules":
        raise RulecError("The file after --keep is a scorecard, so it needs --model scorecard.")
    if policy.header.monotone and (options.goal == "accuracy" or options.method == "classic"):
        raise RulecError("The file after --keep has `monotone` lines, which only --goal rank can follow.")
    require_one_output(policy, "--keep")
    source = computed_source(policy, opened(data), every_input=True)
    if options.ordered or options.markers:
        named = {*map(source.find, options.ordered), *options.markers_in(source)[1]}
        for name in sorted(named & source.typed.keys()):
            raise RulecError(f"The rules after --keep declare {quoted(name)}. State its order and its markers there.")

    def computed(each: Any) -> Source:
        return source if each is data else computed_source(policy, opened(each), every_input=True)

    target = options.target or (policy.header.target.name if policy.header.target else source.names[-1])
    given = {
        **given,
        "ignore": (*options.ignore, *(name for name in unusable_columns(policy, source) if name != target)),
    }
    if policy.main_list is None and target in {*policy.columns, *policy.outputs}:
        raise RulecError(f"The rules after --keep define {quoted(target)}, so a learned list cannot take that name.")
    if options.model == "scorecard":
        return ScorecardLearner(policy, data, given, computed)
    if policy.main_list:
        return kept_rules_learner(policy, data, given, computed)
    if declared := policy.header.target:
        otherwise = Branch.giving(Outcome(label=declared.classes[0] if declared.classes else 0.0))
        learner: Learner = kept_rules_learner(
            Policy.of_list(policy.header, [otherwise], policy.ranks), data, given, computed
        )
    else:
        markers = (*policy.header.missing, *options.missing_values)
        learner = Learner(*read_for_learning(data, {**given, "missing_values": markers}, computed))
    learner.kept = policy
    return learner


def require_one_output(policy: Policy, options: str) -> None:
    if (decision := policy.main_list) and len(decision.outputs) > 1:
        raise RulecError(
            f"With {options}, rules are judged by {quoted(policy.main)} alone, and their list has other outputs too. "
            "Give those a `decide` of their own."
        )
