"""One column of cells becomes a typed Column, of a given type or of the type that it looks like."""

import re
from collections.abc import Callable, Hashable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from rulec.data.arrays import is_text, release_unused
from rulec.data.cells import LEADING_ZERO, boolean_of, day_of, number_of, trim
from rulec.data.direct import direct_days, direct_numbers
from rulec.data.distinct import Distinct, distinct_of
from rulec.data.local_dates import date_form, read_local_dates
from rulec.data.local_numbers import number_form, points_are_decimal, read_local_numbers
from rulec.data.source import Source
from rulec.data.spelling import Spelled
from rulec.data.table import BOOLEANS, MISSING_CODE, Column
from rulec.errors import RulecError, counted, notify
from rulec.ir.schema import ALWAYS_MISSING, USUAL_MARKERS, ColumnType

_STRICT: dict[str, Callable[[str], float | None]] = {"number": number_of, "date": day_of, "boolean": boolean_of}
# Up to this share of a number or date column may be unreadable. So may one cell beside _FEW_CELLS good ones.
_RARE_SHARE = 0.05
_FEW_CELLS = 4
# Text with more distinct numbers or dates than this is more likely a damaged column than a set of categories.
_MANY_VALUES = 20
_SAMPLE_TEXTS = 200
_ROWS_FOR_THREADS = 10_000
# A column takes several times its size while it is read, so long ones are read few at a time.
_CELLS_AT_ONCE, _LONG_ROWS = 20_000_000, 500_000


class ColumnReader:
    """Keeps its notices, so that they come out in column order however the threads ran."""

    def __init__(self, source: Source, name: str, missing: Sequence[str], given: Distinct | None = None) -> None:
        """Texts that are `given` are read in place of the source's cells."""
        self._given = given
        self.source = source
        self.name = name
        self.cells = source.cells(name)
        self.markers = frozenset(map(trim, (*ALWAYS_MISSING, *missing)))
        self.notices: list[str] = []

    @cached_property
    def distinct(self) -> Distinct:
        try:
            return self._given or distinct_of(self.cells)
        except (pa.ArrowException, ValueError, OverflowError) as error:
            raise RulecError(self.about(f"its values cannot be read ({error}).")) from error

    @cached_property
    def texts(self) -> list[str]:
        """The distinct texts, trimmed."""
        return [trim(text) for text in self.distinct.texts]

    @cached_property
    def absent(self) -> NDArray[np.bool_]:
        """For each text, whether it is a usual or a declared way to say that there is no value."""
        return np.array([text in self.markers or text.lower() in USUAL_MARKERS for text in self.texts], np.bool_)

    def about(self, remark: str) -> str:
        return f"Column {self.name!r} of {self.source.origin}: {remark}"

    def read(self, column_type: ColumnType) -> Column:
        if column_type == "text":
            return self._text()
        return self.direct(column_type, allow_codes=True) or self._accept(column_type, self._spell(column_type))

    def guess(self) -> Column:
        if not isinstance(self.cells, list) and pa.types.is_dictionary(self.cells.type):
            return self.read("boolean" if self.looks_boolean() else "text")
        if column := self.direct("number", allow_codes=False) or self.direct("date", allow_codes=False):
            return column
        if self.looks_boolean():
            return self.read("boolean")
        return self._try("number") or self._try("date") or self._text()

    def looks_boolean(self) -> bool:
        spelled = self._booleans(self.texts) if len(self.texts) < _SAMPLE_TEXTS else ()
        has_words = any(text.lower() in ("true", "false") for text in self.texts[: len(spelled)])
        return has_words and all(
            value is not None or absent for value, absent in zip(spelled, self.absent, strict=True)
        )

    def forms(self, column_type: ColumnType) -> list[Hashable]:
        """For each text, all that bears on how a column of numbers, dates or booleans is read and reported."""
        texts, locale = ["" if text in self.markers else text for text in self.texts], self.source.locale
        if locale and column_type != "boolean":
            forms = [number_form(text) if column_type == "number" else date_form(text, locale) for text in texts]
        else:
            forms = [value is None for value in self._spell(column_type).values]
        return list(zip(forms, self.absent.tolist(), strict=True))

    def describe(self, flagged: NDArray[np.bool_]) -> str:
        """The first cell that holds a flagged text, and where it is."""
        row = int(self.distinct.spread(flagged, np.bool_).argmax())
        text = self.texts[self.distinct.codes[row]]
        return f"{text if len(text) <= 40 else text[:40] + '...'!r} on {self.source.place(row)}"

    def report_unreadable(self, flagged: NDArray[np.bool_], expected: str, advice: str = "") -> None:
        if count := int(self.distinct.counts[flagged].sum()):
            remark = f"{counted(count, 'cell')} taken as missing for not being {expected}"
            self.notices.append(
                self.about(f"{remark}{',' if count == 1 else ', first'} {self.describe(flagged)}.{advice}")
            )

    def _text(self) -> Column:
        categories = sorted(set(map(str.__str__, self.texts)) - self.markers)
        code_of = {category: code for code, category in enumerate(categories)}
        codes = self.distinct.spread([code_of.get(text, MISSING_CODE) for text in self.texts], np.int32)
        return Column("text", codes, tuple(categories))

    def direct(self, column_type: ColumnType, allow_codes: bool) -> Column | None:
        locale, values = self.source.locale, None
        if self._given or isinstance(self.cells, list):
            return None
        if column_type == "date":
            values = direct_days(self.cells)
        elif column_type == "number" and not (locale and is_text(self.cells.type) and not points_are_decimal(locale)):
            values = direct_numbers(self.cells, self.markers, allow_codes)
        return None if values is None else self._ordered(column_type, values)

    def _ordered(self, column_type: ColumnType, values: NDArray[np.float64]) -> Column:
        for marker in self.markers:
            if (value := _STRICT[column_type](marker)) is not None:
                values[values == value] = np.nan
        return Column(column_type, values)

    def _booleans(self, texts: Sequence[str]) -> list[bool | None]:
        if self.source.locale:
            texts = [re.sub(r"^([01])[.,]0+$", r"\1", text) for text in texts]
        return [boolean_of(text) for text in texts]

    def _spell(self, column_type: ColumnType, step: int = 1) -> Spelled:
        """The value of every `step`th text."""
        if column_type == "boolean":
            return Spelled(self._booleans(self.texts))
        texts = ["" if text in self.markers else text for text in self.texts[::step]]
        if not self.source.locale:
            return Spelled([_STRICT[column_type](text) for text in texts])
        read_local = read_local_numbers if column_type == "number" else read_local_dates
        return read_local(texts, self.distinct.counts[::step].tolist(), self.source.locale)

    def _try(self, column_type: ColumnType) -> Column | None:
        """The column as numbers or as dates, if nearly all of its cells are."""
        if (step := len(self.texts) // _SAMPLE_TEXTS) > 1:
            sample = self._spell(column_type, step).values
            if 4 * sum(value is not None for value in sample) < len(sample):
                return None
        spelled = self._spell(column_type)
        readable = np.array([value is not None for value in spelled.values], np.bool_)
        if column_type == "number" and any(re.match(LEADING_ZERO, self.texts[i]) for i in np.flatnonzero(readable)):
            return None
        unreadable = ~readable & ~self.absent
        good, bad = (int(self.distinct.counts[flags].sum()) for flags in (readable, unreadable))
        if bad <= _RARE_SHARE * (good + bad) or (bad == 1 and good >= _FEW_CELLS):
            return self._accept(column_type, spelled, f" To keep such cells, pass --type {self.name}=text.")
        if good > bad and readable.sum() > _MANY_VALUES:
            self.notices.append(
                self.about(
                    f"read as text, with {counted(bad, 'cell')} that are not {column_type}s, first "
                    f"{self.describe(unreadable)}. To take those as missing, pass --type {self.name}={column_type}."
                )
            )
        return None

    def _accept(self, column_type: ColumnType, spelled: Spelled, advice: str = "") -> Column:
        if spelled.doubt:
            raise RulecError(self.about(spelled.doubt))
        if spelled.notice:
            self.notices.append(self.about(spelled.notice))
        values = np.array(spelled.values, np.float64)
        expected = "true or false" if column_type == "boolean" else f"a {column_type}"
        self.report_unreadable(np.isnan(values) & ~self.absent, expected, advice)
        if column_type == "boolean":
            return Column("boolean", self.distinct.spread(np.nan_to_num(values, nan=MISSING_CODE), np.int32), BOOLEANS)
        return self._ordered(column_type, self.distinct.spread(values, np.float64))


def read_columns(
    source: Source, wanted: Sequence[tuple[str, ColumnType | None]], missing: Sequence[str]
) -> list[Column]:
    """Each named column in its type, which None leaves to be guessed."""

    def read(request: tuple[str, ColumnType | None]) -> tuple[Column, list[str]]:
        name, column_type = request
        if source.row_count > _LONG_ROWS:
            release_unused()
        reader = ColumnReader(source, name, missing)
        return reader.read(column_type) if column_type else reader.guess(), reader.notices

    if source.row_count < _ROWS_FOR_THREADS:
        results = list(map(read, wanted))
    else:
        with ThreadPoolExecutor(min(pa.cpu_count(), _CELLS_AT_ONCE // source.row_count or 1)) as pool:
            results = list(pool.map(read, wanted))
    for _, notices in results:
        for notice in notices:
            notify(notice)
    return [column for column, _ in results]
