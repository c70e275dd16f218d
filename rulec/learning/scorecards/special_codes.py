"""Bins for a scorecard, in which a code such as -9 or 999 stands apart from the quantities."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from rulec.data.table import Table
from rulec.ir.schema import Trend
from rulec.learning import config
from rulec.learning.binning import Binned, bin_like, bin_table
from rulec.learning.scorecards.variables import Variable


def bin_variables(table: Table, trends: Iterable[Trend], jobs: int) -> tuple[Binned, list[Variable]]:
    """A monotone column has no codes, since its promise is about all numbers."""
    binned, variables = bin_table(table, slice(None), jobs, config.Scorecard.most_cuts).with_trends(trends), []
    for at, feature in enumerate(binned.features):
        special = {}
        if feature.type == "number" and not feature.trend and len(feature.below):
            column = table.columns[feature.name]
            if codes := special_codes(column.values):
                distinct = np.unique(column.values[~column.missing()])
                beside = np.searchsorted(distinct, codes)
                gaps = np.union1d(np.searchsorted(distinct, feature.below), np.r_[beside - 1, beside])
                gaps = gaps[(gaps >= 0) & (gaps < len(distinct) - 1)]
                feature = replace(feature, below=distinct[gaps], above=distinct[gaps + 1])
                binned.codes[at] = bin_like([feature], Table({feature.name: column}, binned.row_count)).codes[0]
                special = {int(np.searchsorted(feature.below, code)) + 1: code for code in codes}
        variables.append(Variable(feature, at, special))
    return Binned(tuple(each.feature for each in variables), binned.codes), variables


def special_codes(values: NDArray[np.float64]) -> list[float]:
    """A few whole negative numbers in a column of many others, and a top value of nines far above the rest."""
    settings, codes = config.Scorecard, []
    negative = np.unique(values[values < 0])
    are_few = 0 < len(negative) <= settings.most_codes and not (negative % 1).any()
    if are_few and len(np.unique(values[values >= 0])) >= settings.values_per_code * len(negative):
        codes += negative.tolist()
    top = float(np.nanmax(values))
    if top >= 99 and set(f"{top:.15g}") == {"9"} and values[values < top].max(initial=0) < settings.code_gap * top:
        codes.append(top)
    return codes
