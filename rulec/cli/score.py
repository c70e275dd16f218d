"""`rulec predict` and `rulec eval`."""

import json
from typing import Annotated

import typer

from rulec.cli import arguments as shared
from rulec.cli.arguments import check_output, open_data, option
from rulec.cli.terminal import destination
from rulec.cli.workbench.segments import print_segments


def predict(
    context: typer.Context,
    model_file: shared.ModelFile,
    data: shared.DataFile,
    output: shared.Output = None,
    proba: shared.Proba = False,
    explain: Annotated[bool, option("Add the deciding rule, and the reason in words.", "--explain")] = False,
    why_not: Annotated[bool, option("Also add the condition on which each earlier rule failed.", "--why-not")] = False,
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
    from rulec.ir.outputs import named_after, output_columns
    from rulec.storage import read_model
    from rulec.workers import core_count

    check_output(output, model_file, data)
    model, source = read_model(model_file), open_data(data, context.params)
    label, *shares = output_columns(model, output_column, proba=proba, taken=source.names)
    table = read_inputs(source, model.used_inputs, model.header.missing)
    answers = answer(model, table, core_count())
    added = {label: answers.labels()}
    if explain or why_not:
        from rulec.evaluate.explain import explanation

        columns = explanation(model, table, why_not=why_not, jobs=core_count())
        added |= zip(named_after(model, label, columns, source.names)[1:], columns.values(), strict=True)
    if proba:
        added |= zip(shares, answers.probabilities().T, strict=True)
    with destination(output) as stream:
        write_csv(stream, source, added)


def evaluate(
    context: typer.Context,
    model_file: shared.ModelFile,
    data: shared.DataFile,
    target: Annotated[str | None, option("The true answers. Default: the model's target.", metavar="COLUMN")] = None,
    weight: Annotated[str | None, option("How much each row counts in the cost.", metavar="COLUMN")] = None,
    by: Annotated[str | None, option("Break the scores down by its values.", metavar="COLUMN")] = None,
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

    report = load(model_file).evaluate(open_data(data, context.params), target=target, weight=weight, by=by)
    if as_json:
        print(json.dumps(report, indent=2))
    else:
        print_evaluation(report)
        if by is not None:
            print_segments(report["by"])
