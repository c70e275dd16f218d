"""A model's decisions and errors in each part of a table, such as each region or band of age."""

from collections.abc import Callable, Sequence
from datetime import date
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from rulec.analysis.diagnostics import named
from rulec.data.batches import Batches
from rulec.data.columns import read_columns
from rulec.data.source import Source
from rulec.data.table import MISSING_CODE, Column, Table
from rulec.engine.interpreter import run_policy
from rulec.errors import RulecError
from rulec.evaluate.explain import cell_text
from rulec.evaluate.scored_rows import ScoredRows
from rulec.ir.models import AnyModel
from rulec.ir.policy import Policy
from rulec.ir.schema import DAY_SECONDS, as_date, name_key
from rulec.metrics.groups import Group, best_treated, treatment
from rulec.metrics.scores import NumberScores, scores_of
from rulec.results import Breakdown, Segment

# A number or a date with more values than this is cut into bands with about equal numbers of rows.
_FEW_VALUES, _BANDS = 12, 5
_MOST_SEGMENTS, _MOST_PERIODS = 50, 18
_PERIODS: tuple[Callable[[date], str], ...] = (
    date.isoformat,
    lambda day: "{:04}-W{:02}".format(*day.isocalendar()),
    lambda day: day.isoformat()[:7],
    lambda day: f"{day.year:04}-Q{(day.month + 2) // 3}",
    lambda day: f"{day.year:04}",
)
# Each one's name, and its rows.
Segments = list[tuple[str, NDArray[np.bool_]]]


def grouping_column(
    model: AnyModel, batches: Batches, by: str, inputs_of: Callable[[Source], Table]
) -> tuple[str, Column]:
    """Its name and its cells: any column of the table, or else an output of the model."""
    outputs = model.outputs if isinstance(model, Policy) and not batches.first.has(by) else ()
    if isinstance(model, Policy) and (output := next((x for x in outputs if name_key(x) == name_key(by)), None)):
        return output, _joined([run_policy(model, inputs_of(batch)).table.columns[output] for batch in batches])
    try:
        name = batches.first.find(by)
    except RulecError as error:
        raise RulecError(f"{error} The model's outputs are {named(outputs)}.") if outputs else error from None
    stated = next((each for each in model.header.inputs if each.name == name), None)
    (column,) = read_columns(batches.column(name), [(name, stated)], model.header.missing)
    return name, column


def _joined(parts: Sequence[Column]) -> Column:
    if parts[0].is_ordered:
        return Column(parts[0].type, np.concatenate([each.values for each in parts]))
    categories = tuple(sorted({value for each in parts for value in each.categories}))
    code_of = {value: at for at, value in enumerate(categories)}
    codes = [np.array([*map(code_of.get, each.categories), MISSING_CODE], np.int32)[each.values] for each in parts]
    return Column(parts[0].type, np.concatenate(codes), categories)


def by_segment(name: str, column: Column, scored: ScoredRows) -> Breakdown:
    """The column has all the table's rows."""
    parts = [(text, scored.take(rows)) for text, rows in segments_of(column.take(scored.decided))]
    segments = [cast(Segment, {"segment": text, **_record(part)}) for text, part in parts]
    if len(scored.answers.classes) != 2:
        return {"column": name, "segments": segments}
    groups = [Group.of(part.labelled, part.positive, part.flagged, part.risk) for _, part in parts]
    best = best_treated(groups)
    return {
        "column": name,
        "positive": scored.answers.classes[scored.answers.positive_class],
        "best_treated": segments[best]["segment"],
        "segments": [
            cast(Segment, {**each, **treatment(group, groups[best])})
            for each, group in zip(segments, groups, strict=True)
        ],
    }


def periods_of(column: Column) -> Segments:
    """Dates go by the shortest of day, week, month, quarter and year that gives few enough periods."""
    if column.type not in ("date", "timestamp"):
        return segments_of(column, _MOST_SEGMENTS)
    missing = column.missing()
    days, places = np.unique(column.values // (DAY_SECONDS if column.type == "timestamp" else 1), return_inverse=True)
    dates = [as_date(each) for each in days[~np.isnan(days)]]
    for period in _PERIODS:
        if len(set(names := list(map(period, dates)))) <= _MOST_PERIODS:
            break
    own, codes = np.unique(names, return_inverse=True)
    codes = np.append(codes, MISSING_CODE)[places]
    parts = [*((text, codes == at) for at, text in enumerate(own.tolist())), ("missing", missing)]
    return [(text, rows) for text, rows in parts if rows.any()]


def segments_of(column: Column, few: int = _FEW_VALUES) -> Segments:
    values, missing = column.values, column.missing()
    distinct, counts = np.unique(values[~missing], return_counts=True)
    if column.is_ordered and len(distinct) > few:
        cuts = np.unique(np.quantile(values[~missing], np.arange(1, _BANDS) / _BANDS, method="lower"))
        bands = [(np.searchsorted(cuts, values) == at) & ~missing for at in range(len(cuts) + 1)]
        parts = [(span_text(column, values[rows]), rows) for rows in bands if rows.any()]
    else:
        commonest = np.sort(distinct[np.argsort(-counts, kind="stable")[:_MOST_SEGMENTS]])
        parts = [(cell_text(column, value), values == value) for value in commonest.tolist()]
        parts.append(("all others", ~np.isin(values, commonest) & ~missing))
    return [(text, rows) for text, rows in (*parts, ("missing", missing)) if rows.any()]


def span_text(column: Column, values: NDArray[Any]) -> str:
    return " to ".join(dict.fromkeys(cell_text(column, end.item()) for end in (values.min(), values.max())))


def _record(part: ScoredRows) -> dict[str, Any]:
    """Errors are of the rows that have an answer, and the shares of each decision are of all."""
    answers, said = part.answers, part.predicted.y
    scores = scores_of(answers, said[part.labelled]) if len(answers) else None
    record: dict[str, Any] = dict(scores.headline()) if scores else {}
    record |= {"rows": len(said), "labelled": len(answers)}
    if not answers.classes:
        weights = answers.weights if answers.weights is not None and answers.weights.any() else None
        means = (
            {"mean_actual": answers.y, "mean_predicted": said[part.labelled]} if scores else {"mean_predicted": said}
        )
        return record | {name: float(np.average(each, weights=weights)) for name, each in means.items()}
    classes: Sequence[Any] = [{"label": x, "rows": 0, "precision": None, "recall": None} for x in answers.classes]
    if scores and not isinstance(scores, NumberScores):
        classes, record["errors"] = scores.details()["classes"], len(answers) - int(scores.confusion.trace())
    counts = np.bincount(said, minlength=len(classes)).tolist()
    return record | {"classes": [each | {"predicted": count} for each, count in zip(classes, counts, strict=True)]}
