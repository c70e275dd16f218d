"""What the models that are stored as JSON have in common."""

import hashlib
import json
from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, model_validator

from rulec.errors import quoted
from rulec.ir.arrays import spelled
from rulec.ir.schema import Frozen, Input, Label, Schema
from rulec.limits import MAX_CLASSES, MAX_TARGET

FORMAT_VERSION = 3
# Left out where they are empty, or they would change the fingerprints of models that have no use for them.
_OPTIONAL: dict[type, tuple[str, ...]] = {
    Input: ("missing", "closed", "exact", "whole"),
    Schema: ("monotone", "value", "percent_as_points"),
}


class Fitted(Frozen):
    """Arrays name an input, a text value or a class by its place in the header's lists."""

    kind: str
    header: Schema

    @model_validator(mode="after")
    def _header_is_complete(self) -> Self:
        require(self.header.target is not None, "the target is not stated")
        require(len(self.classes) <= MAX_CLASSES, "there are too many classes")
        require(len(set(map(type, self.classes))) <= 1, "labels must share one type")
        priced = {label for cost in self.header.costs for label in (cost.actual, cost.predicted)}
        require(priced <= set(self.classes), "a cost names an unknown class")
        for column in self.header.inputs:
            require(len(set(column.values)) == len(column.values), f"{quoted(column.name)} lists a value twice")
            is_spelled = len(column.path) > 1 and ".".join(column.path) == column.name
            require(is_spelled or not column.path, f"the path of {quoted(column.name)} does not spell its name")
            require(column.type not in ("timestamp", "ordered"), f"only rules can read a {column.type} input")
        return self

    @property
    def classes(self) -> tuple[Label, ...]:
        """Empty for regression."""
        return self.header.target.classes if self.header.target else ()

    @property
    def used_inputs(self) -> tuple[Input, ...]:
        return self.header.to_read(self.header.inputs)

    @property
    def fingerprint(self) -> str:
        digest = hashlib.sha256()
        # Deployed code carries the digest, so the number in it stays as it was when such a model was first written.
        version = 2 if self.kind == "boosted" or any(each.missing for each in self.used_inputs) else 1
        for piece in self.model_copy(update={"header": self.header.fingerprinted}).json_pieces(version):
            digest.update(piece.encode())
        return digest.hexdigest()[:16]

    def label(self, answer: float) -> Label:
        """What a stored answer stands for."""
        return self.classes[int(answer)] if self.classes else float(answer)

    def json_pieces(self, version: int = FORMAT_VERSION) -> Iterator[str]:
        """The text of model.json, an array at a time, so that a forest's is never in memory whole."""
        yield from _pieces({"rulec": version, **fields_of(self)}, "")
        yield "\n"

    def require_answers(self, answers: NDArray[np.float64]) -> None:
        if self.classes:
            require(are_indices(answers, len(self.classes)), "a class is out of range")
        else:
            require((np.abs(answers) <= MAX_TARGET).all(), "a predicted number is missing or too large")

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Fitted) and self.fingerprint == other.fingerprint

    def __hash__(self) -> int:
        return hash(self.fingerprint)


def fields_of(model: BaseModel) -> dict[str, Any]:
    """Without the cached properties that `dict(model)` would add."""
    return {name: getattr(model, name) for name, field in type(model).model_fields.items() if not field.exclude}


def require(holds: Any, problem: str) -> None:
    if not holds:
        raise ValueError(problem)


def are_indices(values: NDArray[Any], count: Any) -> bool:
    return bool(((values >= 0) & (values < count) & (values == np.floor(values))).all())


def _pieces(value: Any, indent: str) -> Iterator[str]:
    if isinstance(value, BaseModel):
        optional = _OPTIONAL.get(type(value), ())
        path = {"path": value.path} if isinstance(value, Input) and value.path else {}
        value = {name: each for name, each in fields_of(value).items() if name not in optional or each} | path
    if isinstance(value, dict):
        entries, brackets = [(f'"{name}": ', each) for name, each in value.items()], "{}"
    elif isinstance(value, tuple) and value and isinstance(value[0], BaseModel | np.ndarray):
        entries, brackets = [("", each) for each in value], "[]"
    else:
        yield json.dumps(spelled(value)) if isinstance(value, np.ndarray) else json.dumps(value, ensure_ascii=False)
        return
    for at, (name, each) in enumerate(entries):
        yield f"{',' if at else brackets[0]}\n{indent}  {name}"
        yield from _pieces(each, indent + "  ")
    yield f"\n{indent}{brackets[1]}"
