from itertools import product

from hypothesis import given
from hypothesis import strategies as st

from rulec.dsl.parser import parse_rules
from rulec.dsl.printer import print_rules
from rulec.ir.conditions import Bound, Interval, Membership, Presence
from tests.engine.naive import holds, truth

ONE, THREE = Bound(value=1.0, inclusive=False), Bound(value=3.0, inclusive=True)
TESTS = {
    "x > 1": Interval(column="x", low=ONE),
    "1 < x <= 3": Interval(column="x", low=ONE, high=THREE),
    "3 >= y": Interval(column="y", high=THREE),
    "y not in (1, 2)": Membership(column="y", values=(1.0, 2.0), negated=True),
    "x = 2": Membership(column="x", values=(2.0,)),
    "x is missing": Presence(column="x", missing=True),
    "y is missing": Presence(column="y", missing=True),
    "y is not missing": Presence(column="y", missing=False),
}
# In Kleene's logic unknown lies between false and true: `and` is the least, and `or` the greatest.
RANKS = {False: 0, None: 0.5, True: 1}
trees = st.recursive(
    st.sampled_from(list(TESTS)),
    lambda inner: st.tuples(st.just("not"), inner) | st.tuples(st.sampled_from(["and", "or"]), inner, inner),
    max_leaves=8,
)


def spelled(tree):
    if isinstance(tree, str):
        return tree
    return f"not {spelled(tree[1])}" if tree[0] == "not" else f"({spelled(tree[1])} {tree[0]} {spelled(tree[2])})"


def rank(tree, row):
    if isinstance(tree, str):
        return RANKS[truth(TESTS[tree], row[TESTS[tree].column])]
    ranks = [rank(operand, row) for operand in tree[1:]]
    return {"not": 1 - ranks[0], "and": min(ranks), "or": max(ranks)}[tree[0]]


@given(trees)
def test_dnf_holds_where_three_valued_logic_is_true(tree):
    for variant in (tree, ("not", tree), ("not", ("or", tree, "x is missing"))):
        model = parse_rules(f"if {spelled(variant)} then 1 otherwise 0")
        for x, y in product([None, 0, 1, 2, 3, 4], repeat=2):
            row = {"x": x, "y": y}
            assert holds(model.rules[0].precondition, row) == (rank(variant, row) == 1), row
        text = print_rules(model)
        assert parse_rules(text) == model
        assert print_rules(parse_rules(text)) == text
