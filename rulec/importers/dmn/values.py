"""What a FEEL expression stands for while it is translated. Only formulas reach the rule file."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple

from rulec.errors import RulecError
from rulec.importers.dmn.logic import TRUE
from rulec.ir.formulas import Formula
from rulec.ir.schema import Path


class Target(NamedTuple):
    """The name that a value is to have in the rule file."""

    path: Path
    is_output: bool

    def field(self, name: str) -> "Target":
        return self._replace(path=(*self.path, name))


@dataclass(frozen=True)
class Record:
    fields: Mapping[str, "Term"]


@dataclass(frozen=True)
class Item:
    """An item of a list, or a rule of a table: it counts on the rows where its test holds."""

    test: Formula
    value: "Term"
    name: str = ""
    comments: tuple[str, ...] = ()


@dataclass(frozen=True)
class Items:
    items: tuple[Item, ...]
    # What a table gives where no rule holds.
    default: "Term | None" = None
    is_table: bool = False
    # It is null on the other rows.
    exists: Formula = TRUE


@dataclass(frozen=True)
class Range:
    """What a value must be beside each of some others, such as at least 1 and below 5."""

    bounds: tuple[tuple[str, "Term"], ...]


@dataclass(frozen=True)
class Temporal:
    """A value that rules can compare or measure, though they have no type for it. A duration is held as a number."""

    kind: Literal["a duration in days", "a duration in years", "a timestamp's date", "midnight"]
    formula: Formula


@dataclass(frozen=True)
class Function:
    parameters: tuple[str, ...]
    call: Callable[[Mapping[str, "Term"], Target | None], "Term"]


@dataclass(frozen=True)
class Untyped:
    """An input whose type only its uses tell."""

    path: Path


@dataclass(frozen=True)
class Unheld:
    """What is refused only if a decision uses it."""

    what: str


Term = Formula | Record | Items | Range | Temporal | Function | Untyped | Unheld
Scope = Mapping[str, Term]


def list_of(values: Iterable[Term]) -> Items:
    return Items(tuple(Item(TRUE, each) for each in values))


def refusal(what: str) -> RulecError:
    return RulecError(f"A rule file cannot hold {what}.")


def described(term: Term) -> str:
    if isinstance(term, Temporal | Unheld):
        return term.kind if isinstance(term, Temporal) else term.what
    words = {Record: "a structure", Items: "a list", Range: "a range", Function: "a function"}
    return f"{words.get(type(term), 'one value')} in this place"
