"""Lays out the graph of decisions, since a modeller shows only what a diagram has."""

from collections import Counter
from collections.abc import Sequence
from xml.etree.ElementTree import Element

from rulec.backends.xml_text import element

NAMESPACES = {
    "xmlns:dmndi": "https://www.omg.org/spec/DMN/20191111/DMNDI/",
    "xmlns:dc": "http://www.omg.org/spec/DMN/20180521/DC/",
    "xmlns:di": "http://www.omg.org/spec/DMN/20180521/DI/",
}
_WIDTH, _HEIGHT, _GAP = 160, 60, 60


def diagram(nodes: Sequence[Element]) -> Element:
    """Each node follows those that it requires, and is drawn above them."""
    links = [
        (node.attrib["id"], each[0].attrib["href"][1:], each.attrib["id"])
        for node in nodes
        for each in node.findall("informationRequirement")
    ]
    levels = {node.attrib["id"]: 0 for node in nodes}
    for node, required, _ in links:
        levels[node] = max(levels[node], levels[required] + 1)
    top, filled, corners = max(levels.values()), Counter[int](), {}
    for node, level in levels.items():
        corners[node] = _GAP + filled[level] * (_WIDTH + _GAP), _GAP + (top - level) * (_HEIGHT + _GAP)
        filled[level] += 1

    def point(node: str, down: int) -> Element:
        return element("di:waypoint", x=str(corners[node][0] + _WIDTH // 2), y=str(corners[node][1] + down))

    shapes = (
        element(
            "dmndi:DMNShape",
            element("dc:Bounds", x=str(x), y=str(y), width=str(_WIDTH), height=str(_HEIGHT)),
            id=f"{node}_shape",
            dmnElementRef=node,
        )
        for node, (x, y) in corners.items()
    )
    edges = (
        element("dmndi:DMNEdge", point(required, 0), point(node, _HEIGHT), id=f"{link}_edge", dmnElementRef=link)
        for node, required, link in links
    )
    return element("dmndi:DMNDI", element("dmndi:DMNDiagram", *shapes, *edges, id="diagram"))
