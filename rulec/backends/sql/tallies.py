"""The parts of a vote that every layout of query shares: each voter's answer, the sums, and the winner."""

from collections.abc import Callable, Mapping, Sequence
from typing import assert_never

from rulec.backends.size_limits import require_few_cells
from rulec.backends.source_text import listed
from rulec.backends.sql.dialect import Dialect
from rulec.backends.sql.input_columns import CleanInput
from rulec.backends.sql.quoting import literal, looked_up, macros_of, nested_calls, operand
from rulec.backends.sql.tree_case import tree_cases
from rulec.errors import RulecError
from rulec.ir.conditions import Condition
from rulec.ir.program import SUM_BLOCK, Aggregate, Descend, Margins, Mean, MeanShares, Nearest, Program, Vote
from rulec.ir.schema import Input

# Past this many, shares are one piece of data, where the engine is slow to prepare literals.
_MOST_LITERALS = 50


def voter_count(output: Aggregate) -> int:
    return len(output.of.trees) if isinstance(output.of, Descend) else output.of.k


def is_weighted(output: Aggregate) -> bool:
    return isinstance(output.of, Nearest) and output.of.weighted


def has_fractional_votes(output: Aggregate) -> bool:
    return is_weighted(output) or isinstance(output, MeanShares | Margins)


def tallies_of(output: Aggregate, classes: int, dialect: Dialect, prefix: str = "") -> list[str]:
    """Each class's votes, mean share or margin. Regression has just one. Reads the columns answer_N and weight_N."""
    count = voter_count(output)
    answers, weights = ([f"{prefix}{name}_{at}" for at in range(1, count + 1)] for name in ("answer", "weight"))
    match output:
        case Mean() if is_weighted(output):
            return [f"{sql_sum(list(map('{} * {}'.format, answers, weights)))} / {sql_sum(weights)}"]
        case Mean():
            return [_mean(answers, output.block, dialect)]
        case MeanShares():
            pairs = list(zip(output.tables, answers, strict=True))
            terms = (
                [_share(table[:, at].tolist(), answer, dialect) for table, answer in pairs] for at in range(classes)
            )
            return [_mean(each, output.block, dialect) for each in terms]
        case Margins():
            sums = [sql_sum(answers[at :: output.sums]) for at in range(output.sums)]
            return [f"-{sums[0]}", *sums] if classes > len(sums) else sums
        case Vote():
            voters = list(zip(answers, weights if is_weighted(output) else ["1"] * count, strict=True))
            return [
                sql_sum([f"CASE {answer} WHEN {code} THEN {weight} ELSE 0 END" for answer, weight in voters])
                for code in range(classes)
            ]
        case _:
            assert_never(output)


def _share(shares: list[float], answer: str, dialect: Dialect) -> str:
    """One class's share in the row of a tree's shares that `answer` numbers."""
    if dialect.max_walked_leaves and len(shares) > _MOST_LITERALS:
        return "\n        " + macros_of(dialect)["number_at"](listed(list(map(repr, shares)), "[]", 8), answer)
    if dialect.layout != "nested":
        return "\n        " + looked_up([literal(share, dialect) for share in shares], f"{answer} + 1", dialect, 8)
    arms = "".join(f"\n          WHEN {row} THEN {literal(each, dialect)}" for row, each in enumerate(shares) if each)
    return f"\n        CASE {answer}{arms} ELSE 0.0 END" if arms else "0.0"


def winner_sql(votes: list[str], results: Sequence[str], dialect: Dialect) -> str:
    """The first WHEN that matches is the earliest class."""
    arms = "".join(f"\n      WHEN {each} THEN {result}" for each, result in zip(votes, results, strict=True))
    return f"CASE {nested_calls(dialect.greatest, votes, dialect)}{arms}\n    END"


def sql_sum(terms: Sequence[str], block: int = SUM_BLOCK) -> str:
    blocks = [f"({' + '.join(terms[start : start + block])})" for start in range(0, len(terms), block)]
    return (blocks[0] if len(blocks) == 1 else f"({' + '.join(blocks) or '0.0'})").replace(" + \n", " +\n")


def _mean(terms: Sequence[str], block: int, dialect: Dialect) -> str:
    if block > dialect.max_sum_terms:
        raise RulecError(
            f"This forest adds its {len(terms):,} trees strictly in order, and {dialect.title} takes at most "
            f"{dialect.max_sum_terms} terms in one sum. Import one with fewer trees, or export it to Python."
        )
    total = dialect.fold.format(", ".join(terms)) if dialect.fold and block > SUM_BLOCK else sql_sum(terms, block)
    return f"{total} / {len(terms)}"


def require_few_trees(descend: Descend, dialect: Dialect) -> None:
    if len(descend.trees) > (most := min(dialect.max_trees, dialect.max_columns)):
        raise RulecError(f"Each tree is a column, and the limit for {dialect.title} is {most:,}. Learn fewer --trees.")


def voter_cases(
    program: Program,
    descend: Descend,
    inputs: Mapping[str, CleanInput],
    dialect: Dialect,
    typed_test: Callable[[Condition], str] | None = None,
) -> list[str]:
    require_few_trees(descend, dialect)
    results = [_answers(program, nodes.answer[nodes.leaves].tolist(), dialect) for nodes in descend.trees]
    return list(tree_cases(descend, results, program.inputs, inputs, dialect, 6, typed_test))


def training_rows(program: Program, nearest: Nearest, dialect: Dialect) -> list[str]:
    """Each in parentheses: its number, its answer, then each input. Dates are days since 1970."""
    require_few_cells(nearest, dialect.max_stored_cells, dialect.title)
    if len(program.inputs) + 2 > dialect.max_columns:
        raise RulecError(
            f"The training rows need more than the {dialect.max_columns:,} columns that {dialect.title} allows. "
            "Leave some out with --ignore."
        )
    numbers = [str(number) for number in range(1, len(nearest.answers) + 1)]
    columns = [numbers, _answers(program, nearest.answers.tolist(), dialect)]
    for each, cells in zip(program.inputs, nearest.columns, strict=True):
        columns.append([_stored(each, cell, dialect) for cell in cells.tolist()])
    return [listed(row, "()", 10) for row in zip(*columns, strict=True)]


def distance_sql(
    program: Program, nearest: Nearest, asked: Sequence[str], stored: Callable[[int], str], dialect: Dialect
) -> str:
    """From the inputs `asked` to the training row whose nth column, from 1, is `stored(n)`."""
    terms, one = [], literal(1.0, dialect)
    for at, (each, factor) in enumerate(zip(program.inputs, nearest.factors.tolist(), strict=True)):
        value = dialect.days.format(asked[at]) if each.type == "date" else asked[at]
        scaled = f"({value} - {stored(at + 3)}) * {literal(factor, dialect)}"
        size = f"({scaled}) * ({scaled})" if nearest.euclidean else f"abs({scaled})"
        mismatch = f"CASE WHEN {value} = {stored(at + 3)} THEN 0 ELSE {one} END"
        # An engine cannot infer the type of a column that holds only NULL.
        is_blank = (nearest.columns[at] != nearest.columns[at]).all()
        term = one if is_blank else f"coalesce({size}, {one})" if each.is_ordered else mismatch
        if dialect.layout == "chained" and not is_blank:
            # An input that is named only once may be read anew for every training row.
            term = f"CASE WHEN {asked[at]} IS NULL THEN {one} ELSE {term} END"
        terms.append(f"\n          {term}")
    return sql_sum(terms) if terms else literal(0.0, dialect)


def answers_are_places(program: Program) -> bool:
    """Whether a voter gives the number of a class or of a row of shares."""
    return bool(program.classes) and not isinstance(program.output, Margins)


def _answers(program: Program, answers: list[float], dialect: Dialect) -> list[str]:
    are_places = answers_are_places(program)
    return [str(int(answer)) if are_places else literal(answer, dialect) for answer in answers]


def _stored(column: Input, cell: float, dialect: Dialect) -> str:
    if cell != cell:
        return "NULL"
    if not column.is_ordered:
        return literal(column.values[int(cell)], dialect)
    return operand(cell, dialect) if dialect.doubles == "always" else literal(cell, dialect)
