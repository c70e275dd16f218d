"""A `collect` as one value: joined labels, JSON text or a number."""

import sys
from collections.abc import Container, Sequence
from itertools import chain, groupby

from rulec.backends.sql.arithmetic import UNBOUNDED, Term
from rulec.backends.sql.cases import case, require_joinable, when
from rulec.backends.sql.dialect import Dialect
from rulec.backends.sql.formulas import Formulas
from rulec.backends.sql.quoting import concatenated, join_operands, literal, nested_calls
from rulec.backends.sql.working import Kind, Working, indented
from rulec.errors import quoted
from rulec.ir.formulas import Constant, Formula
from rulec.ir.outputs import json_text
from rulec.ir.steps import SEPARATOR, Collect

# More characters than any engine's text holds.
_ALL = 2**30


def added_up(name: str, terms: Sequence[str], kind: Kind, dialect: Dialect, working: Working) -> str:
    """From left to right, by way of subtotals where one chain would be too long."""
    total, size = terms[0], dialect.max_chain
    for start in range(1, len(terms), size):
        subtotal = working.add(f"{name} so far", total, kind=kind) if start > 1 else total
        total = "\n  + ".join([subtotal, *terms[start : start + size]])
    return total


class Collection:
    def __init__(
        self, step: Collect, tests: Sequence[str], notes: Sequence[list[str]], formulas: Formulas, working: Working
    ) -> None:
        """There is a test for each rule, and comment lines for each branch."""
        self._step, self._notes, self._formulas, self._working = step, notes, formulas, working
        self._dialect = dialect = formulas.numbers.dialect
        self._any = join_operands([f"({each})" for each in tests], "\n  OR ", dialect) or "1 = 0"
        self._tests = [*tests, dialect.fails.format(self._any)] if step.default else tests

    def sql(self, whole: Container[str]) -> str:
        """`whole` has the names of what is an integer."""
        if self._step.is_list:
            return self._labels() if self._step.kind == "labels" else self._json(whole)
        number = self._number()
        return f"CAST({number} AS {self._dialect.integer})" if self._step.name in whole else number

    def _gated(self, results: Sequence[str], other: str) -> list[str]:
        """Each result where its branch counts, and else the `other`."""
        rest = [f"ELSE {other}"] if other else []
        arms = zip(self._notes, self._tests, results, strict=False)
        return [case([*notes, when(test, result), *rest]) for notes, test, result in arms]

    def _number(self) -> str:
        step, dialect, formulas, default = self._step, self._dialect, self._formulas, self._step.fallback
        results = [Constant(1.0) if step.kind == "count" else each.results[0] for each in step.rules]
        null = f"CAST(NULL AS {dialect.double})"
        terms = [formulas.value(each) if each else Term(null, nullable=(null,)) for each in results]
        values, arms, zero = [each.sql for each in terms], list[str](), literal(0.0, dialect)
        if not terms:
            return formulas.result(default)
        if step.kind in ("sum", "count"):
            total = added_up(step.name, self._gated(values, zero), "number", dialect, self._working)
            bound = sum(each.bound for each in terms)
            if bound > sys.float_info.max and formulas.numbers.guards_overflow and dialect.finite:
                named = Term(self._working.add(f"{step.name} sum", total), True, bound=UNBOUNDED)
                total = formulas.numbers.finite(named).sql
            if default == Constant(0.0):
                return total
        else:
            is_least = step.kind == "min"
            beyond = dialect.infinity or literal(sys.float_info.max, dialect)
            other = "" if dialect.skips_nulls else beyond if is_least else f"-{beyond}"
            total = nested_calls(
                dialect.least if is_least else dialect.greatest, self._gated(values, other), dialect, ",\n"
            )
            lacking = (pair for pair in zip(self._tests, terms, strict=False) if pair[1].nullable)
            arms = [when(f"({test}) AND {term.sql} IS NULL", "NULL") for test, term in lacking if dialect.skips_nulls]
        otherwise = formulas.result(default) if default else null
        return case([*arms, when(self._any, total), *(self._notes[-1] if step.default else ()), f"ELSE {otherwise}"])

    def _labels(self) -> str:
        step, dialect, pieces = self._step, self._dialect, []
        # By label, whether one of its rules so far held.
        given: dict[str, str] = {}
        for notes, label, test in zip(self._notes, step.labels, self._tests, strict=True):
            arms = [when(given[label], "''")] if label in given else []
            pieces.append(case([*arms, *notes, when(test, literal(SEPARATOR + label, dialect)), "ELSE ''"]))
            given[label] = f"{given[label]} OR ({test})" if label in given else f"({test})"
        require_joinable("".join(SEPARATOR + label for label in given), f"the labels of {quoted(step.name)}", dialect)
        return self._joined(pieces, SEPARATOR, sum(len((SEPARATOR + label).encode()) for label in step.labels))

    def _joined(self, pieces: Sequence[str], separator: str, longest: int) -> str:
        """The first one's separator is cut off."""
        dialect = self._dialect
        joined = indented(concatenated(pieces, dialect, "\n"), 2 if dialect.concat.isalpha() else 0)
        return dialect.substring.format(indented(f"\n{joined}", 2), len(separator) + 1, longest)

    def _json(self, whole: Container[str]) -> str:
        step, dialect, items, fixed = self._step, self._dialect, [], ""
        keys = [f", {'' if at else '{'}{json_text(key)}: " for at, key in enumerate(step.keys)] or [", "]
        for branch in step.branches:
            cells = (
                self._json_cell(result, field.name in whole)
                for result, field in zip(branch.results, step.fields, strict=True)
            )
            parts = [*chain.from_iterable(zip(keys, cells, strict=True)), *(["}"] if step.keys else [])]
            pieces: list[str] = []
            for is_fixed, run in groupby(parts, lambda part: isinstance(part, str)):
                texts = [part if isinstance(part, str) else part.sql for part in run]
                pieces += [literal("".join(texts), dialect)] if is_fixed else texts
                fixed += "".join(texts) if is_fixed else ""
            items.append(concatenated(pieces, dialect))
        require_joinable(f"[{fixed}]", f"the items of {quoted(step.name)}", dialect)
        return concatenated(["'['", self._joined(self._gated(items, "''"), ", ", _ALL), "']'"], dialect)

    def _json_cell(self, result: Formula | None, is_whole: bool) -> str | Term:
        """Its JSON, or a term that gives it."""
        if result is None or isinstance(result, Constant):
            value = result.value if result else None
            return json_text(int(value) if is_whole and isinstance(value, float) else value)
        dialect, kind = self._dialect, self._formulas.type_of(result)
        cell = self._formulas.named(self._formulas.value(result), kind).sql
        if kind in ("date", "timestamp"):
            iso = dialect.substring.format(dialect.moment_text.format(cell), 1, 10 if kind == "date" else 19)
            text = concatenated(["'\"'", f"replace({iso}, ' ', 'T')", "'\"'"], dialect)
        elif kind == "boolean":
            text = f"CASE WHEN {cell} = {dialect.true} THEN 'true' ELSE 'false' END"
        else:
            text = (dialect.number_text if kind == "number" else dialect.json_string).format(cell)
        return Term(f"CASE WHEN {cell} IS NULL THEN 'null' ELSE {text} END")
