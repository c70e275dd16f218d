"""What a model reads and what it predicts."""

import re
from collections.abc import Container, Iterable
from datetime import date, datetime, timedelta
from decimal import Decimal
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from rulec.errors import quoted

ColumnType = Literal["number", "text", "boolean", "date", "timestamp", "ordered"]
Value = bool | float | str | date | datetime
# The parts of a name such as `loan.amount`. Empty for a plain name, even one with a dot inside its backticks.
Path = tuple[str, ...]
Label = bool | int | float | str

DEFAULT_OUTPUT_COLUMN = "prediction"
# Missing in every column of every model, beside the schema's own markers.
ALWAYS_MISSING = ("", "?")
# Missing too, in any letter case, except in open text or in a list that names them.
USUAL_MARKERS = ("na", "n/a", "null", "nan", "none", "#n/a")
# What a spreadsheet writes for a formula that failed. Not even open text reads these, unless it is exact or names them.
SHEET_ERRORS = ("#ref!", "#value!", "#div/0!", "#name?", "#num!", "#null!")
# Types whose values lie on a line, and which a column holds as numbers.
CONTINUOUS = ("number", "date", "timestamp")
DAY_SECONDS = 86_400
# A number as a decimal column or a code is written.
NUMERAL = re.compile(r"[+-]?[0-9]+(\.[0-9]+)?")
_FIRST_SECOND = datetime(1970, 1, 1)
_EPOCH = _FIRST_SECOND.toordinal()


class Frozen(BaseModel):
    model_config = ConfigDict(frozen=True, strict=True, extra="forbid", allow_inf_nan=False, defer_build=True)


def name_key(name: str) -> str:
    """Equal for column names that differ only in letter case or outer spaces."""
    return name.strip(" ").lower()


def apart_from(taken: Container[str], name: str, mark: str = "_") -> str:
    """The name, with as many marks after it as make it free."""
    while name in taken:
        name += mark
    return name


def missing_markers(own: Iterable[str]) -> list[str]:
    """All the cell texts that mean missing, each once, and trimmed as cells are."""
    return list(dict.fromkeys((*ALWAYS_MISSING, *(marker.strip(" ") for marker in own))))


def type_of(value: Value | Label) -> ColumnType:
    if isinstance(value, bool):
        return "boolean"
    if isinstance(value, str):
        return "text"
    if isinstance(value, date):
        return "timestamp" if isinstance(value, datetime) else "date"
    return "number"


def literal_type(column_type: ColumnType) -> ColumnType:
    """The type of the values that a column of this type is compared with."""
    return "text" if column_type == "ordered" else column_type


def as_number(value: float | date) -> float:
    """A number, a date or a timestamp as a column holds it."""
    if isinstance(value, datetime):
        return (value - _FIRST_SECOND).total_seconds()
    return float(value.toordinal() - _EPOCH) if isinstance(value, date) else value


def as_date(days: float) -> date:
    return date.fromordinal(int(days) + _EPOCH)


def as_value(number: float, column_type: ColumnType) -> float | date:
    """The reverse of `as_number`."""
    if column_type == "timestamp":
        return _FIRST_SECOND + timedelta(seconds=number)
    return as_date(number) if column_type == "date" else number


def fraction_of(percent: float) -> float:
    """Dividing by 100 would give 0.049000000000000002 for 4.9."""
    return float(Decimal(repr(percent)).scaleb(-2))


def unreadable(name: str) -> str:
    """The problem of a row whose cell for this input could not be read."""
    return f"unreadable {name}"


def absent(name: str) -> str:
    """The problem of a row that has no cell for this input."""
    return f"absent {name}"


class Input(Frozen):
    name: str = Field(min_length=1)
    type: ColumnType
    # The `one of` list. Of an ordered input, all its values from low to high.
    values: tuple[Value, ...] = ()
    # Whether `one of` has no `or other`.
    closed: bool = False
    # Whether text in another spelling is another value.
    exact: bool = False
    # Whether a number with a fraction is unreadable. Only an imported booster's category codes are so.
    whole: bool = False
    # Markers for this column alone, beside the schema's.
    missing: tuple[str, ...] = ()
    path: Path = Field((), exclude=True)
    # Whether it has no line of its own in a rule file, since a used model brings it.
    inherited: bool = Field(False, exclude=True)
    # `used_inputs` fills these in for the readers of cells. They are not saved: other text that rules test it for,
    # the schema's way with percentages, and by name how each used model reads the same cell.
    tested: tuple[str, ...] = Field((), exclude=True)
    percent_as_points: bool = Field(False, exclude=True)
    readings: tuple[tuple[str, "Input"], ...] = Field((), exclude=True)

    @model_validator(mode="after")
    def _values_fit_type(self) -> Self:
        if any(type_of(value) != literal_type(self.type) for value in self.values):
            raise ValueError(f"the values of {quoted(self.name)} are not all of type {self.type}")
        if self.whole and self.type != "number":
            raise ValueError(f"{quoted(self.name)} is whole, but is no number")
        return self

    @property
    def is_ordered(self) -> bool:
        """Whether it is held as numbers. An `ordered` input is not: it is text with an order."""
        return self.type in CONTINUOUS

    @property
    def is_text(self) -> bool:
        """With an order or without."""
        return literal_type(self.type) == "text"

    @property
    def is_closed(self) -> bool:
        """Whether a value outside its list is unreadable."""
        return self.closed or self.type == "ordered"

    def with_markers(self, general: Iterable[str]) -> "Input":
        """With a schema's markers as its own."""
        return self.model_copy(update={"missing": tuple(dict.fromkeys((*general, *self.missing)))})

    @property
    def known_texts(self) -> tuple[Value, ...]:
        """Of a text input: all that the model lists or tests for."""
        return (*self.values, *self.tested) if self.type == "text" else ()


class Target(Frozen):
    name: str = Field(min_length=1)
    task: Literal["classification", "regression"] = "classification"
    # The `one of` list. Rules may use labels outside it.
    classes: tuple[Label, ...] = ()

    @model_validator(mode="after")
    def _classes_fit_task(self) -> Self:
        if bool(self.classes) != (self.task == "classification"):
            raise ValueError("a target has classes if, and only if, its task is classification")
        if len(set(self.classes)) < len(self.classes):
            raise ValueError("a class is listed twice")
        return self


class Cost(Frozen):
    """The price of taking a row of class `actual` for class `predicted`. An unpriced error costs 1."""

    actual: Label
    predicted: Label
    amount: float = Field(ge=0)


Direction = Literal["up", "down"]


class Trend(Frozen):
    """As the column rises, the positive class's probability moves only this way."""

    column: str
    direction: Direction

    @property
    def sign(self) -> int:
        return 1 if self.direction == "up" else -1


class Schema(Frozen):
    # None in a hand-written file with no `predict` line.
    target: Target | None = None
    inputs: tuple[Input, ...] = ()
    missing: tuple[str, ...] = ()
    costs: tuple[Cost, ...] = ()
    # Only a rule file has these.
    monotone: tuple[Trend, ...] = ()
    # The input that says how much is at stake on a row.
    value: str | None = None
    # Whether a cell of 12% is 12, and not 0.12.
    percent_as_points: bool = False

    @model_validator(mode="after")
    def _inputs_are_distinct(self) -> Self:
        if len({column.name for column in self.inputs}) < len(self.inputs):
            raise ValueError("an input is declared twice")
        return self

    @property
    def is_regression(self) -> bool:
        return self.target is not None and self.target.task == "regression"

    @property
    def output_name(self) -> str:
        """Of a model with one output."""
        return self.target.name if self.target else DEFAULT_OUTPUT_COLUMN

    @property
    def paths(self) -> dict[str, Path]:
        return {each.name: each.path for each in self.inputs if each.path}

    @property
    def has_numbers(self) -> bool:
        labels = (self.target.classes or (0.0,)) if self.target else ()
        return "number" in (*(each.type for each in self.inputs), *map(type_of, labels[:1]))

    @property
    def fingerprinted(self) -> "Schema":
        """Fingerprints leave out defaults, and the first were made when percentages were points by default."""
        return self.model_copy(update={"percent_as_points": self.has_numbers and not self.percent_as_points})

    def to_read(self, inputs: Iterable[Input]) -> tuple[Input, ...]:
        in_points = {"percent_as_points": True}
        return tuple(each.model_copy(update=in_points) if self.percent_as_points else each for each in inputs)
