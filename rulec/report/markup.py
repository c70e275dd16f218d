"""What all the HTML shares: escaping templates, each class's colour, and the steps of an axis."""

import math
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from jinja2 import Environment

from rulec.backends.source_text import comment_text, templates
from rulec.display.tables import amount
from rulec.dsl.formatting import format_label
from rulec.errors import counted
from rulec.ir.schema import Label

# Okabe and Ito's, which stay apart for colour-blind readers.
_COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#f0e442", "#555555")
_GOLDEN_ANGLE = 137.508


class Slice(NamedTuple):
    """One class's part of a bar."""

    label: str
    colour: str
    rows: int
    start: float
    share: float


@cache
def pages() -> Environment:
    environment = templates().overlay(autoescape=True, cache_size=50)
    environment.filters = environment.filters | {each.__name__: each for each in (percent, number, counted, shown)}
    return environment


def percent(share: float | None) -> str:
    if share is None:
        return "\N{EN DASH}"
    return "<0.1%" if 0 < share < 0.0005 else ">99.9%" if 0.9995 <= share < 1 else f"{share:.1%}"


def number(value: float | None) -> str:
    return "\N{EN DASH}" if value is None else amount(value)


def shown(label: Label) -> str:
    return comment_text(label if isinstance(label, str) else format_label(label))


def palette(classes: Sequence[Label]) -> dict[Label, str]:
    return {
        label: _COLOURS[at] if at < len(_COLOURS) else f"hsl({at * _GOLDEN_ANGLE % 360:.0f} 55% {40 + at % 3 * 12}%)"
        for at, label in enumerate(classes)
    }


def slices(counts: Sequence[tuple[Label, int]], colours: dict[Label, str], first: Label) -> list[Slice]:
    """The predicted class comes first, so that the length of its part reads as accuracy."""
    total, start, parts = sum(rows for _, rows in counts), 0.0, []
    for label, rows in sorted(counts, key=lambda pair: pair[0] != first):
        if rows:
            parts.append(Slice(shown(label), colours[label], rows, start, rows / total))
            start += rows / total
    return parts


def round_step(least: float) -> float:
    """The smallest of 1, 2 and 5 times a power of ten that is as large."""
    power = 10.0 ** math.floor(math.log10(least or 1))
    return next(each * power for each in (1, 2, 5, 10) if each * power >= least or each == 10)
