"""The reading step: SQL that turns a column into values of its input's type, and tells which cells are unreadable."""

import math
import re
from collections.abc import Container, Iterable, Mapping, Sequence
from typing import NamedTuple, assert_never

from rulec.backends.source_text import comments_on, listed
from rulec.backends.sql.cases import case, when
from rulec.backends.sql.cells import Cells
from rulec.backends.sql.dialect import Dialect
from rulec.backends.sql.quoting import concatenated, literal, macros_of, operand
from rulec.backends.sql.working import CHECKS, READING, TEXTS, Working, indented
from rulec.data.cells import NUMBER, STRICT_READERS, number_spellings, text_of
from rulec.data.spellings import Vocabulary, key_of
from rulec.ir.formulas import Reference
from rulec.ir.program import Descend, FirstMatch, Nearest, Program, Steps, programs_in
from rulec.ir.schema import ALWAYS_MISSING, USUAL_MARKERS, Input, Value, literal_type, missing_markers
from rulec.ir.steps import conditions_of, formula_parts
from rulec.ir.tested_text import boolean_refusals, mentioned_text

# Whatever an engine might print for a float.
_FLOAT_LIKE = re.compile(rf"{NUMBER.pattern}|-?inf(inity)?", re.ASCII | re.IGNORECASE)
# The same for a date too, in any style.
_TYPED_LIKE = re.compile(r"[-+./: e]*[0-9][-+./: e0-9]*|-?(inf(inity)?|nan)", re.IGNORECASE)
_INFINITIES = ("inf", "-inf")
_NUMERIC = ("number", "boolean")
# No trimmed text equals it.
_UNREADABLE = "' unreadable '"
# What the macros make of a float that the model does not mention.
_SOME_FLOAT = "' a number '"


class Row(NamedTuple):
    """What a model reads its inputs from."""

    dialect: Dialect
    # By input, SQL for its cell.
    columns: Mapping[str, str]
    # Whether the table's columns are trusted to have their inputs' types.
    is_plain: bool
    is_expression: bool
    # The inputs that might well be stored as booleans.
    flags: Container[str]
    # The inputs that a caller computed, whose cells are in working columns of their own types.
    given: frozenset[str] = frozenset()

    @property
    def checks(self) -> str:
        """The group of the columns that test the table's own cells."""
        return "" if self.is_expression else READING if self.is_plain else CHECKS


class Read(NamedTuple):
    row: Row
    cells: Cells
    # By input, a test that holds where its cell is unreadable.
    unreadable: dict[str, str]


def read_row(program: Program, row: Row, working: Working) -> Read:
    return (_read_typed if row.is_plain else _read_any)(program, row, working)


def read_used(program: Program, caller: Read, given: Mapping[str, str], working: Working) -> Read:
    """The inputs of a used model. Its tests can stand in any step, and none repeats the caller's."""
    row = caller.row._replace(columns={**caller.row.columns, **given}, given=caller.row.given.union(given))
    read, tests = read_row(program, row, working), {}
    for name, test in read.unreadable.items():
        if name not in row.given and row.checks:
            if test == caller.unreadable.get(name):
                continue
            flag = working.shared(f"{name} unreadable", f"CASE WHEN {test} THEN 1 END", (), "integer", row.checks)
            test = f"{flag} = 1"
        tests[name] = test
    return read._replace(unreadable=tests)


def _read_typed(program: Program, row: Row, working: Working) -> Read:
    """For the plain form, which has only to take NaN for missing: in a step, or in an expression at each use."""
    dialect, columns = row.dialect, {each.name: row.columns[each.name] for each in program.inputs}
    values, infinities = dict(columns), dict[str, list[str]]()
    stored = [each for each in program.inputs if each.name not in row.given]
    for column in (each for each in stored if each.type == "number" and dialect.infinity):
        name, markers = column.name, missing_markers((*program.header.missing, *column.missing))
        values[name] = dialect.without_nan.format(values[name])
        for text in _INFINITIES:
            if text in markers:
                values[name] = f"NULLIF({values[name]}, {_any_float(float(text), dialect)})"
            else:
                infinities.setdefault(name, []).append(_any_float(float(text), dialect))
    cells, tests = Cells(program, dialect, values, are_read=False), {}
    for column in program.inputs:
        name = column.name
        if name in row.given and column.is_text:
            values[name], tests[name] = _Reader(program, row, working).read(column)
        elif column.is_closed:
            respelled = Vocabulary.of(column, program.header.missing).respelled
            usual = [each for each in USUAL_MARKERS if respelled.get(each) == "" and column.is_text]
            absent = f"\n  AND lower({cells.compared(name)}) NOT IN {_texts(usual, dialect)}" if usual else ""
            tests[name] = cells.unlisted(name) + absent
        elif name in infinities:
            tests[name] = f"{columns[name]} IN ({', '.join(infinities[name])})"
        if column.whole:
            tests[name] = "\n  OR ".join(filter(None, [cells.fractional(name), tests.get(name)]))
    if not row.is_expression and dialect.without_nan != "{}":
        changed = (each.name for each in stored if values[each.name] != columns[each.name])
        values |= {name: working.shared(name, values[name], (), "number", READING) for name in changed}
    tests = {name: test for name, test in tests.items() if test}
    return Read(row, Cells(program, dialect, values, are_read=False), tests)


def _read_any(program: Program, row: Row, working: Working) -> Read:
    """Adds a column for each input. It is NULL where the cell is unreadable."""
    dialect, reader = row.dialect, _Reader(program, row, working)
    read = {each.name: reader.read(each) for each in program.inputs}
    offsets = program.output.offsets if isinstance(program.output, Steps) else {}
    values = {name: value for name, (value, _) in read.items()}
    values |= {offset: reader.offset(name) for name, offset in offsets.items() if name in read.keys() - row.given}
    cells, tests = Cells(program, dialect, values, are_read=True), dict[str, str]()
    for column in program.inputs:
        test = read[column.name][1]
        if column.is_closed and not column.is_text:
            test = "\n  OR ".join(filter(None, [cells.unlisted(column.name), test]))
        if column.whole:
            test = "\n  OR ".join(filter(None, [cells.fractional(column.name), test]))
        tests |= {column.name: test} if test else {}
    return Read(row, cells, tests)


class _Reader:
    def __init__(self, program: Program, row: Row, working: Working) -> None:
        self._program, self._row, self._working, dialect = program, row, working, row.dialect
        self._dialect, self._mentioned = dialect, mentioned_text(program)
        self._macros = {} if row.is_plain else macros_of(dialect)
        self._refusals = boolean_refusals(program, dialect.boolean_texts)
        steps = program.output.steps if isinstance(program.output, Steps) else ()
        # The inputs whose very letters count: they are searched, compared with one another or given as results.
        self._spelled_out = {each.name for each in formula_parts(steps) if isinstance(each, Reference)}
        spaces = self._macros.get("white_space")
        self._spaces = working.shared("white space", spaces(), (), "text", TEXTS) if spaces else ""

    def read(self, column: Input) -> tuple[str, str]:
        """How the rules mention the input, and the test for an unreadable cell if there can be one."""
        name, kind, macros = column.name, literal_type(column.type), self._macros
        cell, comments = self._row.columns[name], comments_on(self._program, ("input", name))
        is_given = name in self._row.given
        if kind != "text" and is_given:
            return cell, ""
        if kind != "text":
            sql = macros["number"](cell, name in self._row.flags) if kind == "number" else macros[kind](cell)
            value = self._working.shared(name, sql, comments, kind, READING)
            return value, f"{value} IS NULL\n  AND {self._is_present(column, cell)}"
        vocabulary = Vocabulary.of(column, self._program.header.missing)
        sql = f"trim({cell})" if is_given else self._text(column, cell, vocabulary)
        if vocabulary.respelled or vocabulary.is_closed:
            text = self._working.shared(f"{name} text", sql, (), kind, "" if is_given else TEXTS)
            text = self._dialect.text.format(text) if self._row.is_plain else text
            sql = self._respelled(column, cell, text, vocabulary)
        value = self._working.shared(name, sql, comments, kind, "" if is_given else READING)
        refuses = vocabulary.is_closed or None in vocabulary.respelled.values()
        tests = [f"{value} IS NULL AND {text} IS NOT NULL"] if refuses else []
        if is_given:
            return value, "".join(tests)
        tests += [macros["is_nested"](cell)] if "is_nested" in macros and not vocabulary.is_closed else []
        # Engines print floats in their own ways, and so could give other letters than the library.
        tests += [f"{value} = {_SOME_FLOAT}"] if name in self._spelled_out and not vocabulary.is_closed else []
        return value, "\n  OR ".join(tests)

    def offset(self, name: str) -> str:
        dialect, cell = self._dialect, self._row.columns[name]
        zone = self._working.shared(f"{name} zone", self._macros["zone"](cell), (), "text", TEXTS)
        minutes = concatenated([f"substr({zone}, 1, 1)", "'0'", f"substr(replace({zone}, ':', ''), 4, 2)"], dialect)
        seconds = f"CAST(substr({zone}, 1, 3) AS {dialect.integer}) * 3600\n+ CAST({minutes} AS {dialect.integer}) * 60"
        sql = case([when(f"{zone} IN ('Z', 'UTC')", "0"), when(f"{zone} <> ''", indented(seconds, 2))])
        about = " The seconds by which its clock is ahead of UTC, if it says."
        return self._working.shared(f"{name} offset", sql, [about], "integer", READING)

    def _is_present(self, column: Input, cell: str) -> str:
        """Of a cell that is no value of its type: whether it is not a way to say that there is none, either."""
        dialect, text, usual = self._dialect, self._macros["trimmed"](cell), (*ALWAYS_MISSING, *USUAL_MARKERS)
        markers = missing_markers((*self._program.header.missing, *column.missing))
        own = [each for each in markers if each.lower() not in usual and STRICT_READERS[column.type](each) is None]
        tests = [f"lower({text}) NOT IN {_texts(usual, dialect)}"]
        tests += [self._macros["not_nan"](cell)] if "not_nan" in self._macros and column.type in _NUMERIC else []
        # An engine may print a stored 0 as the marker "0.0", where the library spells it "0".
        respelled = [text_of(float(each)) for each in own if NUMBER.fullmatch(each) and not each.lstrip("-").isdigit()]
        numbers = [*own, *respelled, *_INFINITIES]
        if any(map(_FLOAT_LIKE.fullmatch, own)) and (floats := _float_spellings(numbers, dialect)):
            text = case([*(when(*pair) for pair in floats), f"ELSE {text}"], self._macros["stored_number"](cell))
        tests += [f"{indented(text, 2)} NOT IN {_texts(own, dialect)}"] if own else []
        return "\n  AND ".join(tests)

    def _text(self, column: Input, cell: str, vocabulary: Vocabulary) -> str:
        """The cell as the library spells it, trimmed."""
        dialect, macros, name = self._dialect, self._macros, column.name
        known = [*self._mentioned[name], *sorted(vocabulary.values | vocabulary.markers), *vocabulary.respelled]
        floats = _float_spellings(known, dialect)
        sql = macros["text"](cell, (floats or []) if name in self._spelled_out else floats)
        if spellings := number_spellings(column, self._program.header.missing):
            own = sorted(spellings.items())
            arms = [f"WHEN {operand(float(usual), dialect)} THEN {literal(each, dialect)}" for usual, each in own]
            sql = f"coalesce(\n  {indented(case(arms, macros['stored_number'](cell)), 2)},\n  {indented(sql, 2)})"
        if name in self._refusals:
            sql = macros["unless_boolean"](cell, literal(f"rulec: {self._refusals[name]}", dialect), sql)
        return sql

    def _respelled(self, column: Input, cell: str, text: str, vocabulary: Vocabulary) -> str:
        """The value that the text stands for: blank or a marker if it is missing, and NULL if it is unreadable."""
        dialect, macros, table = self._dialect, self._macros, vocabulary.respelled
        named = [each for each in (*sorted(vocabulary.values), *sorted(vocabulary.markers)) if each == each.strip(" ")]
        # A column of numbers or dates is spelled in the engine's own way, which must then match nothing.
        is_direct = "as_stored" in macros and not any(_TYPED_LIKE.fullmatch(key_of(each)) for each in named)
        given = macros["as_stored"](cell) if is_direct else text
        arms = [when(self._among(given, named), given)]
        if is_direct and (unkeyed := [each for each in named if table.get(key_of(each)) != vocabulary.read(each)]):
            arms.append(when(self._among(text, unkeyed), text))
        if not table:
            return case(arms)
        letters = sorted({each for key in table if not key.isascii() for each in key if "a" <= each <= "z"})
        key = (
            macros["key"](text if column.name in self._refusals else given, text, self._spaces, letters)
            if macros
            else dialect.lower.format(text)
        )
        pairs = [
            (literal(each, dialect), "NULL" if meaning is None else literal(meaning, dialect))
            for each, meaning in table.items()
            if meaning is not None or not vocabulary.is_closed
        ]
        found = _looked_up(key, pairs, "" if vocabulary.is_closed else text, dialect)
        return case([*arms, f"ELSE {found}"]) if pairs else case(arms)

    def _among(self, text: str, values: Sequence[str]) -> str:
        dialect = self._dialect
        if len(values) > (dialect.longest_tree_list or len(values)):
            return macros_of(dialect)["among"](text, listed([literal(each, dialect) for each in values], "[]", 2, 2))
        return f"{text} IN {_texts(values, dialect)}"


def _looked_up(key: str, pairs: Sequence[tuple[str, str]], default: str, dialect: Dialect) -> str:
    """An engine with a `look_up` macro would compute a CASE's subject anew for each arm."""
    if look_up := macros_of(dialect).get("look_up"):
        found = look_up(key, [(each, _UNREADABLE if value == "NULL" else value) for each, value in pairs], listed)
        found = f"coalesce({found}, {default})" if default else found
        return f"NULLIF({found}, {_UNREADABLE})" if any(value == "NULL" for _, value in pairs) else found
    arms = [when(*pair) for pair in pairs if pair[1] not in ("''", "NULL")]
    arms += (" ".join(when(*pair) for pair in pairs if pair[1] == blank) for blank in ("''", "NULL"))
    arms += [f"ELSE {default}"] if default else []
    return case(list(filter(None, arms)), indented(key, 2))


def _texts(texts: Iterable[str], dialect: Dialect) -> str:
    return listed([literal(each, dialect) for each in texts], "()", 2, 2)


def flag_inputs(program: Program) -> set[str]:
    """Those that are compared only with numbers from 0 to 1, and so might well be stored as booleans."""
    within: dict[str, bool] = {}
    for name, value in (pair for each in programs_in(program) for pair in _values_tested(each)):
        if isinstance(value, float) and math.isfinite(value):
            within[name] = within.get(name, True) and 0 <= value <= 1
    return {name for name, is_flag in within.items() if is_flag}


def _values_tested(program: Program) -> Iterable[tuple[str, Value]]:
    values: Iterable[tuple[str, Value]]
    match decider := program.decider:
        case FirstMatch(preconditions):
            tests = (each for terms in preconditions for term in terms for each in term)
            values = ((each.column, value) for each in tests for value in each.values)
        case Steps(steps):
            values = ((each.column, value) for step in steps for each in conditions_of(step) for value in each.values)
        case Descend(trees):
            splits = (
                pair for nodes in trees for pair in zip(nodes.feature.tolist(), nodes.threshold.tolist(), strict=True)
            )
            values = ((program.inputs[at].name, threshold) for at, threshold in splits if at >= 0)
        case Nearest():
            columns = zip(program.inputs, decider.columns.tolist(), strict=True)
            values = ((each.name, cell) for each, cells in columns for cell in cells)
        case _:
            assert_never(decider)
    return values


def _float_spellings(texts: Iterable[str], dialect: Dialect) -> list[tuple[str, str]] | None:
    """For a text input stored as floats: each float that the model mentions, and its text.

    Engines print floats in their own ways, so these are matched by value. None where no text is like a number.
    """
    numeric = [text for text in dict.fromkeys(texts) if _FLOAT_LIKE.fullmatch(text)]
    pairs = [(float(text), text) for text in numeric if text_of(float(text)) == text]
    pairs = [pair for pair in pairs if dialect.infinity or math.isfinite(pair[0])]
    return [(_any_float(number, dialect), literal(text, dialect)) for number, text in pairs] if numeric else None


def _any_float(number: float, dialect: Dialect) -> str:
    return literal(number, dialect) if math.isfinite(number) else ("-" if number < 0 else "") + dialect.infinity
