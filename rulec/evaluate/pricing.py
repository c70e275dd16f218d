"""What a model's errors are priced by: its own `value` and `cost` lines, or what the user gives in their place."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulec.data.inputs import read_inputs
from rulec.data.source import Source
from rulec.errors import RulecError, counted, notify, quoted
from rulec.ir.schema import Cost, Input, Label, Schema
from rulec.learning.options import LearnOptions
from rulec.learning.training_data import costs_of


class Pricing(NamedTuple):
    value: str | None = None
    error_costs: Mapping[tuple[Label, Label], float] | None = None

    def costs(self, header: Schema, classes: Sequence[Label]) -> tuple[Cost, ...]:
        if not self.error_costs:
            return header.costs
        if not classes:
            raise RulecError("--error-cost needs classes, and this is a regression.")
        given = costs_of(LearnOptions.checked(error_costs=self.error_costs), classes)
        return tuple({(each.actual, each.predicted): each for each in (*header.costs, *given)}.values())

    def column(self, header: Schema, source: Source, target: str, classes: Sequence[Label]) -> str | None:
        """The value's column. A file's own is passed over where the table cannot be judged by it."""
        if self.value is None:
            if header.value is None or len(classes) != 2:
                return None
            if not source.has(header.value):
                notify(f"{source.origin} has no column {quoted(header.value)}, so the value caught is not shown.")
                return None
            return source.find(header.value)
        if len(classes) != 2:
            has = counted(len(classes), "class") if classes else "numbers"
            raise RulecError(f"--value needs two classes, and {quoted(target)} has {has}.")
        if (name := source.find(self.value)) == target:
            raise RulecError(f"The target {quoted(target)} cannot also be the value.")
        return name


def read_values(source: Source, name: str, header: Schema) -> NDArray[np.float64]:
    """With the markers that the model has for the column. NaN where there is no number."""
    own = (each for each in header.inputs if source.has(each.name) and name in source.find_all(each.name))
    column = Input(name=name, type="number", missing=next((each.missing for each in own), ()))
    return np.asarray(read_inputs(source, header.to_read([column]), header.missing).columns[name].values)
