"""scikit-learn's trees and forests become rulec's, with the same answer on every row."""

from collections.abc import Sequence
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import ValidationError

from rulec.data.columns import ColumnReader
from rulec.data.estimators import fitted_columns, labels_of, unused_name
from rulec.data.frames import numbered_names
from rulec.data.source import Source
from rulec.data.table import BOOLEANS
from rulec.errors import RulecError, notify, quoted
from rulec.importers.inputs import invalid, numeric_input, require_target_name
from rulec.importers.splits import exact_thresholds
from rulec.ir.schema import Input, Schema, Target
from rulec.ir.trees import LEAF, Forest, Nodes, Tree

# Where a tree's weights are not whole, its counts are parts of this many, which an int32 holds.
_PARTS = 10**9
# What is read of each node, besides its children.
_FIELDS = (
    "feature",
    "threshold",
    "missing_go_to_left",
    "value",
    "impurity",
    "n_node_samples",
    "weighted_n_node_samples",
)


def imported(estimator: Any, source: Source | None, target: str) -> Tree | Forest:
    _require_importable(estimator)
    require_target_name(target)
    is_forest = hasattr(estimator, "estimators_")
    members = estimator.estimators_ if is_forest else [estimator]
    for member in members:
        _require_thresholds(estimator, member)
    trees = [_reachable(each.tree_) for each in members]
    used = np.unique(np.concatenate([tree.feature[tree.children_left >= 0] for tree in trees]))
    classes = labels_of(estimator.classes_) if hasattr(estimator, "classes_") else ()
    try:
        inputs = _inputs(estimator, used.tolist(), source, target)
        name = unused_name(target, [column.name for column in inputs])
        task = Target(name=name, task="classification" if classes else "regression", classes=classes)
        header = Schema(target=task, inputs=inputs)
        importance = tuple(estimator.feature_importances_[used].tolist())
        if is_forest:
            return _forest(estimator, trees, header, used, importance)
        return _tree(estimator, trees[0], header, used, importance)
    except ValidationError as error:
        raise invalid(f"this {type(estimator).__name__}", error) from None


def _require_importable(estimator: Any) -> None:
    try:
        from sklearn import ensemble, tree
    except ImportError:
        raise RulecError("from_sklearn needs scikit-learn. Install it with: pip install scikit-learn") from None
    kind = type(estimator).__name__
    forests = (
        ensemble.RandomForestClassifier,
        ensemble.RandomForestRegressor,
        ensemble.ExtraTreesClassifier,
        ensemble.ExtraTreesRegressor,
    )
    if not isinstance(estimator, (tree.DecisionTreeClassifier, tree.DecisionTreeRegressor, *forests)):
        hint = "Pass its best_estimator_. " if hasattr(estimator, "best_estimator_") else ""
        raise RulecError(
            f"from_sklearn imports a decision tree, a random forest or extra trees, not a {kind}. {hint}"
            "For rules that imitate any classifier, use rulec.learn(data, teacher=estimator)."
        )
    if not hasattr(estimator, "estimators_" if isinstance(estimator, forests) else "tree_"):
        raise RulecError(f"This {kind} is not fitted. Call its fit() first.")
    if estimator.n_outputs_ != 1:
        raise RulecError(f"This {kind} predicts {estimator.n_outputs_} targets, and a rulec model predicts one.")


def _require_thresholds(estimator: Any, member: Any) -> None:
    """Since 1.10 a tree can split on sets of categories, and then its `threshold` means nothing."""
    tree = member.tree_
    by_category = np.asarray(getattr(tree, "split_kind", 0)) != 0
    for owner in (estimator, member):
        if (is_categorical := getattr(owner, "is_categorical_", None)) is not None:
            by_category = by_category | np.asarray(is_categorical)[np.maximum(tree.feature, 0)]
    for at in tree.feature[by_category & (tree.children_left >= 0)]:
        raise RulecError(
            f"This {type(estimator).__name__} has categorical splits on {quoted(_own_names(estimator)[at])}, which "
            "rulec cannot import. Encode the column as numbers and refit with categorical_features=None. "
            "For rules that imitate a classifier as it is, use rulec.learn(data, teacher=estimator)."
        )


def _own_names(estimator: Any) -> list[str]:
    return [str(name) for name in getattr(estimator, "feature_names_in_", numbered_names(estimator.n_features_in_))]


def _reachable(tree: Any) -> Any:
    """Less the splits that send every row right. Before 1.9, missing values in training can leave a NaN threshold."""
    left, right = tree.children_left, tree.children_right
    idle = np.flatnonzero((left >= 0) & np.isnan(tree.threshold) & (tree.missing_go_to_left == 0))
    if not len(idle):
        return tree
    stand_in = np.arange(tree.node_count)
    for node in idle[::-1]:
        stand_in[node] = stand_in[right[node]]
    kept = [stand_in[0]]
    for node in kept:
        if left[node] >= 0:
            kept += [stand_in[left[node]], stand_in[right[node]]]
    kept.sort()
    left, right = (np.where(side[kept] < 0, -1, np.searchsorted(kept, stand_in[side[kept]])) for side in (left, right))
    fields = {name: getattr(tree, name)[kept] for name in _FIELDS}
    return SimpleNamespace(node_count=len(kept), children_left=left, children_right=right, **fields)


def _inputs(estimator: Any, used: Sequence[int], source: Source | None, target: str) -> tuple[Input, ...]:
    if source is None:
        names = _own_names(estimator)
        if not all(names[at] for at in used):
            raise RulecError(f"The estimator tests column {names.index('') + 1}, which has no name. Name it and refit.")
        return tuple(Input(name=names[at], type="number") for at in used)
    names = fitted_columns(estimator, source, target)
    return tuple(numeric_input(ColumnReader(source, names[at], ())) for at in used)


def _nodes(tree: Any, header: Schema, used: NDArray[np.intp], answer: NDArray[Any]) -> Nodes:
    inner = tree.children_left >= 0
    feature = np.where(inner, np.searchsorted(used, tree.feature), LEAF)
    # An infinite threshold parts the missing values from all others. Here such a node sends the missing ones left.
    by_presence = inner & np.isposinf(tree.threshold) & (tree.missing_go_to_left == 0)
    is_cut = inner & ~by_presence & ~np.isnan(tree.threshold)
    threshold = np.full(len(inner), np.nan)
    # scikit-learn rounds a value to float32 before it compares.
    threshold[is_cut] = exact_thresholds(tree.threshold[is_cut])
    by_truth = is_cut & np.array([*(column.type == "boolean" for column in header.inputs), False])[feature]
    for node in np.flatnonzero(by_truth & ((threshold < 0) | (threshold >= 1))):
        name = header.inputs[feature[node]].name
        raise RulecError(f"The data has booleans in {quoted(name)}, where the estimator was fitted on other numbers.")
    return Nodes(
        feature=feature,
        left=np.where(by_presence, tree.children_right, tree.children_left) * inner,
        right=np.where(by_presence, tree.children_left, tree.children_right) * inner,
        threshold=np.where(by_truth, np.nan, threshold),
        listed_count=by_truth,
        listed=np.full(by_truth.sum(), BOOLEANS.index(False)),
        missing_left=by_presence | (inner & (tree.missing_go_to_left != 0)),
        answer=answer,
    )


def _forest(
    estimator: Any, fitted: Sequence[Any], header: Schema, used: NDArray[np.intp], importance: tuple[float, ...]
) -> Forest:
    trees, shares = [], []
    for tree in fitted:
        leaves, answer = tree.children_left < 0, np.zeros(tree.node_count)
        if header.is_regression:
            answer[leaves] = tree.value[leaves, 0, 0]
        else:
            distinct, places = np.unique(tree.value[leaves, 0], axis=0, return_inverse=True)
            answer[leaves] = places.ravel()
            shares.append(distinct.ravel())
        trees.append(_nodes(tree, header, used, answer))
    # A function in place of True scores by some other measure.
    score = float(getattr(estimator, "oob_score_", np.nan)) if estimator.oob_score is True else np.nan
    return Forest(
        header=header,
        trees=tuple(trees),
        shares=tuple(shares),
        in_sequence=True,
        out_of_bag=score if np.isfinite(score) else None,
        gain_importance=importance,
        permutation_importance=(),
    )


def _tree(estimator: Any, tree: Any, header: Schema, used: NDArray[np.intp], importance: tuple[float, ...]) -> Tree:
    values, impurity = tree.value[:, 0], tree.impurity * tree.weighted_n_node_samples
    falls = (impurity - impurity[tree.children_left] - impurity[tree.children_right]) / tree.weighted_n_node_samples
    knows_error = estimator.criterion in ("squared_error", "friedman_mse")
    return Tree(
        header=header,
        nodes=_nodes(tree, header, used, values[:, 0] if header.is_regression else values.argmax(axis=1)),
        joined=np.zeros(tree.node_count),
        criterion="gain" if estimator.criterion in ("entropy", "log_loss") else estimator.criterion.replace("_", "-"),
        score=_rounded(np.where(tree.children_left >= 0, falls, np.nan), 6),
        rows=tree.n_node_samples,
        counts=np.empty(0, np.int32) if header.is_regression else _counts(values, tree.weighted_n_node_samples).ravel(),
        rmse=_rounded(np.sqrt(np.maximum(tree.impurity, 0)), 4) if knows_error else np.empty(0),
        gain_importance=importance,
    )


def _counts(shares: NDArray[np.float64], weights: NDArray[np.float64]) -> NDArray[np.int32]:
    """Whole numbers in the proportions of each node's probabilities."""
    amounts = shares * weights[:, None]
    if weights[0] > _PARTS or not np.allclose(np.rint(amounts), amounts, rtol=1e-12, atol=0):
        notify(
            "The tree's classes have fractional weights, so its counts are billionths of the total weight, "
            "and its probabilities are rounded to match. Its labels are exact."
        )
        amounts = amounts / weights[0] * _PARTS
    elif (np.rint(amounts) / np.rint(amounts).sum(axis=1, keepdims=True) != shares).any():
        notify(
            "The tree's probabilities become ratios of counts, which differ in the last digit. Its labels are exact."
        )
    return np.asarray(np.rint(amounts), np.int32)


def _rounded(numbers: NDArray[np.float64], digits: int) -> NDArray[np.float64]:
    return np.array([float(f"{number:.{digits}g}") for number in numbers.tolist()])
