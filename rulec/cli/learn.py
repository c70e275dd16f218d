"""`rulec learn`."""

import json
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from rulec.cli import arguments as shared
from rulec.cli.arguments import check_output, open_data, option
from rulec.cli.terminal import destination, progress, say
from rulec.errors import RulecError

_COLUMNS, _LENGTH, _STAKES, _METHOD = "Columns", "Length of the list", "What errors cost", "Method"


class LearnCommand(TyperCommand):
    """Typer cannot declare an option that both repeats and takes three values."""

    def __init__(self, *arguments: Any, **keywords: Any) -> None:
        super().__init__(*arguments, **keywords)
        next(parameter for parameter in self.params if parameter.name == "error_costs").nargs = 3


def learn(
    context: typer.Context,
    data: shared.DataFile,
    output: shared.Output = None,
    as_json: Annotated[bool, option("Print the summary as JSON. Needs -o.", "--json")] = False,
    seed: Annotated[int, option("The same seed gives the same rules. Default: 0.", metavar="N")] = 0,
    jobs: Annotated[int | None, option("Threads. Default: one for each core.", metavar="N")] = None,
    target: Annotated[
        str | None, option("What to predict. Default: the last.", metavar="COLUMN", panel=_COLUMNS)
    ] = None,
    ignore: Annotated[list[str] | None, option("Leave it out. Repeatable.", metavar="COLUMN", panel=_COLUMNS)] = None,
    types: Annotated[
        list[str] | None,
        option("number, text, boolean or date. Repeatable.", "--type", metavar="COLUMN=TYPE", panel=_COLUMNS),
    ] = None,
    missing_values: Annotated[
        list[str] | None, option("Also means missing. Repeatable.", "--missing-value", metavar="TEXT", panel=_COLUMNS)
    ] = None,
    simplicity: Annotated[
        float | None, option("Above 1 for a shorter list, below 1 for a longer one.", metavar="X", panel=_LENGTH)
    ] = None,
    max_rules: Annotated[int | None, option("The most rules in the list.", metavar="N", panel=_LENGTH)] = None,
    max_conditions: Annotated[
        int | None, option("The most in a rule. A range is 2.", metavar="N", panel=_LENGTH)
    ] = None,
    error_costs: Annotated[
        list[str] | None,
        typer.Option(
            "--error-cost",
            parser=lambda three: three,
            help="The price of taking one class for another. Others cost 1. Repeatable.",
            metavar="TRUE PREDICTED COST",
            rich_help_panel=_STAKES,
        ),
    ] = None,
    class_weight: Annotated[
        str | None, option("Make all classes count alike.", metavar="balanced", panel=_STAKES)
    ] = None,
    weight: Annotated[str | None, option("How much each row counts.", metavar="COLUMN", panel=_STAKES)] = None,
    method: Annotated[
        str, option("Many trees (the default) or one.", metavar="pooled|classic", panel=_METHOD)
    ] = "pooled",
    criterion: Annotated[str | None, option("gain, gain-ratio or gini.", metavar="NAME", panel=_METHOD)] = None,
    validation: Annotated[
        str | None,
        option("Rows to hold out: classic prunes on them, pooled is scored.", metavar="FRACTION|FILE", panel=_METHOD),
    ] = None,
    estimate: Annotated[
        str, option("pessimistic prunes classic rules with no rows held out.", metavar="NAME", panel=_METHOD)
    ] = "validation",
    model: Annotated[str, option("The kind of model.", metavar="rules", panel=_METHOD)] = "rules",
    task: Annotated[str | None, option("The kind of target.", metavar="classification", panel=_METHOD)] = None,
    separator: shared.Separator = None,
    encoding: shared.Encoding = None,
    no_header: shared.NoHeader = False,
    sheet: shared.Sheet = None,
    date_format: shared.DateFormat = None,
    decimal: shared.Decimal = None,
) -> None:
    """Learn a rule list from a table."""
    from rulec.pipeline.options import LearnOptions

    if as_json and output in (None, "-"):
        raise RulecError("--json needs -o, since the summary takes the place of the rules on standard output.")
    check_output(output, data, validation)
    share = _fraction(validation)
    given = {name: value for name, value in context.params.items() if name in LearnOptions.model_fields}
    given |= {"validation": share, "types": dict(map(_typed_column, types or ())), "error_costs": _prices(error_costs)}
    options = LearnOptions.checked(**given)

    with progress() as show:
        from rulec.pipeline.lesson import read_lesson, read_like

        show(f"Reading {data}")
        lesson = read_lesson(open_data(data, context.params), options)
        held_out = None
        if validation is not None and share is None:
            held_out = read_like(lesson, open_data(validation, context.params), weight)

        from rulec.cli.summary import summary_of, summary_text
        from rulec.dsl.printer import print_rules
        from rulec.evaluate.forecast import learn_and_forecast
        from rulec.pipeline.advice import advise
        from rulec.pipeline.fitting import Learner
        from rulec.train.jit import announcing_compilation

        with announcing_compilation(lambda: say("Compiling the learner for this machine. This happens once.")):
            rules, forecast = learn_and_forecast(Learner(lesson, options, held_out), show)
    with destination(output) as stream:
        stream.write(print_rules(rules).encode())
    advise(rules, lesson, options)
    summary = summary_of(rules, lesson, forecast)
    if as_json:
        print(json.dumps(summary, indent=2))
    else:
        say(summary_text(summary, output, target_was_named=target is not None))


def _fraction(text: str | None) -> float | None:
    try:
        return None if text is None else float(text)
    except ValueError:
        return None


def _typed_column(text: str) -> tuple[str, str]:
    column, _, column_type = text.rpartition("=")
    if not column:
        raise RulecError(f"--type takes COLUMN=TYPE, such as postcode=text, not {text!r}.")
    return column, column_type.strip().lower()


def _prices(triples: Any) -> dict[tuple[str, str], str]:
    return {(actual, predicted): amount for actual, predicted, amount in triples or ()}
