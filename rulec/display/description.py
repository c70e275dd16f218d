"""The size of a model, and what it recorded while it learned."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import NamedTuple, assert_never, cast

from rulec.errors import counted
from rulec.ir.boosted import Boosted
from rulec.ir.knn import Knn
from rulec.ir.models import AnyModel
from rulec.ir.policy import Policy
from rulec.ir.program import Descend
from rulec.ir.steps import Score
from rulec.ir.trees import Forest, Tree
from rulec.results import Description, Figures, OddsStatement, Range, ScoreDescription


def describe(model: AnyModel) -> Description:
    facts: Description = {
        "model": model.kind,
        "target": model.header.target.name if model.header.target else None,
        "classes": list(model.classes),
        "inputs": {column.name: column.type for column in model.used_inputs},
    }
    facts.update(cast(Description, size_of(model).figures))
    if isinstance(model, Policy):
        facts |= {"outputs": list(model.outputs), "tests": len(model.tests)}
        if scores := [_score_facts(part) for part in model.parts if isinstance(part, Score)]:
            facts["scores"] = scores
    if isinstance(model, Tree | Forest | Boosted):
        facts["importance"] = {"gain": _ranked(model, model.gain_importance)}
    if isinstance(model, Forest):
        if len(model.permutation_importance) == len(model.header.inputs):
            facts["importance"]["permutation"] = _ranked(model, model.permutation_importance)
        facts["out_of_bag"] = model.out_of_bag
    if isinstance(model, Boosted):
        facts |= {"origin": model.origin, "link": model.link}
    return facts


def _score_facts(score: Score) -> ScoreDescription:
    """No row need reach the lowest or the highest score, since factors may test the same column."""
    factors = [Range(name=each.name, lowest=min(each.points), highest=max(each.points)) for each in score.factors]
    return ScoreDescription(
        name=score.name,
        base=score.base,
        lowest=score.base + sum(each["lowest"] for each in factors),
        highest=score.base + sum(each["highest"] for each in factors),
        odds=cast(OddsStatement, asdict(score.odds)) if score.odds else None,
        factors=factors,
    )


class Size(NamedTuple):
    figures: Figures
    # To follow the word "Rules" or "Model" in a summary, and to stand alone in a report.
    phrase: str
    heading: str


def size_of(model: AnyModel) -> Size:
    match model:
        case Policy():
            rules = model.rule_count
            conditions = counted(model.size, "condition")
            figures: Figures = {"rules": rules, "conditions": model.size}
            if (score := model.scorecard) and len(model.listings) <= len(score.factors) + 1:
                factors = len(score.factors)
                heading = f"{counted(factors, 'factor')} with {conditions}"
                return Size(Figures(factors=factors) | figures, f"{factors:,}, with {conditions}", heading)
            return Size(figures, f"{rules:,}, with {conditions}", f"{counted(rules, 'rule')} with {conditions}")
        case Tree():
            depths = [0]
            for parent, joined in zip(model.nodes.parents[1:].tolist(), model.joined[1:].tolist(), strict=True):
                depths.append(depths[parent] + (not joined))
            figures, leaves = {"leaves": len(model.names), "depth": max(depths)}, _leaves(len(model.names))
            return Size(figures, f"a tree of {leaves}, {max(depths)} deep", f"A tree with {leaves}")
        case Forest():
            trees, leaves = counted(len(model.trees), "tree"), _leaves(Descend(model.trees).leaf_count)
            return Size(
                {"trees": len(model.trees), "leaves": Descend(model.trees).leaf_count},
                f"{'a forest' if model.kind == 'forest' else 'a bag'} of {trees}, with {leaves}",
                f"{trees} {'whose probabilities are averaged' if model.shares else 'that vote'}, with {leaves} in all",
            )
        case Boosted():
            figures = {"trees": len(model.trees), "leaves": Descend(model.trees).leaf_count}
            phrase = f"{counted(len(model.trees), 'boosted tree')}, with {_leaves(figures['leaves'])}"
            return Size(figures, phrase, f"{phrase} in all")
        case Knn():
            nearest = f"{model.k} nearest of {counted(len(model.answers), 'stored row')}"
            votes = "weighted" if model.votes == "distance" else "plain"
            return Size(
                {"k": model.k, "distance": model.distance, "votes": model.votes, "stored_rows": len(model.answers)},
                f"the {nearest}, by {model.distance.capitalize()} distance, with {votes} votes",
                f"The {nearest}",
            )
        case _:
            assert_never(model)


def _leaves(count: int) -> str:
    return f"{count:,} {'leaf' if count == 1 else 'leaves'}"


def _ranked(model: Tree | Forest | Boosted, amounts: Sequence[float]) -> dict[str, float]:
    pairs = zip((column.name for column in model.header.inputs), amounts, strict=True)
    return dict(sorted(pairs, key=lambda pair: -pair[1]))
