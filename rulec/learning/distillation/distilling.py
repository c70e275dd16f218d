"""Learns a rule file from a teacher, and measures on other rows how closely it follows."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulec.data.batches import Batches
from rulec.data.dataset import Dataset, rarer_of
from rulec.data.source import Source
from rulec.data.target_column import TargetColumn
from rulec.engine.interpreter import run_program
from rulec.errors import RulecError, counted, quoted
from rulec.ir.policy import Policy
from rulec.learning import config
from rulec.learning.binning import Binned, Codes
from rulec.learning.distillation.teachers import Answers, Teacher
from rulec.learning.evidence import ranks_of
from rulec.learning.goal import Goal, choose_goal
from rulec.learning.learner import Learner
from rulec.learning.options import LearnOptions, flag
from rulec.learning.plain_types import as_written, in_plain_types
from rulec.learning.probabilities import with_taught_probabilities
from rulec.learning.sampling import stratified_share
from rulec.learning.training_data import costs_of, with_monotone, with_positive
from rulec.lowering import lower
from rulec.progress import report_stage
from rulec.results import Fidelity


class Distilled(NamedTuple):
    model: Policy
    dataset: Dataset
    goal: Goal
    fidelity: Fidelity


def distil(
    teacher_of: Callable[[LearnOptions], Teacher], given: Mapping[str, Any], opened: Callable[[Any], Source]
) -> Distilled:
    """`given` holds the options of `learn`."""
    options, validation = LearnOptions.with_validation_data(given)
    _require_teachable(options)
    report_stage("Asking the teacher")
    teacher, rng = teacher_of(options), np.random.default_rng([options.seed, 1])
    answers, risks = teacher.answers, _as_risks(teacher, options, rng)
    goal = choose_goal(in_plain_types(risks), slice(None), options) if risks else _label_goal(answers, options)
    taught, test = np.arange(len(answers.dataset)), None
    if validation is None:
        strata = risks if risks and goal.name == "rank" else answers.dataset
        held = _held_out(strata, teacher.source, options, rng)
        taught, test = np.flatnonzero(~held), answers.take(held)
    test = test or teacher.answers_on(validation, opened(validation))
    options = options.model_copy(update={"validation": None})
    if risks and goal.name == "rank":
        source = "its probabilities take the place of the true classes"
        if options.target and teacher.source.has(options.target):
            risks, source = _with_true_classes(risks, teacher.source), "it and the true classes count alike"
        # The final model learns its rates from every row, so fidelity is measured on a trial model.
        trial = _ranking(risks.take(taught), options, goal)
        model = _ranking(risks, options, goal) if validation is None else trial
        fidelity = _fidelity_of(trial, test, risks.positive_class, int(validation is None))
    else:
        model = _labelling(teacher, taught, options, rng)
        fidelity, source = _fidelity_of(model, test, None, 0), "the facts take its answers as the truth"
    comments = f" Distilled from {teacher.description}: {source}.", *_fidelity_comment(fidelity)
    return Distilled(model.with_heading(*comments), risks or answers.dataset, goal, fidelity)


def _require_teachable(options: LearnOptions) -> None:
    if options.learner not in ("pooled", "scorecard") or options.task == "regression":
        raise RulecError("A teacher gives a list of rules or a scorecard, so leave out model, method and task.")
    for name in sorted(
        {"class_weight", "weight", "group", "time", "protected", "counts", "value"} & options.given.keys()
    ):
        raise RulecError(f"{flag(name)} cannot go with a teacher, whose answers the rules follow. Refit the teacher.")


def _as_risks(teacher: Teacher, options: LearnOptions, rng: np.random.Generator) -> Dataset | None:
    """Of two classes with probabilities. Each row's class is drawn from them, as the teacher expects a table to be."""
    dataset, shares = teacher.answers
    if shares is None or len(dataset.classes) != 2:
        return None
    drawn = (rng.random(len(dataset)) < shares[:, 1]).astype(np.int32)
    dataset = replace(dataset, y=drawn, costs=costs_of(options, dataset.classes))
    dataset = with_positive(
        dataset, dataset.classes[rarer_of(shares.sum(axis=0))] if options.positive is None else options.positive
    )
    dataset = replace(dataset, is_positive_stated=options.positive is not None)
    names = {teacher.source.find(name): name for name in dataset.table.columns}
    directions = {names.get(teacher.source.find(name), name): way for name, way in options.monotone.items()}
    return replace(with_monotone(dataset, directions), taught=shares[:, dataset.positive_class].clip(0, 1))


def _with_true_classes(risks: Dataset, source: Source) -> Dataset:
    """They hold effects that a cautious teacher has shrunk. A row with none keeps the teacher's probability."""
    name, batches = source.find(risks.target), Batches(source)
    target = TargetColumn(batches, name, risks.missing, "classification", risks.classes, note_blanks=False)
    for label in target.classes[2:]:
        raise RulecError(f"{quoted(name)} has {quoted(label)}, which is not a class of the teacher. Check --target.")
    assert risks.taught is not None
    (labelled, y), taught = target.read(source), risks.taught.copy()
    taught[labelled] = (taught[labelled] + (y == risks.positive_class)) / 2
    return replace(risks, taught=taught)


def _label_goal(answers: Answers, options: LearnOptions) -> Goal:
    if len(answers.dataset.classes) != 2:
        return choose_goal(answers.dataset, slice(None), options)
    if options.asks_to_rank:
        raise RulecError(f"{options.asks_to_rank} needs the teacher's probabilities, and it has no predict_proba().")
    return Goal("accuracy", "since the teacher gives no probabilities")


def _held_out(dataset: Dataset, source: Source, options: LearnOptions, rng: np.random.Generator) -> NDArray[np.bool_]:
    usual = min(config.HoldOut.agreement_share, config.HoldOut.max_agreement_rows / len(dataset))
    if not (held := stratified_share(dataset.y, options.validation or usual, rng)).any():
        raise RulecError(f"{source.origin} has too few rows to hold any out. Give more, or others for validation.")
    return held


def _ranking(risks: Dataset, options: LearnOptions, goal: Goal) -> Policy:
    """With no counts, since the rows' classes were only drawn."""
    learner = Learner(risks, options)
    model = learner.fit(slice(None), options.threads, goal)
    assert isinstance(model, Policy)
    return as_written(model, risks) if model.scorecard else learner.in_file(learner.with_facts(model))


def _labelling(teacher: Teacher, taught: NDArray[np.intp], options: LearnOptions, rng: np.random.Generator) -> Policy:
    if options.error_costs:
        raise RulecError("--error-cost cannot go with a teacher whose labels the rules follow. Add --goal rank.")

    def ask(real: Binned, by_row: Codes) -> NDArray[np.float64]:
        # Cells are borrowed from real rows, so they have just the types and values that the teacher knows.
        donors = {
            feature.name: _rows_in_bins(own, wanted, rng)
            for feature, own, wanted in zip(real.features, real.codes, by_row.T, strict=True)
        }
        anywhere = rng.integers(len(taught), size=len(by_row))
        # Labels and not probabilities, since the aim is to agree, and a teacher may have a threshold of its own.
        return np.eye(len(dataset.classes))[teacher.ask([taught[donors.get(name, anywhere)] for name in teacher.names])]

    dataset, shares = teacher.answers.take(taught)
    learner = Learner(dataset, options)
    rules = learner.final_rules(ask)
    return learner.in_file(rules if shares is None else with_taught_probabilities(rules, dataset, shares))


def _rows_in_bins(bins: Codes, wanted: Codes, rng: np.random.Generator) -> NDArray[np.intp]:
    """For each wanted bin, a random one of the rows in it. Every bin was made from some."""
    order = np.argsort(bins, kind="stable")
    ordered = bins[order]
    return order[rng.integers(np.searchsorted(ordered, wanted), np.searchsorted(ordered, wanted, side="right"))]


def _fidelity_of(model: Policy, answers: Answers, positive: int | None, trials: int) -> Fidelity:
    """A ranking, by the class at the place `positive`, is also judged by its probabilities."""
    result, dataset = run_program(lower(model), answers.dataset.table), answers.dataset
    figures: Fidelity = {
        "rows": len(dataset),
        "trials": trials,
        "agreement": float(np.mean(result.predicted() == dataset.y)),
    }
    if positive is None or answers.probabilities is None:
        return figures
    own, taught = result.probabilities()[:, positive], answers.probabilities[:, positive]
    correlation = float(np.corrcoef(ranks_of(own), ranks_of(taught))[0, 1]) if np.ptp(own) and np.ptp(taught) else None
    return figures | {"rank_correlation": correlation, "mean_difference": float(np.abs(own - taught).mean())}


def _fidelity_comment(fidelity: Fidelity) -> list[str]:
    rows = counted(fidelity["rows"], "held-out row")
    if "mean_difference" not in fidelity:
        return [f" As learned, the rules agreed with it on {fidelity['agreement']:.1%} of {rows}."]
    return [f" On {rows}, {'a trial' if fidelity['trials'] else 'it'} had {closeness(fidelity)}."]


def closeness(fidelity: Fidelity) -> str:
    correlation = fidelity["rank_correlation"]
    ranks = "no rank correlation" if correlation is None else f"a rank correlation of {correlation:.3f}"
    return f"{ranks} with the teacher, and probabilities {fidelity['mean_difference']:.3f} off on average"
