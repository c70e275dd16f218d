"""The text of a rule file, pieced together from cells, and the cell that each of its mistakes is in."""

import re
from bisect import bisect_right
from collections.abc import Mapping, Sequence
from itertools import accumulate

from rulec.dsl.errors import FaultyFile, SourceError
from rulec.dsl.parser import parse_rules
from rulec.dsl.using import Opener, no_folder
from rulec.errors import RulecError
from rulec.ir.policy import Policy
from rulec.ir.syntax import Span
from rulec.limits import MAX_MISTAKES
from rulec.tables.layout import CellError
from rulec.tables.sheets import Cell


class CellErrors(Exception):
    def __init__(self, errors: Sequence[CellError]) -> None:
        self.errors = errors

    def in_file(self, origin: str) -> RulecError:
        """The first fault of each cell, from top to bottom of each sheet."""
        first: dict[str, CellError] = {}
        for error in self.errors:
            first.setdefault(error.address, error)
        sheets = list(dict.fromkeys(each.rpartition("!")[0] for each in first))

        def place(address: str) -> tuple[int, int, int, str]:
            sheet, _, cell = address.rpartition("!")
            return sheets.index(sheet), int(re.sub(r"\D", "", cell)), len(cell), cell

        lines = [f"{origin}, {address}: {first[address]}" for address in sorted(first, key=place)]
        return RulecError("\n".join(lines[:MAX_MISTAKES]))


class Source:
    def __init__(self, pieces: Sequence[Cell], subjects: Mapping[str, Cell] | None = None) -> None:
        """`subjects` has, by the address of a test, the part of its text that came from the heading."""
        self._pieces, self._subjects = pieces, subjects or {}
        self._starts = [0, *accumulate(len(each.text) for each in pieces[:-1])]
        self.text = "".join(each.text for each in pieces)

    def piece_at(self, position: int) -> tuple[Cell, int]:
        """With the position in it."""
        at = bisect_right(self._starts, position) - 1
        return self._pieces[at], position - self._starts[at]

    def address(self, position: int) -> str:
        return self.piece_at(position)[0].address

    def parsed(self, opener: Opener = no_folder) -> Policy:
        try:
            return parse_rules(self.text, opener=opener)
        except FaultyFile as faulty:
            raise CellErrors([CellError(self._culprit(each), str(each)) for each in faulty.errors]) from None

    def require_whole(self, broken: Sequence[Span]) -> None:
        """Raises the mistakes of these statements. Each is read alone, or an unfinished one would blame the next."""
        errors = []
        for start, end in broken[:MAX_MISTAKES]:
            piece, at = self.piece_at(start)
            own = [piece._replace(text=piece.text[at : at + end - start])]
            # A long statement goes on in further cells, which are indented.
            for each in self._pieces[bisect_right(self._starts, start) : bisect_right(self._starts, end - 1)]:
                if not each.text.startswith((" ", "#")):
                    break
                own += [each] if each.text.startswith(" ") else []
            try:
                Source(own).parsed()
            except CellErrors as found:
                errors.append(found.errors[0])
        if errors:
            raise CellErrors(errors)

    def _culprit(self, error: SourceError) -> str:
        piece, start = self.piece_at(error.span.start)
        if subject := self._subjects.get(piece.address):
            end = start + error.span.end - error.span.start
            for found in re.finditer(rf"(?<!\w){re.escape(subject.text)}(?!\w)", piece.text):
                if found.start() <= start and end <= found.end():
                    return subject.address
        return piece.address
