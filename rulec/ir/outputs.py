"""The names of the columns that a prediction adds, which are the same in every target."""

from collections.abc import Iterable

from rulec.errors import RulecError
from rulec.ir.program import Lookup, Program
from rulec.ir.schema import Label

DEFAULT_OUTPUT_COLUMN = "prediction"
RULE_COLUMN = "rule"


def label_text(label: Label) -> str:
    """A label as it stands in a CSV cell or a column's name."""
    return str(label).lower() if isinstance(label, bool) else str(label)


def probability_column(label: Label) -> str:
    return f"probability_{label_text(label)}"


def require_classes(program: Program) -> None:
    if not program.classes:
        raise RulecError("A regression model predicts numbers, so it has no class probabilities.")


def output_columns(
    program: Program,
    output_column: str = DEFAULT_OUTPUT_COLUMN,
    *,
    proba: bool = False,
    explain: bool = False,
    taken: Iterable[str] = (),
) -> tuple[str, ...]:
    """The label's column, then the deciding rule's, then one for each class's probability.

    None may share a name, in any letter case, with an input of the model or with a column in `taken`.
    """
    if not output_column.strip():
        raise RulecError("The output column needs a name.")
    if proba:
        require_classes(program)
    if explain and not isinstance(program.output, Lookup):
        raise RulecError(f"A {program.kind} model decides by a vote, so it has no deciding rule for --explain to name.")
    extras = [*([RULE_COLUMN] if explain else []), *map(probability_column, program.classes if proba else ())]
    return named_after(program, output_column, extras, taken)


def named_after(program: Program, output_column: str, extras: Iterable[str], taken: Iterable[str]) -> tuple[str, ...]:
    """The label's column, then the others, which take its name as a prefix unless it is the default."""
    prefix = "" if output_column == DEFAULT_OUTPUT_COLUMN else f"{output_column}_"
    names = (output_column, *(prefix + extra for extra in extras))
    inputs = {name.strip(" ").lower(): name for name in (*(each.name for each in program.header.inputs), *taken)}
    for name in names:
        if (clash := inputs.get(name.strip(" ").lower())) is not None:
            raise RulecError(
                f"The output column {name!r} clashes with the input column {clash!r}. "
                "Choose another name with --output-column."
            )
    return names
