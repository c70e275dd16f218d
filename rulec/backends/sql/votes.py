"""An ensemble or neighbours as named values: each voter's answer, the tallies, and the winner."""

from collections.abc import Callable, Sequence
from typing import assert_never

from rulec.backends.size_limits import require_few_cells
from rulec.backends.source_text import listed
from rulec.backends.sql.cases import by_number, case, when
from rulec.backends.sql.cells import Cells
from rulec.backends.sql.dialect import Dialect
from rulec.backends.sql.quoting import clamped, literal, macros_of, nested_calls, operand
from rulec.backends.sql.trees import tree_cases, tree_walks
from rulec.backends.sql.working import Working
from rulec.errors import RulecError
from rulec.ir.program import (
    FARTHEST,
    MOST_EXPONENT,
    NEAREST,
    SUM_BLOCK,
    Aggregate,
    Descend,
    Link,
    Margins,
    Mean,
    MeanShares,
    Nearest,
    Program,
    Vote,
)
from rulec.ir.schema import Input

# Past this many, shares are one piece of data, where the engine is slow to prepare literals.
_MOST_LITERALS = 50


def vote_outputs(program: Program, output: Aggregate, cells: Cells, working: Working, proba: bool) -> list[str]:
    dialect, weights = cells.dialect, list[str]()
    labels = [literal(label, dialect) for label in program.classes]
    legend = ", ".join(f"{code} is {label}" for code, label in enumerate(labels))
    notes = [f" Classes go by their numbers: {legend}."] if labels else []
    match output.of:
        case Descend():
            voters = _tree_answers(program, output.of, cells, working)
        case Nearest():
            voters, weights = _neighbours(program, output.of, cells, working)
        case _:
            assert_never(output.of)
    answers = [working.add(f"answer {at}", sql, notes if at == 1 else ()) for at, sql in enumerate(voters, 1)]
    weights = [working.add(f"weight {at}", sql) for at, sql in enumerate(weights, 1)]
    tallies = _tallies(output, answers, weights, len(labels), dialect)
    if not labels and not isinstance(output, Margins):
        return tallies
    votes = [working.add(f"votes {code}", tally) for code, tally in enumerate(tallies)]
    outputs = [_winner(votes, labels, dialect)] if labels else []
    if labels and not proba:
        return outputs
    if isinstance(output, Margins):
        return outputs + _linked(votes, output.link, dialect, working)
    if isinstance(output, MeanShares):
        return outputs + votes
    total = working.add("total", _sum(votes)) if weights else literal(float(len(answers)), dialect)
    return outputs + [f"{each} / {total}" for each in votes]


def _tree_answers(program: Program, descend: Descend, cells: Cells, working: Working) -> list[str]:
    dialect = cells.dialect
    if len(descend.trees) > (most := min(dialect.max_trees, dialect.max_columns)):
        raise RulecError(f"Each tree is a column, and the limit for {dialect.title} is {most:,}. Learn fewer --trees.")
    if cells.are_read and dialect.max_walked_leaves and descend.leaf_count > dialect.max_leaves:
        kind = "INT" if _answers_are_places(program) else dialect.double
        return list(tree_walks(program, descend, cells, working, kind))
    results = [_answers(program, nodes.answer[nodes.leaves].tolist(), dialect) for nodes in descend.trees]
    return list(tree_cases(descend, results, cells))


def _neighbours(program: Program, nearest: Nearest, cells: Cells, working: Working) -> tuple[list[str], list[str]]:
    """The answer of each, and any weights."""
    dialect, macros, asked = cells.dialect, macros_of(cells.dialect), []
    for each in program.inputs:
        cell = f"CAST({cells.read(each.name)} AS {dialect.double})" if each.type == "number" else cells.read(each.name)
        asked.append(working.add(f"in {each.name}", cell, kind=each.type))
    distance = _distance(program, nearest, asked, macros["stored"], dialect)
    search = macros["nearest"](_training_rows(program, nearest, dialect), len(asked) + 2, distance, nearest.k)
    about = " The training rows: number, answer, then each input. Dates are days since 1970."
    found, places = working.add("nearest", search, [about], "neighbours"), range(1, nearest.k + 1)
    distances = (macros["field"](found, place, "distance") for place in places if nearest.weighted)
    squares = (far if nearest.euclidean else f"{far} * {far}" for far in distances)
    weights = [f"1 / {clamped(square, NEAREST, FARTHEST, dialect)}" for square in squares]
    return [macros["field"](found, place, "answer") for place in places], weights


def _tallies(output: Aggregate, answers: list[str], weights: list[str], classes: int, dialect: Dialect) -> list[str]:
    """Each class's votes, mean share or margin. Regression has just one."""
    match output:
        case Mean() if weights:
            return [f"{_sum(list(map('{} * {}'.format, answers, weights)))} / {_sum(weights)}"]
        case Mean():
            return [_mean(answers, output.block, dialect)]
        case MeanShares():
            pairs = list(zip(output.tables, answers, strict=True))
            terms = (
                [_share(table[:, at].tolist(), answer, dialect) for table, answer in pairs] for at in range(classes)
            )
            return [_mean(each, output.block, dialect) for each in terms]
        case Margins():
            sums = [_sum(answers[at :: output.sums]) for at in range(output.sums)]
            return [f"-{sums[0]}", *sums] if classes > len(sums) else sums
        case Vote():
            voters = list(zip(answers, weights or ["1"] * len(answers), strict=True))
            return [
                _sum([f"CASE {answer} WHEN {code} THEN {weight} ELSE 0 END" for answer, weight in voters])
                for code in range(classes)
            ]
        case _:
            assert_never(output)


def _share(shares: list[float], answer: str, dialect: Dialect) -> str:
    """One class's share in the row of a tree's shares that `answer` numbers."""
    if dialect.max_walked_leaves and len(shares) > _MOST_LITERALS:
        return macros_of(dialect)["number_at"](listed(list(map(repr, shares)), "[]", 2), answer)
    return by_number(f"{answer} + 1", [literal(share, dialect) for share in shares], dialect)


def _winner(votes: list[str], results: Sequence[str], dialect: Dialect) -> str:
    """The first WHEN that matches is the earliest class."""
    return case(list(map(when, votes, results)), nested_calls(dialect.greatest, votes, dialect))


def _sum(terms: Sequence[str], block: int = SUM_BLOCK) -> str:
    plus = "\n  + "
    blocks = [f"({plus.join(terms[start : start + block])})" for start in range(0, len(terms), block)]
    return blocks[0] if len(blocks) == 1 else f"({plus.join(blocks) or '0.0'})"


def _mean(terms: Sequence[str], block: int, dialect: Dialect) -> str:
    if block > dialect.max_sum_terms:
        raise RulecError(
            f"This forest adds its {len(terms):,} trees strictly in order, and {dialect.title} takes at most "
            f"{dialect.max_sum_terms} terms in one sum. Import one with fewer trees, or export it to Python."
        )
    total = dialect.fold.format(", ".join(terms)) if dialect.fold and block > SUM_BLOCK else _sum(terms, block)
    return f"{total} / {len(terms)}"


def _linked(margins: Sequence[str], link: Link, dialect: Dialect, working: Working) -> list[str]:
    """A probability or a predicted number for each margin."""
    one = literal(1.0, dialect)
    match link:
        case "identity":
            return list(margins)
        case "exp":
            return [_exp(each, dialect) for each in margins]
        case "logistic":
            return [f"{one} / ({one} + {_exp(f'-{each}', dialect)})" for each in margins]
        case "softmax":
            top = working.add("top", nested_calls(dialect.greatest, margins, dialect))
            powers = [_exp(f"{each} - {top}", dialect) for each in margins]
            total = working.add("total", _sum(powers))
            return [f"{each} / {total}" for each in powers]
        case _:
            assert_never(link)


def _exp(exponent: str, dialect: Dialect) -> str:
    return f"exp({clamped(exponent, -MOST_EXPONENT, MOST_EXPONENT, dialect)})"


def _training_rows(program: Program, nearest: Nearest, dialect: Dialect) -> list[str]:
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
    return [listed(row, "()", 4) for row in zip(*columns, strict=True)]


def _distance(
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
        terms.append(term)
    return _sum(terms) if terms else literal(0.0, dialect)


def _answers_are_places(program: Program) -> bool:
    """Whether a voter gives the number of a class or of a row of shares."""
    return bool(program.classes) and not isinstance(program.output, Margins)


def _answers(program: Program, answers: list[float], dialect: Dialect) -> list[str]:
    are_places = _answers_are_places(program)
    return [str(int(answer)) if are_places else literal(answer, dialect) for answer in answers]


def _stored(column: Input, cell: float, dialect: Dialect) -> str:
    if cell != cell:
        return "NULL"
    if not column.is_ordered:
        return literal(column.values[int(cell)], dialect)
    return operand(cell, dialect) if dialect.doubles == "always" else literal(cell, dialect)
