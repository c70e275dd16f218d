"""What importing from LightGBM and from XGBoost share: from a library's trees to a `Boosted` model."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
from pydantic import ValidationError

from rulec.data.cells import text_of
from rulec.data.columns import ColumnReader
from rulec.data.estimators import labels_of, unused_name
from rulec.data.source import Source
from rulec.data.table import BOOLEANS
from rulec.errors import RulecError, counted, quoted
from rulec.importers.inputs import categorical_feature, invalid, numeric_input
from rulec.importers.splits import Feature, Split, SplitTree, nodes_from
from rulec.ir.boosted import Boosted
from rulec.ir.program import Link
from rulec.ir.schema import Input, Label, Schema, Target
from rulec.limits import MAX_CLASSES, MAX_COLUMNS, MAX_TREES


class Request(NamedTuple):
    """What the user adds to a library's own account of its model."""

    source: Source | None
    target: str
    # None where nothing is known, and empty for a regressor.
    classes: Sequence[Any] | None


class Booster(NamedTuple):
    library: str
    objective: str
    link: Link
    classifies: bool
    # Where each margin starts.
    base: Sequence[float]
    # They take turns among the margins.
    trees: Sequence[SplitTree]
    names: Sequence[str]
    # By column, the category of each code.
    categories: Mapping[int, Sequence[Any]]
    # The columns in which zero is missing too, and a number that is missing in every column.
    zeroed: Collection[int] = ()
    missing: float = math.nan


def splits_of(trees: Sequence[SplitTree]) -> dict[int, list[Split]]:
    """For each column that is tested, in order."""
    by_feature = defaultdict(list)
    for node in (node for tree in trees for node in tree if isinstance(node, Split)):
        by_feature[node.feature].append(node)
    return dict(sorted(by_feature.items()))


def unsupported(what: str, remedy: str = "") -> RulecError:
    return RulecError(f"rulec cannot import {what}. {remedy}".strip())


def require_known(library: str, place: str, fields: Iterable[str], known: str) -> None:
    """A later version may keep what changes a prediction in a new field. `known` has a word for each field."""
    for field in sorted(set(fields).difference(known.split())):
        raise unsupported(
            f"this {library} model: it has {quoted(field)} in {place}, which rulec does not know and which could "
            "change its predictions",
            f"Upgrade rulec, or train it with an earlier {library}.",
        )


def require_size(trees: int, columns: int, margins: int) -> None:
    if not trees:
        raise RulecError("The model has no trees. Train it first.")
    for count, noun, limit in (
        (trees, "tree", MAX_TREES),
        (columns, "column", MAX_COLUMNS),
        (margins, "class", MAX_CLASSES),
    ):
        if count > limit:
            raise RulecError(f"The model has {counted(count, noun)}; the limit is {limit:,}.")


@contextmanager
def reading(origin: str, library: str) -> Iterator[None]:
    """Whatever goes wrong in a file that its library would not have written becomes one message."""
    try:
        yield
    except RulecError:
        raise
    except ValidationError as error:
        raise invalid(origin, error) from None
    except (ArithmeticError, AttributeError, LookupError, RecursionError, TypeError, ValueError) as error:
        problem = f"it lacks {error}" if isinstance(error, KeyError) else str(error)
        raise RulecError(f"{origin} is damaged, or is not a model that {library} saved: {problem}.") from None


def assembled(booster: Booster, request: Request) -> Boosted:
    """Its inputs are the columns that some tree tests."""
    splits, margins = splits_of(booster.trees), len(booster.base)
    if not all(0 <= at < len(booster.names) for at in splits):
        raise ValueError("a tree tests a column that the model does not have")
    features = {at: _feature(booster, at, place, splits[at], request.source) for place, at in enumerate(splits)}
    inputs, classes = tuple(each.column for each in features.values()), _classes(booster, request.classes)
    name = unused_name(request.target, [column.name for column in inputs])
    target = Target(name=name, task="classification" if classes else "regression", classes=classes)
    gains = [sum(max(split.gain, 0) for split in each) for each in splits.values()]
    total = sum(gains) or 1.0
    return Boosted(
        header=Schema(target=target, inputs=inputs),
        origin=f"{booster.library}, {booster.objective}",
        link=booster.link,
        margins=margins,
        trees=tuple(
            nodes_from(tree, features, booster.base[at] if at < margins else 0.0)
            for at, tree in enumerate(booster.trees)
        ),
        zero_is_missing=tuple(each.place for at, each in features.items() if at in booster.zeroed and not each.codes),
        gain_importance=tuple(gain / total for gain in gains),
    )


def _classes(booster: Booster, given: Sequence[Any] | None) -> tuple[Label, ...]:
    count = max(len(booster.base), 2)
    if given is None:
        return tuple(range(count)) if booster.classifies else ()
    if not len(given) and len(booster.base) == 1:
        return ()
    if booster.link not in ("logistic", "softmax"):
        raise RulecError(f"The objective {booster.objective} predicts a number, so the model cannot have classes.")
    if len(given) != count:
        raise RulecError(f"The model has {count:,} classes, and {len(given):,} are named.")
    return labels_of(given)


def _feature(booster: Booster, at: int, place: int, splits: Sequence[Split], source: Source | None) -> Feature:
    name, missing = booster.names[at], 0.0 if at in booster.zeroed else booster.missing
    if at in booster.categories:
        return categorical_feature(place, name, booster.categories[at], missing, splits)
    column = Input(name=name, type="number")
    if source is not None:
        column = numeric_input(ColumnReader(source, source.find(name), ()))
    if column.type == "boolean":
        return categorical_feature(place, name, BOOLEANS, missing, splits)
    sets = [split.test for split in splits if isinstance(split.test, frozenset)]
    if 0 < len(sets) < len(splits):
        raise unsupported(f"a model that tests {quoted(name)} both as a number and as a category")
    codes = tuple(map(float, sorted(frozenset().union(*sets)) or [0])) if sets else ()
    # A column of float32 holds the marker rounded.
    spellings = map(text_of, (booster.missing, float(np.float32(booster.missing))))
    markers = () if math.isnan(booster.missing) else tuple(dict.fromkeys(spellings))
    # Each library cuts a code's fraction off in its own way, so none is read.
    return Feature(place, Input(name=name, type="number", values=codes, whole=bool(codes), missing=markers), codes)
