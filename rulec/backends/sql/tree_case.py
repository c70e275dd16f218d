"""A tree as a CASE. Its shallower branches nest, and its deeper ones go on as further arms, so little nests at all."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

from rulec.backends.size_limits import require_few_leaves
from rulec.backends.sql.dialect import Dialect
from rulec.backends.sql.input_columns import CleanInput
from rulec.backends.sql.quoting import join_operands, operand, sql_notation
from rulec.errors import RulecError
from rulec.ir.conditions import Condition, Membership
from rulec.ir.program import NEAR_ZERO, Descend
from rulec.ir.schema import Input

if TYPE_CHECKING:
    from rulec.ir.trees import Nodes

# SQLite builds an index for each IN list. With more lists than this, values are compared one by one.
_MOST_LISTS = 500


def tree_cases(
    descend: Descend,
    results: Sequence[Sequence[str]],
    columns: Sequence[Input],
    inputs: Mapping[str, CleanInput],
    dialect: Dialect,
    indent: int,
    typed_test: Callable[[Condition], str] | None = None,
) -> Iterator[str]:
    """An expression for each tree, given a result for each of its leaves. `typed_test` tests a column as stored."""
    walks = dialect.max_walked_leaves and typed_test and len(descend.trees) > 1
    require_few_leaves(descend, dialect.max_leaves, dialect.title + " with --plain" * bool(walks))
    use_lists = sum(int((nodes.listed_count > 1).sum()) for nodes in descend.trees) <= _MOST_LISTS
    cells = tested_cells(descend, columns, inputs, dialect)
    for nodes, own in zip(descend.trees, results, strict=True):
        by_node = dict(zip(nodes.leaves.tolist(), own, strict=True))
        arms, nesting = _arms(nodes)
        if nesting > dialect.max_nested_cases:
            raise RulecError(
                f"A tree needs {nesting} CASEs inside one another, and {dialect.title} allows "
                f"{dialect.max_nested_cases}. Learn it with a higher --min-leaf or a lower --max-depth."
            )
        tests = {}
        for node, (nested, _) in arms.items():
            condition = nodes.condition(node, columns, left=bool(nested == nodes.left[node]))
            if typed_test and cells[condition.column] == inputs[condition.column].alias:
                tests[node] = typed_test(condition)
            else:
                tests[node] = _test(condition, cells[condition.column], use_lists, dialect, indent)
        yield _case(0, arms, tests, by_node, "\n" + " " * indent)


def tested_cells(
    descend: Descend, columns: Sequence[Input], inputs: Mapping[str, CleanInput], dialect: Dialect
) -> dict[str, str]:
    cells = {name: each.alias for name, each in inputs.items()}
    for name in (columns[at].name for at in descend.zero_is_missing):
        cells[name] = f"CASE WHEN abs({cells[name]}) > {operand(NEAR_ZERO, dialect)} THEN {cells[name]} END"
    return cells


def _arms(nodes: "Nodes") -> tuple[dict[int, tuple[int, int]], int]:
    """For each inner node, the child that nests and the one that goes on. Also the depth of the nesting."""
    left, right, nesting = nodes.left.tolist(), nodes.right.tolist(), [0] * len(nodes.feature)
    arms = {}
    for node in nodes.inner[::-1].tolist():
        nested, onward = sorted((left[node], right[node]), key=nesting.__getitem__)
        arms[node], nesting[node] = (nested, onward), max(nesting[nested] + 1, nesting[onward])
    return arms, nesting[0]


def _case(
    node: int, arms: Mapping[int, tuple[int, int]], tests: Mapping[int, str], results: Mapping[int, str], margin: str
) -> str:
    if node in results:
        return results[node]
    lines = ["CASE"]
    while node in arms:
        lines.append(f"  WHEN {tests[node]} THEN {_case(arms[node][0], arms, tests, results, margin + '  ')}")
        node = arms[node][1]
    return margin.join([*lines, f"  ELSE {results[node]}", "END"])


def _test(condition: Condition, column: str, use_lists: bool, dialect: Dialect, indent: int) -> str:
    notation = sql_notation(dialect, indent)
    if use_lists or not isinstance(condition, Membership) or len(condition.values) == 1:
        return notation.condition(condition, column)
    singles = (Membership(column=column, values=(value,), negated=condition.negated) for value in condition.values)
    joiner = " AND " if condition.negated else " OR "
    test = join_operands([notation.condition(each, column) for each in singles], joiner, dialect)
    return f"{test} OR {column} IS NULL" if condition.or_missing else test
