"""The columns that another library's model was fitted on, as inputs."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

import pyarrow as pa
from pydantic import ValidationError

from rulec.data.cells import text_of
from rulec.data.columns import ColumnReader
from rulec.data.frames import numbered_names
from rulec.data.source import Source
from rulec.data.table import BOOLEANS
from rulec.errors import RulecError, counted, quoted
from rulec.importers.splits import Feature, Split
from rulec.ir.schema import ALWAYS_MISSING, Input, Value, type_of

WITH_DATA = "Pass a table like the one that it was fitted on, as data= or --data."


def invalid(what: str, error: ValidationError) -> RulecError:
    problem = error.errors(include_input=False)[0]["msg"].removeprefix("Value error, ")
    return RulecError(f"Cannot import {what}: {problem}.")


def require_target_name(target: object) -> None:
    if not isinstance(target, str) or not target.strip():
        raise RulecError(f"target takes a name for what the model predicts, not {quoted(target)}.")


def column_names(stated: Sequence[str], count: int, source: Source | None, target: str) -> list[str]:
    """A name for each of a booster's columns, spelled as in the source where that has it."""
    if source is None:
        return list(stated) or numbered_names(count)
    if stated:
        # LightGBM writes an underscore for each space.
        spaced = {re.sub(r"\s", "_", name): name for name in source.names}
        return [source.find(name) if source.has(name) else spaced.get(name, name) for name in stated]
    names = [name for name in source.names if name != target]
    if len(names) != count:
        raise RulecError(
            f"The model takes {counted(count, 'unnamed column')}, and {source.origin} has {len(names):,}. "
            "Give just those, in order, and name any target among them with target= or --target."
        )
    return names


def stated_categories(source: Source | None, name: str) -> list[Any] | None:
    """Those of a categorical column, in the order of their codes."""
    if source is None or not source.has(name):
        return None
    cells = source.cells(source.find(name))
    if isinstance(cells, list) or not pa.types.is_dictionary(cells.type):
        return None
    return list(dict.fromkeys(value for chunk in cells.chunks for value in chunk.dictionary.to_pylist()))


def is_typed_as_number(source: Source | None, name: str) -> bool:
    """Digits in a text file are not, since they may as well be categories."""
    if source is None or not source.has(name):
        return False
    cells = source.cells(source.find(name))
    return not isinstance(cells, list) and (pa.types.is_integer(cells.type) or pa.types.is_floating(cells.type))


def numeric_input(reader: ColumnReader) -> Input:
    if reader.looks_boolean():
        return Input(name=reader.name, type="boolean", values=BOOLEANS)
    # Such as dates, which become counts of a unit that no library records.
    if reader.read("number").missing().all() and not reader.absent.all():
        raise RulecError(reader.about("it holds no numbers. Give the columns as numbers, as the estimator saw them."))
    return Input(name=reader.name, type="number")


def categorical_feature(
    place: int, name: str, labels: Sequence[Any], missing_code: float, splits: Sequence[Split]
) -> Feature:
    """`labels` has the category of each code."""
    types = set(map(type, labels))
    values: list[Value]
    if types == {bool}:
        values = list(labels)
    elif types <= {int, float}:
        values = [float(label) for label in labels]
    else:
        values = [text_of(label).strip(" ") for label in labels]
    read = [None if value in ALWAYS_MISSING else value for value in values]
    for value, count in Counter(read).items():
        if count > 1:
            first, second, *_ = (label for label, each in zip(labels, read, strict=True) if each == value)
            raise RulecError(
                f"Column {quoted(name)} has the categories {quoted(first)} and {quoted(second)}, "
                "which rulec reads as one. Merge or rename them, and refit."
            )
    codes = {value: math.nan if code == missing_code else float(code) for code, value in enumerate(read)}
    if None in codes and any(split.sends_left(codes[None]) != split.missing_left for split in splits):
        raise RulecError(
            f"Column {quoted(name)} has the category {quoted(labels[read.index(None)])}, which rulec reads as missing, "
            "and the model tells the two apart. Rename that category or make it missing, and refit."
        )
    known = {value: code for value, code in codes.items() if value is not None} or {"": math.nan}
    column = Input(
        name=name, type=type_of(next(iter(known))), values=tuple(known), exact=isinstance(next(iter(known)), str)
    )
    return Feature(place, column, tuple(known.values()))
