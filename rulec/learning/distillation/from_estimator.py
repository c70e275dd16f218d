"""A rule list that imitates any fitted classifier, and how often it agrees with it on rows that it never saw."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulec.data.columns import ColumnReader, read_columns
from rulec.data.dataset import Dataset
from rulec.data.estimators import fitted_columns, labels_of, unused_name
from rulec.data.opening import open_source
from rulec.data.source import Source
from rulec.data.table import Column, Table
from rulec.errors import RulecError, counted, notify, quoted
from rulec.inference import apply_model
from rulec.ir.rules import RuleList
from rulec.learning import config
from rulec.learning.binning import Binned, Codes
from rulec.learning.distillation.estimator_input import assembler
from rulec.learning.learner import Learner
from rulec.learning.options import LearnOptions
from rulec.learning.sampling import stratified_share
from rulec.learning.training_data import estimator_inputs, typed_columns

# Each of these would pull the rules away from the teacher's answers.
_WEIGHTINGS = ("error_costs", "class_weight", "weight")


class _Teacher:
    """A classifier, with the rows of one table to ask it about."""

    def __init__(self, estimator: Any, data: Any, source: Source, columns: Mapping[str, Column]) -> None:
        if not source.row_count:
            raise RulecError(f"{source.origin} has no rows to ask the teacher about.")
        if source.locale:
            _note_cleaned_cells(source, [name for name, column in columns.items() if column.type == "text"])
        self._estimator, self._source = estimator, source
        self._assemble = assembler(estimator, data, source, columns)
        self.classes = labels_of(estimator.classes_)
        self.answers = self.ask([np.arange(source.row_count)] * len(columns))

    def ask(self, rows: Sequence[NDArray[np.intp]]) -> NDArray[np.int32]:
        """The class of each row that is put together from these rows of each column."""
        table = self._assemble(rows)
        try:
            predicted = np.asarray(self._estimator.predict(table))
        except (ValueError, TypeError, KeyError) as error:
            raise RulecError(f"The teacher cannot predict rows like those of {self._source.origin}: {error}") from error
        code_of = {label: code for code, label in enumerate(self.classes)}
        codes = np.array([code_of.get(label, -1) for label in predicted.ravel().tolist()], np.int32)
        if len(codes) != len(rows[0]) or (codes < 0).any():
            raise RulecError("The teacher's predict() must give one of its classes_ for each row.")
        return codes


def distil(estimator: Any, data: Any, given: Mapping[str, Any]) -> tuple[RuleList, float]:
    """The rules and their agreement. `given` holds the options of `learn`."""
    options, validation = LearnOptions.with_validation_data(given)
    _require_teachable(estimator, options)
    source, rng = open_source(data), np.random.default_rng([options.seed, 1])
    names = fitted_columns(estimator, source, options.target)
    if options.target in names:
        raise RulecError(
            f"The target {quoted(options.target)} is an input of the teacher. Give its answers another name."
        )
    columns = typed_columns(source, names, options)
    teacher = _Teacher(estimator, data, source, columns)
    others = [name for name in source.names if name not in names and name not in map(source.find, options.ignore)]
    target = unused_name(options.target or (others[-1] if others else "target"), names)
    dataset = Dataset(
        estimator_inputs(source, columns, options), target, teacher.classes, teacher.answers, missing=options.markers
    )

    if validation is None:
        share = options.validation or min(
            config.HoldOut.agreement_share, config.HoldOut.max_agreement_rows / source.row_count
        )
        held = stratified_share(teacher.answers, share, rng)
        if not held.any():
            raise RulecError(f"{source.origin} has too few rows to hold any out. Give more, or others as validation=.")
        taught, test, expected = np.flatnonzero(~held), dataset.table.take(held), teacher.answers[held]
    else:
        taught, (test, expected) = np.arange(source.row_count), _other_rows(estimator, validation, columns, options)

    def ask(real: Binned, by_row: Codes) -> NDArray[np.float64]:
        # Cells are borrowed from real rows, so they have just the types and values that the teacher knows.
        donors = {
            feature.name: _rows_in_bins(own, wanted, rng)
            for feature, own, wanted in zip(real.features, real.codes, by_row.T, strict=True)
        }
        anywhere = rng.integers(len(taught), size=len(by_row))
        # Labels and not probabilities, since the aim is to agree, and a teacher may have a threshold of its own.
        return np.eye(len(teacher.classes))[teacher.ask([taught[donors.get(name, anywhere)] for name in names])]

    rules = Learner(dataset.take(taught), options.model_copy(update={"validation": None})).final_rules(ask)
    agreement = float(np.mean(apply_model(rules, test).predicted() == expected))
    return rules.with_heading(
        f" Distilled from a fitted {type(estimator).__name__}: the facts take its answers as the truth.",
        f" As learned, the rules agreed with it on {agreement:.1%} of {counted(len(expected), 'held-out row')}.",
    ), agreement


def _require_teachable(estimator: Any, options: LearnOptions) -> None:
    if not (hasattr(estimator, "predict") and hasattr(estimator, "classes_")):
        kind = type(estimator).__name__
        raise RulecError(f"A teacher is a fitted classifier, with predict() and classes_. This {kind} is not one.")
    if options.learner != "pooled" or options.task == "regression":
        raise RulecError("A teacher gives a list of rules for its classes, so leave out model, method and task.")
    for name in _WEIGHTINGS:
        if name in options.given:
            raise RulecError(f"{name} cannot go with a teacher, whose answers the rules follow. Refit the teacher.")


def _note_cleaned_cells(source: Source, names: Sequence[str]) -> None:
    """A file does not say how it was read for the teacher, which may take a cleaned value for an unseen one."""
    for reader in (ColumnReader(source, name, ()) for name in names):
        for raw, text in zip(reader.distinct.texts, reader.texts, strict=True):
            if text and (raw != text or text in reader.markers):
                given = "missing" if text in reader.markers else quoted(text)
                notify(
                    reader.about(
                        f"the teacher gets {quoted(raw)} as {given}. If it knows {quoted(raw)}, pass a data frame."
                    )
                )
                break


def _other_rows(
    estimator: Any, data: Any, like: Mapping[str, Column], options: LearnOptions
) -> tuple[Table, NDArray[np.int32]]:
    """A second table, typed like the first, and the teacher's answers on it."""
    source = open_source(data)
    names = fitted_columns(estimator, source, options.target)
    wanted = [(name, column.type) for name, column in zip(names, like.values(), strict=True)]
    columns = read_columns(source, wanted, options.missing_values)
    teacher = _Teacher(estimator, data, source, dict(zip(names, columns, strict=True)))
    return Table(dict(zip(like, columns, strict=True)), source.row_count), teacher.answers


def _rows_in_bins(bins: Codes, wanted: Codes, rng: np.random.Generator) -> NDArray[np.intp]:
    """For each wanted bin, a random one of the rows in it. Every bin was made from some."""
    order = np.argsort(bins, kind="stable")
    ordered = bins[order]
    return order[rng.integers(np.searchsorted(ordered, wanted), np.searchsorted(ordered, wanted, side="right"))]
