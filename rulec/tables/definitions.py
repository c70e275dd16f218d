"""What the statements under the heading `definition` tell the reader of the tables."""

from collections.abc import Iterator, Sequence

from rulec.dsl.errors import LINE_END
from rulec.dsl.formatting import format_name, format_path
from rulec.dsl.parser import parse_statements
from rulec.dsl.statements import (
    InputLine,
    ListLine,
    PercentLine,
    TargetLine,
    Unparsed,
    UseLine,
    VersionLine,
    names_defined,
)
from rulec.dsl.using import Opener, names_brought
from rulec.errors import RulecError
from rulec.ir.schema import Input
from rulec.tables.expressions import name_in, path_in
from rulec.tables.layout import CellError, Definitions
from rulec.tables.sheets import Cell
from rulec.tables.source import Source


class Defined:
    def __init__(self, blocks: Sequence[Definitions], opener: Opener) -> None:
        self._source = Source([piece for each in blocks for piece in _pieces(each)])
        self.statements = statements = parse_statements(self._source.text)[0]
        # What a broken definition was to say is not known, so the cells that rest on it cannot be judged.
        self._source.require_whole([each.span for each in statements if isinstance(each, Unparsed)])
        self.version = next((each.number for each in statements if isinstance(each, VersionLine)), None)
        self.target = next((each for each in statements if isinstance(each, TargetLine)), None)
        self.lists = {each.name.text for each in statements if isinstance(each, ListLine)}
        self.in_points = self.version in (1, 2) or any(isinstance(each, PercentLine) for each in statements)
        self.inputs: dict[str, Input | InputLine] = {
            each.name.text: each for each in statements if isinstance(each, InputLine)
        }
        # Each table adds its outputs.
        self.names = {name.text for each in statements for name in names_defined(each)}
        for line in (each for each in statements if isinstance(each, UseLine)):
            try:
                inputs, results = names_brought(line, opener(str(line.file.value)))
            except RulecError as error:
                raise CellError(self._source.address(line.file.span.start), str(error)) from None
            self.inputs = {each.name: each for each in inputs} | self.inputs
            self.names.update(each.name for each in (*inputs, *results))
        self._opened = {} if self.version else self._opened_lists()

    def pieces(self, block: Definitions) -> list[Cell]:
        return [self._opened.get(piece, piece) for piece in _pieces(block)]

    def values(self, name: str) -> set[object]:
        """Those that an input lists."""
        column = self.inputs.get(name)
        if isinstance(column, InputLine):
            return {each.value for each in column.values.literals}
        return set(column.values if column else ())

    def declared(self, heading: str) -> str:
        """How to write the name that a heading defines."""
        return (self.version not in (1, 2) and format_path(path_in(heading))) or format_name(name_in(heading))

    def _opened_lists(self) -> dict[Cell, Cell]:
        """Definitions with `or other` added. As in a rule file with no version, a list is open unless one says so."""
        inputs = [each for each in self.statements if isinstance(each, InputLine)]
        if any(each.other or each.exact for each in inputs):
            return {}
        opened: dict[Cell, Cell] = {}
        for line in (each for each in reversed(inputs) if each.values.literals and each.type != "ordered"):
            piece, at = self._source.piece_at(line.span.end - 1)
            text = opened.get(piece, piece).text
            opened[piece] = piece._replace(text=f"{text[: at + 1]} or other{text[at + 1 :]}")
        return opened


def comment_lines(comments: Sequence[str], place: str) -> Iterator[Cell]:
    return (Cell(f"# {line}\n", place) for comment in comments for line in LINE_END.split(comment))


def _pieces(block: Definitions) -> list[Cell]:
    pieces: list[Cell] = []
    for row in block.rows:
        pieces += comment_lines([cell.text for at, cell in row.items() if at != block.column], row[min(row)].address)
        if cell := row.get(block.column):
            pieces.append(cell._replace(text=cell.text + "\n"))
    return pieces
