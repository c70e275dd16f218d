"""From a DMN model to a policy. Its decisions are spelled as a rule file, whose mistakes are traced back to them."""

from collections.abc import Iterator
from contextlib import contextmanager
from xml.etree.ElementTree import Element

from rulec.backends.dmn.marks import marked
from rulec.dsl.formatting import format_label
from rulec.errors import RulecError, notify, quoted
from rulec.importers.dmn.boxes import boxed, function
from rulec.importers.dmn.conformance import allow, conformed
from rulec.importers.dmn.document import DataType, Document, comments_in, expression_in, name_in
from rulec.importers.dmn.draft import Draft
from rulec.importers.dmn.expressions import Feel
from rulec.importers.dmn.logic import TRUE
from rulec.importers.dmn.overlaps import guard_overlaps
from rulec.importers.dmn.statements import Listing
from rulec.importers.dmn.values import Items, Record, Target, Term, Unheld, Untyped, refusal
from rulec.ir.policy import Policy
from rulec.ir.schema import ColumnType, Path
from rulec.limits import MAX_DMN_STEPS, MAX_MISTAKES
from rulec.tables.source import CellErrors, Source

_KINDS = {
    "inputData": "input",
    "businessKnowledgeModel": "knowledge model",
    "decision": "decision",
    "decisionService": "decision service",
}


def read_dmn(content: bytes, origin: str) -> Policy:
    document, inferred = Document(content, origin), dict[Path, ColumnType]()
    if (imported := document.root.find("import")) is not None:
        source = imported.get("locationURI") or imported.get("namespace", "")
        raise RulecError(f"{origin}, import {quoted(name_in(imported) or source)}: Only a model in one file is read.")
    if document.root.find("decision") is None:
        raise RulecError(f"{origin} has no decision.")
    reader = _Reader(document, inferred)
    if inferred and reader.draft.steps <= MAX_DMN_STEPS:
        # A later use may have told the type that an earlier one needed.
        reader = _Reader(document, inferred)
    model = None if reader.faults else reader.policy()
    if model is None or reader.faults:
        raise RulecError("\n".join(f"{origin}, {each}" for each in reader.faults[:MAX_MISTAKES]))
    for notice in reader.notices:
        notify(f"{origin}, {notice}")
    return model


class _Reader:
    def __init__(self, document: Document, inferred: dict[Path, ColumnType]) -> None:
        self.faults: list[str] = []
        self.notices: list[str] = []
        self._document, self._inferred = document, inferred
        elements = [each for each in document.root if each.tag in _KINDS]
        self._by_id = {each.get("id"): each for each in elements}
        named = (each for each in elements if each.tag in ("inputData", "decision"))
        self.draft = Draft(["problem", *map(self._name, named)], inferred)
        self._feel = Feel(document, self.draft)
        self._terms: dict[Element, Term] = {}
        self._scopes: dict[Element, dict[str, Term]] = {}
        for element in self._in_order(elements):
            if self.draft.steps <= MAX_DMN_STEPS and all(each in self._terms for each in self._required(element)):
                with self._at(_place(element)):
                    self._terms[element] = self._term(element)

    @contextmanager
    def _at(self, place: str) -> Iterator[None]:
        self.draft.place = [place]
        try:
            yield
        except RulecError as error:
            self.faults.append(f"{', '.join(self.draft.place)}: {error}")
        except RecursionError:
            self.faults.append(f"{place}: Its expressions, types or calls are nested too deeply.")

    def _name(self, element: Element) -> str:
        """The standard gives an element and its variable one name. In Camunda the first is only a label."""
        own, variable = name_in(element), name_in(element.find("variable"))
        return (variable or own) if self._document.is_camunda else (own or variable)

    def _links(self, element: Element) -> dict[str, Element | None]:
        links = (*element.findall("informationRequirement/*"), *element.findall("knowledgeRequirement/*"))
        hrefs = (each.get("href", "") for each in links if each.tag.startswith("required"))
        own = ("", self._document.root.get("namespace"))
        return {
            each: self._by_id.get(each.rpartition("#")[2]) if each.rpartition("#")[0] in own else None for each in hrefs
        }

    def _required(self, element: Element) -> list[Element]:
        return [each for each in self._links(element).values() if each is not None]

    def _in_order(self, elements: list[Element]) -> list[Element]:
        """The inputs, then the rest as in the file, each after what it requires."""
        done, started = dict[Element, None](), set[Element]()
        pending = sorted(elements, key=lambda each: each.tag != "inputData")[::-1]
        while pending:
            last = pending[-1]
            waiting = [each for each in self._required(last) if each not in done]
            if waiting and last not in started:
                started.add(last)
                pending += reversed(waiting)
                continue
            if waiting and last not in done:
                self.faults.append(f"{_place(last)}: It requires itself.")
            done[pending.pop()] = None
        return list(done)

    def _term(self, element: Element) -> Term:
        name, declared = self._name(element), self._document.type_of(element.find("variable"))
        if not name:
            raise RulecError("It has no name.")
        if element.tag == "inputData":
            return self._input((marked(element) or ("", (name,)))[1], declared)
        if element.tag == "decisionService":
            # Trisotech adds one for each page of a diagram.
            if element.find("inputDecision") is not None and not any(
                "dynamicDecision" in each for each in element.attrib
            ):
                raise refusal("a decision service that is given the results of decisions")
            return Unheld(f"a call of the decision service {quoted(name)}")
        scope = self._scopes[element] = self._scope(element)
        if element.tag == "businessKnowledgeModel":
            if (logic := element.find("encapsulatedLogic")) is None:
                return Unheld(f"{quoted(name)}, which has no logic")
            return function(self._feel, logic, element.find("variable"), scope, name)
        draft, (word, path) = self.draft, marked(element) or ("output", (name,))
        if any(each[0] == name for each in self._inferred):
            path = draft.fresh(name).path
        target, draft.comments = Target(path, is_output=word == "output"), comments_in(element)
        term = conformed(self._feel, boxed(self._feel, expression_in(element), scope, target, name), declared)
        if word == "require":
            draft.require(path[0], draft.formula(term, "boolean"))
            return TRUE
        return draft.define(target, term)

    def _scope(self, element: Element) -> dict[str, Term]:
        scope: dict[str, Term] = {}
        for href, required in self._links(element).items():
            if required is None:
                raise RulecError(f"It requires {quoted(href)}, which is not in this file.")
            scope[self._name(required)] = term = self._terms[required]
            scope.setdefault(name_in(required.find("variable")), term)
            if required.tag == "decision" and self._document.is_camunda:
                scope[required.get("id", "")] = term
                scope |= _by_output(required, term) if self._document.engine == "Camunda 7" else {}
        if self._document.engine == "Camunda 7":
            # It keeps all results so far among its variables.
            for required in self._required(element):
                scope = self._scopes.get(required, {}) | scope
        return scope

    def _input(self, path: Path, declared: DataType) -> Term:
        draft = self.draft
        draft.spend()
        if declared.unheld or declared.is_list or (declared.fields and declared.allowed):
            what = declared.unheld or ("a list" if declared.is_list else "a structure with allowed values")
            return Unheld(f"the input {quoted('.'.join(path))}: {what}")
        if declared.fields:
            return Record(
                {name: self._input((*path, each.own_name or name), each) for name, each in declared.fields.items()}
            )
        if declared.kind is None and not declared.allowed:
            return Untyped(path)
        term = Untyped(path) if declared.kind is None else draft.declare(path, declared.kind)
        for tests in declared.allowed:
            self._feel.tests(tests, term, {})
            allow(self._feel, draft.formula(term), tests, or_null=True, is_declared=True)
        return term

    def policy(self) -> Policy | None:
        model = self._parsed()
        for listing in self.draft.statements:
            if model and isinstance(listing, Listing) and listing.hit_policy and (count := len(listing.rules)) > 1:
                with self._at(listing.place):
                    if notice := guard_overlaps(model, listing):
                        self.notices.append(f"{listing.place}: {notice}")
                if len(listing.rules) > count:
                    model = self._parsed()
        return model

    def _parsed(self) -> Policy | None:
        root = self._document.root
        heading = [f"Imported from the DMN model {format_label(name_in(root))}.", *comments_in(root)]
        try:
            return Source(self.draft.pieces(heading)).parsed()
        except CellErrors as found:
            self.faults += (f"{each.address}: {each}" for each in found.errors)
        return None


def _by_output(decision: Element, result: Term) -> dict[str, Term]:
    """Camunda 8 knows a result by its decision's id, and Camunda 7 by the names of its table's outputs."""
    names = [name_in(each) for each in decision.findall("decisionTable/output")]
    if len(names) > 1 and isinstance(result, Record):
        return dict(result.fields)
    is_columns = len(names) > 1 and isinstance(result, Items)
    return dict.fromkeys(names, Unheld("a column of a list") if is_columns else result)


def _place(element: Element) -> str:
    return f"{_KINDS[element.tag]} {quoted(name_in(element) or element.get('id', ''))}"
