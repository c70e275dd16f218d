"""A source's columns with a model's answers after them, as the writers take them."""

from collections.abc import Iterable, Mapping
from typing import Any

from numpy.typing import NDArray

from rulec.data.source import Source
from rulec.errors import RulecError, quoted

Added = Mapping[str, NDArray[Any]]
# Each batch of rows, and the columns to add to it.
ScoredBatches = Iterable[tuple[Source, Added]]


def with_added(source: Source, added: Added) -> Source:
    for name in added:
        if name in source.columns:
            raise RulecError(
                f"{source.origin} already has a column {quoted(name)}. Choose another name with --output-column."
            )
    index = {} if source.carried is None else {name: source.carried[name] for name in source.carried.column_names}
    return Source(source.origin, {**index, **source.columns, **added}, source.positions, carried=source.carried)
