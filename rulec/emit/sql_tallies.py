"""The parts of a vote that every layout of query shares: each voter's answer, the sums, and the winner."""

from collections.abc import Callable, Mapping, Sequence

from rulec.emit.dialects import Dialect
from rulec.emit.sizes import require_few_cells
from rulec.emit.source_text import listed
from rulec.emit.sql_inputs import CleanInput
from rulec.emit.sql_spelling import literal, looked_up, operand
from rulec.emit.sql_trees import cases
from rulec.errors import RulecError
from rulec.ir.fitted import SUM_BLOCK
from rulec.ir.knn import Knn
from rulec.ir.schema import Input
from rulec.ir.trees import Forest


def voter_count(model: Forest | Knn) -> int:
    return len(model.trees) if isinstance(model, Forest) else model.k


def is_weighted(model: Forest | Knn) -> bool:
    return isinstance(model, Knn) and model.votes == "distance"


def averages_shares(model: Forest | Knn) -> bool:
    return isinstance(model, Forest) and bool(model.shares)


def tallies(model: Forest | Knn, dialect: Dialect, prefix: str = "") -> list[str]:
    """Each class's votes or mean share or, for regression, just the mean. Reads the columns answer_N and weight_N."""
    count = voter_count(model)
    answers, weights = ([f"{prefix}{name}_{at}" for at in range(1, count + 1)] for name in ("answer", "weight"))
    block = model.sum_block if isinstance(model, Forest) else SUM_BLOCK
    if block > dialect.max_sum_terms and (averages_shares(model) or not model.classes):
        raise RulecError(
            f"This forest adds its {count:,} trees strictly in order, and {dialect.title} takes at most "
            f"{dialect.max_sum_terms} terms in one sum. Import one with fewer trees, or export it to Python."
        )
    if not model.classes:
        if is_weighted(model):
            return [f"{ordered_sum(list(map('{} * {}'.format, answers, weights)))} / {ordered_sum(weights)}"]
        return [f"{_sum_in_blocks(answers, block, dialect)} / {count}"]
    codes = range(len(model.classes))
    if isinstance(model, Forest) and model.shares:
        pairs = list(zip(model.share_tables, answers, strict=True))
        terms = ([_share(table[:, code].tolist(), answer, dialect) for table, answer in pairs] for code in codes)
        return [f"{_sum_in_blocks(each, block, dialect)} / {count}" for each in terms]
    voters = list(zip(answers, weights if is_weighted(model) else ["1"] * count, strict=True))
    return [
        ordered_sum([f"CASE {answer} WHEN {code} THEN {weight} ELSE 0 END" for answer, weight in voters])
        for code in codes
    ]


def _share(shares: list[float], answer: str, dialect: Dialect) -> str:
    """One class's share in the row of a tree's shares that `answer` numbers."""
    if dialect.layout != "nested":
        return "\n        " + looked_up([literal(share, dialect) for share in shares], f"{answer} + 1", dialect, 8)
    arms = "".join(f"\n          WHEN {row} THEN {literal(each, dialect)}" for row, each in enumerate(shares) if each)
    return f"\n        CASE {answer}{arms} ELSE 0.0 END" if arms else "0.0"


def winner(votes: list[str], results: Sequence[str], dialect: Dialect) -> str:
    """The first WHEN that matches is the earliest class."""
    most, size = votes, dialect.max_chain
    while len(most) > 1:
        groups = (most[start : start + size] for start in range(0, len(most), size))
        most = [dialect.greatest.format(", ".join(group)) if len(group) > 1 else group[0] for group in groups]
    arms = "".join(f"\n      WHEN {each} THEN {result}" for each, result in zip(votes, results, strict=True))
    return f"CASE {most[0]}{arms}\n    END"


def ordered_sum(terms: Sequence[str], block: int = SUM_BLOCK) -> str:
    blocks = [f"({' + '.join(terms[start : start + block])})" for start in range(0, len(terms), block)]
    return (blocks[0] if len(blocks) == 1 else f"({' + '.join(blocks) or '0.0'})").replace(" + \n", " +\n")


def _sum_in_blocks(terms: Sequence[str], block: int, dialect: Dialect) -> str:
    if dialect.fold and block > SUM_BLOCK:
        return dialect.fold.format(", ".join(terms))
    return ordered_sum(terms, block)


def tree_cases(model: Forest, inputs: Mapping[str, CleanInput], dialect: Dialect) -> list[str]:
    if len(model.trees) > (most := min(dialect.max_trees, dialect.max_columns)):
        raise RulecError(f"Each tree is a column, and the limit for {dialect.title} is {most:,}. Learn fewer --trees.")
    results = [_answers(model, nodes.answer[nodes.leaves].tolist(), dialect) for nodes in model.trees]
    return list(cases(model.trees, results, model.used_inputs, inputs, dialect, 6))


def training_rows(model: Knn, dialect: Dialect) -> list[str]:
    """Each in parentheses: its number, its answer, then each input. Dates are days since 1970."""
    require_few_cells(model, dialect.max_stored_cells, dialect.title)
    if len(model.used_inputs) + 2 > dialect.max_columns:
        raise RulecError(
            f"The training rows need more than the {dialect.max_columns:,} columns that {dialect.title} allows. "
            "Leave some out with --ignore."
        )
    numbers = [str(number) for number in range(1, len(model.answers) + 1)]
    columns = [numbers, _answers(model, model.answers.tolist(), dialect)]
    for each, cells in zip(model.used_inputs, model.columns, strict=True):
        columns.append([_stored(each, cell, dialect) for cell in cells.tolist()])
    return [listed(row, "()", 10) for row in zip(*columns, strict=True)]


def distance(model: Knn, asked: Sequence[str], stored: Callable[[int], str], dialect: Dialect) -> str:
    """From the inputs `asked` to the training row whose nth column, from 1, is `stored(n)`."""
    terms, one = [], literal(1.0, dialect)
    for at, (each, factor) in enumerate(zip(model.used_inputs, model.factors.tolist(), strict=True)):
        value = dialect.days.format(asked[at]) if each.type == "date" else asked[at]
        scaled = f"({value} - {stored(at + 3)}) * {literal(factor, dialect)}"
        size = f"({scaled}) * ({scaled})" if model.distance == "euclidean" else f"abs({scaled})"
        mismatch = f"CASE WHEN {value} = {stored(at + 3)} THEN 0 ELSE {one} END"
        # An engine cannot infer the type of a column that holds only NULL.
        is_blank = (model.columns[at] != model.columns[at]).all()
        term = one if is_blank else f"coalesce({size}, {one})" if each.is_ordered else mismatch
        if dialect.layout == "chained" and not is_blank:
            # An input that is named only once may be read anew for every training row.
            term = f"CASE WHEN {asked[at]} IS NULL THEN {one} ELSE {term} END"
        terms.append(f"\n          {term}")
    return ordered_sum(terms) if terms else literal(0.0, dialect)


def _answers(model: Forest | Knn, answers: list[float], dialect: Dialect) -> list[str]:
    return [str(int(answer)) if model.classes else literal(answer, dialect) for answer in answers]


def _stored(column: Input, cell: float, dialect: Dialect) -> str:
    if cell != cell:
        return "NULL"
    if not column.is_ordered:
        return literal(column.values[int(cell)], dialect)
    return operand(cell, dialect) if dialect.doubles == "always" else literal(cell, dialect)
