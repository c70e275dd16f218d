"""A tree, a forest or neighbours become a rule list."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulec.data.scoring import read_inputs
from rulec.data.source import Source
from rulec.data.table import Labels
from rulec.engine.answers import answer
from rulec.errors import RulecError
from rulec.ir.knn import Knn
from rulec.ir.models import AnyModel
from rulec.ir.rules import RuleList
from rulec.ir.trees import Forest, Tree
from rulec.ir.written import Written
from rulec.pipeline.fitting import Learner, Progress, sample_of
from rulec.pipeline.lesson import Lesson, read_for
from rulec.pipeline.options import LearnOptions, flag
from rulec.rules.classic import classic_rules
from rulec.rules.equivalent import equivalent_rules, formula_per_class, over_bins
from rulec.rules.regression import regression_list
from rulec.rules.wording import rule_list
from rulec.train.binning import Binned, Codes, bin_like, middle_values

_DISTILLED = (
    " Distilled from a {} model: the facts take its answers as the truth. `rulec eval` measures the real error."
)


def rules_from(
    model: AnyModel, source: Source | None, dnf: bool, given: Mapping[str, Any], progress: Progress = lambda stage: None
) -> RuleList:
    """`given` holds the options of the pooled method, for distilling."""
    options = LearnOptions.checked(**given)
    if isinstance(model, RuleList):
        raise RulecError("The model is a rule list already.")
    if dnf and (source is not None or not isinstance(model, Tree)):
        raise RulecError("--dnf gives the exact formulas of a tree, so it needs a tree and no DATA.")
    if not isinstance(model, Tree):
        if source is None or not source.row_count:
            raise RulecError(
                f"A {model.kind} model has no exact rules. Give DATA, rows on which a list can imitate it."
            )
        return _distilled(model, source, options, progress)
    for name in options.given:
        raise RulecError(f"{flag(name)} shapes a list distilled from a forest or a KNN, and this model is a tree.")
    if source is not None:
        return _pruned(model, read_for(model.header, source))
    return formula_per_class(equivalent_rules(model)) if dnf else equivalent_rules(model)


def _pruned(model: Tree, lesson: Lesson) -> RuleList:
    tree, features = over_bins(model)
    sample = sample_of(lesson, bin_like(features, lesson.table))
    if lesson.values is None:
        # The rows may be the tree's own, so the estimate is the pessimistic one.
        rules = rule_list(*classic_rules(tree, sample, None), features, lesson.header)
    else:
        rules = regression_list(tree, sample, lesson.header)
    return Learner(lesson, LearnOptions()).finished(rules)


def _distilled(model: Forest | Knn, source: Source, options: LearnOptions, progress: Progress) -> RuleList:
    header = model.header
    assert header.target is not None
    table = read_inputs(source, header.inputs, header.missing)
    progress(f"Asking the {model.kind} model")
    predicted = answer(model, table, options.threads).predicted()
    codes = predicted.astype(np.int32) if model.classes else np.zeros(len(predicted), np.int32)
    lesson = Lesson(table, Labels(model.classes, codes), None, header.target.name, header.missing, ())
    learner = Learner(replace(lesson, values=None if model.classes else predicted), options)

    def ask(real: Binned, by_row: Codes) -> NDArray[np.float64]:
        answers = answer(model, middle_values(real.features, by_row), options.threads)
        return answers.probabilities() if model.classes else answers.predicted()

    rules = learner.finished(learner.fit_rules(slice(None), options.threads, progress, ask))
    guide = (*rules.written.comments["rulec",], _DISTILLED.format(model.kind))
    # The model's answers already reflect the costs, which the list keeps only for scoring.
    priced = rules.header.model_copy(update={"costs": header.costs})
    return rules.model_copy(update={"header": priced, "written": Written(comments={("rulec",): guide})})
