"""`rulec predict` and `rulec eval`."""

import json
from typing import Annotated

import typer

from rulec.cli import arguments as shared
from rulec.cli.arguments import check_output, open_data, option
from rulec.cli.terminal import destination


def predict(
    context: typer.Context,
    model_file: shared.ModelFile,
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
    from rulec.engine.answers import answer
    from rulec.ir.outputs import output_columns
    from rulec.storage import read_model
    from rulec.workers import core_count

    check_output(output, model_file, data)
    model, source = read_model(model_file), open_data(data, context.params)
    names = output_columns(model, output_column, proba=proba, explain=explain, taken=source.names)
    answers = answer(model, read_inputs(source, model.used_inputs, model.header.missing), core_count())
    columns = [answers.labels()]
    if explain:
        columns.append(answers.names())
    if proba:
        columns.extend(answers.probabilities().T)
    with destination(output) as stream:
        write_csv(stream, source, dict(zip(names, columns, strict=True)))


def evaluate(
    context: typer.Context,
    model_file: shared.ModelFile,
    data: shared.DataFile,
    target: Annotated[str | None, option("The true answers. Default: the model's target.", metavar="COLUMN")] = None,
    weight: Annotated[str | None, option("How much each row counts in the cost.", metavar="COLUMN")] = None,
    as_json: shared.AsJson = False,
    separator: shared.Separator = None,
    encoding: shared.Encoding = None,
    no_header: shared.NoHeader = False,
    sheet: shared.Sheet = None,
    date_format: shared.DateFormat = None,
    decimal: shared.Decimal = None,
) -> None:
    """Score a model on a table with known answers: accuracy, confusion, and each class's and rule's record."""
    from rulec.api import load
    from rulec.cli.reports import print_evaluation

    report = load(model_file).evaluate(open_data(data, context.params), target=target, weight=weight)
    if as_json:
        print(json.dumps(report, indent=2))
    else:
        print_evaluation(report)
