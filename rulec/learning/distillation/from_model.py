"""A tree, a forest or neighbours become a rule list."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, assert_never

import numpy as np
from numpy.typing import NDArray

from rulec.data.dataset import Dataset
from rulec.data.inputs import read_inputs
from rulec.data.source import Source
from rulec.engine.interpreter import run_program
from rulec.errors import RulecError
from rulec.ir.boosted import Boosted
from rulec.ir.knn import Knn
from rulec.ir.models import AnyModel
from rulec.ir.policy import Policy
from rulec.ir.program import Program
from rulec.ir.trees import Forest, Tree
from rulec.learning.binning import Binned, Codes, bin_like, middle_values
from rulec.learning.learner import Learner
from rulec.learning.options import LearnOptions, flag
from rulec.learning.plain_types import with_exact, with_markers, with_paths, with_paths_spelled
from rulec.learning.probabilities import with_taught_probabilities
from rulec.learning.rules.classic import leaf_rules, rules_of_leaves, sorted_by_accuracy
from rulec.learning.rules.exact_rules import equivalent_rules, formula_per_class, over_bins
from rulec.learning.rules.pruning import prune_rules
from rulec.learning.rules.rule_list import rule_list
from rulec.learning.sample import sample_of
from rulec.learning.training_data import read_validation
from rulec.lowering import lower
from rulec.progress import report_stage


def rules_from(model: AnyModel, source: Source | None, dnf: bool, given: Mapping[str, Any]) -> Policy:
    """`given` holds the options of the pooled method, for distilling."""
    rules, markers = _rules_from(model, source, dnf, given), {each.name: each.missing for each in model.header.inputs}
    header = with_exact(with_markers(rules.header, markers), {each.name for each in model.used_inputs if each.exact})
    header = with_paths(header, model.header.paths)
    header = header.model_copy(update={"percent_as_points": model.header.percent_as_points})
    return with_paths_spelled(replace(rules, header=header))


def _rules_from(model: AnyModel, source: Source | None, dnf: bool, given: Mapping[str, Any]) -> Policy:
    options = LearnOptions.checked(**given)
    if dnf and model.kind != "rules" and (source is not None or model.kind != "tree"):
        raise RulecError("--dnf gives the exact formulas of a tree, so it needs a tree and no DATA.")
    match model:
        case Policy():
            raise RulecError("The model is a rule list already.")
        case Tree():
            for name in options.given:
                raise RulecError(
                    f"{flag(name)} shapes a list distilled from a forest or a KNN, and this model is a tree."
                )
            if source is not None:
                return _pruned(model, read_validation(source, model.header, model.used_inputs))
            return formula_per_class(equivalent_rules(model)) if dnf else equivalent_rules(model)
        case Forest() | Boosted() | Knn():
            if source is None or not source.row_count:
                raise RulecError(
                    f"A {model.kind} model has no exact rules. Give DATA, rows on which a list can imitate it."
                )
            return _distilled(lower(model), source, options)
        case _:
            assert_never(model)


def _pruned(model: Tree, dataset: Dataset) -> Policy:
    tree, features = over_bins(model)
    # With no validation rows the estimate is pessimistic, as it must be where the rows may be the tree's own.
    sample = sample_of(dataset, bin_like(features, dataset.table))
    if dataset.classes:
        found = sorted_by_accuracy(prune_rules(rules_of_leaves(tree, sample), sample, pessimistic=True), sample, None)
        rules = rule_list(found.rules, found.default, features, dataset.header)
    else:
        rules = leaf_rules(tree, sample, dataset.header)
    return Learner(dataset, LearnOptions()).with_facts(rules)


def _distilled(program: Program, source: Source, options: LearnOptions) -> Policy:
    header = program.header
    assert header.target is not None
    table = read_inputs(source, program.inputs, header.missing).past_slips()
    report_stage(f"Asking the {program.kind} model")
    result = run_program(program, table, options.threads)
    y = result.predicted().astype(np.int32 if program.classes else np.float64)

    def ask(real: Binned, by_row: Codes) -> NDArray[np.float64]:
        answers = run_program(program, middle_values(real.features, by_row), options.threads)
        return answers.probabilities() if program.classes else answers.predicted()

    dataset = Dataset(
        table,
        header.target.name,
        program.classes,
        y,
        missing=header.missing,
        percent_as_points=header.percent_as_points,
    )
    rules = Learner(dataset, options).final_rules(ask)
    if program.classes:
        rules = with_taught_probabilities(rules, dataset, result.probabilities())
    # The model's answers already reflect the costs, which the list keeps only for scoring.
    priced = rules.with_header(costs=header.costs)
    return priced.with_heading(
        f" Distilled from a {program.kind} model: the facts take its answers as the truth. "
        "`rulec eval` measures the real error."
    )
