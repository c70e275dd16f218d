"""The layouts of a query for `Steps`."""

from collections.abc import Iterable, Mapping, Sequence

from rulec.backends.source_text import templates
from rulec.backends.sql.dialect import Dialect
from rulec.backends.sql.input_columns import SOURCE, WORKING_PREFIX, CleanInput, Stages, require_unused
from rulec.backends.sql.quoting import macros_of, quote_name
from rulec.backends.sql.staged import json_subquery, render_stages
from rulec.backends.sql.step_columns import StepColumns
from rulec.backends.sql.working_columns import STATE, Reach
from rulec.errors import RulecError
from rulec.ir.outputs import OutputColumn, main_output
from rulec.ir.program import Program, Steps

# What keeps a stage from being merged into the next, which would compute each column many times.
_FENCES = {"nested": " LIMIT 1 OFFSET 0", "lateral": " OFFSET 0", "chained": ""}


class StepQuery:
    def __init__(self, program: Program, steps: Steps, inputs: Mapping[str, CleanInput], dialect: Dialect) -> None:
        self._program, self._steps, self._inputs, self._dialect = program, steps, inputs, dialect

    def query(self, table: str, outputs: Sequence[OutputColumn]) -> str:
        """`table` is already quoted."""
        dialect, columns = self._dialect, self._columns("name")
        names, values = [quote_name(each.name, dialect) for each in outputs], list(map(columns.output, outputs))
        if dialect.layout == "nested":
            # A subquery has one value, and JSON would cost a double its last digits. So each output has its own.
            subqueries = [(name, self._subquery(value, columns)) for name, value in zip(names, values, strict=True)]
            hidden = [quote_name(name, dialect) for name in self._inputs if name.lower() in dialect.hidden_columns]
            template = templates().get_template("sql/nested.sql.j2")
            return template.render(
                engine=dialect.title, table=table, source=SOURCE, hidden_columns=hidden, subqueries=subqueries
            )
        stages = self._stages(values, columns)
        if dialect.folds_from and len(stages) >= dialect.folds_from:
            columns = self._columns("state")
            values = list(map(columns.output, outputs))
            stages = {f"{WORKING_PREFIX}stages": [CleanInput(STATE, [], self._fold(values, columns, STATE))]}
        return render_stages(stages, list(zip(names, values, strict=True)), self._inputs, dialect, table, carried=True)

    def expression(self) -> str:
        dialect, main = self._dialect, OutputColumn("", "value", main_output(self._steps))
        if dialect.layout == "chained":
            # These engines would turn a subquery into a join. Lambdas name the values at no such cost.
            value = (columns := self._columns("field")).output(main)
            if len(stages := self._stages([value], columns)) <= dialect.max_nested_lambdas:
                for name, stage in reversed(stages.items()):
                    value = macros_of(dialect)["with_inputs"](name, stage, value).rstrip()
                return value
        value = (columns := self._columns("state" if dialect.folds_from else "name")).output(main)
        return self._fold([value], columns, value) if dialect.folds_from else self._subquery(value, columns)

    def _columns(self, reach: Reach) -> StepColumns:
        return StepColumns(self._program, self._steps, self._inputs, self._dialect, reach)

    def _subquery(self, value: str, columns: StepColumns) -> str:
        if self._dialect.layout == "json":
            return json_subquery(self._stages([value], columns), value)
        template, fence = templates().get_template("sql/stages.sql.j2"), _FENCES[self._dialect.layout]
        return template.render(stages=self._stages([value], columns), value=value, fence=fence).rstrip()

    def _fold(self, values: Sequence[str], columns: StepColumns, result: str) -> str:
        stages = list(self._stages(values, columns).values())
        return macros_of(self._dialect)["fold_stages"](STATE, stages, result).rstrip()

    def _stages(self, values: Iterable[str], columns: StepColumns) -> Stages:
        dialect, stages = self._dialect, columns.working.stages(values)
        names = [each.alias for stage in stages.values() for each in stage]
        require_unused([*names, *stages, STATE, f"{WORKING_PREFIX}stage"], self._inputs, dialect)
        if len(stages) > dialect.max_stages:
            raise RulecError(
                f"The policy has a chain of {len(stages):,} values that each need the last, and the limit for "
                f"{dialect.title} is {dialect.max_stages:,}. Shorten the chain, or export to Python."
            )
        if len(names) >= dialect.max_columns:
            raise RulecError(
                f"The policy needs {len(names):,} working columns, and {dialect.title} allows {dialect.max_columns:,}."
            )
        return stages
