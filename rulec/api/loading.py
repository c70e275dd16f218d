"""Opens tables, and models that were made elsewhere."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rulec.api.model import Model
from rulec.api.sources import opened
from rulec.data.read_options import ReadOptions
from rulec.declarations import documents
from rulec.errors import RulecError
from rulec.files import FilePath
from rulec.storage import as_model_file, file_content, opener_in, parse_model_file, read_model_file

if TYPE_CHECKING:
    from rulec.data.opening import Data
    from rulec.data.source import Source
    from rulec.dsl.using import Opener
    from rulec.importers.booster_files import Library
    from rulec.ir.schema import Label


@documents(ReadOptions)
def read(
    path: FilePath,
    *,
    separator: str | None = None,
    encoding: str | None = None,
    header: bool = True,
    header_line: int | None = None,
    quote: str | None = None,
    pad_rows: bool = False,
    sheet: str | None = None,
    date_format: str | None = None,
    decimal: str | None = None,
    latest_year: int | None = None,
) -> Source:
    """Open a file whose look is not enough to read it. The result goes wherever data is taken.

    Args:
        path: A CSV, Excel, Parquet, JSON Lines or ARFF file, or a folder of Parquet files.
        header: False if the first row is data.
    """
    given = {name: value for name, value in locals().items() if name != "path"}
    from rulec.data.opening import open_source

    return open_source(path, ReadOptions(**given))


def load(path: FilePath) -> Model:
    """Read a model from a file.

    Args:
        path: A rule file or a model.json.
    """
    return model_in(read_model_file(path), str(path))


def loads(text: str, *, folder: FilePath | None = None) -> Model:
    """Read a model from text.

    Args:
        text: What a rule file or a model.json would hold, as `str(model)` gives it.
        folder: Where the files of its `use` lines are.
    """
    if not isinstance(text, str):
        raise RulecError(f"loads takes the text of a model, not a {type(text).__name__}. For a file, use rulec.load.")
    from rulec.dsl.using import no_folder

    return model_in(as_model_file(text, "<text>"), "<text>", no_folder if folder is None else opener_in(folder))


def model_in(content: bytes | str, origin: str, opener: Opener | None = None) -> Model:
    return Model(parse_model_file(content, origin, opener), text=content if isinstance(content, str) else None)


def from_sklearn(estimator: Any, data: Data | None = None, *, target: str = "target") -> Model:
    """A scikit-learn model as one of rulec's, with the same predictions.

    Args:
        estimator: A fitted decision tree, random forest or extra trees.
        data: A table like the one that it was fitted on, which tells the booleans and names any unnamed columns.
        target: A name for what it predicts.
    """
    from rulec.importers.sklearn import imported

    return Model(imported(estimator, None if data is None else opened(data), target))


@documents(ReadOptions)
def from_table(
    path: FilePath,
    *,
    sheet: str | None = None,
    separator: str | None = None,
    encoding: str | None = None,
    folder: FilePath | None = None,
) -> Model:
    """The rules of a decision table, as `rulec import` reads them.

    Args:
        path: An Excel workbook or a CSV file.
        sheet: Read only this sheet of a workbook. Default: all of them.
        folder: Where the files of its `use` lines are. Default: the table's own.
    """
    from rulec.tables.reading import read_tables

    options = ReadOptions(sheet=sheet, separator=separator, encoding=encoding)
    opener = opener_in(Path(path).parent if folder is None else folder)
    return Model(read_tables(file_content(path), str(path), options, opener))


def from_dmn(path: FilePath) -> Model:
    """The decisions of a DMN model as rules, as `rulec import` reads them.

    Args:
        path: A file of DMN 1.1 to 1.5.
    """
    from rulec.importers.dmn.reading import read_dmn

    return Model(read_dmn(file_content(path), str(path)))


def from_lightgbm(
    booster: Any, data: Data | None = None, *, target: str = "target", classes: Sequence[Label] | None = None
) -> Model:
    """A LightGBM model as one of rulec's, in which each row reaches the same leaves.

    Args:
        booster: A Booster, a fitted estimator, or the path of a text or JSON file that LightGBM saved.
        data: A table like the one that it was fitted on, which tells the booleans and spells the columns' names.
        target: A name for what it predicts.
        classes: A label for each class, in the model's order. Default: an estimator's own, or else 0, 1 and so on.
    """
    return from_booster(booster, data, target, classes, "LightGBM")


def from_xgboost(
    booster: Any, data: Data | None = None, *, target: str = "target", classes: Sequence[Label] | None = None
) -> Model:
    """An XGBoost model as one of rulec's, in which each row reaches the same leaves.

    Args:
        booster: A Booster, a fitted estimator, or the path of a JSON file that XGBoost saved.
        data: A table like the one that it was fitted on, which names any unnamed columns and categories.
        target: A name for what it predicts.
        classes: A label for each class, in the model's order. Default: 0, 1 and so on.
    """
    return from_booster(booster, data, target, classes, "XGBoost")


def from_booster(
    booster: Any, data: Data | None, target: str, classes: Sequence[Label] | None, library: Library | None = None
) -> Model:
    from rulec.importers.booster_files import imported_booster
    from rulec.importers.boosters import Request

    return Model(imported_booster(booster, Request(None if data is None else opened(data), target, classes), library))
