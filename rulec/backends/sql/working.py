"""Named values, laid out as the steps of a query or written into one expression."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import groupby
from typing import Literal, NamedTuple

from rulec.backends.sql.dialect import Dialect
from rulec.backends.sql.quoting import WORKING_PREFIX, cut_name, quote_name
from rulec.backends.sql.scanning import wrapped
from rulec.errors import RulecError
from rulec.ir.schema import ColumnType

# No name, literal or comment holds a NUL, so it can mark a mention of a value, and a line break within a name.
MENTION, LINE_BREAK = "\0", "\0-"
_MENTIONED = re.compile(rf"{MENTION}(\w+)")
_SUBJECT = re.compile(f"CASE {_MENTIONED.pattern}")
# With its prefix and a number, a name keeps within PostgreSQL's 63 bytes.
_NAME_BYTES = 48
_LONGEST_EXPRESSION = 2_000_000
# An engine that merges steps computes a value wherever it is used. Up to this many times the text, that is the faster.
_MOST_REPEATS = 4
# The same for inputs, whose reading costs little on typed columns: the most text that merging may make of it.
_MOST_READ = 1_000_000
# The groups of the columns that read the inputs, in the order of their steps.
TEXTS, READING, CHECKS = STAGES = tuple(MENTION + name for name in ("texts", "inputs", "checks"))
Kind = ColumnType | Literal["integer", "neighbours"]


class Column(NamedTuple):
    name: str
    comments: Sequence[str]
    sql: str
    kind: Kind = "number"
    # Those of one group need none of each other, and share a step.
    group: str = ""


class Layout(NamedTuple):
    steps: list[list[Column]]
    outputs: list[Column]
    # Whether merging the steps would repeat much work.
    repeats: bool
    # Whether merging would read the inputs too often.
    rereads: bool = False


def indented(sql: str, spaces: int) -> str:
    """All lines but the first."""
    return sql.replace("\n", "\n" + " " * spaces)


def quoted_column(name: str, dialect: Dialect, *, bare: bool = False) -> str:
    """A name that indenting cannot change."""
    return quote_name(name, dialect, bare=bare).replace("\n", LINE_BREAK)


def finished(sql: str, dialect: Dialect) -> str:
    def name(found: re.Match[str]) -> str:
        word = WORKING_PREFIX + found[1]
        return word if word.isascii() else quote_name(word, dialect, bare=True)

    return wrapped(_MENTIONED.sub(name, sql), dialect).replace(LINE_BREAK, "\n")


def mentions_in(sql: str) -> list[str]:
    return list(dict.fromkeys(_MENTIONED.findall(sql)))


def substituted(sql: str, text_of: Callable[[str], str]) -> str:
    """With each mention replaced."""

    def replaced(line: str) -> str:
        return _MENTIONED.sub(lambda found: indented(text_of(found[1]), len(line) - len(line.lstrip(" "))), line)

    return "\n".join(map(replaced, sql.split("\n")))


class Working:
    def __init__(self) -> None:
        self.columns: dict[str, Column] = {}
        self._shared: dict[tuple[str, str], str] = {}
        self._prefix = ""

    @contextmanager
    def within(self, use: str) -> Iterator[None]:
        """The values that are added meanwhile are named after a used model."""
        outer, self._prefix = self._prefix, f"{self._prefix}{use} "
        yield
        self._prefix = outer

    def shared(self, hint: str, sql: str, comments: Sequence[str] = (), kind: Kind = "number", group: str = "") -> str:
        """As `add`, but the same SQL gets just one column."""
        if (sql, group) not in self._shared:
            self._shared[sql, group] = self.add(hint, sql, comments, kind, group)
        return self._shared[sql, group]

    def add(self, hint: str, sql: str, comments: Sequence[str] = (), kind: Kind = "number", group: str = "") -> str:
        """How later SQL mentions the value."""
        hint, group = self._prefix + hint, self._prefix + group if group and group not in STAGES else group
        # Some engines ignore accents in names, and some take no letter beyond the first 65,536.
        letters = (each for each in unicodedata.normalize("NFKD", hint.lower()) if not unicodedata.combining(each))
        words = re.findall(r"[^\W_\U00010000-\U0010ffff]+", unicodedata.normalize("NFC", "".join(letters)).casefold())
        name = stem = cut_name("_".join(words), _NAME_BYTES) or "value"
        count = 1
        while name in self.columns:
            name = f"{stem}_{(count := count + 1)}"
        self.columns[name] = Column(name, comments, sql, "text" if kind == "ordered" else kind, group)
        return MENTION + name

    def needed(self, texts: Iterable[str]) -> list[Column]:
        names = {name for text in texts for name in _MENTIONED.findall(text)}
        for column in reversed(self.columns.values()):
            names.update(_MENTIONED.findall(column.sql) if column.name in names else ())
        return [column for column in self.columns.values() if column.name in names]

    def layout(self, outputs: Mapping[str, str], most_steps: int) -> Layout:
        """Values keep their order, and a step ends where one needs another of the same step."""
        columns = {column.name: column for column in self.needed(outputs.values())}
        texts = [*outputs.values(), *(column.sql for column in columns.values() if column.group not in STAGES)]
        uses = Counter(name for text in texts for name in _MENTIONED.findall(text))
        repeats = self.inlined_size(list(outputs.values())) > _MOST_REPEATS * sum(map(len, texts))
        rereads = self._inlined_sum(list(outputs.values()), reading=True) > _MOST_READ
        stages = ([each for each in columns.values() if each.group == stage] for stage in STAGES)
        reading = [stage for stage in stages if stage]
        columns = {name: column for name, column in columns.items() if column.group not in STAGES}
        last = []
        for name, sql in outputs.items():
            is_only_use = sql[:1] == MENTION and uses[sql[1:]] == 1 and sql[1:] in columns
            last.append(columns.pop(sql[1:])._replace(name=name) if is_only_use else Column(name, (), sql))
        steps: list[dict[str, Column]] = []
        for _, members in groupby(columns.values(), lambda column: column.group or MENTION + column.name):
            group = {column.name: column for column in members}
            needs = (name for column in group.values() for name in _MENTIONED.findall(column.sql))
            if not steps or not steps[-1].keys().isdisjoint(needs):
                steps.append({})
            steps[-1] |= group
        fits = len(reading) + len(steps) <= most_steps
        own = [list(step.values()) for step in steps] if fits else _by_depth(columns.values())
        return Layout([*reading, *own], last, repeats, rereads)

    def inlined(self, sql: str, remarks: Callable[[Sequence[str]], list[str]]) -> str:
        """With each value written out wherever it is used, under its comments or else its name.

        What reads an input is a field of the record that its stage names.
        """
        if self.inlined_size([sql]) > _LONGEST_EXPRESSION:
            raise RulecError(
                "A plain expression writes a value out wherever it is used, and this one would pass "
                f"{_LONGEST_EXPRESSION:,} characters. Export a query, without --expression."
            )
        texts: dict[str, str] = {}

        def named(name: str) -> str:
            return f"(\n  {indented(texts[name], 2)}\n)" if name in texts else self.field(name)

        for column in (each for each in self.needed([sql]) if each.group not in STAGES):
            notes = remarks(column.comments or [f" {column.name}"])
            texts[column.name] = "\n".join([*notes, substituted(column.sql, named)])
        return texts.get(sql[1:]) or substituted(sql, named)

    def field(self, name: str) -> str:
        return f"{self.columns[name].group}.{MENTION}{name}"

    def inlined_size(self, texts: Sequence[str]) -> int:
        return self._inlined_sum(texts, reading=False)

    def expanded_size(self, text: str) -> int:
        """As `inlined_size`, in an engine that copies the subject of a CASE into each of its arms."""
        return self._inlined_sum([text], reading=False, copies_subjects=True)

    def _inlined_sum(self, texts: Sequence[str], *, reading: bool, copies_subjects: bool = False) -> int:
        """The length that they would have, in what reads the inputs or else in all the rest."""
        sums: dict[str, int] = {}

        def total(text: str, group: str = "") -> int:
            own = len(text) if (group in STAGES) == reading else 0
            copies = _SUBJECT.findall(text) * (text.count("WHEN") - 1) if copies_subjects else []
            return own + sum(sums[name] for name in (*_MENTIONED.findall(text), *copies))

        for column in self.needed(texts):
            sums[column.name] = total(column.sql, column.group)
        return sum(map(total, texts))


def _by_depth(columns: Iterable[Column]) -> list[list[Column]]:
    """The fewest steps: each value follows the last that it needs."""
    depths: dict[str, int] = {}
    steps: dict[int, list[Column]] = {}
    for column in columns:
        depths[column.name] = 1 + max((depths.get(name, 0) for name in _MENTIONED.findall(column.sql)), default=0)
        steps.setdefault(depths[column.name], []).append(column)
    return list(steps.values())
