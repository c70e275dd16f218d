"""Turns a decision table into a `decide` or a `collect`, by its hit policy."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from xml.etree.ElementTree import Element

from rulec.backends.dmn.marks import RULE_NAMES, marked
from rulec.errors import RulecError, quoted
from rulec.importers.dmn.conformance import allow, conformed
from rulec.importers.dmn.document import DataType, comments_in, name_in, text_in, variable_in
from rulec.importers.dmn.expressions import Feel
from rulec.importers.dmn.logic import FALSE, NULL, TRUE, all_of, any_of, holds, is_operation
from rulec.importers.dmn.values import Item, Items, Record, Scope, Target, Term, Unheld, refusal
from rulec.ir.formulas import Constant, Formula
from rulec.ir.rules import OTHERWISE
from rulec.ir.schema import Path

_SINGLE = ("UNIQUE", "ANY", "FIRST", "PRIORITY")
_MULTIPLE = ("COLLECT", "RULE ORDER", "OUTPUT ORDER")
# A cell of numbers or of a boolean.
_NO_TEXT = re.compile(r'true|false|[^"A-Za-z\d]*\d[^"A-Za-z]*')


class Table:
    def __init__(self, feel: Feel, element: Element, scope: Scope) -> None:
        self._feel, self._draft, self._document = feel, feel.draft, feel.document
        self._element, self._scope, self._rows = element, scope, element.findall("rule")
        self._inputs, self._outputs = element.findall("input"), element.findall("output")
        self._policy, self._aggregation = element.get("hitPolicy", "UNIQUE"), element.get("aggregation", "")
        self._engine = feel.document.engine

    def term(self, target: Target) -> Term:
        policy, aggregation, names = self._policy, self._aggregation, list(map(name_in, self._outputs))
        if policy not in (*_SINGLE, *_MULTIPLE):
            raise RulecError(f"{quoted(policy)} is not a hit policy.")
        if not names or (len(names) > 1 and len(set(names) - {""}) < len(names)):
            raise RulecError("A table needs one output, or several with different names.")
        if aggregation and (policy != "COLLECT" or len(names) > 1 or aggregation not in ("SUM", "MIN", "MAX", "COUNT")):
            raise RulecError("An aggregation is SUM, MIN, MAX or COUNT, in a COLLECT table with one output.")
        for number, row in enumerate(self._rows, 1):
            if (len(row.findall("inputEntry")), len(row.findall("outputEntry"))) != (len(self._inputs), len(names)):
                raise RulecError(f"Rule {number} does not have one entry for each input and output.")
        types = [self._output_type(at) for at in range(len(names))]
        rules = [each for each in self._rules(types) if each.test != FALSE]
        if policy in ("PRIORITY", "OUTPUT ORDER"):
            rules = self._by_priority(rules)
        defaults = [each.find("defaultOutputEntry") for each in self._outputs]
        with self._draft.at("default output"):
            default = self._result(defaults, types) if any(map(text_in, defaults)) else None
        if policy in _SINGLE:
            return self._decided(target, rules, NULL if default is None else default)
        return self._collected(target, rules, default)

    def _collected(self, target: Target, rules: list[Item], default: Term | None) -> Term:
        """Where no rule holds the result is null, but some engines give an empty list or a count of 0."""
        engine, aggregation = self._engine, self._aggregation
        exists = any_of(each.test for each in rules) if default is None else TRUE
        if not aggregation:
            may_be_empty = (engine, self._policy) == ("Drools", "COLLECT")
            return Items(tuple(rules), default, is_table=True, exists=TRUE if may_be_empty else exists)
        if aggregation == "COUNT":
            rules = _distinct(rules) if engine == "Drools" else rules
            default = NULL if exists != TRUE and engine not in ("Drools", "Camunda 7") else default
        return self._draft.listing(f"collect {aggregation.lower()}", {(): target.path}, rules, default)

    def _rules(self, types: Sequence[DataType]) -> Iterator[Item]:
        rows, draft = self._rows, self._draft
        cells = [row.findall("inputEntry") for row in rows]
        subjects = [self._subject(at, [text_in(own[at]) for own in cells]) for at in range(len(self._inputs))]
        is_named = name_in(self._element.find("annotation")) == RULE_NAMES
        # Long tables repeat their cells.
        seen: dict[tuple[int, str], Formula] = {}
        for number, (row, own) in enumerate(zip(rows, cells, strict=True), 1):
            tests, entries = [], row.findall("outputEntry")
            # Camunda 7 collects nothing from empty entries.
            if self._engine == "Camunda 7" and self._policy in _MULTIPLE and not any(map(text_in, entries)):
                continue
            for at, (clause, subject, cell) in enumerate(zip(self._inputs, subjects, own, strict=True)):
                with draft.at(f"rule {number}, input {at + 1}"):
                    if (key := (at, self._document.feel_in(cell))) not in seen:
                        alias = (variable_in(clause) or "cellInput") if self._document.is_camunda else "?"
                        seen[key] = holds(self._feel.tests(key[1], subject, self._scope, alias))
                    tests.append(seen[key])
            test, comments, name = all_of(tests), list(comments_in(row)), f"r{number}"
            if is_named and (given := text_in(row.find("annotationEntry"))) in comments:
                comments.remove(given)
                name = name if given == OTHERWISE else given
            with draft.at(f"rule {number}"), draft.only_if(test):
                draft.spend(test)
                result = self._result(entries, types)
            yield Item(test, result, name, tuple(comments))

    def _subject(self, at: int, cells: Sequence[str]) -> Term:
        clause, feel = self._inputs[at], self._feel
        expression = clause.find("inputExpression")
        with self._draft.at(f"input {at + 1}"):
            text = "" if expression is None else self._document.feel_in(expression)
            if not (text or variable_in(clause)):
                return Unheld("a test of a column that has no input expression")
            is_checked = self._engine == "Camunda 7" and bool(text)
            typed = expression if set(cells) - {"", "-"} else None
            declared = self._column_type(typed, [text, *cells], is_checked=is_checked)
            subject = conformed(feel, feel.value(text or variable_in(clause), self._scope), declared)
            if allowed := self._allowed(clause.find("inputValues")):
                feel.tests(allowed, subject, {})
                allow(feel, self._draft.formula(subject), allowed, or_null=False)
            # Rules would multiply out its opposite.
            if is_operation(subject, "and", "or") and set(cells) - {"", "-", "true"}:
                return self._draft.define(self._draft.fresh("condition"), subject)
            return subject

    def _output_type(self, at: int) -> DataType:
        clause, cells = self._outputs[at], [text_in(row.findall("outputEntry")[at]) for row in self._rows]
        declared = self._column_type(clause, cells, is_checked=self._engine != "Camunda 8")
        if self._policy in _MULTIPLE:
            declared = DataType() if self._aggregation == "COUNT" else declared._replace(is_list=False)
        if allowed := self._allowed(clause.find("outputValues")):
            declared = declared._replace(allowed=(*declared.allowed, allowed))
        return declared

    def _column_type(self, element: Element | None, texts: Sequence[str], *, is_checked: bool) -> DataType:
        declared = self._document.type_of(element)
        # Modellers start a column as a string, and it stays one where the engine does not check.
        if declared == DataType("text") and not is_checked and any(map(_NO_TEXT.fullmatch, texts)):
            return DataType()
        # Camunda 7 has no other name for a timestamp.
        is_moment = self._engine == "Camunda 7" and not any(re.search(r"\bdate *\(|@", each) for each in texts)
        return DataType("timestamp") if declared == DataType("date") and is_moment else declared

    def _allowed(self, values: Element | None) -> str:
        """Camunda only offers them in its editor."""
        return "" if self._document.is_camunda else text_in(values)

    def _result(self, cells: Sequence[Element | None], types: Sequence[DataType]) -> Term:
        feel, values = self._feel, {}
        for clause, cell, declared in zip(self._outputs, cells, types, strict=True):
            value = NULL if cell is None else feel.value(self._document.feel_in(cell), self._scope)
            values[name_in(clause)] = conformed(feel, value, declared)
        return Record(values) if len(values) > 1 else values.popitem()[1]

    def _by_priority(self, rules: Sequence[Item]) -> list[Item]:
        """By the first output that lists its values, then by the next. Ties keep their order."""
        orders = {}
        for clause in self._outputs:
            texts = (*self._document.type_of(clause).allowed, text_in(clause.find("outputValues")))
            if text := next(filter(None, reversed(texts)), None):
                orders[name_in(clause)] = self._feel.listed(text)
        if not orders:
            raise RulecError(f"The hit policy {self._policy} needs a list of output values to order the rules by.")

        def priority(rule: Item) -> Iterator[int]:
            for name, order in orders.items():
                value = rule.value.fields[name] if isinstance(rule.value, Record) else rule.value
                if not isinstance(value, Constant) or value not in order:
                    raise refusal(f"{self._policy} where the result of rule {rule.name} is no listed literal")
                yield order.index(value)

        return sorted(rules, key=lambda rule: tuple(priority(rule)))

    def _decided(self, target: Target, rules: list[Item], default: Term) -> Term:
        draft, exclusive = self._draft, self._policy[0] if self._policy in ("UNIQUE", "ANY") else ""
        always = next((at for at, each in enumerate(rules) if each.test == TRUE), None)
        comments: tuple[str, ...] = ()
        if always is not None and not (exclusive and len(rules) > 1):
            rules, default, comments = rules[:always], rules[always].value, rules[always].comments
        if not rules:
            return default
        shapes = [draft.flat(each) for each in (*(rule.value for rule in rules), default) if each != NULL]
        if any(each.keys() != shapes[0].keys() for each in shapes):
            raise refusal("a table whose results are of different shapes")
        names: dict[Path, Path] = {(name_in(each),): mark[1] for each in self._outputs if (mark := marked(each))}
        paths = {key: names.get(key, (*target.path, *key)) for key in (shapes[0] if shapes else [()])}
        return draft.listing("decide", paths, _merged(rules), default, exclusive, comments)


def _distinct(rules: Sequence[Item]) -> list[Item]:
    """Drools counts equal results once, so their rules are one rule's alternatives."""
    by_value: dict[Constant, list[Item]] = {}
    for rule in rules:
        if not isinstance(rule.value, Constant):
            raise refusal(f"Drools' count of distinct results, where that of rule {rule.name} is no literal")
        by_value.setdefault(rule.value, []).append(rule)
    return [_joined(own) for own in by_value.values()]


def _merged(rules: Sequence[Item]) -> list[Item]:
    """Neighbours of one name and result are one rule's alternatives."""
    return [_joined(list(own)) for _, own in groupby(rules, key=lambda rule: (rule.name, rule.value))]


def _joined(rules: Sequence[Item]) -> Item:
    comments = tuple(dict.fromkeys(line for each in rules for line in each.comments))
    return replace(rules[0], test=any_of(each.test for each in rules), comments=comments)
