"""What a model reads and what it predicts."""

from collections.abc import Iterable
from datetime import date
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

ColumnType = Literal["number", "text", "boolean", "date"]
Value = bool | float | str | date
Label = bool | int | float | str

# Missing in every column of every model, beside the schema's own markers.
ALWAYS_MISSING = ("", "?")
# Missing without a warning, in any letter case, where a number, a boolean or a date is expected.
USUAL_MARKERS = ("na", "n/a", "null", "nan", "none", "#n/a")
_EPOCH = date(1970, 1, 1).toordinal()


class Frozen(BaseModel):
    model_config = ConfigDict(frozen=True, strict=True, extra="forbid", allow_inf_nan=False, defer_build=True)


def missing_markers(own: Iterable[str]) -> list[str]:
    """All the cell texts that mean missing, each once, and trimmed as cells are."""
    return list(dict.fromkeys((*ALWAYS_MISSING, *(marker.strip(" ") for marker in own))))


def type_of(value: Value | Label) -> ColumnType:
    if isinstance(value, bool):
        return "boolean"
    if isinstance(value, str):
        return "text"
    return "date" if isinstance(value, date) else "number"


def as_number(value: float | date) -> float:
    """A number or a date as a column holds it."""
    return float(value.toordinal() - _EPOCH) if isinstance(value, date) else value


def as_date(days: float) -> date:
    return date.fromordinal(int(days) + _EPOCH)


class Input(Frozen):
    name: str = Field(min_length=1)
    type: ColumnType
    # The `one of` list: the values seen. It never rejects data.
    values: tuple[Value, ...] = ()

    @model_validator(mode="after")
    def _values_fit_type(self) -> Self:
        if any(type_of(value) != self.type for value in self.values):
            raise ValueError(f"the values of {self.name!r} are not all of type {self.type}")
        return self

    @property
    def is_ordered(self) -> bool:
        return self.type in ("number", "date")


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


class Schema(Frozen):
    # None in a hand-written file with no `predict` line.
    target: Target | None = None
    inputs: tuple[Input, ...] = ()
    missing: tuple[str, ...] = ()
    costs: tuple[Cost, ...] = ()

    @model_validator(mode="after")
    def _inputs_are_distinct(self) -> Self:
        if len({column.name for column in self.inputs}) < len(self.inputs):
            raise ValueError("an input is declared twice")
        return self

    @property
    def is_regression(self) -> bool:
        return self.target is not None and self.target.task == "regression"
