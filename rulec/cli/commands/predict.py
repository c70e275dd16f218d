"""`rulec predict`."""

from functools import partial
from typing import Annotated, Any

import typer

from rulec.backends.registry import ExportOptions
from rulec.cli.arguments import (
    DataFile,
    ModelFile,
    Output,
    cli_option,
    given_flags,
    read_options,
    reads_data,
    with_flags,
)
from rulec.cli.outputs import load_for_output, refuse_replacing_work
from rulec.cli.terminal import destination
from rulec.lowering import lower


@reads_data
@with_flags(ExportOptions, "proba", "reasons", "output_column")
def predict(
    model_file: ModelFile,
    data: DataFile,
    output: Output = None,
    explain: Annotated[bool, cli_option("Add the deciding rule, and the reason in words.", "--explain")] = False,
    why_not: Annotated[
        bool, cli_option("Also add the condition on which each earlier rule failed.", "--why-not")
    ] = False,
    strict: Annotated[bool, cli_option("Exit 1 if a row gets no decision.", "--strict")] = False,
    verbatim: Annotated[
        bool, cli_option("Write CSV cells unchanged, even those that a spreadsheet would run.", "--verbatim")
    ] = False,
    **options: Any,
) -> None:
    """Write the table with each row's prediction after its own columns: as CSV, or as Parquet to -o NAME.parquet."""
    from rulec.data.batches import open_batches
    from rulec.data.output import write_csv, write_parquet
    from rulec.evaluate.predicting import write_predictions

    refuse_replacing_work(output, model_file, data)
    model = load_for_output(model_file, output)
    shape = ExportOptions(**given_flags(ExportOptions, options), explain=explain or why_not)
    write = write_parquet if output and output.lower().endswith(".parquet") else partial(write_csv, verbatim=verbatim)
    with open_batches(data, read_options(options)) as batches:
        problems = write_predictions(lower(model._ir), batches, shape, why_not, partial(destination, output), write)
    if problems and strict:
        raise typer.Exit(1)
