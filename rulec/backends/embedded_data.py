"""Trees and training rows as JSON for a generated module, which reads it far faster than it would compile code."""

import json
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, assert_never

from rulec.backends.language import Language
from rulec.backends.size_limits import require_few_cells, require_few_leaves
from rulec.ir.program import (
    FARTHEST,
    MOST_EXPONENT,
    NEAR_ZERO,
    NEAREST,
    SUM_BLOCK,
    Aggregate,
    Descend,
    FirstMatch,
    Lookup,
    Margins,
    Mean,
    MeanShares,
    Nearest,
    Program,
    Vote,
)
from rulec.ir.schema import Label

if TYPE_CHECKING:
    from rulec.ir.trees import Nodes


def embedded_data(language: Language, program: Program, output: Lookup | Aggregate) -> tuple[str, dict[str, Any]]:
    """The template's name and what it needs. The JSON holds only numbers, so no user's text can break out of it."""
    common: dict[str, Any] = {"sum_block": SUM_BLOCK, "shares": None, "decider": None, "margins": None}
    coded = output.of.coded if isinstance(output.of, Descend) else ()
    common["known_values"] = [
        language.array(each.values, 1) if at in coded or not each.is_ordered else None
        for at, each in enumerate(program.inputs)
    ]
    match output.of:
        case Nearest() as nearest:
            require_few_cells(nearest, language.most_cells, language.name)
            stored = zip(nearest.columns.T.tolist(), nearest.answers.tolist(), strict=True)
            scales = zip(program.inputs, nearest.factors.tolist(), strict=True)
            return "knn", common | {
                "nearest": nearest,
                "data": _lines([_numbers([*cells, answer]) for cells, answer in stored]),
                "factors": language.array(factor if each.is_ordered else None for each, factor in scales),
                "bounds": (NEAREST, FARTHEST),
            }
        case Descend() as descend:
            require_few_leaves(descend, language.most_leaves, language.name)
            if isinstance(output, Margins):
                common["margins"] = output
                return "margins", common | _trees(descend, output, program.classes)
            return "trees", common | _trees(descend, output, program.classes)
        case FirstMatch():
            raise AssertionError("rules are written as code")
        case _:
            assert_never(output.of)


def _trees(descend: Descend, output: Lookup | Aggregate, classes: Sequence[Label]) -> dict[str, Any]:
    if isinstance(output, Lookup):
        (nodes,) = descend.trees
        counts = (dict(outcome.counts or ()) for outcome in output.outcomes)
        answers = zip(_numbers(nodes.answer[nodes.leaves].tolist()), counts, strict=True)
        leaves = [[answer, *(own.get(label, 0) for label in classes)] for answer, own in answers]
        return {"data": _lines(_arrays(nodes, range(len(leaves)))), "leaves": _lines(leaves), "decider": "leaf"}
    data = _lines([_arrays(nodes, _numbers(nodes.answer[nodes.leaves].tolist())) for nodes in descend.trees])
    match output:
        case Vote():
            return {"data": data}
        case Margins():
            return {"data": data, "most_exponent": MOST_EXPONENT, "near_zero": NEAR_ZERO}
        case Mean():
            return {"data": data, "sum_block": output.block}
        case MeanShares():
            tables = [[_numbers(row) for row in table.tolist()] for table in output.tables]
            return {"data": data, "sum_block": output.block, "shares": _lines(tables)}
        case _:
            assert_never(output)


def _arrays(nodes: "Nodes", leaf_answers: Iterable[Any]) -> list[list[Any]]:
    tests = _numbers(nodes.threshold.tolist())
    for node in nodes.inner.tolist():
        tests[node] = nodes.listed_at(node) if tests[node] is None else tests[node]
    for node, answer in zip(nodes.leaves.tolist(), leaf_answers, strict=True):
        tests[node] = answer
    return [
        nodes.feature.tolist(),
        tests,
        nodes.missing_left.astype(int).tolist(),
        nodes.left.tolist(),
        nodes.right.tolist(),
    ]


def _numbers(numbers: list[float]) -> list[Any]:
    return [
        None if each != each else int(each) if each.is_integer() and abs(each) < 2**53 else each for each in numbers
    ]


def _lines(rows: list[Any]) -> str:
    return "[\n" + ",\n".join(json.dumps(row, separators=(",", ":")) for row in rows) + "\n]"
