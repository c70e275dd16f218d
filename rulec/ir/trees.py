"""Decision trees and ensembles of them, as flat arrays with an entry for each node."""

from collections.abc import Sequence, Sized
from datetime import date
from functools import cached_property
from typing import Annotated, Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, model_validator

from rulec.ir.arrays import Flags, Integers, Numbers
from rulec.ir.conditions import Bound, Condition, Interval, Membership, Presence, Term
from rulec.ir.fitted import Fitted, are_indices, require
from rulec.ir.program import SUM_BLOCK
from rulec.ir.rules import Outcome
from rulec.ir.schema import Frozen, Input, as_date, as_number
from rulec.limits import MAX_TREES

LEAF = -1


class Nodes(Frozen):
    """A binary tree. The root is node 0, and every parent comes before its children."""

    # The input that the node tests, or LEAF.
    feature: Integers
    left: Integers
    right: Integers
    # A number or a date (in days since 1970) goes left when it is at most this. NaN sends none left.
    threshold: Numbers
    # Text or a boolean goes left when the node lists it, so an unseen value goes right.
    # `listed` holds every node's list, end to end.
    listed_count: Integers
    listed: Integers
    missing_left: Flags
    # The class or the number that the node predicts, or its row of `Forest.shares`. Only a leaf's is ever used.
    answer: Numbers

    @model_validator(mode="after")
    def _is_a_tree(self) -> Self:
        count = len(self.feature)
        by_node = (self.left, self.right, self.threshold, self.listed_count, self.missing_left, self.answer)
        require(
            count and all(len(array) == count for array in by_node), "a tree's arrays are empty or differ in length"
        )
        require(self.listed_count.min() >= 0 and self.listed_count.sum() == len(self.listed), "a list is cut short")
        inner = self.inner
        children = np.concatenate([self.left[inner], self.right[inner]])
        require(are_indices(children, count), "a child is out of range")
        require((children > np.tile(inner, 2)).all(), "a child comes before its parent, which would make a cycle")
        require((np.bincount(children, minlength=count)[1:] == 1).all(), "a node has no parent, or several")
        return self

    @cached_property
    def leaves(self) -> NDArray[np.intp]:
        return np.flatnonzero(self.feature == LEAF)

    @property
    def inner(self) -> NDArray[np.intp]:
        return np.flatnonzero(self.feature != LEAF)

    @cached_property
    def parents(self) -> NDArray[np.intp]:
        """The root's is -1."""
        inner, parents = self.inner, np.full(len(self.feature), -1)
        parents[self.left[inner]] = parents[self.right[inner]] = inner
        return parents

    @cached_property
    def _listed_ends(self) -> NDArray[np.int64]:
        return np.cumsum(self.listed_count, dtype=np.int64)

    def listed_at(self, node: int) -> list[int]:
        end = self._listed_ends[node]
        codes: list[int] = self.listed[end - self.listed_count[node] : end].tolist()
        return codes

    def condition(self, node: int, inputs: Sequence[Input], *, left: bool) -> Condition:
        """What holds on just the rows that take one branch of an inner node."""
        column, threshold = inputs[self.feature[node]], float(self.threshold[node])
        or_missing = bool(self.missing_left[node]) == left
        if self.listed_count[node]:
            values = tuple(column.values[code] for code in self.listed_at(node))
            return Membership(column=column.name, values=values, negated=not left, or_missing=or_missing)
        if threshold != threshold:
            return Presence(column=column.name, missing=left)
        bound = Bound(value=as_date(threshold) if column.type == "date" else threshold, inclusive=left)
        low, high = (None, bound) if left else (bound, None)
        return Interval(column=column.name, low=low, high=high, or_missing=or_missing)

    def path_to(self, node: int, inputs: Sequence[Input]) -> Term:
        """The tests from the root down."""
        path = []
        while (parent := int(self.parents[node])) >= 0:
            path.append(self.condition(parent, inputs, left=bool(self.left[parent] == node)))
            node = parent
        return tuple(reversed(path))

    def require_fit(self, model: Fitted, coded: Sequence[int] = ()) -> None:
        """`coded` are the number inputs that are tested by lists."""
        inputs, inner = model.header.inputs, self.feature != LEAF
        feature, threshold, lists = self.feature[inner], self.threshold[inner], self.listed_count[inner]
        require(are_indices(feature, len(inputs)) and not self.listed_count[~inner].any(), "an input is out of range")
        ordered = np.array([column.is_ordered for column in inputs], np.bool_)[feature] & ~np.isin(feature, coded)
        is_cut = ~np.isnan(threshold)
        require(not np.where(ordered, lists > 0, is_cut).any(), "a test does not fit its input's type")
        require((is_cut | (lists > 0) | self.missing_left[inner]).all(), "a node sends nothing left")
        sizes = np.array([len(column.values) for column in inputs], np.int64)[feature]
        require(are_indices(self.listed, np.repeat(sizes, lists)), "a listed value is out of range")
        days = threshold[is_cut & np.array([column.type == "date" for column in inputs], np.bool_)[feature]]
        require(are_indices(days - as_number(date.min), date.max.toordinal()), "a date is out of range")


class Tree(Fitted):
    """One tree, with facts about every node. They never change a label."""

    kind: Literal["tree"] = "tree"
    nodes: Nodes
    # A split with many branches is a chain to the right: each later link is joined to the node before it.
    joined: Flags
    # Each split's score, by this criterion. NaN on leaves and joined nodes.
    criterion: str
    score: Numbers
    # The training rows that reach each node; their true classes, node after node; for regression, their error,
    # unless the tree was imported without it.
    rows: Integers
    counts: Integers
    rmse: Numbers
    # For each input: its share of all the gain and, where the user gave prices, what it costs to consult.
    gain_importance: tuple[float, ...]
    feature_costs: tuple[Annotated[float, Field(ge=0, le=1e15)], ...] = ()

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        nodes, inputs = self.nodes, len(self.header.inputs)
        nodes.require_fit(self)
        self.require_answers(nodes.answer)
        count = len(nodes.feature)
        errors = count if len(self.rmse) and not self.classes else 0
        expected = (count, count, count, count * len(self.classes), errors, inputs)
        facts: tuple[Sized, ...] = (self.joined, self.score, self.rows, self.counts, self.rmse, self.gain_importance)
        require(tuple(map(len, facts)) == expected and len(self.feature_costs) in (0, inputs), "facts are cut short")
        require(all((fact >= 0).all() for fact in (self.rows, self.counts, self.rmse)), "a count or error is negative")
        links = np.flatnonzero(self.joined)
        before = nodes.parents[links]
        follows = (before >= 0) & (nodes.right[before] == links) & (nodes.feature[before] == nodes.feature[links])
        require(follows.all(), "a joined node does not continue its parent's split")
        return self

    @property
    def class_counts(self) -> NDArray[np.int32]:
        """A row for each node and a column for each class."""
        return self.counts.reshape(len(self.rows), len(self.classes))

    @cached_property
    def names(self) -> tuple[str, ...]:
        """One for each of `nodes.leaves`. The equivalent rules have the same."""
        return tuple(f"r{number}" for number in range(1, len(self.nodes.leaves) + 1))

    @cached_property
    def outcomes(self) -> tuple[Outcome, ...]:
        """One for each of `nodes.leaves`."""
        return tuple(map(self.outcome, self.nodes.leaves.tolist()))

    def outcome(self, node: int) -> Outcome:
        label = self.label(self.nodes.answer[node])
        if not self.classes:
            rmse = float(self.rmse[node]) if len(self.rmse) else None
            return Outcome(label=label, rmse=rmse, rows=int(self.rows[node]))
        counts = zip(self.classes, self.class_counts[node].tolist(), strict=True)
        return Outcome(label=label, counts=tuple(pair for pair in counts if pair[1]) or None)


class Forest(Fitted):
    """Trees that each cast a whole vote, or whose numbers or shares are averaged. A tie goes to the earliest class."""

    kind: Literal["bagging", "forest"] = "forest"
    trees: tuple[Nodes, ...] = Field(min_length=1, max_length=MAX_TREES)
    # Where trees give probabilities and not votes: each tree's distinct rows of them, end to end.
    shares: tuple[Numbers, ...] = ()
    # Add strictly in the trees' order, as scikit-learn does: blocks would round differently, and break near-ties.
    in_sequence: bool = False
    # The accuracy, or R², of the training rows, each judged by the trees that did not see it.
    out_of_bag: float | None = None
    # For each input: its share of all the gain, and how far a tree's out-of-bag score falls when it is shuffled.
    # An imported forest lacks the second.
    gain_importance: tuple[float, ...]
    permutation_importance: tuple[float, ...]

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        for nodes in self.trees:
            nodes.require_fit(self)
            if not self.shares:
                self.require_answers(nodes.answer)
        if self.shares:
            require(self.classes and len(self.shares) == len(self.trees), "each tree needs its classes' shares")
            for nodes, shares in zip(self.trees, self.shares, strict=True):
                rows, rest = divmod(len(shares), len(self.classes))
                require(not rest and are_indices(nodes.answer, rows), "a tree's shares are cut short")
                require(((shares >= 0) & (shares <= 1)).all(), "a share is not between 0 and 1")
        inputs = len(self.header.inputs)
        complete = len(self.gain_importance) == inputs and len(self.permutation_importance) in (0, inputs)
        require(complete, "each input needs one importance")
        return self

    @property
    def sum_block(self) -> int:
        """The trees are added left to right in blocks of this many, and then the blocks."""
        return len(self.trees) if self.in_sequence else SUM_BLOCK

    @property
    def share_tables(self) -> tuple[NDArray[np.float64], ...]:
        """For each tree, a row for each of its answers and a column for each class. Empty where trees vote."""
        return tuple(shares.reshape(-1, len(self.classes)) for shares in self.shares)
