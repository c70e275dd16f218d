"""XGBoost's models, from the JSON of `save_model`."""

import json
import math
from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from rulec.data.columns import ColumnReader
from rulec.data.source import Source
from rulec.data.table import BOOLEANS
from rulec.errors import RulecError, counted, notify, quoted
from rulec.importers.boosters import Booster, Request, require_known, require_size, splits_of, unsupported
from rulec.importers.inputs import WITH_DATA, column_names, is_typed_as_number, stated_categories
from rulec.importers.splits import Split, SplitTree, exact_thresholds
from rulec.ir.program import Link

_OBJECTIVES: dict[Link, tuple[str, ...]] = {
    "logistic": ("binary:logistic", "reg:logistic"),
    "softmax": ("multi:softprob", "multi:softmax"),
    "exp": ("count:poisson", "reg:gamma", "reg:tweedie", "survival:cox", "survival:aft"),
    "identity": (
        *("reg:squarederror", "reg:linear", "reg:squaredlogerror", "reg:pseudohubererror", "reg:absoluteerror"),
        *("reg:quantileerror", "reg:expectileerror", "rank:pairwise", "rank:ndcg", "rank:map"),
    ),
}
# The column that a node has once it is pruned away.
_DELETED = 2**31 - 1
# For each part of a file, the fields that are read here or that have no part in a prediction. What is inside
# `attributes`, and the settings of a ranking objective, have none whatever they are.
_KNOWN = {
    "file": "learner version",
    "learner": "attributes feature_names feature_types gradient_booster learner_model_param objective",
    "learner_model_param": "base_score boost_from_average num_class num_feature num_target",
    "gradient_booster": "name model gbtree weight_drop",
    "gbtree": "name model",
    "model": "gbtree_model_param trees tree_info iteration_indptr cats weight_drop",
    "gbtree_model_param": "num_trees num_parallel_tree size_leaf_vector",
    "cats": "enc feature_segments sorted_idx",
    "enc": "offsets type values",
    "trees": """id tree_param left_children right_children parents split_indices split_conditions split_type
        default_left categories categories_nodes categories_segments categories_sizes base_weights loss_changes
        sum_hessian leaf_child_counts""",
    "tree_param": "num_deleted num_feature num_nodes size_leaf_vector",
    "objective": """name reg_loss_param softmax_multiclass_param poisson_regression_param tweedie_regression_param
        pseudo_huber_param quantile_loss_param expectile_loss_param aft_loss_param lambda_rank_param lambdarank_param
        ti+ tj-""",
    "reg_loss_param": "scale_pos_weight",
    "softmax_multiclass_param": "num_class",
    "poisson_regression_param": "max_delta_step",
    "tweedie_regression_param": "tweedie_variance_power",
    "pseudo_huber_param": "huber_slope",
    "quantile_loss_param": "quantile_alpha",
    "expectile_loss_param": "expectile_alpha",
    "aft_loss_param": "aft_loss_distribution aft_loss_distribution_scale",
}


def read_xgboost(saved: dict[str, Any], request: Request, estimator: Any = None) -> Booster:
    """`estimator` is the scikit-learn wrapper, where that is what was given."""
    learner = saved["learner"]
    facts, objective, outer = learner["learner_model_param"], learner["objective"]["name"], learner["gradient_booster"]
    link = next((link for link, names in _OBJECTIVES.items() if objective in names), None)
    if outer["name"] not in ("gbtree", "dart"):
        raise unsupported(f"XGBoost's booster {quoted(outer['name'])}", "It takes gbtree and dart.")
    if callable(getattr(estimator, "objective", None)):
        raise unsupported("a custom objective", "XGBoost does not save how its sums become predictions.")
    if link is None:
        raise unsupported(f"XGBoost's objective {quoted(objective)}")
    if (targets := int(facts.get("num_target", 1))) > 1:
        raise unsupported(f"a model of {targets:,} targets or quantiles", "A rulec model predicts one.")
    model, margins = outer.get("gbtree", outer)["model"], max(int(facts["num_class"]), 1)
    if any(int(tree["tree_param"].get("size_leaf_vector", 1)) > 1 for tree in model["trees"]):
        raise unsupported("trees with several numbers in a leaf (multi_output_tree)")
    _require_known_fields("file", saved)
    if any(tree["id"] != at for at, tree in enumerate(model["trees"])):
        raise ValueError("its trees are out of order")
    count, columns = _tree_count(learner["attributes"], model, margins, estimator), int(facts["num_feature"])
    require_size(count, columns, margins)
    # A dart model's weights stood beside `gbtree` before version 3.4.
    weights = _float32(model.get("weight_drop") or outer.get("weight_drop") or [1] * len(model["trees"]))
    if len(weights) != len(model["trees"]):
        raise ValueError("weight_drop does not have a weight for each tree")
    by_margin = [[at for at in range(count) if model["tree_info"][at] == margin] for margin in range(margins)]
    if sum(map(len, by_margin)) != count:
        raise ValueError("a tree belongs to no class")
    trees = [_tree(model["trees"][at], weights[at]) for turn in zip(*by_margin, strict=True) for at in turn]
    names = column_names(learner.get("feature_names", []), columns, request.source, request.target)
    categories = _categories(model, learner, trees, names, request.source)
    # Before version 2, an estimator saved its settings in the file.
    missing = getattr(estimator, "missing", json.loads(learner["attributes"].get("scikit_learn", "{}")).get("missing"))
    classifies, base = objective.startswith(("binary:", "multi:")), _base(facts["base_score"], link, margins)
    marker = math.nan if missing is None else float(missing)
    return Booster("XGBoost", objective, link, classifies, base, trees, names, categories, missing=marker)


def _require_known_fields(part: str, content: dict[str, Any]) -> None:
    require_known("XGBoost", f"its {part}", content, _KNOWN[part])
    for name in (name for name in content if name in _KNOWN):
        for inner in content[name] if isinstance(content[name], list) else [content[name]]:
            _require_known_fields(name, inner)


def _float32(numbers: Any) -> list[float]:
    """A file has just the digits that tell one float32 from the next."""
    exact: list[float] = np.array(numbers, np.float32).ravel().tolist()
    return exact


def _base(stated: str, link: Link, margins: int) -> list[float]:
    """The base score is saved as a prediction, except that of several classes."""
    scores = _float32(json.loads(stated))
    if link == "logistic":
        scores = [math.log(score / (1 - score)) for score in scores]
    elif link == "exp":
        scores = [math.log(score) for score in scores]
    return [float(score) for score in np.broadcast_to(scores, margins)]


def _tree_count(attributes: dict[str, str], model: dict[str, Any], margins: int, estimator: Any) -> int:
    """After early stopping, a scikit-learn wrapper predicts with the best rounds, and a Booster with all."""
    count = len(model["trees"])
    if "best_iteration" not in attributes:
        return count
    rounds = int(attributes["best_iteration"]) + 1
    best = rounds * margins * int(model["gbtree_model_param"].get("num_parallel_tree", 1))
    if estimator is not None or "scikit_learn" in attributes:
        return min(best, count)
    if best < count:
        notify(
            f"Early stopping found the model best after {counted(rounds, 'round')}. All its trees are imported, since "
            f"Booster.predict uses all. For the best ones alone, import booster[:{rounds}]."
        )
    return count


def _tree(tree: dict[str, Any], weight: float) -> SplitTree:
    values = np.array(tree["split_conditions"], np.float32)
    # A value goes left when, as a float32, it is less than the condition.
    with np.errstate(over="ignore", invalid="ignore"):
        cuts = exact_thresholds(np.nextafter(values, np.float32(-np.inf)).astype(np.float64)).tolist()
    spans = zip(*(tree.get(f"categories_{key}", ()) for key in ("nodes", "segments", "sizes")), strict=True)
    sets = {node: frozenset(tree["categories"][start : start + size]) for node, start, size in spans}
    kinds = tree.get("split_type", ())
    require_known("XGBoost", "a tree's split_type", (str(int(kind)) for kind in set(kinds)), "0 1")
    keys = ("split_indices", "default_left", "left_children", "right_children", "loss_changes")
    nodes: list[Split | float] = []
    for at, (value, *record) in enumerate(zip(values.tolist(), *(tree[key] for key in keys), strict=True)):
        feature, default_left, left, right, gain = record
        if left == -1 or feature == _DELETED:
            nodes.append(value * weight)
        elif kinds and kinds[at]:
            # XGBoost sends the listed categories right.
            nodes.append(Split(feature, sets[at], not default_left, right, left, gain))
        elif math.isnan(value):
            raise ValueError("a threshold is not a number")
        else:
            nodes.append(Split(feature, cuts[at], bool(default_left), left, right, gain))
    return nodes


def _categories(
    model: dict[str, Any],
    learner: dict[str, Any],
    trees: Sequence[SplitTree],
    names: Sequence[str],
    source: Source | None,
) -> dict[int, Sequence[Any]]:
    """XGBoost has saved the categories of a data frame since version 3.1. Before, only the data can tell them."""
    stored, types = model.get("cats", {}).get("enc"), learner.get("feature_types")
    categories = dict[int, Sequence[Any]]()
    for at, splits in splits_of(trees).items():
        if stored and stored[at]["values"]:
            categories[at] = _labels(stored[at], names[at], source)
        elif any(isinstance(split.test, frozenset) for split in splits):
            if labels := stated_categories(source, names[at]):
                categories[at] = labels
            elif learner.get("feature_names") and not stored and not is_typed_as_number(source, names[at]):
                raise RulecError(
                    f"XGBoost saved codes for the categories of {quoted(names[at])}, but not what they stand for. "
                    "Pass the data frame that it was fitted on, or a Parquet file of that, as data= or --data."
                )
        elif types and types[at] == "i":
            categories[at] = BOOLEANS
    return categories


def _labels(stored: dict[str, Any], name: str, source: Source | None) -> Sequence[Any]:
    if "offsets" not in stored:
        return list(stored["values"])
    content, offsets = bytes(value % 256 for value in stored["values"]), stored["offsets"]
    if content.isascii():
        return [content[start:end].decode() for start, end in pairwise(offsets)]
    # From pandas, XGBoost counts characters and stores that many bytes, so other text is cut short.
    if source is not None:
        texts = ColumnReader(source, source.find(name), ()).distinct.texts
        labels = [str(each) for each in stated_categories(source, name) or sorted(filter(None, texts))]
        encoded = [label.encode() for label in labels]
        ends = [list(accumulate(map(len, each), initial=0)) for each in (labels, encoded)]
        if offsets in ends and b"".join(encoded).startswith(content):
            return labels
    raise RulecError(
        f"XGBoost does not save the categories of {quoted(name)} whole, since they are not all ASCII. "
        f"{WITH_DATA} It must have all {len(offsets) - 1:,} of them and no others."
    )
