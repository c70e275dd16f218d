"""The text that a model tests its inputs for, and the inputs that a typed boolean could therefore never match."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from rulec.errors import quoted
from rulec.ir.conditions import texts_tested
from rulec.ir.formulas import Constant, Formula, Operation, Reference, alternatives
from rulec.ir.program import FirstMatch, Program, Steps
from rulec.ir.schema import Input, Value
from rulec.ir.steps import Decision, Let, Step, conditions_of, formula_parts, preconditions_of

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


def truth_word(
    column: Input, mentioned: Sequence[str] = (), boolean_texts: Sequence[str] = BOOLEAN_TEXTS
) -> str | None:
    """A text input's own word for true or false, unless it knows one of the `boolean_texts`."""
    texts = [*map(str, (*mentioned, *column.values, *column.tested))] if column.is_text else []
    words = (text for text in texts if text.lower() in TRUTH_WORDS)
    return next(words, None) if set(texts).isdisjoint(boolean_texts) else None


def boolean_refusals(program: Program, boolean_texts: Sequence[str] = BOOLEAN_TEXTS) -> dict[str, str]:
    """By text input, the error with which every target stops if it is given a typed boolean.

    Those are the inputs that have a `truth_word`.
    """
    mentioned, refusals = mentioned_text(program), {}
    for column in program.inputs:
        if word := truth_word(column, mentioned[column.name], boolean_texts):
            refusals[column.name] = (
                f"{quoted(column.name)} is boolean, but the model tests it for text such as {quoted(word)}. "
                "Give it as that text."
            )
    return refusals


def texts_named(steps: Sequence[Step], inputs: Iterable[Input]) -> dict[str, set[str]]:
    """By input, the text that it is tested for, under any name. Inputs that are compared share theirs."""
    found = texts_tested(each for step in steps for each in conditions_of(step))
    listed = {each.name: {*each.values} for each in inputs if each.is_text}
    # What each name of text may hold: an input's cell, or a literal.
    sources: dict[str, set[Formula]] = {name: {Reference(name)} for name in listed}
    compared: list[set[Formula]] = []

    def behind(*formulas: Formula | None) -> set[Formula]:
        choices = [each for formula in formulas for each in alternatives(formula)]
        literals = {each for each in choices if isinstance(each, Constant) and isinstance(each.value, str)}
        return literals.union(*(sources.get(each.name, ()) for each in choices if isinstance(each, Reference)))

    for step in steps:
        tests = (each for each in formula_parts([step]) if isinstance(each, Operation))
        compared += [behind(*each.operands) for each in tests if each.operator in ("=", "!=", "in")]
        if isinstance(step, Let):
            sources[step.name] = behind(step.formula)
        elif isinstance(step, Decision):
            sources |= {
                name: behind(*(each.results[at] for each in step.branches)) for at, name in enumerate(step.names)
            }
    for name, own in sources.items():
        for each in (each for each in own if isinstance(each, Reference)):
            found[each.name] |= found[name]
    is_settled = False
    while not is_settled:
        is_settled = True
        for group in compared:
            names = [each.name for each in group if isinstance(each, Reference)]
            shared = {str(each.value) for each in group if isinstance(each, Constant)}
            shared.update(str(text) for name in names for text in (*found[name], *listed[name]))
            for name in (name for name in names if found[name] != shared):
                found[name], is_settled = set(shared), False
    return found
