"""One column of cells becomes a typed Column, of a given type or of the type that it looks like."""

import re
from collections.abc import Callable, Hashable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cached_property, partial
from itertools import compress
from typing import cast

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from rulec.data.arrow import is_text, release_unused
from rulec.data.casting import cast_days, cast_numbers, cast_offsets, cast_seconds
from rulec.data.cells import (
    LEADING_ZERO,
    STRICT_READERS,
    TypedBoolean,
    Unreadable,
    boolean_of,
    is_absent,
    marker_values,
    number_spellings,
    offset_of,
    spelled,
    text_of,
    trim,
    unmarked,
)
from rulec.data.distinct import Distinct, distinct_of
from rulec.data.local_dates import date_form, read_local_dates, read_local_timestamps, time_of_day
from rulec.data.local_numbers import number_form, points_are_decimal, read_local_numbers
from rulec.data.locales import Parsed
from rulec.data.source import Source
from rulec.data.spellings import Vocabulary
from rulec.data.table import BOOLEANS, MISSING_CODE, Column
from rulec.errors import RulecError, counted, notify, quoted, shortened
from rulec.ir.schema import (
    DAY_SECONDS,
    SHEET_ERRORS,
    USUAL_MARKERS,
    ColumnType,
    Input,
    as_number,
    literal_type,
    missing_markers,
)
from rulec.ir.tested_text import truth_word

_CODE = re.compile(LEADING_ZERO + "(?![0-9]*:)")
_CLOCK = re.compile(".*:")
_LONG_WHOLE = re.compile(r"[+-]?[0-9]{16,308}")
_INFINITY = re.compile(r"[+-]?(?:inf(?:inity)?|∞)$", re.IGNORECASE)
_WITH_UNIT = re.compile(r"[-+]?[0-9][0-9.,]*\s?([^\s0-9.,][^0-9]{0,11}[23]?)")
_LOCAL_READERS = {"number": read_local_numbers, "date": read_local_dates, "timestamp": read_local_timestamps}
# Up to this share of a number or date column may be unreadable. So may one cell beside _FEW_CELLS good ones.
_RARE_SHARE = 0.05
_FEW_CELLS = 4
# Text with more distinct numbers or dates than this is more likely a damaged column than a set of categories.
MANY_VALUES = 20
_SAMPLE_TEXTS = 200
_ROWS_FOR_THREADS = 10_000
# A column takes several times its size while it is read, so long ones are read few at a time.
_CELLS_AT_ONCE, _LONG_ROWS = 20_000_000, 500_000


class ColumnReader:
    """Keeps its notices, so that they come out in column order however the threads ran."""

    def __init__(
        self,
        source: Source,
        name: str,
        missing: Sequence[str],
        given: Distinct | None = None,
        wanted: Input | None = None,
    ) -> None:
        """Texts that are `given` are read in place of the source's cells. `wanted` is the input that they are for."""
        self._given, self._wanted, self._missing = given, wanted, missing
        self.source = source.in_points() if wanted and wanted.percent_as_points else source
        self.name = name
        self.cells = source.cells(name)
        self.markers = frozenset(missing_markers((*missing, *(wanted.missing if wanted else ()))))
        self.notices: list[str] = []
        spellings = wanted and number_spellings(wanted, missing)
        self._spell: Callable[[object], str] = partial(spelled, spellings) if spellings else text_of

    @cached_property
    def distinct(self) -> Distinct:
        try:
            return self._given or distinct_of(self.cells, self._spell)
        except (pa.ArrowException, ValueError, OverflowError) as error:
            raise RulecError(self.about(f"its values cannot be read ({error}).")) from error

    @cached_property
    def texts(self) -> list[str]:
        """The distinct texts, trimmed."""
        return [trim(text) for text in self.distinct.texts]

    @cached_property
    def absent(self) -> NDArray[np.bool_]:
        """For each text, whether it is a usual or a declared way to say that there is no value."""
        return np.array([is_absent(text, self.markers) for text in self.texts], np.bool_)

    def about(self, remark: str) -> str:
        return f"Column {quoted(self.name)} of {self.source.origin}: {remark}"

    def read(self, column_type: ColumnType) -> Column:
        if literal_type(column_type) == "text":
            return self._text()
        return self.cast_whole(column_type, allow_codes=True) or self._accept(column_type, self.parse(column_type))

    def guess(self) -> Column:
        column = self._by_look()
        return self._text() if column.type == "number" and self._has_long_codes(column.values) else column

    def _has_long_codes(self, values: NDArray[np.float64]) -> bool:
        """Whole numbers whose last digits a float would change, such as card numbers, and not just a stray one."""
        if np.count_nonzero(np.abs(values) >= 2**53) <= _RARE_SHARE * np.count_nonzero(values == values):
            return False
        changed = [bool(_LONG_WHOLE.fullmatch(text)) and float(text) != int(text) for text in self.texts]
        if (rounded := np.array(changed, np.bool_) & ~self.absent).any():
            remark = f"read as text, since {self.describe(rounded)} has more digits than a number can hold."
            self.notices[:] = [self.about(f"{remark} For quantities, {self._how_to_state('number')}")]
        return bool(rounded.any())

    def _how_to_state(self, column_type: ColumnType) -> str:
        return f"pass --type {shortened(self.name)}={column_type}."

    def _by_look(self) -> Column:
        if column := self.cast_whole("number", allow_codes=False) or self.cast_whole("date", allow_codes=False):
            return column
        if self.looks_boolean():
            return self._accept("boolean", self.parse("boolean"), self.how_to_keep_text)
        if not isinstance(self.cells, list) and pa.types.is_dictionary(self.cells.type):
            return self._text()
        if column := self._try("number") or self._try("date"):
            return column
        self.note_units()
        return self._text()

    def refined(self, guessed: Column) -> Column:
        """Dates with a time of day as timestamps, and a categorical that states its order as ordered text."""
        kind = None if isinstance(self.cells, list) else self.cells.type
        if guessed.type == "text" and kind and pa.types.is_dictionary(kind) and kind.ordered:
            listed = (trim(text_of(value)) for chunk in self.cells.chunks for value in chunk.dictionary.to_pylist())  # type: ignore[union-attr]
            order = tuple(value for value in dict.fromkeys(listed) if value not in self.markers)
            wanted = Input(name=self.name, type="ordered", values=tuple(map(str.__str__, order)))
            return ColumnReader(self.source, self.name, self._missing, wanted=wanted).read("ordered")
        if guessed.type != "date" or (kind and pa.types.is_date(kind)):
            return guessed
        if not (kind and pa.types.is_timestamp(kind)) and not any(":" in text for text in self.texts):
            return guessed
        # Reading it again would repeat its notices, so the new ones are dropped.
        said, timed = len(self.notices), self.read("timestamp")
        del self.notices[said:]
        is_whole = np.array_equal(timed.missing(), guessed.missing())
        return timed if is_whole and (timed.values % DAY_SECONDS > 0).any() else guessed

    def note_units(self) -> None:
        """Of text that is all numbers with one unit."""
        sample = [text for text in self.texts[:_SAMPLE_TEXTS] if text not in self.markers]
        matches = [_WITH_UNIT.fullmatch(text) for text in sample if text.lower() not in USUAL_MARKERS]
        if len(matches) > MANY_VALUES and all(matches) and len({match[1] for match in matches if match}) == 1:
            remark = (
                f"read as text, since its numbers have a unit, as in {quoted(sample[0])}. To compare them, remove it."
            )
            self.notices.append(self.about(remark))

    @property
    def how_to_keep_text(self) -> str:
        return f" To keep such cells, {self._how_to_state('text')}"

    def looks_boolean(self) -> bool:
        if len(self.texts) >= _SAMPLE_TEXTS or not any(text.lower() in ("true", "false") for text in self.texts):
            return False
        return self.fits(self.parse("boolean"), rare_share=0)

    def fits(self, parsed: Parsed, rare_share: float = _RARE_SHARE) -> bool:
        """Whether so few cells are unreadable that they are slips, and not values of a text column."""
        good, bad = self._rows(parsed.readable), self._rows(~parsed.readable & ~self.absent)
        return bad <= rare_share * (good + bad) or (bad == 1 and good >= _FEW_CELLS)

    def _rows(self, flagged: NDArray[np.bool_]) -> int:
        return int(self.distinct.counts[flagged].sum())

    def forms(self, column_type: ColumnType) -> list[Hashable]:
        """For each text, all that bears on how a column of numbers, dates or booleans is read and reported."""
        texts, locale = [unmarked(text, self.markers) for text in self.texts], self.source.locale
        if locale and column_type != "boolean":
            forms = [number_form(text) if column_type == "number" else date_form(text, locale) for text in texts]
            if column_type == "timestamp":
                forms = [(form, time_of_day(text, locale) is None) for form, text in zip(forms, texts, strict=True)]
        else:
            forms = [value is None for value in self.parse(column_type).values]
        if self._wanted and (self._wanted.closed or self._wanted.whole):
            # Whether a number is whole, or in the list, may hang on the decimal mark, and so on every other cell.
            forms = list(zip(forms, texts, strict=True))
        return list(zip(forms, self.absent.tolist(), strict=True))

    def describe(self, flagged: NDArray[np.bool_]) -> str:
        """The first cell that holds a flagged text, and where it is."""
        row = int(self.distinct.spread(flagged, np.bool_).argmax())
        text = self.texts[self.distinct.codes[row]]
        return f"{quoted(text)} on {self.source.place(row)}"

    def report_unreadable(self, flagged: NDArray[np.bool_], expected: str, advice: str = "") -> Column | None:
        """Gives those cells, if there are any."""
        if count := self._rows(flagged):
            fate = "unreadable" if self._wanted else "taken as missing"
            remark = f"{counted(count, 'cell')} {fate} for not being {expected}{',' if count == 1 else ', first'}"
            self.notices.append(self.about(f"{remark} {self.describe(flagged)}.{advice}"))
        codes = np.where(flagged, np.cumsum(flagged) - 1, MISSING_CODE)
        texts = tuple(compress(self.texts, flagged.tolist()))
        return Column("text", self.distinct.spread(codes, np.int32), texts) if texts else None

    @cached_property
    def meanings(self) -> list[str | None]:
        """For each text, the text that it stands for: blank if it is missing, or None if it is unreadable."""
        read = Vocabulary.of(self._wanted, self._missing).read if self._wanted else _unless_error
        odd = (Unreadable, TypedBoolean) if self._has_stray_booleans else (Unreadable,)
        return [
            "" if text in self.markers else None if type(text) in odd else read(str.__str__(text))
            for text in self.texts
        ]

    @cached_property
    def _has_stray_booleans(self) -> bool:
        """Among words such as yes and no. A whole column of booleans is refused as one, with advice."""
        is_mixed = isinstance(self.cells, list) and any(type(text) is str and text for text in self.texts)
        return is_mixed and bool(self._wanted and truth_word(self._wanted))

    def _text(self) -> Column:
        wanted, meanings = self._wanted, self.meanings
        is_ordered = wanted is not None and wanted.type == "ordered"
        categories = tuple(map(str, wanted.values) if wanted and is_ordered else sorted(filter(None, set(meanings))))
        code_of = {category: code for code, category in enumerate(categories)}
        codes = self.distinct.spread([code_of.get(each or "", MISSING_CODE) for each in meanings], np.int32)
        has_booleans = TypedBoolean in set(map(type, self.texts)) and not self._has_stray_booleans
        column = Column("ordered" if is_ordered else "text", codes, categories, has_booleans)
        if None not in meanings:
            return column
        flagged = np.array([each is None for each in meanings], np.bool_)
        expected = self._expected("text")
        return replace(column, unreadable=self.report_unreadable(flagged, expected))

    def cast_whole(self, column_type: ColumnType, allow_codes: bool) -> Column | None:
        locale, values = self.source.locale, None
        if self._given or isinstance(self.cells, list):
            return None
        if column_type == "date":
            values = cast_days(self.cells)
        elif column_type == "timestamp" and not (locale and locale.date_format and is_text(self.cells.type)):
            values = cast_seconds(self.cells)
        elif column_type == "number" and not (locale and is_text(self.cells.type) and not points_are_decimal(locale)):
            values = cast_numbers(self.cells, self.markers, allow_codes)
        if values is None:
            return None
        offsets = cast_offsets(self.cells) if column_type == "timestamp" else None
        column = Column(column_type, self._unmarked(column_type, values), offsets=offsets)
        if not (rejected := self._rejected(values)).any():
            return column
        # Those cells alone are read one by one.
        few = ColumnReader(self.source.where(rejected), self.name, self._missing, wanted=self._wanted)
        cells = few.report_unreadable(~few.absent, self._expected(column_type))
        self.notices += few.notices
        codes = np.full(len(values), MISSING_CODE, np.int32)
        codes[rejected], values[rejected] = cells.values if cells else MISSING_CODE, np.nan
        return replace(column, unreadable=cells and replace(cells, values=codes))

    def _unmarked(self, column_type: ColumnType, values: NDArray[np.float64]) -> NDArray[np.float64]:
        for value in marker_values(column_type, self.markers):
            values[values == as_number(cast(float, value))] = np.nan
        return values

    def _rejected(self, values: NDArray[np.float64]) -> NDArray[np.bool_]:
        """Infinities, fractions where there may be none, and values outside a closed list."""
        if self._wanted and self._wanted.whole:
            return np.isinf(values) | (values > np.floor(values))
        if not (self._wanted and self._wanted.closed):
            return np.isinf(values)
        return ~(np.isin(values, [as_number(cast(float, each)) for each in self._wanted.values]) | np.isnan(values))

    def _expected(self, column_type: ColumnType) -> str:
        if self._wanted and self._wanted.is_closed:
            return f"among its {'listed' if self._wanted.closed else 'ordered'} values"
        if self._wanted and self._wanted.whole:
            return "a whole number"
        return {"boolean": "true or false", "text": "text with a clear meaning"}.get(column_type, f"a {column_type}")

    def _booleans(self, texts: Sequence[str]) -> list[bool | None]:
        if self.source.locale:
            texts = [re.sub(r"^([01])[.,]0+$", r"\1", text) for text in texts]
        return [boolean_of(text) for text in texts]

    def parse(self, column_type: ColumnType, step: int = 1) -> Parsed:
        """The value of every `step`th text."""
        if column_type == "boolean":
            return Parsed(self._booleans(self.texts))
        texts = [unmarked(text, self.markers) for text in self.texts[::step]]
        if not self.source.locale:
            return Parsed([STRICT_READERS[column_type](text) for text in texts])
        read_local = _LOCAL_READERS[column_type]
        return read_local(texts, self.distinct.counts[::step].tolist(), self.source.locale)

    def _try(self, column_type: ColumnType) -> Column | None:
        """The column as numbers or as dates, if nearly all of its cells are."""
        if (step := len(self.texts) // _SAMPLE_TEXTS) > 1 and self.parse(column_type, step).readable.mean() < 0.25:
            return None
        parsed = self.parse(column_type)
        return self._accept(column_type, parsed, self.how_to_keep_text) if self.holds(column_type, parsed) else None

    def holds(self, column_type: ColumnType, parsed: Parsed) -> bool:
        """Whether these are numbers, or dates. A column that narrowly is not gets a notice."""
        readable, unreadable = parsed.readable, ~parsed.readable & ~self.absent
        good, bad, is_varied = self._rows(readable), self._rows(unreadable), readable.sum() > MANY_VALUES
        option = self._how_to_state(column_type)
        if column_type == "number" and not is_varied and (readable & self._have(_CLOCK)).any():
            return False  # A few times of day, such as the starts of shifts, are names.
        if column_type == "number" and (codes := readable & self._have(_CODE)).any():
            if is_varied and (self.fits(parsed) or self._rows(codes) <= _RARE_SHARE * good):
                remark = f"read as text, since {self.describe(codes)} has a leading zero. For quantities, {option}"
                self.notices.append(self.about(remark))
            return False
        if self.fits(parsed):
            return True
        # A ratio can be infinite in many rows, and is still a number.
        if is_varied and self._rows(unreadable & ~self._have(_INFINITY)) <= _RARE_SHARE * good:
            return True
        if is_varied and (good > bad or readable.sum() > unreadable.sum()):
            remark = f"read as text, with {counted(bad, 'cell')} that are not {column_type}s, first"
            self.notices.append(self.about(f"{remark} {self.describe(unreadable)}. To take those as missing, {option}"))
        return False

    def _have(self, start: re.Pattern[str]) -> NDArray[np.bool_]:
        return np.array([bool(start.match(text)) for text in self.texts], np.bool_)

    def keep_remarks(self, parsed: Parsed) -> None:
        """The remarks about a reading count once it is chosen."""
        if parsed.problem:
            raise RulecError(self.about(parsed.problem))
        if parsed.notice:
            self.notices.append(self.about(parsed.notice))

    def _accept(self, column_type: ColumnType, parsed: Parsed, advice: str = "") -> Column:
        self.keep_remarks(parsed)
        values = np.array(parsed.values, np.float64)
        flagged = (np.isnan(values) & ~self.absent) | (rejected := self._rejected(self._unmarked(column_type, values)))
        values[rejected] = np.nan
        unreadable = self.report_unreadable(flagged, self._expected(column_type), advice)
        if column_type == "boolean":
            codes = self.distinct.spread(np.nan_to_num(values, nan=MISSING_CODE), np.int32)
            return Column("boolean", codes, BOOLEANS, unreadable=unreadable)
        column = Column(column_type, self.distinct.spread(values, np.float64), unreadable=unreadable)
        if column_type == "timestamp" and (offsets := list(map(offset_of, self.texts))).count(None) < len(offsets):
            return replace(column, offsets=self.distinct.spread(offsets, np.float64))
        signed = (text.endswith("%") for text in compress(self.texts, (values == values).tolist()))
        return replace(column, is_percent=column_type == "number" and any(signed))


def _unless_error(text: str) -> str | None:
    return None if text[:1] == "#" and text.lower() in SHEET_ERRORS else text


def read_columns(
    source: Source,
    wanted: Sequence[tuple[str, Input | ColumnType | None]],
    missing: Sequence[str],
    own_markers: Mapping[str, Sequence[str]] | None = None,
    *,
    for_rules: bool = False,
) -> list[Column]:
    """Each named column as an input, or in a type, which None leaves to be guessed.

    Only with `for_rules` is it guessed to be ordered, or a timestamp.
    """

    def read(request: tuple[str, Input | ColumnType | None]) -> tuple[Column, list[str]]:
        name, column_type = request
        if name in source.typed:
            return source.typed[name], []
        if source.row_count > _LONG_ROWS:
            release_unused()
        if isinstance(column_type, Input):
            reader = ColumnReader(source, name, missing, wanted=column_type)
            return reader.read(column_type.type), reader.notices
        reader = ColumnReader(source, name, (*missing, *(own_markers or {}).get(name, ())))
        column = reader.read(column_type) if column_type else reader.guess()
        return reader.refined(column) if for_rules and not column_type else column, reader.notices

    if source.row_count < _ROWS_FOR_THREADS:
        results = list(map(read, wanted))
    else:
        with ThreadPoolExecutor(min(pa.cpu_count(), _CELLS_AT_ONCE // source.row_count or 1)) as pool:
            results = list(pool.map(read, wanted))
    for _, notices in results:
        for notice in notices:
            notify(notice)
    return [column for column, _ in results]
