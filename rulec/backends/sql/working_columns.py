"""Named columns that are each computed once, in stages, from those of earlier stages."""

import re
from collections.abc import Iterable, Sequence
from typing import Literal

from rulec.backends.sql.input_columns import WORKING_PREFIX, CleanInput, Stages, held_as
from rulec.ir.schema import ColumnType

# The value that a fold carries from stage to stage: for each type, a map from a column's name to its value.
STATE = f"{WORKING_PREFIX}values"
# How a column is reached: by its name, as a field of its stage, or in the state of a fold.
Reach = Literal["name", "field", "state"]

_MENTION = re.compile(rf"\b{WORKING_PREFIX}([0-9]{{1,9}})_")
_LONGEST_HINT = 40


class WorkingColumns:
    def __init__(self, reach: Reach) -> None:
        self._reach = reach
        self._columns: list[CleanInput] = []
        self._levels: list[int] = []
        self._needs: list[set[int]] = []
        self._known: dict[str, str] = {}

    def add(
        self,
        hint: str,
        expression: str,
        kind: ColumnType = "number",
        comments: Sequence[str] = (),
        *,
        reads_table: bool = False,
    ) -> str:
        """How later expressions refer to it."""
        if expression not in self._known or comments:
            word = "_".join(re.findall("[a-z0-9]+", hint.lower()))[:_LONGEST_HINT]
            alias = f"{WORKING_PREFIX}{len(self._columns)}_{word}"
            needs = set() if reads_table else self._mentioned(expression)
            level = 0 if reads_table else 1 + max((self._levels[at] for at in needs), default=0)
            held = held_as(kind)
            self._columns.append(CleanInput(alias, list(comments), expression, held))
            self._levels.append(level)
            self._needs.append(needs)
            forms = {"name": alias, "field": f"{_stage_name(level)}.{alias}", "state": f"{STATE}.{held}['{alias}']"}
            self._known[expression] = forms[self._reach]
        return self._known[expression]

    def stages(self, expressions: Iterable[str]) -> Stages:
        """Of only the columns that these need."""
        needed = {at for expression in expressions for at in self._mentioned(expression)}
        for at in reversed(range(len(self._columns))):
            needed |= self._needs[at] if at in needed else set()
        stages: Stages = {}
        for at in sorted(needed, key=lambda at: (self._levels[at], at)):
            stages.setdefault(_stage_name(self._levels[at]), []).append(self._columns[at])
        return stages

    def _mentioned(self, expression: str) -> set[int]:
        # A user's text that looks like a column's name can only bring in a column that was not needed.
        return {at for at in map(int, _MENTION.findall(expression)) if at < len(self._columns)}


def _stage_name(level: int) -> str:
    return f"{WORKING_PREFIX}stage_{level}"
