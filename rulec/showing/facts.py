"""The size of a model, and what it recorded while it learned."""

from collections.abc import Mapping, Sequence
from typing import Any

from rulec.errors import counted
from rulec.ir.knn import Knn
from rulec.ir.models import AnyModel
from rulec.ir.rules import RuleList
from rulec.ir.trees import Forest, Tree


def describe(model: AnyModel) -> dict[str, Any]:
    facts = {
        "model": model.kind,
        "target": model.header.target.name if model.header.target else None,
        "classes": list(model.classes),
        "inputs": {column.name: column.type for column in model.used_inputs},
        **size_of(model),
    }
    if isinstance(model, Tree | Forest):
        facts["importance"] = {"gain": _ranked(model, model.gain_importance)}
    if isinstance(model, Forest):
        if len(model.permutation_importance) == len(model.header.inputs):
            facts["importance"]["permutation"] = _ranked(model, model.permutation_importance)
        facts["out_of_bag"] = model.out_of_bag
    return facts


def size_of(model: AnyModel) -> dict[str, Any]:
    if isinstance(model, RuleList):
        return {"rules": len(model.rules), "conditions": model.size}
    if isinstance(model, Knn):
        return {"k": model.k, "distance": model.distance, "votes": model.votes, "stored_rows": len(model.answers)}
    if isinstance(model, Forest):
        return {"trees": len(model.trees), "leaves": model.leaf_count}
    depths = [0]
    for parent, joined in zip(model.nodes.parents[1:].tolist(), model.joined[1:].tolist(), strict=True):
        depths.append(depths[parent] + (not joined))
    return {"leaves": len(model.nodes.leaves), "depth": max(depths)}


def size_text(kind: str, size: Mapping[str, Any]) -> str:
    if kind == "rules":
        return f"{size['rules']:,}, with {counted(size['conditions'], 'condition')}"
    if kind == "knn":
        stored = counted(size["stored_rows"], "stored row")
        votes = "weighted" if size["votes"] == "distance" else "plain"
        return f"the {size['k']} nearest of {stored}, by {size['distance'].capitalize()} distance, with {votes} votes"
    leaves = f"{size['leaves']:,} {'leaf' if size['leaves'] == 1 else 'leaves'}"
    if kind == "tree":
        return f"a tree of {leaves}, {size['depth']} deep"
    return f"{'a forest' if kind == 'forest' else 'a bag'} of {counted(size['trees'], 'tree')}, with {leaves}"


def _ranked(model: Tree | Forest, amounts: Sequence[float]) -> dict[str, float]:
    pairs = zip((column.name for column in model.header.inputs), amounts, strict=True)
    return dict(sorted(pairs, key=lambda pair: -pair[1]))
