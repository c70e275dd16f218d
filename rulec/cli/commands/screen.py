"""`rulec screen`."""

from typing import Annotated, Any

import rulec
from rulec.cli.arguments import AsJson, DataFile, cli_option, open_data
from rulec.cli.learning_flags import keywords_of, learns
from rulec.cli.terminal import aligned, print_table, show, show_json
from rulec.errors import counted
from rulec.ir.outputs import label_text
from rulec.results import ColumnWorth

# The bins of a column with less information value than this are printed only on request.
_WEAK = 0.02
_LEGEND = """
IV is information value, and WoE weight of evidence: above 0, a bin is safer than the average.
The trend is that of risk as the column rises. The twin is the column most like it, from 0 to 1."""


@learns("target", "ignore", "types", "missing_values", "ordered", "positive", "weight", "counts", "time")
def screen(
    data: DataFile,
    every: Annotated[bool, cli_option("Show the bins of weak columns too.", "--all")] = False,
    as_json: AsJson = False,
    **options: Any,
) -> None:
    """Measure each column's worth for telling two classes apart, before any model."""
    report = rulec.screen(open_data(data, options), **keywords_of(options))
    if as_json:
        show_json(report)
        return
    label, columns = label_text(report["positive"]), report["columns"]
    show(aligned([("Target", f"{report['target']} ({counted(report['rows'], 'row')}, {report['rate']:.1%} {label})")]))
    print_table(("column", "IV", "trend", "missing", "twin", "likeness", "caution"), list(map(_line, columns)))
    rows: list[list[str | int]] = []
    for column in (each for each in columns if every or each["information_value"] >= _WEAK):
        rows.append([column["name"]])
        for each in column["bins"]:
            name = f"  {each['bin']}{' (special)' if each['kind'] == 'special' else ''}"
            rows.append([name, each["rows"], f"{each['rate']:.1%}", f"{each['weight_of_evidence']:+z.2f}"])
    if rows:
        print_table(("bin", "rows", f"are {label}", "WoE"), rows)
    show(_LEGEND)


def _line(column: ColumnWorth) -> list[str]:
    twin = column["twin"]
    return [
        column["name"],
        f"{column['information_value']:.3f}",
        column["trend"] or "-",
        f"{column['missing']:.1%}",
        *((twin["name"], f"{twin['likeness']:.2f}") if twin else ("-", "-")),
        "; ".join([*(["may leak the outcome"] if column["leak"] else []), *column["cautions"]]),
    ]
