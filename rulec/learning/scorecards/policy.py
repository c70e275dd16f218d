"""A scorecard as a rule file: the score, its odds, and a decision at the cut-off."""

import math
from collections.abc import Collection
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from rulec.analysis.monotone import computed_from
from rulec.data.dataset import Dataset
from rulec.data.estimators import unused_name
from rulec.data.table import Rows, Table
from rulec.engine.interpreter import run_policy
from rulec.engine.steps import Computed
from rulec.errors import RulecError
from rulec.ir.conditions import Bound, Interval
from rulec.ir.formulas import Constant, names_in
from rulec.ir.policy import Policy
from rulec.ir.rules import OTHERWISE, Branch, Outcome
from rulec.ir.schema import Trend
from rulec.ir.steps import Decision, Factor, Odds, Score, listings_of, names_read
from rulec.learning import config
from rulec.learning.by_value import card_by_value
from rulec.learning.goal import cut_by_cost, require_two_classes, risks_of, steps_with_best_f1
from rulec.learning.options import LearnOptions
from rulec.learning.plain_types import declaring
from rulec.learning.rules.alerts import rules_to_flag
from rulec.learning.scorecards.learning import learn_factors
from rulec.learning.scorecards.logistic import fit_effects
from rulec.learning.scorecards.reasons import with_reasons
from rulec.learning.screening import passing_columns
from rulec.metrics.bands import Bands
from rulec.metrics.rule_records import measured_outcomes

_READING_GUIDE = (
    " Each factor adds the points of its first line that holds. More points mean less risk.",
    " A test on a missing value never holds, except `is missing`.",
    " A row's reasons are the lines on which it falls furthest short of their factor's average.",
)
# What the last of those says in a card that was learned with no averages.
_FROM_THE_BEST = " A row's reasons are the factors on which it falls furthest short of the best line."
# A score must have a factor.
_NO_FACTOR = Factor(name="No factor was found", branches=(Branch(OTHERWISE, (), (Constant(0.0),)),))


def fit_scorecard(
    dataset: Dataset,
    rows: Rows,
    options: LearnOptions,
    jobs: int,
    kept: Policy | None = None,
    hidden: Collection[str] = (),
) -> Policy:
    """All that the `kept` policy says stays. No new factor tests a `hidden` column."""
    require_two_classes(dataset, "--model scorecard")
    policy, known = kept or Policy(header=dataset.header, parts=()), dataset.take(rows)
    score = policy.scorecard or _empty_score(policy, dataset, options)
    odds = score.odds
    assert odds is not None
    given = points_of(policy, known.table) if score.factors else np.zeros(len(known))
    factors, inputs, trends = learn_factors(
        known.without({*hidden, *passing_columns(dataset)}),
        -given / odds.per_log_odds,
        -odds.per_log_odds,
        options.limits._replace(max_total_conditions=_room(policy, options)),
        [each.name for each in score.factors],
        np.random.default_rng(options.seed),
        jobs,
    )
    given_factors = (replace(each, keep=True) for each in score.factors if not _is_placeholder(each))
    score = replace(score, factors=(*given_factors, *factors) or (_NO_FACTOR,))
    declared = {each.name: each for each in policy.header.inputs}
    header = policy.header.model_copy(
        update={
            "inputs": (*declared.values(), *(each for each in inputs if each.name not in policy.columns)),
            "monotone": (*policy.header.monotone, *(each for each in trends if _holds(each, policy, dataset))),
        }
    )
    policy = with_score(replace(policy, header=declaring(header, dataset, ranks=True)), score).with_inline(
        dataset.inline
    )
    points = points_of(policy, known.table)
    score = replace(with_reasons(policy, known), base=fitted_base(odds, points, known))
    return _with_guide(_with_cut_off(with_score(policy, score), score.base + points, known, options))


def _holds(trend: Trend, kept: Policy, dataset: Dataset) -> bool:
    """Whether a direction of the new factors is sure to be that of the whole score."""
    others = {name for each in dataset.inline for name in (each.name, *names_in(each.formula))}
    others.update(names_read(kept.scorecard) if kept.scorecard else ())
    return trend.column not in others and not computed_from(kept, trend.column)


def _is_placeholder(factor: Factor) -> bool:
    return (factor.name, factor.points) == (_NO_FACTOR.name, _NO_FACTOR.points)


def _empty_score(policy: Policy, dataset: Dataset, options: LearnOptions) -> Score:
    usual, good = config.Scorecard, dataset.classes[1 - dataset.positive_class]
    at = usual.odds_at if options.odds_at is None else options.odds_at
    odds = Odds(options.odds or usual.odds, good, at, options.doubled_by or usual.doubled_by)
    taken = [dataset.target, *dataset.table.columns, *policy.columns, *(part.name for part in policy.parts)]
    return Score(name=unused_name("points", taken), base=0.0, factors=(), odds=odds)


def _room(policy: Policy, options: LearnOptions) -> int:
    """The conditions that new factors may have."""
    cut_off = int(not decides_by_score(policy))
    if options.max_total_conditions is None:
        page = round(config.Scorecard.page / min(options.simplicity or 1, 1)) - cut_off
        # A long policy does not crowd the factors out.
        return max(page - policy.size, page // 2)
    if options.max_total_conditions <= (used := policy.size + cut_off):
        what = "what is kept" if policy.size else "the cut-off"
        raise RulecError(f"--max-total-conditions counts {what} too, so it must be above {used}.")
    return options.max_total_conditions - used


def with_guide_renewed(policy: Policy) -> Policy:
    comments = {
        key: tuple(_READING_GUIDE[-1] if line == _FROM_THE_BEST else line for line in lines)
        for key, lines in policy.written.comments.items()
    }
    return replace(policy, written=replace(policy.written, comments=comments))


def _with_guide(policy: Policy) -> Policy:
    policy = with_guide_renewed(policy)
    has_guide = set(_READING_GUIDE) <= set(policy.written.comments.get(("rulec",), ()))
    return policy if has_guide else policy.with_heading(*_READING_GUIDE)


def points_of(policy: Policy, table: Table) -> NDArray[np.float64]:
    """What the factors add to the base."""
    score = policy.scorecard
    assert score is not None
    return np.asarray(run_policy(policy, table).table.columns[score.name].values - score.base)


def fitted_base(odds: Odds, points: NDArray[np.float64], dataset: Dataset) -> float:
    """The whole number at which the odds expect as many bad rows as there are."""
    risks, weights = risks_of(dataset, 1 - dataset.classes.index(odds.of)), dataset.row_weights()
    offset = (points.mean() - points) / odds.per_log_odds
    (intercept,) = fit_effects(np.zeros((len(points), 1), np.int32), 1, risks, weights / weights.mean(), offset)
    return float(round(odds.even - points.mean() - intercept * odds.per_log_odds))


def with_score(policy: Policy, score: Score) -> Policy:
    """In place of the one that states odds, or else just above the main list."""
    old, parts = policy.scorecard, list(policy.parts)
    at = next((at for at, part in enumerate(parts) if part is (old or policy.main_list)), len(parts))
    parts[at : at + (old is not None)] = [score]
    return replace(policy, parts=tuple(parts))


def decides_by_score(policy: Policy) -> bool:
    score, decision = policy.scorecard, policy.main_list
    return bool(score and decision and {score.name, *computed_from(policy, score.name)} & set(names_read(decision)))


def _with_cut_off(policy: Policy, scores: NDArray[np.float64], dataset: Dataset, options: LearnOptions) -> Policy:
    """Below any rules that the main list has, unless those test the score already."""
    score = policy.scorecard
    assert score and score.odds
    if decides_by_score(policy):
        return policy
    if options.alert_rate:
        below = _cut_by_share(policy, scores, dataset, options.alert_rate)
    elif not dataset.costs and not options.balanced:
        below = _cut_by_f1(policy, scores, dataset)
    else:
        risk = min(max(cut_by_cost(dataset, options.balanced), 1e-9), 1 - 1e-9)
        below = math.ceil(score.odds.even - score.odds.per_log_odds * math.log(risk / (1 - risk)))
    test = Interval(column=score.name, high=Bound(value=float(below), inclusive=False))
    if dataset.value is not None:
        weights, (flagged, left) = dataset.row_weights() / dataset.row_weights().sum(), _above_cut_off(policy, dataset)
        # With neither a rate nor costs, as many rows are flagged as the points would flag.
        share = options.alert_rate - weights @ flagged if options.alert_rate else weights @ (left & (scores < below))
        by_cost = dataset.costs and not options.alert_rate
        policy, test = card_by_value(policy, dataset, scores, left, None if by_cost else float(share))
    kept = [replace(each, keep=True) for each in (policy.rules if policy.main_list else ())]
    name = unused_name("cut_off", [each.name for each in kept])
    cut_off = Branch.giving(Outcome(label=dataset.classes[dataset.positive_class]), name, ((test,),))
    new = policy.with_branches([*kept, cut_off, Branch.giving(Outcome(label=score.odds.of))])
    # Under a score, a list with no heading would look like one more factor.
    parts = (replace(each, named=True) if isinstance(each, Decision) else each for each in new.parts)
    return replace(new, parts=tuple(parts))


def _above_cut_off(policy: Policy, dataset: Dataset) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """The rows that kept rules flag, and those that they leave to the cut-off."""
    if not (decision := policy.main_list):
        return np.zeros(len(dataset), np.bool_), np.ones(len(dataset), np.bool_)
    result = run_policy(policy, dataset.table)
    left = result.fired[decision.name] == len(decision.branches) - 1
    return ~left & (result.labels() == dataset.classes[dataset.positive_class]), left


def _cut_by_share(policy: Policy, scores: NDArray[np.float64], dataset: Dataset, alert_rate: float) -> int:
    """The rows that kept rules flag count towards the rate."""
    weights, (flagged, left) = dataset.row_weights() / dataset.row_weights().sum(), _above_cut_off(policy, dataset)
    levels, places = np.unique(np.floor(scores), return_inverse=True)
    shares = np.bincount(places, weights * left).astype(np.float64)
    return int(levels[rules_to_flag(shares, alert_rate - weights[flagged].sum())])


def _cut_by_f1(policy: Policy, scores: NDArray[np.float64], dataset: Dataset) -> int:
    """The rows that kept rules flag count as the riskiest, and those that they pass as the safest."""
    weights, (flagged, left) = dataset.row_weights(), _above_cut_off(policy, dataset)
    levels, places = np.unique(np.floor(scores), return_inverse=True)
    if len(levels) == 1:
        return int(levels[0])
    places = np.where(left, places, np.where(flagged, 0, len(levels) - 1))
    amounts = (weights * risks_of(dataset, dataset.positive_class), weights)
    bad, rows = (np.bincount(places, each, len(levels)).astype(np.float64) for each in amounts)
    return int(levels[steps_with_best_f1(bad / rows.clip(1e-300), rows)])


def _counted(policy: Policy, result: Computed) -> Score:
    score, hits, factors = policy.scorecard, result.hits(), []
    assert score is not None
    for name, factor in zip(listings_of(score), score.factors, strict=True):
        lines = tuple(replace(each, rows=hits[name][each.name]) for each in factor.branches)
        factors.append(replace(factor, branches=lines))
    scores = result.table.columns[score.name].values[result.valid]
    bands = tuple(zip(*(each.tolist() for each in Bands.of(scores)), strict=True))
    return replace(score, factors=tuple(factors), average=round(float(scores.mean()), 1) + 0.0, bands=bands)


def with_counts(policy: Policy, dataset: Dataset, *, by_line: bool = True) -> Policy:
    """With the rows of each line and band of the score, and the true classes of those that each main rule decides."""
    result = run_policy(policy, dataset.table)
    policy = with_score(policy, _counted(policy, result)) if by_line else policy
    if not policy.is_labelled:
        return policy
    fired = result.fired[policy.labelled_list.name]
    measured = measured_outcomes(policy.outcomes, dataset, fired)
    return policy.with_outcomes(Outcome(label=each.label, counts=each.counts or None) for each in measured)
