"""One short function for each method of learning, each of which calls its stages in order."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Literal, NamedTuple, assert_never

import numpy as np
from numpy.typing import NDArray

from rulec.data.dataset import Dataset
from rulec.data.table import Rows
from rulec.errors import RulecError
from rulec.ir.models import AnyModel
from rulec.ir.policy import Policy
from rulec.ir.trees import Tree
from rulec.learning import config
from rulec.learning.binning import Binned, Codes, bin_like, bin_table
from rulec.learning.by_value import ladder_by_value
from rulec.learning.goal import cut_by_cost, risks_of, steps_with_best_f1
from rulec.learning.neighbours import fit_knn
from rulec.learning.options import LearnOptions, flag
from rulec.learning.plain_types import in_own_types, in_plain_types
from rulec.learning.probabilities import rounded_probability, with_probabilities
from rulec.learning.rules.alerts import rules_to_flag
from rulec.learning.rules.bin_tests import FoundList
from rulec.learning.rules.classic import leaf_rules, rules_of_leaves, sorted_by_accuracy
from rulec.learning.rules.coverage import deciders_of
from rulec.learning.rules.ladder import Ladder, search_ladder
from rulec.learning.rules.ladder_columns import ladder_rows
from rulec.learning.rules.pooled import search_pooled
from rulec.learning.rules.pruning import prune_rules
from rulec.learning.rules.regression import search_regression
from rulec.learning.rules.rule_list import input_of, ranking_list, rule_list
from rulec.learning.sample import Sample, sample_of, unpriced_sample
from rulec.learning.sampling import stratified_share
from rulec.learning.scorecards.policy import fit_scorecard
from rulec.learning.trees.criteria import CRITERIA
from rulec.learning.trees.forest import GrownForest, grow_forest
from rulec.learning.trees.settings import criterion_of, most_cuts, pruned_tree, tree_settings
from rulec.learning.trees.to_model import tree_model
from rulec.progress import report_stage

# Given the real rows' bins: the class probabilities, or the number, for each synthetic row of bins.
OutsideTeacher = Callable[[Binned, Codes], NDArray[np.float64]]


class Fit(NamedTuple):
    """What one fit is given."""

    dataset: Dataset
    # The rows to learn from.
    rows: Rows
    options: LearnOptions
    jobs: int
    # The rows to prune on, where the user gave a table for that.
    pruning: Dataset | None = None
    # Answers for the synthetic rows of the pooled method, in place of its own teacher.
    teacher: OutsideTeacher | None = None
    # Whether the pooled method should rank.
    ranks: bool = False


def fit_model(fit: Fit) -> AnyModel:
    match fit.options.model:
        case "rules":
            return fit_rules(fit)
        case "scorecard":
            return fit_scorecard(fit.dataset, fit.rows, fit.options, fit.jobs)
        case "tree":
            return fit_tree(fit)
        case "bagging" | "forest":
            return fit_forest(fit).model
        case "knn":
            return fit_knn(fit.dataset.take(fit.rows), fit.options)
        case _:
            assert_never(fit.options.model)


def fit_rules(fit: Fit) -> Policy:
    plain = fit._replace(dataset=in_plain_types(fit.dataset), pruning=fit.pruning and in_plain_types(fit.pruning))
    model = in_own_types(_plain_rules(plain), fit.dataset)
    return model if fit.dataset.value is None or model.ranks is None else _by_value(fit, model)


def _by_value(fit: Fit, ladder: Policy) -> Policy:
    """The copies of rules count towards the user's limits. So a ladder that leaves them no room is learned again."""
    options, wanted = fit.options, fit.options.limits
    while True:
        model = ladder_by_value(ladder, fit.dataset.take(fit.rows), options.alert_rate)
        (sizes, own), tighter = (_sizes(model), _sizes(ladder)), {}
        for name, size in sizes.items():
            if (most := getattr(wanted, name)) and size > most:
                tighter[name] = min(own[name], getattr(options, name)) * most // size
        if not tighter:
            return model
        if not all(tighter.values()):
            raise RulecError(f"{flag(min(tighter, key=tighter.__getitem__))} leaves no room for the tests of --value.")
        options = options.model_copy(update=tighter)
        ladder = fit_rules(fit._replace(options=options, dataset=replace(fit.dataset, value=None)))


def _sizes(model: Policy) -> dict[str, int]:
    sizes = [sum(each.size for each in rule.conditions) for rule in model.rules]
    return {"max_rules": len(sizes), "max_conditions": max(sizes, default=0), "max_total_conditions": sum(sizes)}


def _plain_rules(fit: Fit) -> Policy:
    dataset, rng = fit.dataset, np.random.default_rng(fit.options.seed)
    weighed = dataset.labels[fit.rows][dataset.row_weights(rows=fit.rows) > 0]
    has_work = dataset.table.columns or fit.options.value
    if fit.ranks and fit.options.method != "classic" and has_work and len(np.unique(weighed)) == 2:
        return _ladder(fit, rng)
    sample = _bin_rows(fit)
    if dataset.classes and (not sample.binned.features or len(np.unique(sample.labels[sample.weights > 0])) < 2):
        return rule_list([], sample.best_constant(), (), dataset.header)
    return (classic_rules if fit.options.method == "classic" else _pooled_rules)(fit, sample, rng)


def _ladder(fit: Fit, rng: np.random.Generator) -> Policy:
    dataset, options, positive = fit.dataset, fit.options, fit.dataset.positive_class
    report_stage("Training the teacher")
    if rows := ladder_rows(dataset, fit.rows, options.limits, options.alert_rate, rng, fit.jobs):
        ladder = search_ladder(rows.sample, rows.teacher, options.limits, options.alert_rate, rng, fit.jobs)
    else:
        rate = np.average(risks_of(dataset, positive)[fit.rows], weights=dataset.row_weights(rows=fit.rows))
        ladder = Ladder([], np.array([rate]), np.ones(1), [])
    features = rows.sample.binned.features if rows else ()
    model = ranking_list(ladder, _flagged(ladder, dataset, options), positive, features, dataset.header)
    used = {each.name for each in model.header.inputs}
    inputs = tuple(input_of(each) for each in (rows.as_met if rows else ()) if each.name in used)
    # A `monotone` line can only name a column.
    unnamed = {each.name for each in dataset.inline}
    trends = tuple(each for each in model.header.monotone if each.column not in unnamed)
    return model.with_header(inputs=inputs, monotone=trends)


def _flagged(ladder: Ladder, dataset: Dataset, options: LearnOptions) -> int:
    """How many rules from the top get the positive label."""
    if options.alert_rate:
        return rules_to_flag(ladder.shares, options.alert_rate)
    if ladder.rules and not (dataset.costs or options.balanced):
        return steps_with_best_f1(ladder.rates, ladder.shares)
    cut = cut_by_cost(dataset, options.balanced)
    return sum(rounded_probability(rate) > cut for rate in ladder.rates.tolist())


def _pooled_rules(fit: Fit, sample: Sample, rng: np.random.Generator) -> Policy:
    options, header = fit.options, fit.dataset.header
    oracle = partial(fit.teacher, sample.binned) if fit.teacher else None
    if header.is_regression:
        return search_regression(sample, header, options.limits, rng, fit.jobs, oracle)
    found = search_pooled(sample, options.limits, CRITERIA[criterion_of(options)], rng, fit.jobs, oracle)
    return _class_list(fit, sample, found, rounded=True)


def classic_rules(fit: Fit, sample: Sample, rng: np.random.Generator) -> Policy:
    """The pipeline that defines rulec. The pooled method takes its rules from many trees, and searches for the list."""
    report_stage("Growing a tree and pruning its rules")
    growing, validation = _hold_out(fit, sample, rng)
    tree = pruned_tree(fit.dataset.feature_costs, fit.options, growing, validation, fit.jobs)
    if fit.dataset.header.is_regression:
        return leaf_rules(tree, growing.followed_by(validation), fit.dataset.header)
    rules = rules_of_leaves(tree, growing)
    pruned = prune_rules(rules, validation or growing, pessimistic=validation is None)
    ordered = sorted_by_accuracy(pruned, growing, validation)
    return _class_list(fit, sample, ordered, rounded=False)


def _class_list(fit: Fit, sample: Sample, found: FoundList, *, rounded: bool) -> Policy:
    model = rule_list(found.rules, found.default, sample.binned.features, fit.dataset.header, rounded=rounded)
    rows = unpriced_sample(fit.dataset, sample.binned, fit.rows)
    return with_probabilities(model, deciders_of(found.rules, sample.binned), rows, found.unseen)


def fit_tree(fit: Fit) -> Tree:
    dataset, options = fit.dataset, fit.options
    growing, validation = _hold_out(fit, _bin_rows(fit), np.random.default_rng(options.seed))
    report_stage("Growing a tree")
    tree = pruned_tree(dataset.feature_costs, options, growing, validation, fit.jobs)
    criterion = criterion_of(options) if dataset.classes else "squared-error"
    return tree_model(tree, growing, growing.followed_by(validation), dataset.header, criterion, dataset.feature_costs)


def fit_forest(fit: Fit) -> GrownForest:
    options, sample = fit.options, _bin_rows(fit)
    shape = tree_settings(options, sample), options.trees or config.Trees.ensemble_size
    kind: Literal["bagging", "forest"] = "bagging" if options.model == "bagging" else "forest"
    return grow_forest(sample, fit.dataset.header, kind, *shape, np.random.default_rng(options.seed), fit.jobs)


def _bin_rows(fit: Fit) -> Sample:
    report_stage("Sorting values into bins")
    by_width = config.Regression.bins_by_width if fit.options.learner == "pooled" and not fit.dataset.classes else 0
    binned = bin_table(fit.dataset.table, fit.rows, fit.jobs, most_cuts(fit.options, len(fit.dataset)), by_width)
    return sample_of(fit.dataset, binned, fit.options.balanced, fit.rows)


def _hold_out(fit: Fit, sample: Sample, rng: np.random.Generator) -> tuple[Sample, Sample | None]:
    """The rows to grow on, and any to prune on."""
    if not fit.options.prunes_on_validation:
        return sample, None
    if fit.pruning:
        return sample, sample_of(fit.pruning, bin_like(sample.binned.features, fit.pruning.table), fit.options.balanced)
    held = stratified_share(sample.labels, fit.options.validation or config.HoldOut.pruning_share, rng, sample.groups)
    return (sample.take(~held), sample.take(held)) if held.any() else (sample, None)
