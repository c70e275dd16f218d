"""What a validation sets side by side: a model on its table and on an earlier one, and the champion."""

from pathlib import PurePath
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulec.data.batches import Batches
from rulec.data.inputs import read_inputs, readable_rows
from rulec.data.source import Source
from rulec.data.table import Table
from rulec.data.target_column import TargetColumn, optional_target
from rulec.engine.interpreter import run_policy, run_program
from rulec.engine.steps import Computed
from rulec.errors import RulecError, quoted
from rulec.evaluate.population import Population
from rulec.evaluate.scored_rows import Decisions, ScoredRows, scored_rows
from rulec.ir.models import AnyModel
from rulec.ir.outputs import has_probabilities, label_text
from rulec.ir.policy import Policy
from rulec.ir.steps import Score
from rulec.lowering import lower
from rulec.metrics.bands import Bands
from rulec.workers import core_count


class Sample(NamedTuple):
    """A model on a table, under the name of whichever of the two tells it from the others."""

    name: str
    scored: ScoredRows
    # On all the table's rows, if the model is a policy.
    result: Computed | None

    @property
    def score(self) -> Score | None:
        return self.result.steps.scorecard if self.result else None

    @property
    def risk(self) -> NDArray[np.float64]:
        risk = self.scored.risk
        assert risk is not None
        return risk

    @property
    def values(self) -> NDArray[np.float64]:
        """What its distribution is judged by."""
        if self.result and self.score:
            return np.asarray(self.result.table.columns[self.score.name].values[self.scored.decided])
        return self.risk

    @property
    def known(self) -> tuple[NDArray[np.bool_], NDArray[np.float64]]:
        """Of the rows that have an answer: whether each is positive, and its probability of that."""
        return self.scored.positive[self.scored.labelled], self.risk[self.scored.labelled]

    @property
    def label(self) -> str:
        return label_text(self.scored.answers.classes[self.scored.answers.positive_class])

    def take(self, rows: NDArray[np.bool_], name: str | None = None) -> "Sample":
        return Sample(self.name if name is None else name, self.scored.take(rows), self.result)


class Baseline(NamedTuple):
    name: str
    population: Population


def baseline_of(sample: Sample, reference: Sample | None) -> Baseline | None:
    if reference and reference.result and reference.score:
        return Baseline(reference.name, Population.of(reference.score, reference.result))
    if reference:
        return Baseline(reference.name, Population({}, Bands.of(reference.risk)))
    recorded = Population.recorded(sample.score) if sample.score else None
    return Baseline("the counts in the file", recorded) if recorded and recorded.lines else None


def sample_of(
    name: str, model: AnyModel, source: Source, table: Table, answers: TargetColumn | None, positive: int | None
) -> Sample:
    result = run_program(lower(model), table, core_count())
    decisions = Decisions.of(result, table, answers.classes if answers else model.classes)
    scored = scored_rows(model, Batches(source), [decisions], answers, positive)
    return Sample(name, scored, run_policy(model, table) if isinstance(model, Policy) else None)


def reference_sample(model: AnyModel, source: Source, like: Sample, target: str | None) -> Sample:
    """Its table needs no answers."""
    known, named = like.scored.answers, target if target and source.has(target) else None
    answers = optional_target(source.require_rows(), model.header, known.classes, named)
    if answers and answers.classes != known.classes:
        raise RulecError(f"{source.origin} has a third class, {quoted(answers.classes[-1])}.")
    name = f"{PurePath(source.origin).name} (reference)"
    return sample_of(name, model, source, _inputs(model, source), answers, known.positive)


def champion_sample(name: str, model: AnyModel, source: Source, answers: TargetColumn, like: Sample) -> Sample:
    if not (has_probabilities(lower(model)) and set(model.classes) <= set(answers.classes)):
        classes = " and ".join(map(quoted, answers.classes))
        raise RulecError(f"The model after --against must also decide between {classes}.")
    return sample_of(name, model, source, _inputs(model, source), answers, like.scored.answers.positive)


def _inputs(model: AnyModel, source: Source) -> Table:
    readable_rows(table := read_inputs(source, model.used_inputs, model.header.missing), source)
    return table
