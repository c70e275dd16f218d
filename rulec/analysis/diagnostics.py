"""What `check` finds. The codes are public, and never change their meaning."""

from bisect import bisect_right
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from typing import Any, Literal, Self

from rulec.dsl.errors import LINE_END, SourceError, brief
from rulec.dsl.formatting import Inline, format_column, format_label, format_name
from rulec.ir.rules import OTHERWISE
from rulec.ir.schema import Value
from rulec.ir.syntax import Span
from rulec.results import Check, Finding, Plain, Position

Code = Literal[
    "contradiction",
    "unreachable",
    "absent-column",
    "wrong-type",
    "redundant-condition",
    "no-effect",
    "unknown-value",
    "unknown-label",
    "keep-missing",
    "keep-outvoted",
    "never-fires",
    "stale-facts",
    "undecided",
    "mistake",
    "impossible-requirement",
    "unused",
    "long-number",
    "gap",
    "overlap",
    "not-monotone",
]
_ERRORS = (
    "not-monotone",
    "contradiction",
    "unreachable",
    "absent-column",
    "wrong-type",
    "mistake",
    "impossible-requirement",
)
_MOST_NAMED = 8


@dataclass(frozen=True)
class Diagnostic:
    code: Code
    span: Span
    message: str
    hint: str
    # The rule at fault, then any others that are involved.
    rules: tuple[str, ...] = ()
    # One that shows the fault.
    row: Mapping[str, Value | None] | None = None
    # Where it takes two.
    other_row: Mapping[str, Value | None] | None = None

    @classmethod
    def of_mistake(cls, error: SourceError) -> Self:
        """For what keeps a file from loading."""
        return cls("mistake", error.span, str(error), "")

    @property
    def severity(self) -> Literal["error", "warning"]:
        return "error" if self.code in _ERRORS else "warning"

    def as_json(self, starts: Sequence[int]) -> Finding:
        """`starts` are the file's `line_starts`."""
        finding: Finding = {
            "code": self.code,
            "severity": self.severity,
            "message": self.message,
            "hint": self.hint,
            "rules": list(self.rules),
            "start": _position(starts, self.span.start),
            "end": _position(starts, self.span.end),
        }
        if self.row is not None:
            finding["row"] = plain_row(self.row)
        if self.other_row is not None:
            finding["other_row"] = plain_row(self.other_row)
        return finding


def diagnostics_report(faults: Iterable[Diagnostic], text: str) -> Check:
    starts = line_starts(text)
    found = [fault.as_json(starts) for fault in faults]
    errors = sum(each["severity"] == "error" for each in found)
    return {"errors": errors, "warnings": len(found) - errors, "diagnostics": found}


def plain_value(value: Any) -> Any:
    """As JSON can hold it."""
    if isinstance(value, tuple | list):
        return list(map(plain_value, value))
    if isinstance(value, dict):
        return plain_row(value)
    return value.isoformat() if isinstance(value, date) else value


def plain_row(row: Mapping[str, Value | None]) -> dict[str, Plain]:
    return {name: plain_value(value) for name, value in row.items()}


def line_starts(text: str) -> list[int]:
    return [0, *(end.end() for end in LINE_END.finditer(text))]


def _position(starts: Sequence[int], offset: int) -> Position:
    line = bisect_right(starts, offset)
    return {"line": line, "column": offset - starts[line - 1] + 1}


def shown_name(name: str) -> str:
    return name if name == OTHERWISE else brief(format_name(name))


def named(names: Sequence[str]) -> str:
    """`r1`, `r1 and r2`, `r1, r2 and r3`."""
    shown = [shown_name(name) for name in names[:_MOST_NAMED]]
    if len(names) > _MOST_NAMED:
        shown.append(f"{len(names) - _MOST_NAMED:,} more")
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def format_row(row: Mapping[str, Value | None], spellings: Inline | None = None) -> str:
    """With a policy's `spellings`, paths are written as it writes them."""
    cells = (
        f"{format_column(name, spellings or {})} {'is missing' if value is None else f'= {format_label(value)}'}"
        for name, value in row.items()
    )
    return ", ".join(cells) or "any row"
