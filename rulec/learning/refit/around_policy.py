"""`refit` and `learn --keep` for a file of version 2: only its main list changes, or its scorecard."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from rulec.analysis.changes import policy_changes
from rulec.data.source import Source
from rulec.errors import RulecError, quoted
from rulec.ir.policy import Policy, RuleFile, as_policy
from rulec.ir.rules import Outcome, RuleList
from rulec.learning.kept_trends import following_monotone, note_broken_trends
from rulec.learning.learner import Learner
from rulec.learning.options import LearnOptions
from rulec.learning.refit.extension import kept_rules_learner
from rulec.learning.refit.kept_scorecard import ScorecardLearner
from rulec.learning.refit.refitting import refit_rules
from rulec.learning.refit.scorecard_points import refit_scorecard
from rulec.learning.training_data import read_for_learning
from rulec.main_list import computed_source, main_list, unusable_columns, with_main_list


def refit_file(
    model: RuleFile, source: Source, target: str | None, weight: str | None, ignore: Sequence[str] | None, **steps: bool
) -> tuple[RuleFile, dict[str, Any]]:
    """As `refit_rules`."""
    new, summary = _refitted(model, source, target, weight, ignore, steps)
    note_broken_trends(new)
    return new, summary


def _refitted(
    model: RuleFile,
    source: Source,
    target: str | None,
    weight: str | None,
    ignore: Sequence[str] | None,
    steps: Mapping[str, bool],
) -> tuple[RuleFile, dict[str, Any]]:
    if isinstance(model, RuleList):
        if any(each.needs_version_2 for each in model.header.inputs):
            source = computed_source(as_policy(model), source, every_input=True)[0]
        return refit_rules(model, source, target, weight, ignore, **steps)
    if model.scorecard:
        if ignore or any(steps.values()):
            raise RulecError(
                "A scorecard is refitted as it stands, with no --prune, --sort, --extend or --ignore. "
                "To add factors, use rulec learn --model scorecard --keep."
            )
        return refit_scorecard(model, source, target, weight)
    rules = main_list(model)
    if any(steps.values()):
        _require_one_output(model, "--prune, --sort and --extend")
    source = computed_source(model, source, every_input=steps["extend"])[0]
    ignore = [*(ignore or ()), *(unusable_columns(model, source) if steps["extend"] else ())]
    if steps["extend"]:
        held = {each.column for each in model.header.monotone}
        ignore += [name for name in following_monotone(model, held) if name in source.columns]
    rules, summary = refit_rules(rules, source, target, weight, ignore, **steps)
    new = as_policy(with_main_list(model, rules))
    # New facts are not listed as changes, except the probabilities of a ranking.
    return new, summary | {"changes": policy_changes(model, new)}


def learner_around(model: RuleFile, data: Any, given: Mapping[str, Any], opened: Callable[[Any], Source]) -> Learner:
    """For `learn --keep`. What the file computes is offered beside the table's columns."""
    policy, options = as_policy(model), LearnOptions.with_validation_data(given)[0]
    if not options.writes_rules:
        raise RulecError("--keep puts a policy above learned rules, so it needs --model rules or scorecard.")
    if policy.scorecard and options.model == "rules":
        raise RulecError("The file after --keep is a scorecard, so it needs --model scorecard.")
    if policy.header.monotone and (options.goal == "accuracy" or options.method == "classic"):
        raise RulecError("The file after --keep has `monotone` lines, which only --goal rank can follow.")
    if (
        isinstance(model, RuleList)
        and options.model == "rules"
        and not any(each.needs_version_2 for each in model.header.inputs)
    ):
        return kept_rules_learner(model, data, given, opened)
    _require_one_output(policy, "--keep")
    source = computed_source(policy, opened(data), every_input=True)[0]
    if options.ordered or options.markers:
        named = {*map(source.find, options.ordered), *options.markers_in(source)[1]}
        for name in sorted(named & source.typed.keys()):
            raise RulecError(f"The rules after --keep declare {quoted(name)}. State its order and its markers there.")

    def computed(each: Any) -> Source:
        return source if each is data else computed_source(policy, opened(each), every_input=True)[0]

    target = options.target or (policy.header.target.name if policy.header.target else source.names[-1])
    given = {
        **given,
        "ignore": (*options.ignore, *(name for name in unusable_columns(policy, source) if name != target)),
    }
    if isinstance(model, RuleList) and options.model == "rules":
        return kept_rules_learner(model, data, given, computed)
    if policy.main_decision is None and target in {*policy.columns, *policy.outputs}:
        raise RulecError(f"The rules after --keep define {quoted(target)}, so a learned list cannot take that name.")
    if options.model == "scorecard":
        return ScorecardLearner(policy, data, given, computed)
    if policy.main_decision:
        learner: Learner = kept_rules_learner(main_list(policy), data, given, computed)
    elif declared := policy.header.target:
        otherwise = Outcome(label=declared.classes[0] if declared.classes else 0.0)
        no_rules = RuleList(header=policy.header, rules=(), otherwise=otherwise, ranks=policy.ranks)
        learner = kept_rules_learner(no_rules, data, given, computed)
    else:
        markers = (*policy.header.missing, *options.missing_values)
        learner = Learner(*read_for_learning(data, {**given, "missing_values": markers}, computed))
    learner.kept = policy
    return learner


def _require_one_output(policy: Policy, options: str) -> None:
    if (decision := policy.main_decision) and len(decision.outputs) > 1:
        raise RulecError(
            f"With {options}, rules are judged by {quoted(policy.main)} alone, and their list has other outputs too. "
            "Give those a `decide` of their own."
        )
