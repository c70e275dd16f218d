"""What differs between the languages in which a Program is written as a module: Python and JavaScript."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from rulec.backends.source_text import listed
from rulec.ir.conditions import Precondition, without_order
from rulec.ir.notation import Notation
from rulec.ir.schema import Input, Label, Value

_LONGEST_TEST = 90


@dataclass(frozen=True, kw_only=True)
class Language:
    """The patterns are for `str.format`."""

    name: str
    # The largest model that a module can hold.
    most_leaves: int
    most_cells: int
    literal: Callable[[Label | Value | None], str]
    # A name as the key in a record of outputs.
    key: Callable[[str], str]
    notation: Notation
    conjunction: str
    # What a variable must not hide. None starts with an underscore, as the module's own helpers do.
    reserved: tuple[str, ...]

    # The file that defines what formulas call, and what parts two of its definitions.
    operations: str
    helper_gap: str

    indent: str
    comment: str
    # What ends a statement, and the lines that end a block.
    end: str
    block_end: tuple[str, ...]
    short_if: str
    # The line that follows a test of several lines.
    long_if_end: str
    function: str
    generator: str
    parameter: str
    # The first line of `_run`, and its first statements.
    run: tuple[str, ...]
    # These start the statement that defines a name. A language with no `variable` declares none.
    constant: str
    variable: str
    # Follows the definition of a name that nothing reads.
    unused: str

    # Several values as one, such as a function returns.
    several: str
    # A table's brackets, and one of its entries.
    table_brackets: str
    entry: str
    negation: str
    append: str
    null_if_missing: str
    integer: str
    # A date or a timestamp as it leaves the module, given the length of its ISO text.
    moment: str
    absolute: str
    # A function of a and b, and the place of {1} in the list {0}.
    of_two: str
    place: str

    def array(self, values: Iterable[Label | Value | None], depth: int = 0) -> str:
        return self._listed([*map(self.literal, values)], "[]", depth)

    def table(self, pairs: Iterable[tuple[Label, Label]], depth: int = 0) -> str:
        # A whole number here is a count, so it is never spelled as a label is.
        values = ((key, value if type(value) is int else self.literal(value)) for key, value in pairs)
        return self.table_of(values, depth)

    def table_of(self, pairs: Iterable[tuple[Label, object]], depth: int = 0) -> str:
        """Of values that are source already."""
        entries = [self.entry.format(self.literal(key), value) for key, value in pairs]
        return self._listed(entries, self.table_brackets, depth)

    def record(self, fields: Mapping[str, Any]) -> str:
        """Each field is source, or else a mapping of more."""
        pairs = (
            (self.key(name), each if isinstance(each, str) else self.record(each)) for name, each in fields.items()
        )
        return f"{{{', '.join(f'{key}: {each}' for key, each in pairs)}}}"

    def _listed(self, items: Sequence[str], brackets: str, depth: int) -> str:
        return listed(items, brackets, depth * len(self.indent), len(self.indent))

    def test_lines(
        self,
        precondition: Precondition,
        variables: Mapping[str, str],
        columns: Mapping[str, Input],
        slacks: Mapping[str, str] | None = None,
    ) -> list[str]:
        terms = [
            [
                self.notation.condition(
                    without_order(each, columns[each.column].values),
                    variables[each.column],
                    (slacks or {}).get(each.column, ""),
                )
                for each in term
            ]
            for term in precondition
        ]
        joiner, parts = self.conjunction, terms[0]
        if len(terms) > 1:
            parts = [self._alternative(term) for term in terms]
            joiner = self.notation.either
        elif len(parts) == 1 and parts[0].startswith("("):
            return [parts[0][1:-1]]
        whole = f" {joiner} ".join(parts)
        return [whole] if len(whole) <= _LONGEST_TEST else [parts[0], *(f"{joiner} {part}" for part in parts[1:])]

    def _alternative(self, term: Sequence[str]) -> str:
        """In brackets if it is a conjunction, as even one condition may be."""
        whole = (joiner := f" {self.conjunction} ").join(term)
        return f"({whole})" if len(term) > 1 or (joiner in whole and not whole.startswith("(")) else whole

    def if_lines(self, test: Sequence[str]) -> list[str]:
        if len(test) == 1:
            return [self.short_if.format(*test)]
        return ["if (", *(self.indent + line for line in test), self.long_if_end]

    def block(self, opening: Sequence[str], body: Iterable[str]) -> list[str]:
        return [*opening, *(self.indent + line for line in body), *self.block_end]
