"""`rulec show` and `rulec rules`."""

import json
import re
import sys
from typing import TYPE_CHECKING, Annotated, Any

import typer

import rulec
from rulec.cli.arguments import AsJson, ModelFile, Output, cli_option, optional_data
from rulec.cli.learning_flags import keywords_of, learning_progress, learns, write_learned
from rulec.cli.outputs import Force, GuardedOutput, load_for_output, refuse_replacing_work
from rulec.cli.terminal import destination, harmless, say
from rulec.digests import comment_mark
from rulec.errors import RulecError, counted
from rulec.files import refuse_overwrite

if TYPE_CHECKING:
    from rich.text import Text

_PARTS = re.compile(
    r"""(?P<comment>\#.*)
    | (?P<text>"(?:[^"\\]|\\.)*")
    | (?P<facts>\[(?:"(?:[^"\\]|\\.)*"|[^\]"])*\])
    | (?P<heading>^\ *(?:keep\ )?rule\ (?:(?:`[^`]*`)+|\w+):|^\ *otherwise\b|^(?:decide|score|collect|test)\b)
    | (?P<name>`[^`]*`)
    | (?P<value>(?<!\w)-?\d[\d.e+-]*|\b(?:true|false)\b)
    | (?P<keyword>^\ *(?:rulec|predict|input|cost|rank|percent|monotone|value|list|let|output|use|require|factor
        |given|expect)\b
        |\b(?:contains|starts\ with|ends\ with)\b|\b(?:if|and|or|not|in|is|missing|then|else|one\ of|taken\ for)\b)""",
    re.VERBOSE | re.MULTILINE,
)
_STYLES = {"comment": "dim", "text": "green", "facts": "dim", "heading": "bold", "value": "cyan", "keyword": "magenta"}


def show(
    model: ModelFile,
    output: Output = None,
    force: Force = False,
    dot: Annotated[bool, cli_option("Draw a tree for Graphviz.", "--dot")] = False,
    max_depth: Annotated[int | None, cli_option("Draw only this many levels of a tree.", metavar="N")] = None,
    as_json: AsJson = False,
) -> None:
    """Draw a tree with each split's score, list a forest's important columns, or print rules."""
    if as_json and (dot or max_depth is not None):
        raise RulecError("--json reports a model's facts, so it cannot go with --dot or --max-depth.")
    refuse_overwrite(output, model)
    loaded = load_for_output(model, output)
    text = json.dumps(loaded.describe(), indent=2) + "\n" if as_json else loaded.show(dot=dot, max_depth=max_depth)
    if loaded.kind == "rules" and not as_json and output is None and sys.stdout.isatty():
        from rich.console import Console

        Console(soft_wrap=True).print(coloured(text), end="")
    elif loaded.kind == "rules" and not as_json:
        # What is shown is a rule file.
        GuardedOutput(output, force).write([harmless(text).encode()], comment_mark("#"))
    else:
        refuse_replacing_work(output)
        with destination(output) as stream:
            stream.write(harmless(text).encode())


@learns("seed", "jobs", "simplicity", "max_rules", "max_conditions")
def rules(
    model: ModelFile,
    data: Annotated[str | None, typer.Argument(metavar="[DATA]", help="Rows to prune or to distil on.")] = None,
    output: Output = None,
    force: Force = False,
    dnf: Annotated[bool, cli_option("Join a tree's exact rules into one formula for each class.", "--dnf")] = False,
    **options: Any,
) -> None:
    """Turn a tree into its exact rules. With DATA, prune and sort them, or distil a forest or a KNN into a list."""
    saved = GuardedOutput(output, force, model, data)
    with learning_progress():
        source = optional_data(data, options)
        listed = rulec.load(model).to_rules(source, dnf=dnf, **keywords_of(options))
    write_learned(listed, saved)
    size = f"{listed.rule_count:,}, with {counted(listed.condition_count, 'condition')}"
    say(f"Rules     {size}{f', in {output}' if output else ''}")


def coloured(printed: str) -> "Text":
    """For text as rulec prints it. Styles are laid over the text, so nothing in it is read as markup."""
    from rich.text import Text

    text = Text(harmless(printed), end="")
    for part in _PARTS.finditer(text.plain):
        if style := _STYLES.get(part.lastgroup or ""):
            text.stylize(style, *part.span())
    return text
