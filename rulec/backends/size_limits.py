"""Refuses a model that is too large for a target, and names what shrinks it."""

from rulec.errors import RulecError
from rulec.ir.program import Descend, Nearest


def require_few_leaves(descend: Descend, most: int, target: str) -> None:
    trees = descend.trees
    if (leaves := descend.leaf_count) > most:
        fewer = ", or fewer --trees" if len(trees) > 1 else ""
        # An imported model has none of those flags.
        distil = " Or distil it with `rulec rules MODEL DATA`." if len(trees) > 1 else ""
        raise RulecError(
            f"The model has {leaves:,} leaves, and the limit for {target} is {most:,}. "
            f"Learn it with a higher --min-leaf or a lower --max-depth{fewer}.{distil}"
        )


def require_few_cells(nearest: Nearest, most: int, target: str) -> None:
    if (cells := nearest.columns.size + len(nearest.answers)) > most:
        raise RulecError(
            f"The model stores {cells:,} cells, and the limit for {target} is {most:,}. Learn it from fewer rows, "
            "leave columns out with --ignore, or distil it with `rulec rules MODEL DATA`."
        )
