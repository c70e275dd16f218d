"""`rulec cv` and `rulec tune`."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any

import rulec
from rulec.cli.arguments import AsJson, DataFile, cli_option, open_data
from rulec.cli.cluster import Scheduler, on_cluster
from rulec.cli.learning_flags import KINDS, keywords_of, learning_progress, learns, pairs, write_learned
from rulec.cli.outputs import Force, GuardedOutput
from rulec.cli.score_text import baseline_line, gains_lines, score_lines
from rulec.cli.terminal import aligned, number, print_table, show, show_json
from rulec.errors import RulecError, counted

_STYLES = {
    "accuracy": ".1%",
    "cost": ".4g",
    "value_caught": ".1%",
    "profit": ",.2f",
    "auc": ".3f",
    "ks": ".3f",
    "log_loss": ".4f",
    "rmse": ".5g",
    "mae": ".5g",
    "r2": ".3f",
}
_METHODS = {
    "stratified": "stratified",
    "grouped": "stratified, with each group in one",
    "time": "in time, each after the rows learned from",
    "leave-one-out": "of one row",
}


@learns()
def cv(
    data: DataFile,
    model: Annotated[list[str] | None, cli_option("Repeat it to compare. Default: rules.", metavar=KINDS)] = None,
    folds: Annotated[int | None, cli_option("Default: 10.", metavar="K")] = None,
    loo: Annotated[bool, cli_option("Leave out one row at a time.", "--loo")] = False,
    as_json: AsJson = False,
    scheduler: Scheduler = None,
    **options: Any,
) -> None:
    """Estimate how well models will do on new rows, by cross-validation on the same folds."""
    with on_cluster(scheduler), learning_progress():
        given = {"model": _listed(model) or ["rules"], "folds": folds, "loo": loo, **keywords_of(options)}
        report = rulec.cross_validate(open_data(data, options), **given)
    if as_json:
        show_json(report)
    else:
        _print_comparison(report, report["models"])
        for entry in (each for each in report["models"] if "gains" in each):
            show(
                "\n" + aligned(gains_lines(entry["gains"], report["positive"], f"of {entry['model']}, over the folds"))
            )


@learns()
def tune(
    data: DataFile,
    output: Annotated[str | None, cli_option("Save the winner here.", "--output", "-o", metavar="FILE")] = None,
    force: Force = False,
    model: Annotated[list[str] | None, cli_option("Repeatable. Default: all but bagging.", metavar=KINDS)] = None,
    grid: Annotated[
        list[str] | None, cli_option("Values to try, such as min-leaf=2,5,20. Repeatable.", metavar="OPTION=VALUES")
    ] = None,
    folds: Annotated[int, cli_option("Default: 5.", metavar="K")] = 5,
    test_share: Annotated[
        float, cli_option("The rows set aside for the final score. Default: 0.2.", metavar="X")
    ] = 0.2,
    measure: Annotated[
        str | None,
        cli_option("One of accuracy, cost, value-caught, auc, ks, log-loss, rmse or mae.", metavar="NAME"),
    ] = None,
    as_json: AsJson = False,
    scheduler: Scheduler = None,
    **options: Any,
) -> None:
    """Choose a model and its options by cross-validation, then score the winner once on rows set aside."""
    if output == "-":
        raise RulecError("The report goes to standard output, so -o needs a file.")
    winner_file = GuardedOutput(output, force, data, options["validation"])
    axes = {name: _listed([values]) for name, values in pairs(grid or [], "--grid", "min-leaf=2,5,20").items()}
    with on_cluster(scheduler), learning_progress():
        given: dict[str, Any] = {
            "model": _listed(model),
            "grid": axes,
            "folds": folds,
            "test_share": test_share,
            "measure": measure,
        }
        winner, report = rulec.tune(open_data(data, options), **given | keywords_of(options))
    if output:
        write_learned(winner, winner_file)
    if as_json:
        show_json(report)
        return
    _print_comparison(report, report["candidates"])
    saved = f", in {output}" if output else ". Pass -o to save it"
    tested = f"once, on {counted(report['test']['rows'], 'more row')} that had no part in the choice or the model"
    lines = [("Winner", _title(report["candidates"][report["winner"]]) + saved), *score_lines(report["test"])]
    show("\n" + aligned([*lines, ("Measured", tested)]))


def _listed(texts: Sequence[str] | None) -> list[str]:
    return [part.strip() for text in texts or () for part in text.split(",") if part.strip()]


def _title(entry: Mapping[str, Any]) -> str:
    flags = (
        f" --{name.replace('_', '-')} {str(value).removesuffix('.0')}"
        for name, value in entry.get("options", {}).items()
    )
    return str(entry["model"]) + "".join(flags)


def _print_comparison(report: Mapping[str, Any], entries: Sequence[Mapping[str, Any]]) -> None:
    target = f"{report['target']} ({report['task']}, {counted(report['rows'], 'row')})"
    lines = [("Target", target), ("Folds", f"{report['folds']:,}, {_METHODS[report['method']]}")]
    show(aligned(lines + ([baseline_line(report["baseline"])] if "baseline" in report else [])))
    measures = [measure for measure in _STYLES if measure in entries[0]]
    main = report.get("measure", "value_caught" if "value_caught" in measures else measures[0])
    others = [measure for measure in measures if measure != main]
    rows = [
        [
            _title(entry),
            *(number(entry[main][part], "z" + _STYLES[main]) for part in ("mean", "spread", "training", "gap")),
            *(number(entry[measure]["mean"], _STYLES[measure]) for measure in others),
            *([number(entry["feature_cost"], ".4g")] if "feature_cost" in entry else []),
            number(entry["stability"], ".1%"),
        ]
        for entry in entries
    ]
    priced = ["feature cost"] if "feature_cost" in entries[0] else []
    headings = ["model", main, "spread", "training", "gap", *others, *priced, "stability"]
    print_table(["profit a row" if each == "profit" else each.replace("_", " ") for each in headings], rows)
