"""The table that `rulec eval --by` adds."""

from typing import Any

from rulec.cli.reports import print_table
from rulec.ir.outputs import label_text

# With more classes than this, only the commonest get columns.
_MOST_CLASSES = 4


def print_segments(report: dict[str, Any]) -> None:
    segments = report["segments"]
    if "rmse" in segments[0]:
        headings = ["mean actual", "mean predicted", "RMSE", "MAE"]
        keys = ("mean_actual", "mean_predicted", "rmse", "mae")
        cells = [[f"{each[key]:.6g}" for key in keys] for each in segments]
    else:
        classes = range(len(segments[0]["classes"]))
        shown = sorted(classes, key=lambda at: -sum(each["classes"][at]["rows"] for each in segments))[:_MOST_CLASSES]
        labels = [label_text(segments[0]["classes"][at]["label"]) for at in shown]
        headings = ["errors", "accuracy", "95% interval", *["cost"] * ("cost" in segments[0])]
        headings += (f"{verb} {label}" for label in labels for verb in ("are", "given"))
        cells = [_class_cells(each, shown) for each in segments]
    rows = [(each["segment"], each["rows"], *own) for each, own in zip(segments, cells, strict=True)]
    print_table((report["column"], "rows", *headings), rows)


def _class_cells(segment: dict[str, Any], shown: list[int]) -> list[str]:
    interval = "{:.0%} to {:.0%}".format(*segment["accuracy_interval"])
    cost = [f"{segment['cost']:.4g}"] if "cost" in segment else []
    shares = (segment["classes"][at][key] / segment["rows"] for at in shown for key in ("rows", "predicted"))
    return [f"{segment['errors']:,}", f"{segment['accuracy']:.1%}", interval, *cost, *(f"{x:.1%}" for x in shares)]
