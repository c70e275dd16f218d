"""The names of the columns that a prediction adds, which are the same in every target."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from rulec.errors import RulecError
from rulec.ir.rules import RuleList
from rulec.ir.schema import Label

if TYPE_CHECKING:
    from rulec.ir.models import AnyModel
    from rulec.ir.trees import Tree

DEFAULT_OUTPUT_COLUMN = "prediction"
RULE_COLUMN = "rule"


def label_text(label: Label) -> str:
    """A label as it stands in a CSV cell or a column's name."""
    return str(label).lower() if isinstance(label, bool) else str(label)


def probability_column(label: Label) -> str:
    return f"probability_{label_text(label)}"


def require_classes(model: AnyModel) -> None:
    if model.header.is_regression:
        raise RulecError("A regression model predicts numbers, so it has no class probabilities.")


def require_rules(model: AnyModel) -> RuleList | Tree:
    if not (model.kind == "rules" or model.kind == "tree"):
        raise RulecError(f"A {model.kind} model decides by a vote, so it has no deciding rule for --explain to name.")
    return model


def output_columns(
    model: AnyModel,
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
        require_classes(model)
    if explain:
        require_rules(model)
    extras = [*([RULE_COLUMN] if explain else []), *map(probability_column, model.classes if proba else ())]
    return named_after(model, output_column, extras, taken)


def named_after(model: AnyModel, output_column: str, extras: Iterable[str], taken: Iterable[str]) -> tuple[str, ...]:
    """The label's column, then the others, which take its name as a prefix unless it is the default."""
    prefix = "" if output_column == DEFAULT_OUTPUT_COLUMN else f"{output_column}_"
    names = (output_column, *(prefix + extra for extra in extras))
    inputs = {name.strip(" ").lower(): name for name in (*(each.name for each in model.header.inputs), *taken)}
    for name in names:
        if (clash := inputs.get(name.strip(" ").lower())) is not None:
            raise RulecError(
                f"The output column {name!r} clashes with the input column {clash!r}. "
                "Choose another name with --output-column."
            )
    return names
