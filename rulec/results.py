"""The types of the dicts that the API gives, and that the commands print with `--json`.

A key that is not required is there only for some models, tables or options. An interval is two numbers, at 95%.
"""

from typing import Literal, NotRequired, TypedDict

from rulec.ir.schema import Label

# A cell or an output as JSON holds it: a date is its ISO text, and a `collect` a list. None is missing.
Plain = Label | list[str] | None


class Baseline(TypedDict):
    label: Label
    accuracy: float


class BestConstant(TypedDict):
    label: Label
    cost: float


class Gain(TypedDict):
    share: float
    caught: float
    rate: float
    lift: float


class Catch(TypedDict):
    """What the labels make of a rare class."""

    label: Label
    recall: float
    # None where no row has the label.
    precision: float | None
    f1: float
    # The shares of all rows that have the label, and that are of the class.
    flagged: float
    rate: float


class ValueCaught(TypedDict):
    """What the labels make of the value of the positive class's rows."""

    column: str
    label: Label
    # The value of all of them, of those that have the label, and the share that this is. None if they have none.
    at_stake: float
    caught: float
    share: float | None
    # The share of all rows that have the label.
    flagged: float
    # The rows whose value is missing or negative, and so counts as 0.
    unvalued: int
    # Where errors have costs: what the labels save, against flagging no row.
    profit: NotRequired[float]


class Scores(TypedDict):
    rows: int
    caught: NotRequired[Catch]
    value: NotRequired[ValueCaught]
    accuracy: NotRequired[float]
    accuracy_interval: NotRequired[list[float]]
    baseline: NotRequired[Baseline]
    cost: NotRequired[float]
    best_constant: NotRequired[BestConstant]
    # Of two classes.
    positive: NotRequired[Label]
    auc: NotRequired[float | None]
    ks: NotRequired[float | None]
    log_loss: NotRequired[float]
    gains: NotRequired[list[Gain] | None]
    # Of a regression.
    rmse: NotRequired[float | None]
    mae: NotRequired[float]
    r2: NotRequired[float | None]
    feature_cost: NotRequired[float]


class ClassRecord(TypedDict):
    label: Label
    rows: int
    precision: float | None
    recall: float | None
    predicted: NotRequired[int]


class Overlap(TypedDict):
    name: str
    rows: int


class RuleRecord(TypedDict):
    name: str
    label: Label
    hits: int
    errors: NotRequired[int]
    rmse: NotRequired[float | None]
    # The rows that meet it, whatever the other rules say, and the share of those that it is right about.
    alone: NotRequired[int]
    precision: NotRequired[float | None]
    # The rows that would get another answer without it, and how many of those it is right about.
    only: NotRequired[int]
    only_caught: NotRequired[int]
    # For a rule that flags, the value of those.
    only_value: NotRequired[float]
    # The rules that some of its rows meet too, the most first.
    overlaps: NotRequired[list[Overlap]]


class FactorLine(TypedDict):
    name: str
    test: str
    points: float
    share: NotRequired[float | None]
    hits: NotRequired[int]
    rate: NotRequired[float | None]
    expected_share: NotRequired[float | None]


class FactorRecord(TypedDict):
    name: str
    lines: list[FactorLine]


class CutOff(TypedDict):
    operator: str
    score: float
    in_use: bool
    approved: float
    rate: float | None
    refused_rate: float | None
    caught: float | None


class CardRecord(TypedDict):
    name: str
    base: float
    factors: list[FactorRecord]
    cut_offs: NotRequired[list[CutOff]]


class Treatment(TypedDict, total=False):
    """Of a group, where there are two classes."""

    stated_rate: float | None
    rate: float | None
    rate_interval: list[float] | None
    flagged: float | None
    flagged_interval: list[float] | None
    false_positive_rate: float | None
    false_positive_rate_interval: list[float] | None
    false_negative_rate: float | None
    false_negative_rate_interval: list[float] | None
    flagged_ratio: float | None
    flagged_ratio_interval: list[float] | None
    passed_ratio: float | None
    passed_ratio_interval: list[float] | None


class Segment(Scores, Treatment):
    segment: str
    # Those of its `rows` that have a true answer. Errors are measured on these alone.
    labelled: int
    errors: NotRequired[int]
    classes: NotRequired[list[ClassRecord]]
    mean_actual: NotRequired[float]
    mean_predicted: NotRequired[float]


class Breakdown(TypedDict):
    column: str
    segments: list[Segment]
    positive: NotRequired[Label]
    best_treated: NotRequired[str]


class Evaluation(Scores):
    """From `Model.evaluate`."""

    target: str
    # The rows that get no decision, and those whose main output is missing. Neither are among `rows`.
    problems: int
    unanswered: int
    classes: NotRequired[list[ClassRecord]]
    confusion: NotRequired[list[list[int]]]
    rules: NotRequired[list[RuleRecord]]
    # The rules of each `collect` beside the main output.
    collected: NotRequired[list[RuleRecord]]
    score: NotRequired[CardRecord]
    by: NotRequired[Breakdown]


class Likeness(TypedDict):
    name: str
    likeness: float


class ProtectedColumn(Breakdown):
    stand_ins: list[Likeness]


class EvidenceBin(TypedDict):
    bin: str
    # range, special, value, others or missing.
    kind: str
    rows: int
    positives: int
    rate: float
    weight_of_evidence: float


class ColumnWorth(TypedDict):
    name: str
    type: str
    information_value: float
    # up, down, peak, valley or flat. None where the values have no order.
    trend: str | None
    missing: float
    twin: Likeness | None
    leak: bool
    cautions: list[str]
    bins: list[EvidenceBin]


class Screening(TypedDict):
    """From `screen`."""

    target: str
    positive: Label
    rows: int
    rate: float
    columns: list[ColumnWorth]


class Measure(TypedDict):
    mean: float | None
    spread: float | None
    folds: list[float | None]
    training: float | None
    gap: float | None


class Candidate(TypedDict):
    model: str
    stability: float | None
    options: NotRequired[dict[str, object]]
    accuracy: NotRequired[Measure]
    cost: NotRequired[Measure]
    # The share of the value that is caught, and the profit on each row.
    value_caught: NotRequired[Measure]
    profit: NotRequired[Measure]
    auc: NotRequired[Measure]
    ks: NotRequired[Measure]
    log_loss: NotRequired[Measure]
    rmse: NotRequired[Measure]
    mae: NotRequired[Measure]
    r2: NotRequired[Measure]
    gains: NotRequired[list[Gain]]
    feature_cost: NotRequired[float]


class Folding(TypedDict):
    target: str
    task: str
    rows: int
    method: str
    folds: int
    baseline: NotRequired[Baseline]
    positive: NotRequired[Label]


class CrossValidation(Folding):
    """From `cross_validate`."""

    models: list[Candidate]


class Tuning(Folding):
    """From `tune`."""

    measure: str
    candidates: list[Candidate]
    # A place among the candidates.
    winner: int
    test: Scores


class Fidelity(TypedDict):
    """`Model.fidelity`."""

    rows: int
    trials: int
    agreement: float
    rank_correlation: NotRequired[float | None]
    mean_difference: NotRequired[float]


class Range(TypedDict):
    name: str
    lowest: float
    highest: float


class OddsStatement(TypedDict):
    ratio: float
    of: Label
    at: float
    doubled_by: float


class ScoreDescription(Range):
    base: float
    odds: OddsStatement | None
    factors: list[Range]


class Figures(TypedDict, total=False):
    """A model's size, in the terms of its kind."""

    rules: int
    conditions: int
    factors: int
    trees: int
    leaves: int
    depth: int
    k: int
    distance: str
    votes: str
    stored_rows: int


class Description(Figures):
    """From `Model.describe`."""

    model: str
    target: str | None
    classes: list[Label]
    inputs: dict[str, str]
    outputs: NotRequired[list[str]]
    tests: NotRequired[int]
    scores: NotRequired[list[ScoreDescription]]
    # By method, each input's.
    importance: NotRequired[dict[str, dict[str, float]]]
    out_of_bag: NotRequired[float | None]
    origin: NotRequired[str]
    link: NotRequired[str]


class Mismatch(TypedDict):
    name: str
    expected: Plain
    got: Plain


class ExampleResult(TypedDict):
    name: str
    passed: bool
    differences: list[Mismatch]
    problem: str | None
    # By list, those that held.
    rules: dict[str, list[str]]


class Unreached(TypedDict):
    list: str
    rule: str


class TestRun(TypedDict):
    """From `Model.test`."""

    passed: int
    failed: int
    tests: list[ExampleResult]
    unreached: list[Unreached]


class Position(TypedDict):
    line: int
    column: int


class Finding(TypedDict):
    code: str
    severity: Literal["error", "warning"]
    message: str
    hint: str
    rules: list[str]
    start: Position
    end: Position
    row: NotRequired[dict[str, Plain]]
    other_row: NotRequired[dict[str, Plain]]


class Check(TypedDict):
    """From `Model.check`."""

    errors: int
    warnings: int
    diagnostics: list[Finding]


class Change(TypedDict):
    # removed, added, renamed, moved or changed.
    change: str
    name: str
    # Its text, its name or its place.
    old: str | int | None
    new: str | int | None


class Alerts(TypedDict):
    # The rows that are flagged, and those of them that are of the positive class. The shares are by weight.
    alerts: int
    caught: int
    flagged: float
    recall: float | None
    precision: float | None
    # The share of the positive rows' value.
    value_caught: NotRequired[float | None]


class AlertEffect(TypedDict):
    """From `Model.effect`: what tuning did on the rows that were held out."""

    alert_rate: float
    # The positive class, and how many of the rows are of it.
    label: Label
    rows: int
    positives: int
    # The column whose sum was to be caught.
    value: NotRequired[str]
    old: Alerts
    new: Alerts


class RuleAnswer(TypedDict):
    output: str
    rule: str | None
    label: Plain
    probability: NotRequired[float | None]


class Counterexample(TypedDict):
    row: dict[str, Plain]
    text: str
    old: RuleAnswer
    new: RuleAnswer


class Proof(TypedDict):
    verdict: Literal["same", "different", "undecided"]
    # The class whose probability was compared too.
    ranks: NotRequired[Label | None]
    example: NotRequired[Counterexample]
    reason: NotRequired[str]


class Move(TypedDict):
    old: RuleAnswer
    new: RuleAnswer
    rows: int
    better: NotRequired[int]
    worse: NotRequired[int]


class ScoreChange(TypedDict):
    old: float
    new: float
    change: float
    interval: list[float]


class Rescoring(TypedDict):
    up: int
    down: int
    least: float
    most: float
    mean: float


class Places(TypedDict):
    unit: str
    positions: list[int]


class Effect(TypedDict):
    rows: int
    flipped: int
    flipped_at: Places
    # The changed rows of each.
    outputs: dict[str, int]
    moves: list[Move]
    relabelled: NotRequired[int]
    # The rows that are given other reasons, if any.
    reasons: NotRequired[int]
    rescored: NotRequired[dict[str, Rescoring]]
    scores: NotRequired[dict[str, ScoreChange]]


class Diff(Proof):
    """From `Model.diff`."""

    outputs: list[str]
    changes: list[Change]
    data: NotRequired[Effect]


class Alarm(TypedDict):
    measure: str
    name: str | None
    expected: float
    found: float
    at_most: NotRequired[float]


class ErrorDrift(TypedDict, total=False):
    error_rate: float | None
    expected_error_rate: float | None
    rmse: float | None
    expected_rmse: float | None


class ShareDrift(TypedDict):
    name: str
    share: float
    expected_share: float | None


class RuleDrift(ShareDrift, ErrorDrift):
    label: Label
    hits: int


class UnseenValue(TypedDict):
    value: Label
    rows: int


class ColumnDrift(TypedDict):
    name: str
    missing: float
    expected_missing: float | None
    unseen: float | None
    unseen_values: list[UnseenValue]


class PointsDrift(TypedDict):
    name: str
    mean: float
    expected_mean: float | None
    psi: float | None


class FactorDrift(PointsDrift):
    lines: list[FactorLine]


class ScoreDrift(PointsDrift):
    factors: list[FactorDrift]
    positive: NotRequired[Label]
    rate: NotRequired[float]
    expected_rate: NotRequired[float | None]
    stated_rate: NotRequired[float]
    expected_stated_rate: NotRequired[float | None]
    auc: NotRequired[float | None]
    expected_auc: NotRequired[float | None]


class Drift(ErrorDrift):
    """From `Model.drift`."""

    rows: int
    expected_rows: int
    threshold: float
    shift: float
    psi: float
    rules: list[RuleDrift]
    others: list[ShareDrift]
    columns: list[ColumnDrift]
    score: NotRequired[ScoreDrift]
    alarms: list[Alarm]


__all__ = [
    "Check",
    "CrossValidation",
    "Description",
    "Diff",
    "Drift",
    "Evaluation",
    "Fidelity",
    "Screening",
    "TestRun",
    "Tuning",
]
