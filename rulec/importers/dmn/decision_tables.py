"""Turns a decision table into a `decide` or a `collect`, by its hit policy."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import cast
from xml.etree.ElementTree import Element

from rulec.analysis.diagnostics import format_row
from rulec.analysis.space import Undecided
from rulec.backends.dmn.marks import RULE_NAMES, marked
from rulec.errors import RulecError, quoted
from rulec.importers.dmn.document import DataType, comments_in, name_in, text_in
from rulec.importers.dmn.expressions import Feel
from rulec.importers.dmn.logic import FALSE, NULL, TRUE, all_of, any_of, equal, holds, negation
from rulec.importers.dmn.statements import Listing
from rulec.importers.dmn.values import Item, Items, Record, Scope, Target, Term, Unheld, Untyped, refusal
from rulec.ir.formulas import Constant, Formula
from rulec.ir.policy import Policy
from rulec.ir.rules import OTHERWISE
from rulec.ir.schema import Path
from rulec.limits import MAX_DMN_OVERLAPS
from rulec.tables.overlaps import OverlapSearch

_SINGLE = ("UNIQUE", "ANY", "FIRST", "PRIORITY")
_MULTIPLE = ("COLLECT", "RULE ORDER", "OUTPUT ORDER")
_ALIAS = "{http://camunda.org/schema/1.0/dmn}inputVariable"


class Table:
    def __init__(self, feel: Feel, element: Element, scope: Scope) -> None:
        self._feel, self._draft, self._document = feel, feel.draft, feel.document
        self._element, self._scope = element, scope
        self._inputs, self._outputs = element.findall("input"), element.findall("output")
        self._policy, self._aggregation = element.get("hitPolicy", "UNIQUE"), element.get("aggregation", "")

    def term(self, target: Target) -> Term:
        policy, aggregation, names = self._policy, self._aggregation, list(map(name_in, self._outputs))
        if policy not in (*_SINGLE, *_MULTIPLE):
            raise RulecError(f"{quoted(policy)} is not a hit policy.")
        if not names or (len(names) > 1 and len(set(names) - {""}) < len(names)):
            raise RulecError("A table needs one output, or several with different names.")
        if aggregation and (policy != "COLLECT" or len(names) > 1 or aggregation not in ("SUM", "MIN", "MAX", "COUNT")):
            raise RulecError("An aggregation is SUM, MIN, MAX or COUNT, in a COLLECT table with one output.")
        rules = [each for each in self._rules() if each.test != FALSE]
        if policy in ("PRIORITY", "OUTPUT ORDER"):
            rules = self._by_priority(rules)
        defaults = [each.find("defaultOutputEntry") for each in self._outputs]
        with self._draft.at("default output"):
            default = self._result(defaults) if any(map(text_in, defaults)) else None
        if policy in _SINGLE:
            return self._decided(target, rules, NULL if default is None else default)
        if not aggregation:
            return Items(tuple(rules), default, is_table=True)
        return self._draft.listing(f"collect {aggregation.lower()}", {(): target.path}, rules, default)

    def _rules(self) -> Iterator[Item]:
        rows, draft = self._element.findall("rule"), self._draft
        cells = [row.findall("inputEntry") for row in rows]
        for number, (row, own) in enumerate(zip(rows, cells, strict=True), 1):
            if (len(own), len(row.findall("outputEntry"))) != (len(self._inputs), len(self._outputs)):
                raise RulecError(f"Rule {number} does not have one entry for each input and output.")
        subjects = [self._subject(at, [text_in(own[at]) for own in cells]) for at in range(len(self._inputs))]
        is_named = name_in(self._element.find("annotation")) == RULE_NAMES
        # Long tables repeat their cells.
        seen: dict[tuple[int, str], Formula] = {}
        for number, (row, own) in enumerate(zip(rows, cells, strict=True), 1):
            tests = []
            for at, (clause, subject, cell) in enumerate(zip(self._inputs, subjects, own, strict=True)):
                with draft.at(f"rule {number}, input {at + 1}"):
                    if (key := (at, self._document.feel_in(cell))) not in seen:
                        alias = clause.get(_ALIAS, "cellInput") if self._document.is_camunda else "?"
                        seen[key] = holds(self._feel.tests(key[1], subject, self._scope, alias))
                    tests.append(seen[key])
            test, comments, name = all_of(tests), list(comments_in(row)), f"r{number}"
            if is_named and (given := text_in(row.find("annotationEntry"))) in comments:
                comments.remove(given)
                name = name if given == OTHERWISE else given
            with draft.at(f"rule {number}"), draft.only_if(test):
                draft.spend(test)
                result = self._result(row.findall("outputEntry"))
            yield Item(test, result, name, tuple(comments))

    def _subject(self, at: int, cells: Sequence[str]) -> Term:
        clause, feel = self._inputs[at], self._feel
        expression = clause.find("inputExpression")
        with self._draft.at(f"input {at + 1}"):
            if expression is None or not (text := self._document.feel_in(expression)):
                return Unheld("a test of a column that has no input expression")
            subject, declared = feel.value(text, self._scope), self._document.type_of(expression)
            # Camunda 7 has no other name for a timestamp.
            if (
                isinstance(subject, Untyped)
                and declared.kind == "date"
                and any("date and time" in each for each in cells)
            ):
                declared = declared._replace(kind="timestamp")
            subject = feel.conformed(subject, declared)
            if allowed := text_in(clause.find("inputValues")):
                feel.tests(allowed, subject, {})
                feel.allow(self._draft.formula(subject), allowed, or_null=False)
            return subject

    def _result(self, cells: Sequence[Element | None]) -> Term:
        feel, values = self._feel, {}
        for clause, cell in zip(self._outputs, cells, strict=True):
            value = NULL if cell is None else feel.value(self._document.feel_in(cell), self._scope)
            declared = self._document.type_of(clause)
            if self._policy in _MULTIPLE:
                declared = DataType() if self._aggregation == "COUNT" else declared._replace(is_list=False)
            if allowed := text_in(clause.find("outputValues")):
                declared = declared._replace(allowed=(*declared.allowed, allowed))
            values[name_in(clause)] = feel.conformed(value, declared)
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


def _merged(rules: Sequence[Item]) -> list[Item]:
    """Neighbours of one name and result are one rule's alternatives."""
    merged: list[Item] = []
    for rule in rules:
        if merged and (merged[-1].name, merged[-1].value) == (rule.name, rule.value):
            merged[-1] = replace(merged[-1], test=any_of([merged[-1].test, rule.test]))
        else:
            merged.append(rule)
    return merged


def guard_overlaps(model: Policy, listing: Listing) -> str | None:
    """Where a row breaks UNIQUE or ANY, the table gives null. Adds a first rule for each such case, and says so."""
    rules, word = listing.rules, "UNIQUE" if listing.hit_policy == "U" else "ANY"
    pairs: dict[tuple[int, int], None] = {}
    example = None
    try:
        search = OverlapSearch(model, model.listings[listing.columns[0].name])
        for earlier, later in search.pairs(listing.hit_policy):
            if (pair := (earlier.rule, later.rule)) not in pairs:
                pairs[pair] = None
                if example is None and (row := search.row_in(earlier, later)) is not None:
                    example = f"rules {rules[pair[0]].name} and {rules[pair[1]].name} both hold on {format_row(row)}"
            if len(pairs) > MAX_DMN_OVERLAPS:
                raise RulecError(
                    f"More than {MAX_DMN_OVERLAPS} pairs of rules may overlap, against the hit policy {word}. "
                    "Change them, or make it FIRST."
                )
    except Undecided:
        raise RulecError(f"This table is too intricate to check the hit policy {word}. Make it FIRST.") from None
    guards = [_guard(rules[first], rules[second], word) for first, second in pairs]
    guards = [each for each in guards if each.test != FALSE]
    if guards:
        guards[0] = replace(guards[0], comments=(f"Where these rules overlap, the hit policy {word} gives no result.",))
    listing.rules = guards + rules
    if not (guards and example):
        return None
    return f"Against the hit policy {word}, {example}. The result is missing there, as in DMN."


def _guard(first: Item, second: Item, policy: str) -> Item:
    assert isinstance(first.value, Record) and isinstance(second.value, Record)
    pairs = zip(first.value.fields.values(), second.value.fields.values(), strict=True)
    differ = any_of(negation(equal(cast(Formula, one), cast(Formula, other))) for one, other in pairs if one != other)
    test = holds(all_of([first.test, second.test, differ if policy == "ANY" else TRUE]))
    return Item(test, Record(dict.fromkeys(first.value.fields, NULL)), f"{first.name}_and_{second.name}")
