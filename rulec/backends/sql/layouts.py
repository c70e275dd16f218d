"""Named values and outputs as one SELECT, or as an expression, in the way that each engine can take."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial

from rulec.backends.sql.cases import remarks
from rulec.backends.sql.cells import Cells
from rulec.backends.sql.quoting import (
    SOURCE,
    WORKING_PREFIX,
    distinct_names,
    join_operands,
    macros_of,
    quote_name,
    table_columns,
)
from rulec.backends.sql.working import (
    MENTION,
    READING,
    STAGES,
    TEXTS,
    Column,
    Layout,
    Working,
    indented,
    mentions_in,
    quoted_column,
    substituted,
)
from rulec.errors import RulecError

# Up to this length, an expression for a chained engine writes its values out.
_LONGEST_INLINED = 100_000
# PostgreSQL keys a cache on every mention of an outer column, and fails when they are many.
_MOST_MENTIONS = 400
_STATE = MENTION + "values"
_ABOUT = {
    TEXTS: [" The cells of text inputs as text, with no outer spaces."],
    READING: [
        " Each input in its declared type, or NULL. Text that differs from a value of the model only in letter",
        " case or outer white space is read as that value.",
    ],
}
_ABOUT_TYPED = {READING: [" NaN is missing."]}
_ABOUT_BARRIER = " Changes no row. Without it, a LIMIT round this query could take minutes to plan."
_TAKEN = "-- Fails if the table already has a column with one of these names, which could pass for the new one."


class Layouts:
    def __init__(self, working: Working, cells: Cells, nested: bool) -> None:
        self._working, self._cells, self._dialect = working, cells, cells.dialect
        self._columns = table_columns(cells.inputs.values(), nested)
        self._alias = WORKING_PREFIX + SOURCE if cells.dialect.aliases_table else SOURCE

    def query(self, values: Mapping[str, str], table: str, *, hides: bool) -> str:
        """The table's columns and then the outputs, which `values` has by name.

        Unless it `hides` them, the steps' columns stand between those on an engine that makes that hard.
        """
        dialect = self._dialect
        outputs = {quoted_column(name, dialect): value for name, value in values.items()}
        new = [quoted_column(name, dialect, bare=True) for name in distinct_names(values, dialect)]
        if hides and dialect.layout == "nested":
            return self._nested(outputs, self._source(table, new))
        layout, own = self._layout(outputs), f"{self._alias}.*"
        if not layout.steps:
            return f"{self._select([own], layout.outputs)}\nFROM {self._source(table, new)};"
        if self._cells.are_read and dialect.layout != "json":
            # This hides system columns such as rowid, so that an absent input of that name is an error.
            table = f"(SELECT * FROM {table})"
        if dialect.lateral or (hides and dialect.layout == "json"):
            joins = "".join(f"\n{dialect.lateral or 'CROSS JOIN'} {each}" for each in self._joined(layout))
            return f"{self._select([own], layout.outputs)}\nFROM {self._source(table, new)}{joins};"
        if dialect.barrier and (layout.rereads or (layout.repeats and self._is_long_merged(outputs))):
            barrier = self._working.add("barrier", dialect.barrier, [_ABOUT_BARRIER])
            layout = layout._replace(steps=[*layout.steps, [self._working.columns[barrier[1:]]]])
        names = [MENTION + column.name for step in layout.steps for column in step]
        kept = f"* {dialect.without} ({', '.join(names)})" if dialect.without else "*"
        return self._chained(layout, self._source(table, new + names if dialect.renames_twins else new), [kept]) + ";"

    def _is_long_merged(self, outputs: Mapping[str, str]) -> bool:
        return self._working.inlined_size(list(outputs.values())) > _LONGEST_INLINED

    def _source(self, table: str, new: Sequence[str]) -> str:
        """What follows FROM. No engine can drop a column that may not be there, so a table with one is an error."""
        if refuse := macros_of(self._dialect).get("refuse_columns"):
            check = refuse(", ".join(f"{name} := 0" for name in new))
        else:
            columns = ", ".join(f"1 AS {name}" for name in new)
            check = f"JOIN (SELECT {columns}) AS {MENTION}new ON {join_operands(new, ' + ', self._dialect)} > 0"
        return f"{table} AS {self._alias}\n{_TAKEN}\n{check}"

    def expression(self, value: str) -> str:
        """On the row of whatever query it stands in."""
        dialect, working, columns = self._dialect, self._working, self._working.needed([value])
        reading = [each for each in columns if each.group in STAGES]
        searches = any(each.kind == "neighbours" for each in columns)
        if not (reading or searches):
            sql = working.inlined(value, partial(remarks, dialect=dialect))
            if not columns or dialect.parses(sql):
                return sql
        layout = working.layout({MENTION + "result": value}, dialect.max_steps)
        if dialect.layout == "chained" and not searches:
            # These engines would turn a subquery into a join. A lambda names the inputs at no such cost.
            if not layout.repeats or working.expanded_size(value) <= _LONGEST_INLINED:
                body = working.inlined(value, partial(remarks, dialect=dialect))
                for stage in reversed(STAGES):
                    own = [
                        each._replace(sql=substituted(each.sql, working.field))
                        for each in reading
                        if each.group == stage
                    ]
                    body = macros_of(dialect)["with_inputs"](stage, self._spelled(own), body) if own else body
                return body
            if dialect.folds_steps:
                return self._fold(layout.steps, _in_state(layout.outputs[0].sql, layout.steps))
        return self._subquery(self._layout({MENTION + "result": value}))

    def _layout(self, outputs: Mapping[str, str]) -> Layout:
        dialect = self._dialect
        layout = self._working.layout(outputs, dialect.max_steps)
        if len(layout.steps) > dialect.max_steps and dialect.folds_steps:
            outputs_ = [each._replace(sql=_in_state(each.sql, layout.steps)) for each in layout.outputs]
            return Layout([[Column(_STATE[1:], (), self._fold(layout.steps, _STATE))]], outputs_, repeats=False)
        if len(layout.steps) > dialect.max_steps:
            raise RulecError(
                f"The policy has a chain of {len(layout.steps):,} values that each need the last, and the limit for "
                f"{dialect.title} is {dialect.max_steps:,}. Shorten the chain, or export to Python."
            )
        searches = any(each.kind == "neighbours" for step in layout.steps for each in step)
        return layout._replace(repeats=layout.repeats or searches)

    def _nested(self, outputs: Mapping[str, str], source: str) -> str:
        """SQLite has no lateral join. The steps are a subquery, which has one value, so JSON carries several out."""
        dialect, working, rows = self._dialect, self._working, [f"FROM {source}"]
        for name in (quote_name(each, dialect) for each in self._columns if each.lower() in dialect.hidden_columns):
            rows.append(f"-- Fails if the table has no such column, where {dialect.title} would read the row's number.")
            rows.append(f"LEFT JOIN (SELECT NULL AS {name}) USING ({name})")

        def subquery(value: str) -> str:
            return self._subquery(self._layout({MENTION + "result": value})._replace(repeats=True))

        # JSON would cut text short at a NUL.
        texts = (*outputs.values(), *(each.sql for each in working.needed(outputs.values())))
        if len(outputs) == 1 or any(dialect.character.format(0) in text for text in texts):
            columns = [Column(name, (), subquery(value)) for name, value in outputs.items()]
        else:
            values = [
                each if each[1:] in working.columns else working.add(name, each) for name, each in outputs.items()
            ]
            # JSON's own spelling of a double has 15 digits.
            items = [f"iif(typeof({x}) = 'real', printf('%!.18g', {x}), json_quote({x}))" for x in values]
            row = join_operands(["'[['", *(f"{item} || ','" for item in items), "'0]]'"], "\n  || ", dialect)
            rows.append("-- json_each makes a row of all the outputs, so that the steps run once.")
            rows.append(f"CROSS JOIN json_each({subquery(row)}) AS {MENTION}outputs")
            places = enumerate(outputs)
            columns = [Column(name, (), f"json_extract({MENTION}outputs.value, '$[{at}]')") for at, name in places]
        return "\n".join([self._select([f"{SOURCE}.*"], columns), *rows]) + ";"

    def _subquery(self, layout: Layout) -> str:
        if self._dialect.layout == "json" and layout.steps:
            lines = [self._select([], layout.outputs), "FROM " + "\nCROSS JOIN ".join(self._joined(layout))]
            lines += [
                '-- Always true. Without it MariaDB may reuse the answer for "a" on a row with "A".',
                "WHERE rand() < 1",
            ]
            return _bracketed("\n".join(lines))
        return _bracketed(self._chained(layout, "", []) if layout.steps else self._select([], layout.outputs))

    def _joined(self, layout: Layout) -> Iterator[str]:
        """Each step as a table that reads those before it."""
        for at, step in enumerate(layout.steps, 1):
            if self._dialect.layout == "json":
                table = macros_of(self._dialect)["step"](self._spelled(step))
            else:
                table = _bracketed(self._step([], step, self._named_once(step, layout), layout))
            yield f"{table} AS {_step_name(step, at, layout)}"

    def _named_once(self, step: Sequence[Column], layout: Layout) -> str:
        """A table of the columns that a long step needs from earlier ones."""
        if not (self._dialect.fence and (layout.repeats or layout.rereads)):
            return ""
        sql = "\n".join(column.sql for column in step)
        cells = (f"{SOURCE}.{quoted_column(name, self._dialect)}" for name in self._columns)
        outer = [*(each for each in cells if each in sql), *(MENTION + name for name in mentions_in(sql))]
        if sql.count(f"{SOURCE}.") + sql.count(MENTION) <= _MOST_MENTIONS or not outer:
            return ""
        return f"(SELECT {', '.join(outer)} {self._dialect.fence}) AS {SOURCE}"

    def _chained(self, layout: Layout, source: str, kept: Sequence[str]) -> str:
        clauses: list[str] = []
        for at, step in enumerate(layout.steps, 1):
            own = [] if not source else ["*" if clauses else f"{self._alias}.*"]
            source += f" AS {SOURCE}" if clauses and step[0].group in STAGES and kept else ""
            body, source = self._step(own, step, source, layout), _step_name(step, at, layout)
            clauses.append(f"{source} AS {_bracketed(body)}")
        return "WITH " + ",\n".join(clauses) + f"\n{self._select(kept, layout.outputs)}\nFROM {source}"

    def _fold(self, steps: Sequence[Sequence[Column]], result: str) -> str:
        own = [
            [
                each._replace(sql=_in_state(each.sql, steps), comments=remarks(each.comments, self._dialect))
                for each in step
            ]
            for step in steps
        ]
        return macros_of(self._dialect)["fold_steps"](_STATE, own, result)

    def _fence(self, step: Sequence[Column], layout: Layout) -> str:
        return self._dialect.fence if layout.repeats or (layout.rereads and step[0].group in STAGES) else ""

    def _step(self, kept: Sequence[str], step: Sequence[Column], source: str, layout: Layout) -> str:
        lines = remarks((_ABOUT if self._cells.are_read else _ABOUT_TYPED).get(step[0].group, ()), self._dialect)
        lines.append(self._select(kept, [column._replace(name=MENTION + column.name) for column in step]))
        return "\n".join(filter(None, [*lines, source and f"FROM {source}", self._fence(step, layout)]))

    def _select(self, kept: Sequence[str], columns: Sequence[Column]) -> str:
        named = ("\n".join([*remarks(each.comments, self._dialect), f"{each.sql} AS {each.name}"]) for each in columns)
        return indented("SELECT\n" + ",\n".join([*kept, *named]), 2)

    def _spelled(self, step: Sequence[Column]) -> list[Column]:
        """For a macro: each by the name that mentions it, with its comments as SQL."""
        return [
            each._replace(name=MENTION + each.name, comments=remarks(each.comments, self._dialect)) for each in step
        ]


def _bracketed(sql: str) -> str:
    return f"(\n  {indented(sql, 2)}\n)"


def _step_name(step: Sequence[Column], at: int, layout: Layout) -> str:
    """The other steps have the same numbers with a reading step as without."""
    reading = sum(each[0].group in STAGES for each in layout.steps)
    return step[0].group if at <= reading else f"{MENTION}step_{at - reading}"


def _in_state(sql: str, steps: Sequence[Sequence[Column]]) -> str:
    """A fold carries a map for each kind of value, from its name."""
    kinds = {each.name: each.kind for step in steps for each in step}
    return substituted(sql, lambda name: f"{_STATE}.{kinds[name]}['{name}']")
