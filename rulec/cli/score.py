"""`rulec predict` and `rulec eval`."""

from typing import TYPE_CHECKING, Annotated, Any

from rulec.cli import arguments as shared
from rulec.cli.arguments import check_output, option, read_options, reads_data
from rulec.cli.terminal import destination, show_json
from rulec.cli.workbench.segments import print_segments

if TYPE_CHECKING:
    from rulec.data.source import Source


@reads_data
def predict(
    model_file: shared.ModelFile,
    data: shared.DataFile,
    output: shared.Output = None,
    proba: shared.Proba = False,
    explain: Annotated[bool, option("Add the deciding rule, and the reason in words.", "--explain")] = False,
    why_not: Annotated[bool, option("Also add the condition on which each earlier rule failed.", "--why-not")] = False,
    output_column: shared.OutputColumn = "prediction",
    **options: Any,
) -> None:
    """Write the table as CSV, with each row's prediction after its own columns."""
    from rulec.data.batches import open_batches
    from rulec.data.output import write_csv
    from rulec.data.survey import input_reader
    from rulec.engine.answers import answer
    from rulec.ir.outputs import named_after, output_columns
    from rulec.storage import read_model
    from rulec.workers import core_count

    check_output(output, model_file, data)
    model = read_model(model_file)
    with open_batches(data, read_options(options)) as batches:
        taken = batches.first.names
        label, *shares = output_columns(model, output_column, proba=proba, taken=taken)
        inputs_of = input_reader(batches, model.used_inputs, model.header.missing)

        def added_to(source: "Source") -> dict[str, Any]:
            table = inputs_of(source)
            answers = answer(model, table, core_count())
            added = {label: answers.labels()}
            if explain or why_not:
                from rulec.evaluate.explain import explanation

                columns = explanation(model, table, why_not=why_not, jobs=core_count())
                added |= zip(named_after(model, label, columns, taken)[1:], columns.values(), strict=True)
            if proba:
                added |= zip(shares, answers.probabilities().T, strict=True)
            return added

        with destination(output) as stream:
            write_csv(stream, ((source, added_to(source)) for source in batches))


@reads_data
def evaluate(
    model_file: shared.ModelFile,
    data: shared.DataFile,
    target: Annotated[str | None, option("The true answers. Default: the model's target.", metavar="COLUMN")] = None,
    weight: Annotated[str | None, option("How much each row counts in the cost.", metavar="COLUMN")] = None,
    by: Annotated[str | None, option("Break the scores down by its values.", metavar="COLUMN")] = None,
    as_json: shared.AsJson = False,
    **options: Any,
) -> None:
    """Score a model on a table with known answers: accuracy, confusion, and each class's and rule's record."""
    from rulec.cli.reports import print_evaluation
    from rulec.data.batches import open_batches
    from rulec.evaluate import testing
    from rulec.storage import read_model

    model = read_model(model_file)
    with open_batches(data, read_options(options)) as batches:
        report = testing.evaluate(model, batches, target, weight, by)
    if as_json:
        show_json(report)
    else:
        print_evaluation(report)
        if by is not None:
            print_segments(report["by"])
