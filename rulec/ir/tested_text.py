"""The text that a Program tests its inputs for, and the inputs that a typed boolean could therefore never match."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from rulec.errors import quoted
from rulec.ir.formulas import Constant, Operation, Reference
from rulec.ir.program import FirstMatch, Program, Steps
from rulec.ir.schema import Value, literal_type
from rulec.ir.steps import formula_parts, preconditions_of

# What a typed boolean reads as in a text input.
BOOLEAN_TEXTS = ("true", "false")
# What a file may say where a table holds a boolean: PostgreSQL writes t and f, and DuckDB reads yes and no as such.
TRUTH_WORDS = frozenset(("t", "f", "y", "n", "yes", "no", "true", "false", "1", "0"))


def mentioned_text(program: Program) -> defaultdict[str, list[str]]:
    """By input, the text that it is compared with. Trees and stored rows can name any of its declared values."""
    decider, mentioned = program.decider, defaultdict[str, list[str]](list)
    uses: Iterable[tuple[str, Sequence[Value]]] = ((each.name, each.values) for each in program.inputs)
    if isinstance(decider, FirstMatch | Steps):
        preconditions = (
            decider.preconditions
            if isinstance(decider, FirstMatch)
            else [each for step in decider.steps for each in preconditions_of(step)]
        )
        uses = [(each.column, each.listed) for terms in preconditions for term in terms for each in term]
        for part in formula_parts(decider.steps) if isinstance(decider, Steps) else ():
            if isinstance(part, Operation) and part.operator in ("=", "!=", "in"):
                values = tuple(each.value for each in part.operands if isinstance(each, Constant))
                uses += [(each.name, values) for each in part.operands if isinstance(each, Reference)]
        uses = [*uses, *((each.name, each.values) for each in program.inputs if each.type == "ordered")]
    for name, listed in uses:
        mentioned[name] += [value for value in listed if isinstance(value, str)]
    return mentioned


def boolean_refusals(program: Program, boolean_texts: Sequence[str] = BOOLEAN_TEXTS) -> dict[str, str]:
    """By text input, the error with which every target stops if it is given a typed boolean.

    Those are the inputs that are tested for a word for true or false, and know neither of the `boolean_texts`.
    """
    mentioned, refusals = mentioned_text(program), {}
    for column in program.inputs:
        texts = mentioned[column.name]
        if literal_type(column.type) != "text" or not {*texts, *column.values}.isdisjoint(boolean_texts):
            continue
        if word := next((text for text in texts if text.lower() in TRUTH_WORDS), None):
            refusals[column.name] = (
                f"{quoted(column.name)} is boolean, but the model tests it for text such as {quoted(word)}. "
                "Give it as that text."
            )
    return refusals
