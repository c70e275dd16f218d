"""A policy as a DMN 1.3 model, with a decision for each of its steps."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from datetime import date, datetime
from math import isfinite
from typing import Any, NamedTuple, TypeVar, assert_never
from xml.etree.ElementTree import Element

from rulec.backends.dmn.decision_tables import decision_table, description, text_in
from rulec.backends.dmn.diagram import NAMESPACES, diagram
from rulec.backends.dmn.feel import FUNCTIONS, KEYWORDS, TYPES, Feel, is_name, literal, refusal
from rulec.backends.dmn.marks import NAMESPACE, mark
from rulec.backends.source_text import identifiers
from rulec.backends.xml_text import element, xml_text
from rulec.errors import notify, quoted
from rulec.ir.models import AnyModel
from rulec.ir.policy import Policy
from rulec.ir.schema import ALWAYS_MISSING, Input, Path, Value
from rulec.ir.steps import PROBLEM, Collect, Decision, Let, Part, Requirement, Score, Step, Use
from rulec.ir.syntax import HEAD

_T = TypeVar("_T")
_MODEL = "https://www.omg.org/spec/DMN/20191111/MODEL/"
_IDENTIFIED = ("decisionTable", "input", "inputExpression", "output", "rule", "inputEntry", "outputEntry")
_PARSERS: Mapping[str, Any] = {"number": float, "date": date.fromisoformat, "timestamp": datetime.fromisoformat}


class _Held(NamedTuple):
    """How FEEL refers to a value, and the input or decision that has it."""

    text: str
    node: Element


def emit_dmn(model: AnyModel) -> str:
    if not isinstance(model, Policy):
        raise refusal(f"a {model.kind} model", "Turn it into rules with `rulec rules MODEL DATA`.")
    document = _Document(model)
    if document.renamed:
        pairs = ", ".join(f"{quoted(old)} is {quoted(new)}" for old, new in document.renamed.items())
        notify(f"FEEL cannot use every name, so in the DMN model {pairs}.")
    return xml_text(document.root())


class _Names:
    """Gives out names that FEEL can use, each once."""

    def __init__(self, reserved: Iterable[str] = ()) -> None:
        self._taken = set(reserved)

    def free(self, name: str) -> str:
        if name in self._taken or not is_name(name):
            return self.free_word(name)
        self._taken.add(name)
        return name

    def free_word(self, name: str) -> str:
        """For a name that no caller sees. Camunda reads none with spaces."""
        self._taken.add(word := identifiers([name], self._taken | KEYWORDS)[name])
        return word

    def for_all(self, names: Iterable[str]) -> dict[str, str]:
        """Those that can stay as they are choose first."""
        distinct = list(dict.fromkeys(names))
        given = {name: self.free(name) for name in sorted(distinct, key=lambda each: not is_name(each))}
        return {name: given[name] for name in distinct}


class _Document:
    def __init__(self, policy: Policy) -> None:
        self._policy, self._names = policy, _Names(FUNCTIONS)
        self._feel = Feel(policy.columns, policy.inline_formulas, self._read)
        self._types: list[Element] = []
        self._nodes: list[Element] = []
        self._held: dict[str, _Held] = {}
        # What the expressions since the last decision have read.
        self._required: dict[Element, None] = {}
        inputs = {self._path(each.name): each for each in policy.header.inputs}
        given = self._names.for_all(path[0] for path in inputs)
        outputs = {self._path(name): name for name in policy.outputs if name != PROBLEM or not policy.requirements}
        self._public = self._names.for_all(
            [*(path[0] for path in outputs), *([PROBLEM] if policy.requirements else [])]
        )
        self.renamed = {old: new for old, new in (*given.items(), *self._public.items()) if old != new}
        for name, own in _by_parent(inputs).items():
            self._input(name, given[name], own)
        for each in policy.used_inputs:
            self._without_markers(each)
        self._checks: dict[str, _Held] = {}
        for step in policy.steps:
            self._step(step)
        self._publish(outputs)

    def root(self) -> Element:
        policy = self._policy
        namespaces = {"xmlns": _MODEL, **NAMESPACES, "xmlns:rulec": NAMESPACE}
        parts = *description(policy.written, ("rulec",)), *self._types, *self._nodes, diagram(self._nodes)
        about = {"name": "rules", "namespace": f"{NAMESPACE}:{policy.fingerprint}", "exporter": "rulec"}
        return element("definitions", *parts, text=None, **namespaces, id="rules", **about)

    def _path(self, name: str) -> Path:
        return self._policy.paths.get(name, (name,))

    def _read(self, name: str) -> str:
        return self._use(self._held[name])

    def _use(self, held: _Held) -> str:
        self._required[held.node] = None
        return held.text

    def _markers(self, column: Input) -> list[Value]:
        """Those that are values of its type."""
        found = []
        for text in column.with_markers(self._policy.header.missing).missing if column.type != "boolean" else ():
            with suppress(ValueError):
                value = _PARSERS.get(column.type, str)(text.strip(" "))
                found += [value] if value not in ALWAYS_MISSING and (column.type != "number" or isfinite(value)) else []
        return list(dict.fromkeys(found))

    def _input(self, name: str, given: str, columns: Mapping[Path, Input]) -> None:
        node = element(
            "inputData", text=None, id=f"input_{len(self._nodes) + 1}", name=given, **_if_renamed(name, given)
        )
        parts = self._type(given, columns, node, (name,))
        kind = parts[0].text if [each.tag for each in parts] == ["typeRef"] else f"type_{len(self._types) + 1}"
        if kind not in TYPES.values():
            self._types.append(element("itemDefinition", *parts, name=kind))
        node.append(element("variable", name=given, typeRef=kind))
        self._nodes.append(node)

    def _type(self, text: str, columns: Mapping[Path, Input], node: Element, path: Path) -> list[Element]:
        """What defines the type of an input or of its field. `text` is how FEEL refers to that."""
        if column := columns.get(()):
            self._held[column.name] = _Held(text, node)
            values = ", ".join(map(literal, dict.fromkeys((*column.values, *self._markers(column)))))
            allowed = [text_in("allowedValues", values)] if column.is_closed else []
            return [element("typeRef", text=TYPES[column.type]), *allowed]
        fields, components = _by_parent(columns), []
        for name, given in _Names().for_all(fields).items():
            self.renamed |= {".".join((*path, name)): f"{text}.{given}"} if name != given else {}
            parts = self._type(f"{text}.{given}", fields[name], node, (*path, name))
            components.append(element("itemComponent", *parts, text=None, name=given, **_if_renamed(name, given)))
        return components

    def _without_markers(self, column: Input) -> None:
        if markers := self._markers(column):
            text = self._read(column.name)
            logic = _literal(f"if {text} in ({', '.join(map(literal, markers))}) then null else {text}")
            self._held[column.name] = self._helper(f"known {column.name}", logic, TYPES[column.type])

    def _decision(
        self, name: str, logic: Element, kind: str | None, marks: Mapping[str, str], part: Part | None = None
    ) -> _Held:
        own = f"decision_{len(self._nodes) + 1}"
        links = (
            element(
                "informationRequirement",
                element("requiredInput" if each.tag == "inputData" else "requiredDecision", href=f"#{each.get('id')}"),
                id=f"{own}_{at}",
            )
            for at, each in enumerate(self._required, 1)
        )
        # Camunda needs an id on each part of a table, and knows a result by the name of its output.
        for at, each in enumerate(each for each in logic.iter() if each.tag in _IDENTIFIED):
            each.set("id", f"{own}_part_{at + 1}")
        for each in logic.findall("output"):
            each.attrib.setdefault("name", name)
        about = description(part.written, HEAD) if part else []
        variable = element("variable", name=name, typeRef=kind)
        self._nodes.append(element("decision", *about, variable, *links, logic, text=None, id=own, name=name, **marks))
        self._required = {}
        return _Held(name, self._nodes[-1])

    def _helper(self, name: str, logic: Element, kind: str | None, part: Part | None = None) -> _Held:
        """A decision for what has no name in the rule file."""
        given = self._names.free_word(name)
        return self._decision(given, logic, kind, mark("let", (given,)), part)

    def _value(self, part: Part, logic: Element, kind: str | None) -> None:
        """An output is a decision of its name, unless it is a field or waits for the requirements."""
        path, is_output = self._path(part.name), part.name in self._policy.outputs
        if is_output and len(path) == 1 and not self._policy.requirements:
            name = self._public.pop(part.name)
        else:
            name = self._names.free_word(" ".join((*path, "value") if is_output else path))
        self._held[part.name] = self._decision(name, logic, kind, mark("output" if is_output else "let", path), part)

    def _step(self, step: Step) -> None:
        feel = self._feel
        match step:
            case Let():
                if not step.is_inline:
                    self._value(step, _literal(feel.formula(step.formula)), TYPES[step.column.type])
            case Requirement():
                name, logic = self._names.free_word(step.name), _literal(feel.precondition(step.precondition))
                self._checks[step.name] = self._decision(name, logic, "boolean", mark("require", (step.name,)), step)
            case Decision(outputs=[output]):
                kind = TYPES[output.type]
                self._value(step, decision_table(feel, step, [element("output")]), kind)
            case Decision():
                self._table_of_several(step)
            case Collect():
                fields = zip(step.keys, step.fields, strict=False)
                outputs = [element("output", name=key, typeRef=TYPES[each.type]) for key, each in fields]
                self._value(
                    step, decision_table(feel, step, outputs or [element("output")]), None if step.is_list else "number"
                )
            case Score():
                factors = [
                    self._helper(
                        f"{step.name} {each.name}", decision_table(feel, each, [element("output")]), "number", each
                    )
                    for each in step.factors
                ]
                self._value(step, _literal(" + ".join([literal(step.base), *map(self._use, factors)])), "number")
            case Use():
                raise refusal(f"the `use` of {quoted(step.file)}")
            case _:
                assert_never(step)

    def _table_of_several(self, step: Decision) -> None:
        names, paths = _Names(), [self._path(name) for name in step.names]
        fields = [names.free(path[-1]) for path in paths]
        clauses = zip(fields, step.outputs, paths, strict=True)
        outputs = [
            element("output", text=None, name=name, typeRef=TYPES[each.type], **mark("output", path))
            for name, each, path in clauses
        ]
        table, parent = decision_table(self._feel, step, outputs), paths[0][0]
        siblings = [path for path in map(self._path, self._policy.outputs) if path[0] == parent]
        if siblings == paths == [(parent, each) for each in fields] and not self._policy.requirements:
            held = self._decision(self._public.pop(parent), table, None, mark("output", (parent,)), step)
        else:
            held = self._helper(" ".join((*fields, "table")), table, None, step)
        self._held |= {
            name: held._replace(text=f"{held.text}.{each}") for name, each in zip(step.names, fields, strict=True)
        }

    def _publish(self, outputs: Mapping[Path, str]) -> None:
        """The outputs that are no decision yet. A row that breaks a requirement has null in each."""
        problem = None
        if self._checks:
            broken = "".join(
                f"if {self._use(each)} != true then {literal(name)} else " for name, each in self._checks.items()
            )
            problem = self._decision(
                self._public.pop(PROBLEM), _literal(f"{broken}null"), "string", mark("let", (PROBLEM,))
            )
        for name, own in _by_parent(outputs).items():
            if name in self._public:
                text, column = self._context(own), self._policy.columns.get(own.get((), ""))
                text = f"if {self._use(problem)} = null then {text} else null" if problem else text
                self._decision(
                    self._public[name], _literal(text), TYPES[column.type] if column else None, mark("output", (name,))
                )

    def _context(self, outputs: Mapping[Path, str]) -> str:
        if () in outputs:
            return self._read(outputs[()])
        return f"{{{', '.join(f'{literal(key)}: {self._context(own)}' for key, own in _by_parent(outputs).items())}}}"


def _by_parent(named: Mapping[Path, _T]) -> dict[str, dict[Path, _T]]:
    """By the first part of each path, and then by its rest."""
    found: dict[str, dict[Path, _T]] = {}
    for path, each in named.items():
        found.setdefault(path[0], {})[path[1:]] = each
    return found


def _if_renamed(name: str, given: str) -> dict[str, str]:
    return {} if name == given else mark("input", (name,))


def _literal(text: str) -> Element:
    return text_in("literalExpression", text)
