"""The learning options, which `learn`, `cv` and `tune` share."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from rulec.cli.arguments import Command, option, reads_data
from rulec.cli.terminal import progress, say
from rulec.errors import RulecError, notify

KINDS = "rules|tree|bagging|forest|knn"

_COLUMNS, _LENGTH, _STAKES, _METHOD = "Columns", "Length of the list", "What errors cost", "Method"
_TREES, _ENSEMBLES, _KNN = "Trees, also in forests and the classic method", "Bagging and forests", "Nearest neighbours"


def _takes(kind: Any, metavar: str, panel: str | None, help: str, *names: str) -> Any:
    return Annotated[kind | None, option(help, *names, metavar=metavar, panel=panel)]


LEARNING: dict[str, Any] = {
    "seed": _takes(int, "N", None, "The same seed gives the same model. Default: 0."),
    "jobs": _takes(int, "N", None, "Threads. Default: one for each core."),
    "target": _takes(str, "COLUMN", _COLUMNS, "What to predict. Default: the last."),
    "task": _takes(str, "NAME", _COLUMNS, "classification or regression. Default: by the target's look."),
    "ignore": _takes(list[str], "COLUMN", _COLUMNS, "Leave it out. Repeatable."),
    "types": _takes(list[str], "COLUMN=TYPE", _COLUMNS, "number, text, boolean or date. Repeatable.", "--type"),
    "missing_values": _takes(list[str], "TEXT", _COLUMNS, "Also means missing. Repeatable.", "--missing-value"),
    "simplicity": _takes(float, "X", _LENGTH, "Above 1 for a shorter list, below 1 for a longer one."),
    "max_rules": _takes(int, "N", _LENGTH, "The most rules in the list."),
    "max_conditions": _takes(int, "N", _LENGTH, "The most in a rule. A range is 2."),
    "error_costs": Annotated[
        list[str] | None,
        typer.Option(
            "--error-cost",
            parser=lambda three: three,
            help="The price of taking one class for another. Others cost 1. Repeatable.",
            metavar="TRUE PREDICTED COST",
            rich_help_panel=_STAKES,
        ),
    ],
    "class_weight": _takes(str, "balanced", _STAKES, "Make all classes count alike."),
    "weight": _takes(str, "COLUMN", _STAKES, "How much each row counts."),
    "method": _takes(str, "pooled|classic", _METHOD, "Rules from many trees (the default) or from one."),
    "criterion": _takes(str, "NAME", _METHOD, "gain, gain-ratio, gini, gain-per-cost or discounted-gain."),
    "validation": _takes(
        str,
        "FRACTION|FILE",
        _METHOD,
        "Rows to hold out. Classic rules and reduced-error prune on them; others are scored.",
    ),
    "estimate": _takes(str, "NAME", _METHOD, "pessimistic prunes classic rules with no rows held out."),
    "splits": _takes(
        str, "binary|multiway", _TREES, "Two branches (the default), or one for each category or interval."
    ),
    "bins": _takes(str, "N|all", _TREES, "The most intervals of a number. all tries every midpoint. Default: 255."),
    "missing": _takes(str, "NAME", _TREES, "Gaps in training: learned (the default), most-common or fractional."),
    "max_depth": _takes(int, "N", _TREES, "The most splits on the way to a leaf."),
    "min_leaf": _takes(int, "N", _TREES, "The fewest rows in a leaf."),
    "min_gain": _takes(float, "X", _TREES, "The least fall in impurity, or in mean squared error, that earns a split."),
    "prune": _takes(str, "NAME", _TREES, "For one tree: pessimistic (the default), reduced-error or none."),
    "feature_costs": _takes(
        list[str], "COLUMN=COST", _TREES, "For one tree: a column's price. Others cost 1. Repeatable.", "--feature-cost"
    ),
    "cost_exponent": _takes(float, "W", _TREES, "How much costs weigh in discounted-gain, from 0 to 1. Default: 1."),
    "trees": _takes(int, "N", _ENSEMBLES, "Default: 100."),
    "features_per_split": _takes(
        int, "N", _ENSEMBLES, "Columns drawn at each split. Default: the root of their number."
    ),
    "k": _takes(int, "N", _KNN, "Neighbours. Default: 5.", "--k"),
    "scaling": _takes(str, "NAME", _KNN, "min-max (the default) or z-score."),
    "distance": _takes(str, "NAME", _KNN, "manhattan (the default) or euclidean."),
    "votes": _takes(str, "NAME", _KNN, "distance (the default), where nearer rows count more, or plain."),
}


class LearnCommand(TyperCommand):
    """Typer cannot declare an option that both repeats and takes three values."""

    def __init__(self, *arguments: Any, **keywords: Any) -> None:
        super().__init__(*arguments, **keywords)
        next(parameter for parameter in self.params if parameter.name == "error_costs").nargs = 3


def learns(*names: str) -> Callable[[Command], Command]:
    """Give a command these learning options, or all, and the reading options."""
    return partial(reads_data, more={name: LEARNING[name] for name in names or LEARNING})


def keywords_of(options: Mapping[str, Any]) -> dict[str, Any]:
    """The learning options as the library takes them."""
    given = {name: value for name, value in options.items() if name in LEARNING and value is not None}
    if "validation" in given:
        given["validation"] = _share_or_file(given["validation"])
    if "types" in given:
        given["types"] = {name: kind.lower() for name, kind in pairs(given["types"], "--type", "postcode=text").items()}
    if "feature_costs" in given:
        given["feature_costs"] = pairs(given["feature_costs"], "--feature-cost", "biopsy=120")
    if "error_costs" in given:
        given["error_costs"] = {(actual, predicted): amount for actual, predicted, amount in given["error_costs"]}
    return given


def pairs(texts: list[str], flag: str, example: str) -> dict[str, str]:
    form = {"--type": "COLUMN=TYPE", "--feature-cost": "COLUMN=COST", "--grid": "OPTION=VALUES"}[flag]
    parted = {text: text.rpartition("=") for text in texts}
    for text, (name, _, _) in parted.items():
        if not name:
            raise RulecError(f"{flag} takes {form}, such as {example}, not {text!r}.")
    return {name: value.strip() for name, _, value in parted.values()}


def require_room_for_json(as_json: bool, output: str | None) -> None:
    if as_json and output in (None, "-"):
        raise RulecError("--json needs -o, since the summary takes the place of the model on standard output.")


def warn_of_suffix(output: str | None, kind: str) -> None:
    usual = ".dsl" if kind == "rules" else ".json"
    if output and Path(output).suffix in {".dsl", ".json"} - {usual}:
        notify(f"{output} holds a {kind} model, which is usually named {usual}. rulec reads it under either name.")


@contextmanager
def learning_progress() -> Iterator[Callable[[str], None]]:
    from rulec.jit import announcing_compilation

    with (
        progress() as show,
        announcing_compilation(lambda: say("Compiling the learner for this machine. This happens once.")),
    ):
        yield show


def _share_or_file(text: str) -> float | str:
    try:
        return float(text)
    except ValueError:
        return text
