"""From a `use` line to its step, and to the names that it brings into the file."""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING

from rulec.dsl.errors import SourceError, brief
from rulec.dsl.expressions import probability_name, typed
from rulec.dsl.formatting import format_name, shown
from rulec.dsl.literals import TYPE_WORDS
from rulec.dsl.scope import Scope
from rulec.dsl.statements import InputLine, Name, UseLine
from rulec.errors import RulecError, did_you_mean
from rulec.ir.formulas import Formula, Reference
from rulec.ir.instants import with_offsets
from rulec.ir.policy import Policy
from rulec.ir.schema import ColumnType, Input, Label, literal_type, type_of
from rulec.ir.steps import Use
from rulec.ir.syntax import Span, Written

if TYPE_CHECKING:
    from rulec.ir.models import AnyModel

# From the path in a `use` line to its model.
Opener = Callable[[str], "AnyModel"]


def no_folder(path: str) -> "AnyModel":
    raise RulecError("This text is in no folder, so it can use no file. Give rulec.loads a `folder`.")


def opener_of(policy: Policy) -> Opener:
    """For another text of the same policy."""
    return {use.file: use.model for use in policy.uses}.__getitem__


def read_use(line: UseLine, scope: Scope, declared: Mapping[str, InputLine], opener: Opener, written: Written) -> Use:
    """`declared` has the file's inputs, those below this line too."""
    name = line.name.text
    try:
        model = opener(str(line.file.value))
    except RulecError as error:
        raise SourceError(line.file.span, str(error)) from None
    given = _given(line, model, scope)
    passed, values = names_brought(line, model)
    for column in passed:
        _pass_on(column.with_markers(model.header.missing), line, scope, declared)
    for column in values:
        scope.claim(Name(column.name, line.name.span, True, column.path))
    results = [(output.name, column) for output, column in zip(_outputs(model), values, strict=True)]
    shares = [(label, Input(name=probability_name(name, label), type="number")) for label in _classes(model)]
    for _, column in shares:
        scope.claim(Name(column.name, line.name.span))
        scope.references[column.name] = Reference(column.name, column.name)
    scope.columns |= {column.name: column for _, column in (*results, *shares)}
    scope.uses[name] = Use(
        name=name,
        file=str(line.file.value),
        model=model,
        fingerprint=model.fingerprint,
        given=tuple(given.items()),
        results=tuple(results),
        probabilities=tuple(shares),
        written=written,
    )
    return scope.uses[name]


def names_brought(line: UseLine, model: "AnyModel") -> tuple[list[Input], list[Input]]:
    """The inputs that the model reads from the row, and its outputs under their names here."""
    given, values = {name.text for name, _ in line.given}, []
    for each in _outputs(model):
        path = (line.name.text, *(each.path or (each.name,)))
        values.append(Input(name=".".join(path), type=each.type, values=each.values, path=path))
    return [each for each in model.used_inputs if each.name not in given], values


def _given(line: UseLine, model: "AnyModel", scope: Scope) -> dict[str, Formula]:
    inputs, given = {each.name: each for each in model.header.inputs}, dict[str, Formula]()
    instants = with_offsets(model.steps, model.header.inputs, model.columns)[1] if isinstance(model, Policy) else {}
    for name, operand in line.given:
        if (column := inputs.get(name.text)) is None:
            guess = did_you_mean(brief(name.text), inputs)
            raise SourceError(name.span, f"{brief(line.file.source)} has no input {shown(name.text)}.{guess}")
        if name.text in given:
            raise SourceError(name.span, f"{shown(name.text)} is named twice.")
        if name.text in instants:
            message = f"The model compares {shown(name.text)} as an instant, and `with` would drop its offset."
            raise SourceError(name.span, f"{message} Let it read the column of that name.")
        given[name.text], kind = typed(operand, scope, literal_type(column.type))
        _require_type(column, kind, line, operand.span)
    return given


def _pass_on(column: Input, line: UseLine, scope: Scope, declared: Mapping[str, InputLine]) -> None:
    """The model reads this input from the row."""
    if own := declared.get(column.name) or scope.inputs.get(column.name):
        _require_type(column, own.type, line, line.file.span)
    elif column.name in scope.all_names or column.name in scope.columns:
        word = format_name(column.name)
        message = f"The model has an input {brief(word)}, which is no input here. If that value is meant, write: with"
        raise SourceError(line.file.span, f"{message} {brief(word)} = {brief(word)}")
    else:
        scope.claim(Name(column.name, line.file.span, True, column.path))
        bare = {"inherited": True, "tested": (), "percent_as_points": False, "readings": ()}
        scope.declare(column.model_copy(update=bare), line.file.span)


def _require_type(column: Input, kind: ColumnType, line: UseLine, span: Span) -> None:
    if literal_type(kind) != literal_type(column.type):
        message = f"{shown(column.name)} is {TYPE_WORDS[column.type]} in {brief(line.file.source)}"
        raise SourceError(span, f"{message}, but {TYPE_WORDS[kind]} here.")


def _outputs(model: "AnyModel") -> list[Input]:
    """Those that are single values."""
    if isinstance(model, Policy):
        return [model.columns[name] for name in model.outputs if name in model.columns]
    name, classes = model.header.output_name, model.classes
    values = tuple(each if isinstance(each, bool | str) else float(each) for each in classes)
    return [Input(name=name, type=type_of(classes[0]) if classes else "number", values=values)]


def _classes(model: "AnyModel") -> tuple[Label, ...]:
    """Those that have probabilities."""
    if isinstance(model, Policy):
        score, decision = model.scorecard, model.main_list
        if not (score or (decision and any(branch.outcome for branch in decision.branches))):
            return ()
    return model.classes
