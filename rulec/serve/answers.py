"""What the server says of one row, from one pass through the code that `Model.decide` runs."""

from typing import Any

from rulec.api.deciding import fitted_row_function
from rulec.api.model import Model
from rulec.backends.python.row_function import reasons_of, row_function
from rulec.errors import NoDecision, RulecError
from rulec.ir.outputs import nested
from rulec.ir.policy import Policy
from rulec.ir.program import Steps
from rulec.lowering import lower, lower_stepwise
from rulec.serve.bodies import Row
from rulec.serve.problems import Problems

Answer = dict[str, Any]


class Answerer:
    """One version of a model, compiled."""

    def __init__(self, model: Model) -> None:
        self.model, self.fingerprint = model, model.fingerprint
        self.steps: Steps | None = None
        if isinstance(model._ir, Policy):
            self.program, self.steps = lower_stepwise(model._ir)
            self._trace = row_function(self.program, self.steps, self.steps.outputs)
        else:
            self.program = lower(model._ir)
            self._trace = fitted_row_function(self.program)
        self._reasons = reasons_of(self.steps) if self.steps and self.steps.scorecard else None
        self._paths = self.steps.paths if self.steps else {}
        self._problems = Problems(self.program._replace(output=self.steps) if self.steps else self.program)
        # So that no request waits for a kernel to compile.
        self.answer(dict.fromkeys(model.inputs))

    def answer(self, row: Row) -> Answer:
        """A reply, but for its id."""
        try:
            outputs, rules, problems = self._trace(row)
        except NoDecision as refusal:
            problems = refusal.problems
        except RulecError:
            return {"fingerprint": self.fingerprint, "problems": self._problems.field_by_field(row)}
        if problems:
            return {"fingerprint": self.fingerprint, "problems": self._problems.described(problems)}
        outputs = nested(outputs, self._paths) if self._paths else outputs
        reasons = self._reasons(rules) if self._reasons else []
        return {"fingerprint": self.fingerprint, "outputs": outputs, "reasons": reasons, "rules": rules}

    def __reduce__(self) -> tuple[type["Answerer"], tuple[Model]]:
        return Answerer, (self.model,)
