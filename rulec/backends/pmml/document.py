"""A Program as one PMML model.

Its scorecard is the model, or else its main list. The steps above that are derived fields, and those below it outputs.
"""

import sys
from collections.abc import Sequence
from xml.etree.ElementTree import Element

from rulec.backends.pmml.cells import Cells, data_field
from rulec.backends.pmml.conditions import Conditions, simple
from rulec.backends.pmml.fields import Fields
from rulec.backends.pmml.formulas import Formulas
from rulec.backends.pmml.markup import DATA_TYPES, apply, field, joined, literal, looked_up, nothing, refusal, typed
from rulec.backends.pmml.scorecard import characteristics
from rulec.backends.registry import ExportOptions
from rulec.backends.size_limits import require_few_leaves
from rulec.backends.source_text import comment_text
from rulec.backends.xml_text import element, xml_text
from rulec.errors import quoted
from rulec.ir.conditions import Precondition
from rulec.ir.formulas import Constant, Formula, Missing
from rulec.ir.outputs import OutputColumn, has_probabilities, most_reasons, output_columns, reason_columns, step_columns
from rulec.ir.program import FirstMatch, Lookup, Program, Steps
from rulec.ir.rules import Branch, Outcome, probabilities
from rulec.ir.schema import Label, type_of
from rulec.ir.steps import MOST_DOUBLINGS, Collect, Decision, Let, Odds, Requirement, Score, Step, Use, columns_written

_NAMESPACE = "http://www.dmg.org/PMML-4_4"
# Each leaf is a rule that repeats its whole path.
_MOST_LEAVES = 10_000
# By kind of `collect`, how it combines two results, and the number that changes nothing.
_AGGREGATIONS = {
    "sum": ("+", 0.0),
    "count": ("+", 0.0),
    "min": ("min", sys.float_info.max),
    "max": ("max", -sys.float_info.max),
}


def pmml_columns(program: Program, options: ExportOptions) -> list[OutputColumn]:
    """All that the model can say of a row."""
    output, proba = program.output, has_probabilities(program)
    if isinstance(output, Steps):
        reasons = most_reasons(output) if options.reasons is None else options.reasons
        return step_columns(program, output, options.output_column, proba=proba, explain=True, reasons=reasons)
    reason_columns(output, options.reasons)
    label, rule, *shares = output_columns(program, options.output_column, proba=proba, explain=True)
    named = (OutputColumn(name, "probability", place=at) for at, name in enumerate(shares))
    return [OutputColumn(label, "value"), OutputColumn(rule, "rule"), *named]


def emit_pmml(program: Program, options: ExportOptions) -> str:
    output = program.output
    if not isinstance(output, Lookup | Steps):
        raise refusal(f"a {program.kind} model", "Distil it into a list or a card with `rulec rules MODEL DATA`.")
    if isinstance(output, Steps):
        _require_held(output)
    return xml_text(_Document(program, pmml_columns(program, options)).written(output))


def _require_held(steps: Steps) -> None:
    for step in steps.steps:
        if isinstance(step, Requirement):
            raise refusal(f"`require {step.name}`")
        if isinstance(step, Use):
            raise refusal(f"{quoted(step.name)}, a `use` of another model")
        if isinstance(step, Collect) and step.is_list:
            raise refusal(f"`collect {'all ' if step.kind == 'all' else ''}{step.name}`, which gives a list")
    if not (steps.scorecard or steps.decisions):
        raise refusal("a file with no `decide` and no `score`")


class _Document:
    def __init__(self, program: Program, columns: Sequence[OutputColumn]) -> None:
        self._program, self._columns = program, columns
        self._fields = Fields([each.name for each in program.inputs] + [each.name for each in columns])
        self._cells = Cells(self._fields, program.inputs, program.header.missing)
        self._gate = [simple(self._cells.readable, "equal", True)] if self._cells.readable else []
        output = program.output
        self._types = output.columns if isinstance(output, Steps) else {each.name: each for each in program.inputs}
        self._conditions = Conditions(self._fields, self._types)
        self._formulas = Formulas(self._fields, self._types)
        # By `decide`, the field that names the rule that held.
        self._fired: dict[str, str] = {}
        self._target: Element
        self._body: Element

    def written(self, output: Lookup | Steps) -> Element:
        program, fields, score = self._program, self._fields, None
        if isinstance(output, Steps):
            self._steps(output)
            score = output.scorecard
        else:
            self._lookup(output)
        schema = element(
            "MiningSchema",
            *(element("MiningField", name=each.name, invalidValueTreatment="returnInvalid") for each in program.inputs),
            element("MiningField", name=self._target.get("name"), usageType="target"),
        )
        derived = [element("LocalTransformations", *fields.derived)] if fields.derived else []
        parts = schema, element("Output", *fields.outputs), *derived, self._body
        if score:
            averaged = {each.average is not None for each in score.factors}
            model = element(
                "Scorecard",
                *parts,
                functionName="regression",
                initialScore=literal(score.base),
                useReasonCodes="true",
                reasonCodeAlgorithm="pointsBelow",
                baselineMethod="other" if len(averaged) > 1 else "mean" if True in averaged else "max",
            )
        else:
            # Also for a list of numbers: JPMML runs no other kind of rule set.
            model = element("RuleSetModel", *parts, functionName="classification")
        about = f"{program.title}, generated by rulec. To change it, {program.how_to_change} and export again."
        comments = (comment_text(line).strip() for lines in program.comments.values() for line in lines)
        notes = (element("Annotation", text=each) for each in comments if each)
        application = element("Application", name="rulec")
        header = element("Header", application, *notes, description=about, modelVersion=program.fingerprint())
        declared = [*(data_field(each, program.header.missing) for each in program.inputs), self._target]
        dictionary = element("DataDictionary", *declared, numberOfFields=str(len(declared)))
        functions = [element("TransformationDictionary", *fields.functions.values())] if fields.functions else []
        return element("PMML", header, dictionary, *functions, model, xmlns=_NAMESPACE, version="4.4")

    def _lookup(self, lookup: Lookup) -> None:
        tests: Sequence[Precondition]
        if isinstance(lookup.of, FirstMatch):
            tests = (*lookup.of.preconditions, ())
        else:
            require_few_leaves(lookup.of, _MOST_LEAVES, "PMML")
            (nodes,) = lookup.of.trees
            tests = [(nodes.path_to(leaf, self._program.inputs),) for leaf in nodes.leaves.tolist()]
        rules = zip(lookup.outcomes, lookup.names, tests, strict=True)
        branches = [Branch.giving(*each) for each in rules]
        self._fields.result(self._columns[0].name, self._rule_set(branches), "predictedValue")
        self._fields.result(rule := self._columns[1].name, "string", "entityId")
        self._rule_probabilities(rule, branches)

    def _steps(self, steps: Steps) -> None:
        fields, model = self._fields, steps.scorecard or steps.main_list or steps.decisions[0]
        for name, offset in steps.offsets.items():
            fields.holding[offset] = fields.define(offset, "double", self._cells.offset(name))
        for step in steps.steps:
            self._step(step, is_model=step is model)
            for name in (each.name for each in columns_written(step) if each.name in steps.slacks):
                slack = self._formulas.translated(steps.slacks[name], quoted(name))
                self._conditions.slacks[name] = fields.define(f"{name} slack", "double", slack)
        given = {each.get("name") for each in fields.outputs}
        for column in (each for each in self._columns if each.name not in given):
            if column.kind == "value":
                fields.output(column.name, DATA_TYPES[self._types[column.of].type], fields[column.of])
            elif column.kind == "rule":
                fields.output(column.name, "string", field(self._fired[column.of]))
        if steps.scorecard and steps.scorecard.odds:
            self._odds(steps.scorecard.name, steps.scorecard.odds)
        elif steps.main_list:
            self._rule_probabilities(self._fired[steps.main_list.name], steps.main_list.branches)
        for column in (each for each in self._columns if each.kind == "factor"):
            fields.result(column.name, "string", "reasonCode", rank=str(column.place + 1))

    def _step(self, step: Step, *, is_model: bool) -> None:
        if isinstance(step, Let):
            self._hold(step.name, self._formulas.translated(step.formula, quoted(step.name)))
        elif isinstance(step, Score):
            self._scorecard(step) if is_model else self._hold(step.name, self._total(step))
        elif isinstance(step, Decision):
            self._decision(step, is_model=is_model)
        else:
            assert isinstance(step, Collect)
            self._hold(step.name, self._aggregate(step))

    def _output_for(self, kind: str, name: str) -> str | None:
        return next((each.name for each in self._columns if (each.kind, each.of) == (kind, name)), None)

    def _field(self, output: str | None, wanted: str, data_type: str, value: Element) -> str:
        """Below the model, the output itself."""
        if output is None or not self._fields.outputs:
            return self._fields.define(wanted, data_type, value)
        self._fields.output(output, data_type, value)
        return output

    def _hold(self, name: str, value: Element) -> None:
        output, own = self._output_for("value", name), self._types[name].type
        if output and own in ("date", "timestamp"):
            raise refusal(f"{quoted(name)}, an output that is a {own}")
        self._fields.holding[name] = self._field(output, name, DATA_TYPES[own], value)

    def _scorecard(self, score: Score) -> None:
        self._body = characteristics(score, self._conditions, self._gate)
        self._target = typed("DataField", self._fields.unused("score"), "double")
        self._fields.holding[score.name] = self._output_for("value", score.name) or self._fields.unused(score.name)
        self._fields.result(self._fields.holding[score.name], "double", "predictedValue")

    def _total(self, score: Score) -> Element:
        total = field(self._fields.define(f"{score.name} base", "double", score.base))
        for factor in score.factors:
            name = f"{score.name} up to {factor.name}"
            points = self._first_match(name, "double", factor.branches, factor.points)
            total = field(self._fields.define(name, "double", apply("+", total, points)))
        return total

    def _aggregate(self, step: Collect) -> Element:
        fields, (operator, idle), counts = self._fields, _AGGREGATIONS[step.kind], step.kind == "count"

        def result(formula: Formula | None) -> Element:
            return self._formulas.translated(formula or Missing("number"), quoted(step.name))

        total, held = result(Constant(idle)), []
        for branch in step.rules:
            test = self._conditions.expression(branch.precondition)
            held.append(field(fields.define(f"{step.name} {branch.name} holds", "boolean", test)))
            term = apply("if", held[-1], 1.0 if counts else result(branch.results[0]), idle)
            so_far = self._formulas.arithmetic(operator, total, term)
            total = field(fields.define(f"{step.name} up to {branch.name}", "double", so_far))
        default = result(step.fallback)
        return apply("if", joined("or", held), total, default) if held else default

    def _first_match(
        self, name: str, data_type: str, branches: Sequence[Branch], values: Sequence[str | float]
    ) -> Element:
        tests = (self._conditions.expression(each.precondition) for each in branches[:-1])
        return self._fields.first_of(name, data_type, list(zip(tests, values[:-1], strict=True)), values[-1])

    def _decision(self, step: Decision, *, is_model: bool) -> None:
        fields, names, steps = self._fields, [each.name for each in step.branches], self._program.output
        rule = self._output_for("rule", step.name)
        assert rule is not None and isinstance(steps, Steps)
        held = None
        if is_model:
            data_type = self._rule_set(step.branches)
            is_main = _is_labelled(step.branches) and step is steps.main_list
            if is_main and steps.main and (output := self._output_for("value", steps.main)):
                held = steps.main
                fields.result(output, data_type, "predictedValue")
                is_whole = data_type == "integer"
                fields.holding[held] = fields.define(held, "double", field(output)) if is_whole else output
            fields.result(rule, "string", "entityId")
        else:
            rule = self._field(
                rule, f"{step.name} rule", "string", self._first_match(rule, "string", step.branches, names)
            )
        self._fired[step.name] = rule
        for at, column in ((at, each) for at, each in enumerate(step.outputs) if each.name != held):
            data_type = DATA_TYPES[column.type]
            results = {each.name: result for each in step.branches if (result := each.results[at]) is not None}
            table = {name: each.value for name, each in results.items() if isinstance(each, Constant)}
            cases = [
                (apply("equal", field(rule), name), self._formulas.translated(each, quoted(column.name)))
                for name, each in results.items()
                if name not in table
            ]
            rest = looked_up(rule, table, data_type) if table else nothing(data_type)
            self._hold(column.name, fields.first_of(column.name, data_type, cases, rest))

    def _rule_set(self, branches: Sequence[Branch]) -> str:
        """Gives the labels' data type. A row that no rule takes has no result, so the gate is round them all."""
        program, is_labelled, rules = self._program, _is_labelled(branches), []
        # A rule's score is a literal, so a list with other results scores the rule's name.
        labels = [each.facts.label if is_labelled else each.name for each in branches]
        classes, target = (program.classes, program.header.target) if is_labelled else ((), None)
        for branch, label in zip(branches, labels, strict=True):
            test = self._conditions.predicate(branch.precondition)
            shares = _shares(branch.outcome, classes)
            counts = dict(branch.outcome.counts or ()) if branch.outcome else {}
            facts = (
                element(
                    "ScoreDistribution", value=literal(each), recordCount=str(counts.get(each, 0)), probability=share
                )
                for each, share in shares.items()
            )
            about = {"id": branch.name, "score": literal(label), "confidence": shares.get(label)}
            rules.append(element("SimpleRule", test, *facts, **about))
        rules = [element("CompoundRule", *self._gate, *rules)] if self._gate else rules
        self._body = element("RuleSet", element("RuleSelectionMethod", criterion="firstHit"), *rules)
        known = dict.fromkeys((*classes, *labels))
        name = self._fields.unused(target.name if target else "result")
        values, data_type = (element("Value", value=literal(each)) for each in known), _label_type(list(known))
        self._target = typed("DataField", name, data_type, *values, optype="categorical")
        return data_type

    def _rule_probabilities(self, rule: str, branches: Sequence[Branch]) -> None:
        """JPMML gives a rule's confidence, but no probabilities."""
        if columns := [each for each in self._columns if each.kind == "probability"]:
            classes = self._program.classes
            shares = {each.name: probabilities(each.outcome, classes) for each in branches if each.outcome}
            for column in columns:
                table = {name: own[column.place] for name, own in shares.items()}
                self._fields.output(column.name, "double", looked_up(rule, table, "double"))

    def _odds(self, score: str, odds: Odds) -> None:
        doublings = apply("/", apply("-", odds.at, self._fields[score]), odds.doubled_by)
        power = apply("pow", 2.0, apply("max", apply("min", doublings, MOST_DOUBLINGS), -MOST_DOUBLINGS))
        against = field(self._fields.define("odds against", "double", apply("/", power, odds.ratio)))
        for column in (each for each in self._columns if each.kind == "probability"):
            part = 1.0 if self._program.classes[column.place] == odds.of else against
            self._fields.output(column.name, "double", apply("/", part, apply("+", 1.0, against)))


def _is_labelled(branches: Sequence[Branch]) -> bool:
    return all(each.outcome for each in branches)


def _shares(outcome: Outcome | None, classes: Sequence[Label]) -> dict[Label, str]:
    shares = zip(classes, probabilities(outcome, classes), strict=True) if outcome and classes else ()
    return {label: literal(share) for label, share in shares}


def _label_type(labels: Sequence[Label]) -> str:
    whole = [each for each in labels if type(each) is int]
    if inexact := [each for each in whole if float(each) != each]:
        raise refusal(f"the label {inexact[0]}, which has more digits than a double")
    is_integer = len(whole) == len(labels) and all(abs(each) < 2**31 for each in whole)
    return "integer" if is_integer else DATA_TYPES[type_of(labels[0])]
