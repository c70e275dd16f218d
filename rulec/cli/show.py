"""`rulec show` and `rulec rules`."""

import json
import sys
from typing import Annotated, Any

import typer

from rulec.cli.arguments import AsJson, ModelFile, Output, check_output, open_data, option
from rulec.cli.learning import keywords_of, learning_progress, learns, warn_of_suffix
from rulec.cli.terminal import destination, harmless, say
from rulec.errors import RulecError


def show(
    model: ModelFile,
    output: Output = None,
    dot: Annotated[bool, option("Draw a tree for Graphviz.", "--dot")] = False,
    max_depth: Annotated[int | None, option("Draw only this many levels of a tree.", metavar="N")] = None,
    as_json: AsJson = False,
) -> None:
    """Draw a tree with each split's score, list a forest's important columns, or print rules."""
    from rulec.api import load

    if as_json and (dot or max_depth is not None):
        raise RulecError("--json reports a model's facts, so it cannot go with --dot or --max-depth.")
    check_output(output, model)
    loaded = load(model)
    text = json.dumps(loaded.describe(), indent=2) + "\n" if as_json else loaded.show(dot=dot, max_depth=max_depth)
    if loaded.kind == "rules" and not as_json and output is None and sys.stdout.isatty():
        from rich.console import Console

        from rulec.cli.workbench.colour import coloured

        Console(soft_wrap=True).print(coloured(text), end="")
        return
    with destination(output) as stream:
        stream.write(harmless(text).encode())


@learns("seed", "jobs", "simplicity", "max_rules", "max_conditions")
def rules(
    model: ModelFile,
    data: Annotated[str | None, typer.Argument(metavar="[DATA]", help="Rows to prune or to distil on.")] = None,
    output: Output = None,
    dnf: Annotated[bool, option("Join a tree's exact rules into one formula for each class.", "--dnf")] = False,
    **options: Any,
) -> None:
    """Turn a tree into its exact rules. With DATA, prune and sort them, or distil a forest or a KNN into a list."""
    check_output(output, model, data)
    from rulec.pipeline.conversion import rules_from
    from rulec.showing.facts import size_of, size_text
    from rulec.storage import read_model, write_model

    with learning_progress() as progress:
        source = None if data is None else open_data(data, options)
        listed = rules_from(read_model(model), source, dnf, keywords_of(options), progress)
    with destination(output) as stream:
        write_model(stream, listed)
    warn_of_suffix(output, listed.kind)
    say(f"Rules     {size_text(listed.kind, size_of(listed))}{f', in {output}' if output else ''}")
