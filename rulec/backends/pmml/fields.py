"""The fields of a document, which share one namespace, and the functions that they call."""

from collections.abc import Iterable, Mapping, Sequence
from xml.etree.ElementTree import Element

from rulec.backends.pmml.markup import Expression, apply, expression, field, typed

# XML parsers limit the depth of a document, some to 100.
_MOST_NESTED = 20


class Fields:
    def __init__(self, reserved: Iterable[str]) -> None:
        self._taken = set(reserved)
        # By a Program's name for a value, the field that holds it.
        self.holding: dict[str, str] = {}
        self.functions: dict[str, Element] = {}
        self.derived: list[Element] = []
        self.outputs: list[Element] = []

    def __getitem__(self, name: str) -> Element:
        return field(self.holding[name])

    def unused(self, wanted: str) -> str:
        name, count = wanted, 1
        while name in self._taken:
            name = f"{wanted} {(count := count + 1)}"
        self._taken.add(name)
        return name

    def define(self, wanted: str, data_type: str, value: Expression) -> str:
        """A working value. Only an output can read the model's result, so all that follow the first are outputs."""
        name = self.unused(wanted)
        if self.outputs:
            self.output(name, data_type, value, is_final=False)
        else:
            self.derived.append(typed("DerivedField", name, data_type, expression(value)))
        return name

    def output(self, name: str, data_type: str, value: Expression, *, is_final: bool = True) -> None:
        about = {"feature": "transformedValue", "isFinalResult": None if is_final else "false"}
        self.outputs.append(typed("OutputField", name, data_type, expression(value), **about))

    def result(self, name: str, data_type: str, feature: str, **attributes: str | None) -> None:
        """An output that the model gives by itself."""
        self.outputs.append(typed("OutputField", name, data_type, feature=feature, **attributes))

    def function(self, name: str, parameters: Mapping[str, str], data_type: str, body: Element) -> str:
        name = f"rulec_{name}"
        if name not in self.functions:
            declared = (typed("ParameterField", each, own) for each, own in parameters.items())
            self.functions[name] = typed("DefineFunction", name, data_type, *declared, body)
        return name

    def first_of(
        self, name: str, data_type: str, cases: Sequence[tuple[Element, Expression]], default: Expression
    ) -> Element:
        """The value of the first case that holds. No test may be missing."""
        rest = expression(default)
        for depth, (test, value) in enumerate(reversed(cases)):
            if depth and not depth % _MOST_NESTED:
                rest = field(self.define(f"{name} from case {len(cases) - depth + 1}", data_type, rest))
            rest = apply("if", test, value, rest)
        return rest
