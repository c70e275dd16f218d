"""The Python API. Each function imports what it needs, so that loading and exporting never pay for the learner."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from rulec.dsl.printer import print_rules
from rulec.errors import RulecError
from rulec.files import FilePath, replacing
from rulec.ir.rules import RuleList
from rulec.ir.schema import Label

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    from rulec.data.source import Data, Source


class Model:
    """A rule list, from `learn` or `load`. `str(model)` is the text of its rule file."""

    def __init__(self, rules: RuleList) -> None:
        self._rules = rules

    @property
    def classes(self) -> tuple[Label, ...]:
        """In the order of `predict_proba`'s columns."""
        return self._rules.classes

    @property
    def inputs(self) -> tuple[str, ...]:
        """The columns that a prediction needs."""
        return tuple(column.name for column in self._rules.used_inputs)

    @property
    def rule_count(self) -> int:
        return len(self._rules.rules)

    @property
    def condition_count(self) -> int:
        """A range counts 2, a list of values 1 and `is missing` 1."""
        return self._rules.size

    def predict(self, data: Data) -> NDArray[Any]:
        """Each row's label."""
        from rulec.engine.rules import labels_of

        return labels_of(self._rules, self._decide(data))

    def predict_proba(self, data: Data) -> NDArray[np.float64]:
        """A row for each row of the data, and a column for each of `classes`."""
        from rulec.engine.rules import probabilities_of

        return probabilities_of(self._rules, self._decide(data))

    def explain(self, data: Data) -> NDArray[np.object_]:
        """The name of the rule that decides each row, or "otherwise"."""
        from rulec.engine.rules import names_of

        return names_of(self._rules, self._decide(data))

    def evaluate(self, data: Data, *, target: str | None = None, weight: str | None = None) -> dict[str, Any]:
        """What `rulec eval --json` reports."""
        from rulec.evaluate.testing import evaluate

        return evaluate(self._rules, _opened(data), target, weight)

    def save(self, path: FilePath) -> None:
        with replacing(path) as stream:
            stream.write(str(self).encode())

    def _decide(self, data: Data) -> NDArray[np.intp]:
        from rulec.data.scoring import read_inputs
        from rulec.engine.rules import decide

        return decide(self._rules, read_inputs(_opened(data), self._rules.used_inputs, self._rules.header.missing))

    def __str__(self) -> str:
        return print_rules(self._rules)

    def __repr__(self) -> str:
        return f"<rulec.Model: {self.rule_count} rules, {self.condition_count} conditions>"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Model) and self._rules == other._rules

    def __hash__(self) -> int:
        return hash(self._rules)


def read(
    path: FilePath,
    *,
    separator: str | None = None,
    encoding: str | None = None,
    header: bool = True,
    sheet: str | None = None,
    date_format: str | None = None,
    decimal: str | None = None,
) -> Source:
    """Open a file whose look is not enough to read it. The result goes wherever data is taken."""
    from rulec.data.source import ReadOptions, open_source

    options = ReadOptions(
        separator=separator, encoding=encoding, header=header, sheet=sheet, date_format=date_format, decimal=decimal
    )
    return open_source(path, options)


def learn(
    data: Data,
    target: str | None = None,
    model: str = "rules",
    task: str | None = None,
    seed: int = 0,
    *,
    jobs: int | None = None,
    ignore: Sequence[str] = (),
    types: Mapping[str, str] | None = None,
    missing_values: Sequence[str] = (),
    method: str = "pooled",
    criterion: str | None = None,
    validation: float | Data | None = None,
    estimate: str = "validation",
    max_rules: int | None = None,
    max_conditions: int | None = None,
    simplicity: float | None = None,
    error_costs: Mapping[tuple[Label, Label], float] | None = None,
    class_weight: str | None = None,
    weight: str | None = None,
) -> Model:
    """Learn a rule list from a path, a frame or a dict of columns. The keywords are the flags of `rulec learn`."""
    given = {name: value for name, value in locals().items() if name not in ("data", "validation")}
    from rulec.pipeline.advice import advise
    from rulec.pipeline.fitting import Learner
    from rulec.pipeline.lesson import read_lesson, read_like
    from rulec.pipeline.options import LearnOptions

    is_share = isinstance(validation, int | float)
    options = LearnOptions.checked(**given, validation=validation if is_share else None)
    lesson = read_lesson(_opened(data), options)
    held_out = None
    if validation is not None and not isinstance(validation, int | float):
        held_out = read_like(lesson, _opened(validation), weight)
    rules = Learner(lesson, options, held_out).model(options.threads)
    advise(rules, lesson, options)
    return Model(rules)


def load(path: FilePath) -> Model:
    """Read a rule file."""
    from rulec.dsl.parser import read_rules

    return Model(read_rules(path))


def export(
    model: Model | FilePath,
    to: str = "sql",
    dialect: str = "sqlite",
    table: str = "data",
    *,
    output_column: str = "prediction",
    proba: bool = False,
    explain: bool = False,
) -> str:
    """The text of a standalone Python module or an SQL query. The arguments after `to` shape the query."""
    from rulec.emit.python import emit_python
    from rulec.emit.sql import emit_sql

    if to not in ("python", "sql"):
        raise RulecError(f"--to takes python or sql, not {to!r}.")
    rules = (load(model) if isinstance(model, str | os.PathLike) else model)._rules
    if to == "python":
        return emit_python(rules)
    return emit_sql(rules, dialect=dialect, table=table, output_column=output_column, proba=proba, explain=explain)


def _opened(data: Data) -> Source:
    from rulec.data.source import open_source

    return open_source(data)
