"""Reads the XML of a DMN file, and the types that it defines."""

import re
from collections.abc import Mapping
from html import unescape
from typing import Literal, NamedTuple
from xml.etree.ElementTree import Element, ParseError

from rulec.backends.dmn.marks import marked
from rulec.errors import RulecError, quoted
from rulec.importers.dmn.feel import compound, plain_name
from rulec.importers.dmn.values import refusal
from rulec.ir.schema import ColumnType
from rulec.limits import MAX_DMN_BYTES

_MODEL = re.compile(r"\{https?://www\.omg\.org/spec/DMN/\d{8}/(?:MODEL/?|dmn(?:11)?\.xsd)\}(?=definitions\Z)")
_TYPES: Mapping[str, ColumnType] = {
    **dict.fromkeys(("number", "integer", "long", "double", "decimal"), "number"),
    **dict.fromkeys(("date and time", "dateTime"), "timestamp"),
    "string": "text",
    "boolean": "boolean",
    "date": "date",
}
_CAMUNDA = "{http://camunda.org/schema/1.0/dmn}"
_PLATFORM = "{http://camunda.org/schema/modeler/1.0}executionPlatform"
_DROOLS = re.compile(r"https?://(?:www\.)?(?:kie|kiegroup|kie\.apache|drools)\.org/|https://github\.com/kiegroup/")
# What Drools' editor puts in each new rule.
_PLACEHOLDER = "// Your annotations here"
_EXPRESSIONS = (
    *("literalExpression", "decisionTable", "context", "invocation", "functionDefinition", "list", "relation"),
    *("conditional", "filter", "for", "some", "every"),
)

# Engines depart from the standard, so a model has the meaning of the one that it was saved for.
Engine = Literal["Camunda 7", "Camunda 8", "Drools", "standard"]


class DataType(NamedTuple):
    """With none of these set, it is any type."""

    kind: ColumnType | None = None
    fields: Mapping[str, "DataType"] = {}
    is_list: bool = False
    # Unary tests, each of which a value must pass.
    allowed: tuple[str, ...] = ()
    # Why no rule file holds it.
    unheld: str = ""
    # Of a field that an export had to rename.
    own_name: str = ""
    # Of a function: the name of its result's type.
    returns: str = ""


def unknown_type(name: str) -> DataType:
    return DataType(unheld=f"the type {quoted(name)}")


class Document:
    """Its DMN elements have no namespace, so that all versions read alike."""

    def __init__(self, content: bytes, origin: str) -> None:
        self.root = root = _root(content, origin)
        self._definitions = {name_in(each): each for each in root.findall("itemDefinition")}
        self._types: dict[str, DataType] = {}
        named = (each for each in root.iter() if each.tag in ("itemComponent", "output", "variable"))
        self.fields = compound(map(name_in, named))
        self.engine = _engine(root)
        self.is_camunda = self.engine.startswith("Camunda")

    def type_of(self, element: Element | None) -> DataType:
        return self._named("" if element is None else element.get("typeRef", ""))

    def result_type_of(self, function: Element | None) -> DataType:
        return self._named(self.type_of(function).returns)

    def _named(self, reference: str) -> DataType:
        name = plain_name(reference)
        if name not in self._definitions:
            # In DMN 1.1 it has a namespace's prefix.
            name = re.split("[:}]", name)[-1]
        if name in self._definitions:
            if name not in self._types:
                self._types[name] = DataType(unheld=f"the type {quoted(name)}, which contains itself")
                self._types[name] = self._defined(self._definitions[name])
            return self._types[name]
        if name in _TYPES or name in ("", "Any", "<Undefined>", "context"):
            return DataType(_TYPES.get(name))
        return DataType(is_list=True) if name == "list" else unknown_type(name)

    def _defined(self, definition: Element) -> DataType:
        if (function := definition.find("functionItem")) is not None:
            return DataType(unheld="a function's type", returns=function.get("outputTypeRef", ""))
        base = self._named(definition.findtext("typeRef", ""))
        fields = {name_in(each): self._defined(each) for each in definition.findall("itemComponent")}
        is_list = definition.get("isCollection") in ("true", "1")
        constraint = text_in(definition.find("typeConstraint"))
        if is_list and (base.is_list or constraint):
            return DataType(unheld="a list of lists" if base.is_list else "a constraint on a whole list")
        allowed = (*base.allowed, *filter(None, (text_in(definition.find("allowedValues")), constraint)))
        base = base._replace(own_name=mark[1][-1] if (mark := marked(definition)) else "")
        return base._replace(fields=fields or base.fields, is_list=is_list or base.is_list, allowed=allowed)

    def feel_in(self, element: Element) -> str:
        language = element.get("expressionLanguage") or self.root.get("expressionLanguage") or "feel"
        # Drools' B-FEEL has another meaning for null.
        if (text := text_in(element)) and not re.search(r"(?i)(?:^|/)feel(?:/|$)", language):
            raise refusal(f"an expression in {quoted(language)}. Only FEEL is read")
        return text


def _engine(root: Element) -> Engine:
    if root.get(_PLATFORM) == "Camunda Cloud":
        return "Camunda 8"
    saved_by = f"{root.get('namespace')} {root.get('exporter')} {root.get(_PLATFORM)}".lower()
    if "camunda" in saved_by or any(name.startswith(_CAMUNDA) for each in root.iter() for name in each.attrib):
        return "Camunda 7"
    return "Drools" if _DROOLS.match(root.get("namespace", "")) else "standard"


def _root(content: bytes, origin: str) -> Element:
    from defusedxml import DefusedXmlException
    from defusedxml.ElementTree import fromstring

    if len(content) > MAX_DMN_BYTES:
        raise RulecError(f"{origin} is larger than the limit for a DMN file, {MAX_DMN_BYTES // 2**20} MB.")
    try:
        root: Element = fromstring(content, forbid_dtd=True)
    except DefusedXmlException:
        raise RulecError(f"{origin} has a DOCTYPE, which DMN does not use and rulec does not read.") from None
    except (ParseError, ValueError, LookupError) as error:
        raise RulecError(f"{origin} is not XML that can be read: {error}.") from None
    if not (namespace := _MODEL.match(root.tag)):
        raise RulecError(f"{origin} is not a DMN model: its first element is {quoted(root.tag.rpartition('}')[2])}.")
    for each in root.iter():
        each.tag = each.tag.removeprefix(namespace[0])
    return root


def name_in(element: Element | None) -> str:
    return "" if element is None else plain_name(element.get("name", ""))


def variable_in(column: Element) -> str:
    """Camunda 7's name for the value that a table's column tests."""
    return column.get(f"{_CAMUNDA}inputVariable", "").strip()


def text_in(element: Element | None) -> str:
    return "" if element is None else element.findtext("text", "").strip()


def expressions_in(element: Element) -> list[Element]:
    return [each for each in element if each.tag in _EXPRESSIONS]


def expression_in(element: Element | None) -> Element | None:
    return None if element is None else next(iter(expressions_in(element)), None)


def comments_in(element: Element) -> tuple[str, ...]:
    """Of its description and its annotations."""
    texts = [element.findtext("description", ""), *map(text_in, element.findall("annotationEntry"))]
    lines = (line.strip() for text in texts for line in _without_html(text).splitlines())
    return tuple(each for each in lines if each not in ("", _PLACEHOLDER))


def _without_html(text: str) -> str:
    """Trisotech saves a description as HTML."""
    return unescape(re.sub("<[^<>]*>", "", re.sub("</p>|<br */?>", "\n", text))) if text.startswith("<p") else text
