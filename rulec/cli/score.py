"""`rulec predict` and `rulec eval`."""

import json
from typing import Annotated

import typer

from rulec.cli import arguments as shared
from rulec.cli.arguments import check_output, open_data, option
from rulec.cli.terminal import destination


def predict(
    context: typer.Context,
    rules: shared.RuleFile,
    data: shared.DataFile,
    output: shared.Output = None,
    proba: shared.Proba = False,
    explain: shared.Explain = False,
    output_column: shared.OutputColumn = "prediction",
    separator: shared.Separator = None,
    encoding: shared.Encoding = None,
    no_header: shared.NoHeader = False,
    sheet: shared.Sheet = None,
    date_format: shared.DateFormat = None,
    decimal: shared.Decimal = None,
) -> None:
    """Write the table as CSV, with each row's prediction after its own columns."""
    from rulec.data.output import write_csv
    from rulec.data.scoring import read_inputs
    from rulec.dsl.parser import read_rules
    from rulec.engine.rules import decide, labels_of, names_of, probabilities_of
    from rulec.ir.outputs import output_columns

    check_output(output, rules, data)
    model, source = read_rules(rules), open_data(data, context.params)
    names = output_columns(model, output_column, proba=proba, explain=explain, taken=source.names)
    decisions = decide(model, read_inputs(source, model.used_inputs, model.header.missing))
    columns = [labels_of(model, decisions)]
    if explain:
        columns.append(names_of(model, decisions))
    if proba:
        columns.extend(probabilities_of(model, decisions).T)
    with destination(output) as stream:
        write_csv(stream, source, dict(zip(names, columns, strict=True)))


def evaluate(
    context: typer.Context,
    rules: shared.RuleFile,
    data: shared.DataFile,
    target: Annotated[str | None, option("The true answers. Default: the rules' target.", metavar="COLUMN")] = None,
    weight: Annotated[str | None, option("How much each row counts in the cost.", metavar="COLUMN")] = None,
    as_json: shared.AsJson = False,
    separator: shared.Separator = None,
    encoding: shared.Encoding = None,
    no_header: shared.NoHeader = False,
    sheet: shared.Sheet = None,
    date_format: shared.DateFormat = None,
    decimal: shared.Decimal = None,
) -> None:
    """Score rules on a table with known answers: accuracy, confusion, and each class's and rule's record."""
    from rulec.api import load
    from rulec.cli.reports import print_evaluation

    report = load(rules).evaluate(open_data(data, context.params), target=target, weight=weight)
    if as_json:
        print(json.dumps(report, indent=2))
    else:
        print_evaluation(report)
