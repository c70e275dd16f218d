"""What the templates of a Python module and of a JavaScript module both need, in the language's own spelling."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from rulec.backends.embedded_data import embedded_data
from rulec.backends.language import Language
from rulec.backends.source_text import (
    branch_comments,
    comment_lines_of,
    comments_on,
    general_comments,
    helpers_for,
    identifiers,
)
from rulec.backends.step_source import requirement_faults, steps_source
from rulec.data.cells import number_spellings
from rulec.data.spellings import WHITE_SPACE
from rulec.ir.formulas import Constant
from rulec.ir.outputs import branch_probabilities, has_probabilities, nested
from rulec.ir.program import FirstMatch, Lookup, Program, Steps, programs_in
from rulec.ir.rules import Outcome, probabilities
from rulec.ir.schema import (
    ALWAYS_MISSING,
    SHEET_ERRORS,
    USUAL_MARKERS,
    Input,
    Label,
    literal_type,
    missing_markers,
    type_of,
)
from rulec.ir.steps import MOST_DOUBLINGS, Use, formula_parts
from rulec.ir.tested_text import boolean_refusals
from rulec.resources import read_resource


class _Input(NamedTuple):
    name: str
    reader: str
    variable: str
    comments: list[str]


class _Branch(NamedTuple):
    comments: list[str]
    # The lines that open its `if`. The default has none.
    test: list[str]
    name: str
    label: str
    # A table by class, or else empty.
    counts: str


class _Used(NamedTuple):
    name: str
    key: str
    comments: list[str]
    source: str
    # A table of what the caller calls each of its problems.
    problems: str


def module_context(
    language: Language, program: Program, readers: Sequence[str], used: Callable[[Program], str], *, is_used: bool
) -> tuple[str, dict[str, Any]]:
    """The template's name, and its context. `readers` say how the module reads each input. `used` writes a model that
    `is_used`: the body of a function, which shares its caller's helpers.
    """
    names, output, target = [each.name for each in program.inputs], program.output, program.header.target
    variables = identifiers(names, (*language.reserved, "inputs", "Decision", "MISSING"))
    if isinstance(output, Steps):
        template, own = "steps", _steps_context(language, program, output, used, is_used)
    elif isinstance(output, Lookup) and isinstance(output.of, FirstMatch):
        template, own = "rules", _rules_context(language, program, output, output.of, variables)
    else:
        template, own = embedded_data(language, program, output)
    programs = list(programs_in(program))
    types = {literal_type(column.type) for each in programs for column in each.inputs}
    paths = [(each.name, language.array(each.path)) for each in program.inputs if each.path]
    defaults = {"uses": [], "offset_table": language.table(())}
    return "used" if is_used and template == "steps" else template, defaults | own | {
        "fingerprint": program.fingerprint(),
        "title": program.title,
        "how_to_change": program.how_to_change,
        "comments": general_comments(program),
        "target": target and language.literal(target.name),
        "output_name": language.key(program.header.output_name),
        "regression": not has_probabilities(program),
        "classes": language.array(program.classes),
        "types": types,
        "all_types": types.union(*map(_computed_types, programs)),
        "offsets": any(isinstance(each.output, Steps) and each.output.offsets for each in programs),
        "paths": paths and language.table_of(paths),
        "spells_numbers": any(number_spellings(own, each.header.missing) for each in programs for own in each.inputs),
        "has_whole": any(own.whole for each in programs for own in each.inputs),
        "refuses_booleans": any(map(boolean_refusals, programs)),
        "usual_markers": language.array(USUAL_MARKERS),
        "sheet_errors": language.array(SHEET_ERRORS),
        "white_space": language.literal(WHITE_SPACE),
        "is_steps": template == "steps",
        "is_used": is_used,
        "inputs": [
            _Input(language.literal(name), reader, variables[name], comments_on(program, ("input", name)))
            for name, reader in zip(names, readers, strict=True)
        ],
    }


def _computed_types(program: Program) -> set[str]:
    if not isinstance(steps := program.output, Steps):
        return set()
    constants = (part.value for part in formula_parts(steps.steps) if isinstance(part, Constant))
    return {*map(type_of, constants), *(steps.columns[name].type for name in steps.outputs if name in steps.columns)}


def reader_arguments(language: Language, program: Program, column: Input) -> dict[str, str]:
    """Those of the module's `_text` or `_typed`, by name, where they differ from the defaults."""
    markers = missing_markers((*program.header.missing, *column.missing))[len(ALWAYS_MISSING) :]
    known = column.values if column.is_closed else () if column.exact else column.known_texts
    lists = {"values": dict.fromkeys(known), "markers": markers}
    flags = {"closed": column.is_closed, "exact": column.exact} if column.is_text else {"whole": column.whole}
    arguments = {name: language.array(each, 1) for name, each in lists.items() if each}
    return arguments | {name: language.literal(True) for name, each in flags.items() if each}


def _rules_context(
    language: Language, program: Program, lookup: Lookup, rules: FirstMatch, variables: dict[str, str]
) -> dict[str, Any]:
    columns = {column.name: column for column in program.inputs}
    tests = [language.if_lines(language.test_lines(each, variables, columns)) for each in rules.preconditions]
    stated = any(outcome.probability is not None for outcome in lookup.outcomes)
    branches = [
        _Branch(
            branch_comments(program.comments, name),
            test,
            language.literal(name),
            language.literal(outcome.label),
            _counts(language, outcome, program.classes if stated else ()),
        )
        for name, test, outcome in zip(lookup.names, [*tests, []], lookup.outcomes, strict=True)
    ]
    return {"branches": branches, "decider": "rule", "shares": stated}


def _counts(language: Language, outcome: Outcome, classes: Sequence[Label]) -> str:
    """The probability of each of the `classes`, if any are given, and otherwise the counts."""
    counts: list[tuple[Label, float]] = [(label, rows) for label, rows in outcome.counts or () if rows]
    pairs = list(zip(classes, probabilities(outcome, classes), strict=True)) or counts
    return language.table(pairs, 2) if pairs else ""


def _steps_context(
    language: Language, program: Program, steps: Steps, used: Callable[[Program], str], is_used: bool
) -> dict[str, Any]:
    literal, score, decision = language.literal, steps.scorecard, steps.main_list
    names = steps.single_outputs if is_used else steps.outputs
    uses = [
        _Used(
            literal(step.name),
            language.key(step.name),
            comment_lines_of([f" {steps.programs[step.name].title}, from {step.file}."]),
            used(steps.programs[step.name]),
            language.table(step.problems.items(), 1),
        )
        for step in steps.steps
        if isinstance(step, Use)
    ]
    source = steps_source(language, program, steps, names, raw=is_used)
    helpers = read_resource(language.operations)
    faults = [(name, language.array(own, 1)) for name, own in requirement_faults(steps).items()]
    cells = {name: f"outputs[{literal(name)}]" for name in steps.outputs}
    context: dict[str, Any] = {
        "source": source,
        "uses": uses,
        "operations": helpers_for("".join([source, *(each.source for each in uses)]), helpers, language.helper_gap),
        "results": language.array(names),
        "nested": language.record(nested(cells, steps.paths)) if steps.paths else "outputs",
        "json_outputs": [literal(name) for name, step in steps.collections.items() if step.kind == "all"],
        "has_problem": bool(steps.requirements),
        "requirements": [(literal(name), own) for name, own in faults],
        "needs": language.table_of(faults, 1),
        "offset_table": language.table(steps.offsets.items()),
        "main": steps.main and literal(steps.main),
        "main_list": decision and literal(decision.name),
        "odds": score and score.odds,
        "score": None,
    }
    if decision:
        shares = zip(decision.branches, branch_probabilities(decision, program.classes), strict=True)
        context["probabilities"] = [(literal(branch.name), language.array(each, 1)) for branch, each in shares]
    if score:
        context |= {"score": literal(score.name), "most_doublings": MOST_DOUBLINGS}
        context["odds_of"] = score.odds and literal(score.odds.of)
        context["reasons"] = [
            (literal(name), literal(rule), literal(reason), f"{short:g}")
            for name, rule, reason, short in score.short_lines
        ]
    return context
