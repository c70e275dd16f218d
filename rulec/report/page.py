"""The report: one page with no script and no link to anything outside it."""

from collections import Counter
from pathlib import PurePath
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulec.analysis.truth import Truth, read_truth
from rulec.data.scoring import read_inputs
from rulec.data.source import Source
from rulec.engine.answers import Decided, answer
from rulec.evaluate.scores import Scores, regression_scores
from rulec.ir.knn import Knn
from rulec.ir.models import AnyModel
from rulec.ir.rules import Outcome
from rulec.ir.schema import Label
from rulec.ir.trees import Forest, Tree
from rulec.report.curve_drawing import Curve, curve_drawing
from rulec.report.importance import importance
from rulec.report.markup import pages, palette, shown
from rulec.report.rule_table import rule_table, size_text
from rulec.report.tree_drawing import tree_drawing

_MOST_INPUTS = 12
# With more classes than this, the matrix gives way to a list of its largest errors.
_WIDEST_MATRIX = 26


def report_page(
    model: AnyModel,
    source: Source,
    target: str | None = None,
    name: str | None = None,
    *,
    learned_here: bool = False,
    curve: Curve | None = None,
) -> str:
    """`name` is what the page calls the model. `learned_here` says that the table is its training rows."""
    truth = read_truth(model.header, model.classes, source, target)
    table = read_inputs(source, model.used_inputs, model.header.missing).take(truth.rows)
    answers = answer(model, table)
    predicted, colours = answers.predicted(), palette(truth.classes)
    rules = None
    if isinstance(answers, Decided):
        rules = rule_table(answers.model, _records(answers, truth, truth.losses(predicted)), truth.classes)
    inputs = [(shown(column), rise) for column, rise in importance(model, table, truth)]
    page = pages().get_template("report/page.html.j2")
    return page.render(
        target=shown(truth.target),
        name=name and shown(name),
        # A folder's name is no business of the reader's.
        data=shown(PurePath(source.origin).name),
        rows=table.row_count,
        learned_here=learned_here or _was_fitted_to(model, truth),
        kind=model.kind,
        size=size_text(model),
        fingerprint=model.fingerprint,
        regression=not truth.classes,
        scores=_class_scores(model, truth, predicted) if truth.classes else _number_scores(truth, predicted),
        inputs=inputs[:_MOST_INPUTS],
        input_count=len(inputs),
        table=rules,
        tree=tree_drawing(model, colours) if isinstance(model, Tree) else None,
        curve=curve and curve_drawing(curve, not truth.classes),
    )


def _was_fitted_to(model: AnyModel, truth: Truth) -> bool:
    """Whether the model's own facts add up to just this table's answers. Scores on such rows flatter it."""
    if isinstance(model, Knn):
        return np.array_equal(model.answers, truth.values)
    if isinstance(model, Forest):
        return False
    if not truth.classes:
        return sum(outcome.rows or 0 for outcome in model.outcomes) == len(truth.values)
    recorded: Counter[Label] = Counter()
    for outcome in model.outcomes:
        recorded.update(dict(outcome.counts or ()))
    return recorded == Counter(dict(zip(truth.classes, np.bincount(truth.values).tolist(), strict=False)))


def _records(answers: Decided, truth: Truth, losses: NDArray[np.float64]) -> list[Outcome]:
    """Each outcome, with the facts of this table in the place of its own."""
    count, decisions, width = len(answers.outcomes), answers.decisions, len(truth.classes)
    if not truth.classes:
        hits, lost = (np.bincount(decisions, each, count).tolist() for each in (None, losses))
        return [
            Outcome(label=outcome.label, rows=rows, rmse=(total / rows) ** 0.5 if rows else None)
            for outcome, rows, total in zip(answers.outcomes, hits, lost, strict=True)
        ]
    counts = np.bincount(decisions * width + truth.values, minlength=count * width).reshape(count, width)
    return [
        Outcome(label=outcome.label, counts=tuple((truth.classes[at], int(row[at])) for at in row.nonzero()[0]))
        for outcome, row in zip(answers.outcomes, counts, strict=True)
    ]


def _class_scores(model: AnyModel, truth: Truth, predicted: NDArray[Any]) -> dict[str, Any]:
    scores = Scores(truth.classes, truth.values, predicted, model.header.costs)
    confusion, labels, report = scores.confusion(), [shown(label) for label in truth.classes], scores.headline()
    for constant in filter(None, map(report.get, ("baseline", "best_constant"))):
        constant["label"] = shown(constant["label"])
    errors = ((labels[i], labels[j], int(confusion[i, j])) for i, j in np.argwhere(confusion) if i != j)
    return report | {
        "classes": [each | {"label": label} for each, label in zip(scores.by_class(), labels, strict=True)],
        "confusion": confusion.tolist() if len(labels) <= _WIDEST_MATRIX else None,
        "errors": sorted(errors, key=lambda error: -error[2])[:_WIDEST_MATRIX],
    }


def _number_scores(truth: Truth, predicted: NDArray[Any]) -> dict[str, Any]:
    return regression_scores(truth.values, predicted, None) | {"spread": float(truth.values.std())}
