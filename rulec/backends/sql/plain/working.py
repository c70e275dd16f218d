"""Named values, laid out as the steps of a query or written into one expression."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import groupby
from typing import NamedTuple

from rulec.backends.sql.input_columns import WORKING_PREFIX
from rulec.errors import RulecError

# No name, literal or comment holds a NUL, so it can mark a mention of a value, and a line break within a name.
MENTION, LINE_BREAK = "\0", "\0-"
_MENTIONED = re.compile(f"{MENTION}([a-z0-9_]+)")
_LONGEST_NAME = 48
_LONGEST_EXPRESSION = 2_000_000
# An engine that merges steps computes a value wherever it is used. Up to this many times the text, that is the faster.
_MOST_REPEATS = 4


class Column(NamedTuple):
    name: str
    comments: Sequence[str]
    sql: str
    # Those of one group need none of each other, and share a step.
    group: str = ""


class Layout(NamedTuple):
    steps: list[list[Column]]
    outputs: list[Column]
    # Whether merging the steps would repeat much work.
    repeats: bool


def indented(sql: str, spaces: int) -> str:
    """All lines but the first."""
    return sql.replace("\n", "\n" + " " * spaces)


def finished(sql: str) -> str:
    return sql.replace(LINE_BREAK, "\n").replace(MENTION, WORKING_PREFIX)


class Working:
    def __init__(self) -> None:
        self.columns: dict[str, Column] = {}

    def add(self, hint: str, sql: str, comments: Sequence[str] = (), group: str = "") -> str:
        """How later SQL mentions the value."""
        name = stem = "_".join(re.findall("[a-z0-9]+", hint.lower()))[:_LONGEST_NAME] or "value"
        count = 1
        while name in self.columns:
            name = f"{stem}_{(count := count + 1)}"
        self.columns[name] = Column(name, comments, sql, group)
        return MENTION + name

    def needed(self, texts: Iterable[str]) -> list[Column]:
        names = {name for text in texts for name in _MENTIONED.findall(text)}
        for column in reversed(self.columns.values()):
            names.update(_MENTIONED.findall(column.sql) if column.name in names else ())
        return [column for column in self.columns.values() if column.name in names]

    def layout(self, outputs: Mapping[str, str]) -> Layout:
        """Values keep their order, and a step ends where one needs another of the same step."""
        columns = {column.name: column for column in self.needed(outputs.values())}
        texts = [*outputs.values(), *(column.sql for column in columns.values())]
        uses = Counter(name for text in texts for name in _MENTIONED.findall(text))
        repeats = self._inlined_size(list(outputs.values())) > _MOST_REPEATS * sum(map(len, texts))
        last = []
        for name, sql in outputs.items():
            is_only_use = sql[:1] == MENTION and uses[sql[1:]] == 1
            last.append(columns.pop(sql[1:])._replace(name=name) if is_only_use else Column(name, (), sql))
        steps: list[dict[str, Column]] = []
        for _, members in groupby(columns.values(), lambda column: column.group or MENTION + column.name):
            group = {column.name: column for column in members}
            needs = (name for column in group.values() for name in _MENTIONED.findall(column.sql))
            if not steps or not steps[-1].keys().isdisjoint(needs):
                steps.append({})
            steps[-1] |= group
        return Layout([list(step.values()) for step in steps], last, repeats)

    def inlined(self, sql: str, remarks: Callable[[Sequence[str]], list[str]]) -> str:
        """With each value written out wherever it is used, under its comments or else its name."""
        if self._inlined_size([sql]) > _LONGEST_EXPRESSION:
            raise RulecError(
                "A plain expression writes a value out wherever it is used, and this one would pass "
                f"{_LONGEST_EXPRESSION:,} characters. Export a query, without --expression."
            )
        texts: dict[str, str] = {}

        def named(name: str) -> str:
            return f"(\n  {indented(texts[name], 2)}\n)"

        for column in self.needed([sql]):
            notes = remarks(column.comments or [f" {column.name}"])
            texts[column.name] = "\n".join([*notes, _substituted(column.sql, named)])
        return texts[sql[1:]] if _MENTIONED.fullmatch(sql) else _substituted(sql, named)

    def _inlined_size(self, texts: Sequence[str]) -> int:
        sizes: dict[str, int] = {}

        def size(text: str) -> int:
            return len(text) + sum(sizes[name] for name in _MENTIONED.findall(text))

        for column in self.needed(texts):
            sizes[column.name] = size(column.sql)
        return sum(map(size, texts))


def _substituted(sql: str, text_of: Callable[[str], str]) -> str:
    def replaced(line: str) -> str:
        return _MENTIONED.sub(lambda found: indented(text_of(found[1]), len(line) - len(line.lstrip(" "))), line)

    return "\n".join(map(replaced, sql.split("\n")))
