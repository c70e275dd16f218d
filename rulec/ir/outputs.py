"""The names of the columns that a prediction adds, which are the same in every target."""

import json
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import reduce
from typing import Any, Literal, NamedTuple

from rulec.errors import RulecError, quoted
from rulec.ir.program import Lookup, Program, Steps
from rulec.ir.rules import probabilities
from rulec.ir.schema import DEFAULT_OUTPUT_COLUMN, Label, Path, name_key
from rulec.ir.steps import SEPARATOR, Collect, Decision, Score
from rulec.limits import MAX_REASONS

RULE_COLUMN = "rule"


class OutputColumn(NamedTuple):
    """One that `Steps` add to a table."""

    name: str
    kind: Literal["value", "rule", "probability", "factor"]
    # The output, or the `decide` whose rule it names.
    of: str = ""
    # Of the class, or among the reasons, from 0.
    place: int = 0


def label_text(label: Label) -> str:
    """A label as it stands in a CSV cell or a column's name."""
    return str(label).lower() if isinstance(label, bool) else str(label)


def nested(flat: Mapping[str, Any], paths: Mapping[str, Path]) -> dict[str, Any]:
    """With each value that has a path inside the dicts of its parents."""
    whole: dict[str, Any] = {}
    for name, value in flat.items():
        *parents, last = paths.get(name, (name,))
        reduce(lambda parent, key: parent.setdefault(key, {}), parents, whole)[last] = value
    return whole


def list_text(step: Collect, items: Sequence[Any]) -> str:
    """A `collect`'s list as one cell of a table."""
    return SEPARATOR.join(items) if step.kind == "labels" else json_text(items)


def json_text(value: object) -> str:
    """As `collect all` writes its list, or any part of it."""
    return json.dumps(value, ensure_ascii=False, default=lambda moment: moment.isoformat())


def probability_column(label: Label) -> str:
    return f"probability_{label_text(label)}"


def require_classes(program: Program) -> None:
    if not program.classes:
        raise RulecError("This model predicts numbers or has no main output, so it has no class probabilities.")


def main_output(steps: Steps) -> str:
    if steps.main is None:
        raise RulecError("This file has no `decide`, `score` or `output`, so it makes no prediction.")
    return steps.main


def scorecard_of(output: object) -> Score:
    if not isinstance(output, Steps) or output.scorecard is None:
        raise RulecError("Reasons are the factors of a `score`, and this model has none. Try --explain.")
    return output.scorecard


def has_probabilities(program: Program) -> bool:
    if not isinstance(steps := program.output, Steps):
        return bool(program.classes)
    score, decision = steps.scorecard, steps.main_list
    has_labels = decision is not None and any(branch.outcome for branch in decision.branches)
    return bool(program.classes) and (has_labels or bool(score and score.odds))


def require_probabilities(program: Program) -> None:
    require_classes(program)
    if not has_probabilities(program):
        raise RulecError("Probabilities need a score with odds, or a main `decide` whose results are literals.")


def branch_probabilities(decision: Decision, classes: Sequence[Label]) -> list[Sequence[float | None]]:
    outcomes = (branch.outcome for branch in decision.branches)
    return [probabilities(outcome, classes) if outcome else [None] * len(classes) for outcome in outcomes]


def reason_columns(output: object, count: int | None) -> list[OutputColumn]:
    if count is None:
        return []
    if not 1 <= count <= MAX_REASONS:
        raise RulecError(f"--reasons takes a number from 1 to {MAX_REASONS}, not {count}.")
    scorecard_of(output)
    return [OutputColumn(f"factor_{at + 1}", "factor", place=at) for at in range(count)]


def most_reasons(steps: Steps) -> int | None:
    """As many as a row can be given, if there is a score."""
    return min(len(steps.scorecard.factors), MAX_REASONS) if steps.scorecard else None


def step_columns(
    program: Program,
    steps: Steps,
    output_column: str = DEFAULT_OUTPUT_COLUMN,
    *,
    proba: bool = False,
    explain: bool = False,
    reasons: int | None = None,
    taken: Iterable[str] = (),
) -> list[OutputColumn]:
    """The outputs in file order, then each `decide`'s rule, the probabilities and the reasons."""
    if not steps.outputs:
        raise RulecError(
            "This file has no outputs. Add a `decide`, a `score`, an `output`, a `collect` or a `require`."
        )
    prefix = prefix_of(output_column)
    columns = [OutputColumn(name, "value", name) for name in steps.outputs]
    for step in steps.decisions if explain else ():
        columns.append(OutputColumn(about_list(steps, step.name, RULE_COLUMN), "rule", step.name))
    if proba:
        require_probabilities(program)
        named = enumerate(map(probability_column, program.classes))
        columns += [OutputColumn(name, "probability", place=at) for at, name in named]
    columns += reason_columns(steps, reasons)
    renames = steps.renames_main or output_column != DEFAULT_OUTPUT_COLUMN
    names = [
        output_column if renames and each[1:3] == ("value", steps.main) else prefix + each.name for each in columns
    ]
    require_free(program, names, taken)
    return [column._replace(name=name) for column, name in zip(columns, names, strict=True)]


def about_list(steps: Steps, name: str, column: str) -> str:
    """`rule` for the main list, and `band_rule` for another."""
    is_main = name == (steps.main_list.name if steps.main_list else steps.main)
    return column if is_main else f"{name}_{column}"


def output_columns(
    program: Program,
    output_column: str = DEFAULT_OUTPUT_COLUMN,
    *,
    proba: bool = False,
    explain: bool = False,
    taken: Iterable[str] = (),
) -> tuple[str, ...]:
    """The label's column, then the deciding rule's, then one for each class's probability.

    None may share a name, in any letter case, with an input of the model or with a column in `taken`.
    """
    prefix = prefix_of(output_column)
    if proba:
        require_classes(program)
    if explain and not isinstance(program.output, Lookup):
        raise RulecError(f"A {program.kind} model decides by a vote, so it has no deciding rule for --explain to name.")
    extras = [*([RULE_COLUMN] if explain else []), *map(probability_column, program.classes if proba else ())]
    names = (output_column, *(prefix + extra for extra in extras))
    require_free(program, names, taken)
    return names


def prefix_of(output_column: str) -> str:
    """The other columns start with its name, unless that is the default."""
    if not output_column.strip():
        raise RulecError("The output column needs a name.")
    return "" if output_column == DEFAULT_OUTPUT_COLUMN else f"{output_column}_"


def require_free(program: Program, names: Sequence[str], taken: Iterable[str]) -> None:
    inputs = {name_key(name): name for name in (*(each.name for each in program.header.inputs), *taken)}
    for name in names:
        if (clash := inputs.get(name_key(name))) is not None:
            raise RulecError(
                f"The output column {quoted(name)} clashes with the input column {quoted(clash)}. "
                "Choose another name with --output-column."
            )
    # Labels that differ only in case are a plain model's own affair.
    if isinstance(program.output, Steps):
        name, count = Counter(name_key(name) for name in names).most_common(1)[0]
        if count > 1:
            raise RulecError(f"Two output columns would be called {quoted(name)}. Rename that output.")
