"""What 30 rules from shallow trees still catch on unseen rows, once their alerts are halved. Five folds.

`dropping` and `adding` choose among the rules greedily. So does PayPal's Iguanas, which needs `pip install iguanas`.
"""

import argparse
import json
import time
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.tree import DecisionTreeClassifier

import rulec

FOLDS, RULES, DEPTH = 5, 30, 3
HEADINGS = ("alerts", "caught", "at half", "precision", "rules", "conditions", "reworded", "seconds")
Mask = NDArray[np.bool_]
# A column, an operator and a value.
Rule = tuple[tuple[str, str, float | str], ...]


def risky_leaves(table: pd.DataFrame, bad: Mask, seed: int) -> Iterator[Rule]:
    """The two riskiest leaves of a tree on a sample of the rows and columns."""
    texts = table.select_dtypes(exclude="number")
    tests = {(name, value): table[name] == value for name in texts for value in texts[name].dropna().unique()}
    tests |= {(name, None): table[name].fillna(table[name].median()) for name in table if name not in texts}
    rows = np.random.default_rng(seed).random(len(table)) < 0.5
    grower = DecisionTreeClassifier(max_depth=DEPTH, min_samples_leaf=0.005, max_features=0.3, random_state=seed)
    tree, names = grower.fit(np.column_stack(list(tests.values()))[rows], bad[rows]).tree_, list(tests)

    def leaves(node: int, path: Rule) -> Iterator[tuple[float, Rule]]:
        if tree.children_left[node] < 0:
            yield tree.value[node, 0, 1], path
            return
        (name, value), cut = names[tree.feature[node]], float(f"{tree.threshold[node]:.4g}")
        low, high = (
            ((name, "<=", cut), (name, ">", cut)) if value is None else ((name, "!=", value), (name, "=", value))
        )
        yield from leaves(tree.children_left[node], (*path, low))
        yield from leaves(tree.children_right[node], (*path, high))

    found = sorted(leaves(0, ()), key=lambda leaf: -leaf[0])[:2]
    return (rule for rate, rule in found if rate > 1.5 * bad.mean())


def team_rules(table: pd.DataFrame, bad: Mask) -> list[Rule]:
    rules: dict[frozenset[object], Rule] = {}
    for seed in range(20 * RULES):
        rules |= {frozenset(rule): rule for rule in risky_leaves(table, bad, seed)}
        if len(rules) >= RULES:
            break
    return list(rules.values())[:RULES]


def rule_file(rules: list[Rule], table: pd.DataFrame) -> rulec.Model:
    numbers = table.select_dtypes("number")
    inputs = [f"input `{name}`: {'number' if name in numbers else 'text'}" for name in table]
    tests = (" and ".join(f"`{name}` {sign} {json.dumps(value)}" for name, sign, value in rule) for rule in rules)
    lines = [f"if {test} then true" for test in tests]
    return rulec.loads("\n".join(["rulec 3", "predict is_bad: one of false, true", *inputs, *lines, "otherwise false"]))


def hits(rules: list[Rule], table: pd.DataFrame) -> Mask:
    return np.array([rule_file([rule], table).predict(table) for rule in rules], np.bool_)


def refitted(rules: list[Rule], table: pd.DataFrame, bad: Mask, rate: float) -> rulec.Model:
    return rule_file(rules, table).refit(table.assign(is_bad=bad), alert_rate=rate, positive=True)


def dropping(rules: list[Rule], table: pd.DataFrame, bad: Mask, rate: float) -> rulec.Model:
    """Drops the rule that loses the fewest bad rows for each alert that it saves, until the rest fit."""
    met, left = hits(rules, table), list(range(len(rules)))
    while met[left].any(axis=0).mean() > rate:
        only = met[left] & (met[left].sum(axis=0) == 1)
        # A rule with no rows of its own is judged by all that it hits.
        left.pop(
            int(np.argmin([bad[own if own.any() else met[at]].mean() for at, own in zip(left, only, strict=True)]))
        )
    return rule_file([rules[at] for at in left], table)


def adding(rules: list[Rule], table: pd.DataFrame, bad: Mask, rate: float) -> rulec.Model:
    """From none, adds the rule whose new alerts are the most precise, while any fits."""
    met, chosen = hits(rules, table), list[int]()
    while True:
        new = met & ~(flagged := met[chosen].any(axis=0))
        fitting = [at for at, own in enumerate(new) if own.any() and (flagged | own).mean() <= rate]
        if not fitting:
            return rule_file([rules[at] for at in sorted(chosen)], table)
        chosen.append(max(fitting, key=lambda at: bad[new[at]].mean()))


def iguanas(rules: list[Rule], table: pd.DataFrame, bad: Mask, rate: float) -> rulec.Model:
    import polars as pl
    from iguanas.rule_combination import combine_rules_budgeted

    met = pl.DataFrame({str(at): own for at, own in enumerate(hits(rules, table))})
    names = "".join(combine_rules_budgeted(met, pl.Series(bad), rate, max_rules=len(rules)).columns)
    return rule_file([rules[at] for at in sorted(int(each.strip("( )")) for each in names.split("|") if each)], table)


METHODS: dict[str, Callable[[list[Rule], pd.DataFrame, Mask, float], rulec.Model]] = {
    "refit": refitted,
    "dropping": dropping,
    "adding": adding,
    "Iguanas": iguanas,
}


def scored(table: pd.DataFrame, bad: Mask, fold: int, methods: list[str]) -> Iterator[list[float]]:
    """Alerts and catch are shares of the untuned rules'. `at half` is the catch with any alerts past half cut off."""
    test = np.arange(len(table)) % FOLDS == fold
    rules = team_rules(table[~test], bad[~test])
    old = rule_file(rules, table)
    before, rate = old.predict(table[test]).astype(bool), old.predict(table[~test]).mean() / 2
    for method in methods:
        start = time.perf_counter()
        new = METHODS[method](rules, table[~test], bad[~test], rate)
        seconds, after = time.perf_counter() - start, new.predict(table[test]).astype(bool)
        alerts, caught = after.sum() / before.sum(), bad[test][after].sum() / bad[test][before].sum()
        reworded = sum(each["change"] == "changed" for each in old.diff(new, table[test])["changes"])
        shares = alerts, caught, caught / max(2 * alerts, 1), bad[test][after].sum() / max(after.sum(), 1)
        yield [*shares, new.rule_count, new.condition_count, reworded, seconds]


def show(name: str, method: str, figures: NDArray[np.float64]) -> None:
    print(f"{name:16}{method:10}" + "".join(f"{each:11.3g}" for each in figures), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", type=Path, nargs="+", help="CSV tables, each with its target last")
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=list(METHODS))
    parser.add_argument("--folds", type=int, default=FOLDS, help="how many of the five to run")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    results = []
    print(" " * 26 + "".join(f"{heading:>11}" for heading in HEADINGS))
    for path in arguments.tables:
        table = pd.read_csv(path, keep_default_na=False, na_values=[""])
        labels = table.pop(table.columns[-1])
        bad = (labels == labels.value_counts().idxmin()).to_numpy()
        results.append(
            np.mean([list(scored(table, bad, at, arguments.methods)) for at in range(arguments.folds)], axis=0)
        )
        for method, figures in zip(arguments.methods, results[-1], strict=True):
            show(path.name.split(".")[0], method, figures)
    for method, figures in zip(arguments.methods, np.mean(results, axis=0), strict=True):
        show("mean", method, figures)


if __name__ == "__main__":
    main()
