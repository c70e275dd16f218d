"""What the user can ask of a learner."""

import os
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from rulec.errors import RulecError
from rulec.ir.schema import ColumnType, Label

_POOLED_ONLY = ("max_rules", "max_conditions", "simplicity")
# Where a keyword of the library is not spelled as its flag is.
_FLAGS = {"types": "--type", "missing_values": "--missing-value", "error_costs": "--error-cost"}


class LearnOptions(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    target: str | None = None
    model: Literal["rules"] = "rules"
    task: Literal["classification"] | None = None
    seed: int = Field(default=0, ge=0)
    jobs: int | None = Field(default=None, ge=1)
    ignore: tuple[str, ...] = ()
    types: dict[str, ColumnType] = Field(default_factory=dict)
    missing_values: tuple[str, ...] = ()
    method: Literal["pooled", "classic"] = "pooled"
    criterion: Literal["gain", "gain-ratio", "gini"] | None = None
    validation: float | None = Field(default=None, gt=0, lt=1)
    estimate: Literal["validation", "pessimistic"] = "validation"
    max_rules: int | None = Field(default=None, ge=1)
    max_conditions: int | None = Field(default=None, ge=1)
    simplicity: float | None = Field(default=None, gt=0, le=1e6)
    error_costs: dict[tuple[Label, Label], Annotated[float, Field(ge=0, le=1e15)]] = Field(default_factory=dict)
    class_weight: Literal["balanced"] | None = None
    weight: str | None = None

    @classmethod
    def checked(cls, **given: Any) -> Self:
        """None stands for the default."""
        try:
            options = cls(**{name: value for name, value in given.items() if value is not None})
        except ValidationError as error:
            first = error.errors()[0]
            problem = first["msg"].removeprefix("Input ")
            raise RulecError(f"{_flag(str(first['loc'][0]))} {problem}, not {first['input']!r}.") from None
        if options.method == "classic":
            for name in _POOLED_ONLY:
                if getattr(options, name) is not None:
                    raise RulecError(f"{_flag(name)} needs --method pooled: the classic method keeps every rule.")
        elif options.estimate == "pessimistic":
            raise RulecError("--estimate pessimistic needs --method classic.")
        return options

    @property
    def threads(self) -> int:
        return self.jobs or (len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1)


def _flag(name: str) -> str:
    return _FLAGS.get(name, "--" + name.replace("_", "-"))
