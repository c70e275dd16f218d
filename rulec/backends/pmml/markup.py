"""PMML's expressions and declarations, as elements."""

import string
from collections.abc import Iterable, Mapping
from xml.etree.ElementTree import Element

from rulec.backends.xml_text import element
from rulec.errors import RulecError
from rulec.ir.outputs import label_text
from rulec.ir.schema import Label, Value, as_number

# Dates are held as days, and timestamps as seconds.
DATA_TYPES = {"text": "string", "ordered": "string", "boolean": "boolean"} | dict.fromkeys(
    ("number", "date", "timestamp"), "double"
)

Expression = Element | Value


def refusal(what: str, advice: str = "Export to sql, python or javascript instead.") -> RulecError:
    return RulecError(f"The PMML export cannot hold {what}. {advice}")


def literal(value: Value | Label) -> str:
    if isinstance(value, str | int):
        return label_text(value)
    return repr(as_number(value) + 0.0).removesuffix(".0")


def typed(tag: str, name: str, data_type: str, *children: Element, **attributes: str | None) -> Element:
    usual = {"optype": "continuous" if data_type == "double" else "categorical"}
    return element(tag, *children, text=None, name=name, dataType=data_type, **(usual | attributes))


def expression(value: Expression) -> Element:
    if isinstance(value, Element):
        return value
    data_type = "boolean" if isinstance(value, bool) else "string" if isinstance(value, str) else "double"
    return element("Constant", text=literal(value), dataType=data_type)


def field(name: str) -> Element:
    return element("FieldRef", field=name)


def apply(function: str, *operands: Expression) -> Element:
    """`if` with two operands is missing where the first is false."""
    return element("Apply", *map(expression, operands), function=function)


def joined(function: str, operands: Iterable[Element]) -> Element:
    """`and` and `or` take two or more."""
    first, *rest = operands
    return apply(function, first, *rest) if rest else first


def recased(text: Element, *, upper: bool = False) -> Element:
    """`lowercase` and `uppercase` would change more than ASCII, and in each locale's own way."""
    for letter in string.ascii_lowercase if upper else string.ascii_uppercase:
        text = apply("replace", text, letter, letter.swapcase())
    return text


def nothing(data_type: str) -> Element:
    return element("Constant", dataType=data_type, missing="true")


def looked_up(name: str, table: Mapping[str, Value | Label], data_type: str) -> Element:
    """Missing where the table lacks the field's text."""
    rows = (element("row", element("key", text=key), element("value", text=literal(table[key]))) for key in table)
    pair = element("FieldColumnPair", field=name, column="key")
    return element("MapValues", pair, element("InlineTable", *rows), outputColumn="value", dataType=data_type)
