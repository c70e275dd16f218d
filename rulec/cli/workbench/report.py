"""`rulec report`."""

from pathlib import Path
from typing import Any

from rulec.cli.arguments import DataFile, ModelFile, Output, check_output, open_data, reads_data
from rulec.cli.terminal import destination
from rulec.cli.workbench.shared import Target


@reads_data
def report(
    model: ModelFile,
    data: DataFile,
    output: Output = None,
    target: Target = None,
    **options: Any,
) -> None:
    """Write one self-contained web page on what a model does to a table with known answers."""
    from rulec.report.page import report_page
    from rulec.storage import read_model

    check_output(output, model, data)
    page = report_page(read_model(model), open_data(data, options), target, Path(model).name)
    with destination(output) as stream:
        stream.write(page.encode(errors="replace"))
