"""Models with probabilities for a random file to `use`: a card, a list with counts, a tree, a forest and a booster.

They read cells as a random file does, and have as naive an evaluator.
"""

import json
import math
import random
from datetime import date
from functools import reduce

from tests.random_policies import Paper, RandomPolicy, spelled

CLASSES = ("no", "yes", "it's")
TREE_INPUTS = {"x": "number", "score": "number", "contains": "text", "t": "text", "day": "date", "ok": "boolean"}


class RandomCard(RandomPolicy):
    """`shares` are the classes that have a probability, which `evaluate` gives among the outputs."""

    versions, shares, suffix = (3, 3), CLASSES[:2], "dsl"

    def __init__(self, seed, values):
        super().__init__(seed, values, 1)

    def statements(self):
        return [self.require, self.let]

    def decide(self, name):
        self.lines.insert(1, 'predict y: one of "no", "yes"')
        if has_odds := self.draw.random() < 0.5:
            at = len(self.lines)
            self.score(name)
            self.lines[at] = f'score {name} from 600 [odds 4 of "no" at 610, doubled by 20]:'
            self.is_exact = False

        def result(_):
            label, no, yes = self.draw.choice(self.shares), self.draw.choice([0, 1, 7]), self.draw.choice([1, 2])
            facts = "" if has_odds else f' [counts {{"no": {no}, "yes": {yes}}}]'
            return spelled(label) + facts, lambda env: (label, no / yes)

        def evaluate(env):
            label, odds = chosen(env)
            odds = 4 * 2 ** ((float(env[name].value) - 610) / 20) if has_odds else odds
            return {"y": label, "no": Paper.of(odds / (1 + odds)), "yes": Paper.of(1 / (1 + odds))}

        self.lines.append("decide y:")
        chosen = self.first_match(result)
        self.steps.append(evaluate)
        self.types["y"] = "text"
        self.outputs += ["y", *self.shares]


class RandomTrees(RandomPolicy):
    """Its `text` is a model.json."""

    inputs = TREE_INPUTS
    requires, suffix = False, "json"

    def __init__(self, seed, values):
        self.values, self.draw = values, random.Random(seed)
        self.kind = self.draw.choice(["tree", "forest", "boosted"])
        self.has_vote = self.kind != "tree"
        self.shares = CLASSES[: self.draw.choice([0, 2, 3])]
        self.named = {name: self.draw.sample(["a", "ab", "%", "it's", "é", "a b"], 3) for name in ("contains", "t")}
        self.named["ok"] = [False, True]
        self.closed, self.exact = {}, ("contains", "t") if self.kind == "boosted" else ()
        self.used, self.checks, self.factors = set(self.inputs), [], []
        self.types, self.outputs = {"y": "text" if self.shares else "number"}, ["y", *self.shares]
        own, evaluate = getattr(self, self.kind)()
        self.steps = [lambda env: dict(zip(self.outputs, evaluate(env), strict=True))]
        target = {"name": "y", "task": "classification" if self.shares else "regression", "classes": self.shares}
        inputs = [
            {"name": name, "type": kind, "values": self.named.get(name, [])}
            | ({"missing": ["3", "A", "Mid", "2025-01-05"]} if name in ("x", "t", "day") else {})
            for name, kind in self.inputs.items()
        ]
        header = {"target": target, "inputs": inputs, "missing": ["7"]}
        self.text = json.dumps(
            {"rulec": 3, "kind": self.kind, "header": header, "gain_importance": [0] * len(inputs), **own}
        )

    def nodes(self, answers):
        """A tree's arrays, and a function from a row to its leaf."""
        nodes, listed = [], []

        def grow(depth):
            at = len(nodes)
            node = {"feature": -1, "left": 0, "right": 0, "threshold": None, "listed_count": 0, "missing_left": 0}
            nodes.append(node := node | {"answer": self.draw.choice(answers)})
            if not depth or (at and self.draw.random() < 0.3):
                return lambda env: at
            node |= {"feature": self.draw.randrange(len(self.inputs)), "missing_left": self.draw.randrange(2)}
            name, kind = [*self.inputs.items()][node["feature"]]
            if name in self.named:
                some = self.draw.sample(self.named[name], len(self.named[name]) - 1)
                node["listed_count"] = len(some)
                listed.extend(map(self.named[name].index, some))
            else:
                cut = self.draw.choice(self.values[kind])
                node["threshold"] = (cut - date(1970, 1, 1)).days if kind == "date" else cut

            def goes_left(cell):
                if cell is None:
                    return node["missing_left"]
                return cell in some if name in self.named else (cell if kind == "date" else float(cell.value)) <= cut

            node["left"], left = len(nodes), grow(depth - 1)
            node["right"], right = len(nodes), grow(depth - 1)
            return lambda env: (left if goes_left(env[name]) else right)(env)

        leaf = grow(self.draw.randint(1, 3))
        return {key: [node[key] for node in nodes] for key in nodes[0]} | {"listed": listed}, leaf

    def trees(self, count, answers):
        """Their arrays, and a function from a row to each one's answer."""
        trees = [self.nodes(answers) for _ in range(count)]
        return [own for own, _ in trees], lambda env: [own["answer"][leaf(env)] for own, leaf in trees]

    @property
    def answers(self):
        return range(len(self.shares)) or (0.1, 0.2, -0.3, 2.675, 1000.0)

    def tree(self):
        nodes, leaf = self.nodes(self.answers)
        counts, size = [self.draw.choices([1, 2, 7], k=len(self.shares)) for _ in nodes["answer"]], len(nodes["answer"])

        def evaluate(env):
            answer, own = nodes["answer"][leaf(env)], counts[leaf(env)]
            return [self.shares[answer] if own else Paper.of(answer), *(Paper.of(each / sum(own)) for each in own)]

        facts = {"joined": [0] * size, "score": [0] * size, "rows": [1] * size, "rmse": [], "criterion": "gain"}
        return {"nodes": nodes, "counts": [each for own in counts for each in own], **facts}, evaluate

    def forest(self):
        trees, answers = self.trees(count := self.draw.randint(1, 4), self.answers)

        def evaluate(env):
            if not (votes := [answers(env).count(at) for at in range(len(self.shares))]):
                return [Paper.of(sum_of(answers(env)) / count)]
            return [self.shares[votes.index(max(votes))], *(Paper.of(each / count) for each in votes)]

        return {"trees": trees, "permutation_importance": []}, evaluate

    def boosted(self):
        margins = 3 if len(self.shares) == 3 else 1
        link = "softmax" if margins > 1 else "logistic" if self.shares else "identity"
        trees, answers = self.trees(margins * self.draw.randint(1, 2), (0.1, 0.2, -0.3, 1.5, 0.0))
        self.is_exact = not self.shares

        def evaluate(env):
            sums = [sum_of(answers(env)[at::margins]) for at in range(margins)]
            if not self.shares:
                return [Paper.of(sums[0])]
            sums = sums if margins > 1 else [0, *sums]
            total = sum(map(math.exp, sums))
            return [self.shares[sums.index(max(sums))], *(Paper.of(math.exp(each) / total) for each in sums)]

        return {"trees": trees, "origin": "a test", "link": link, "margins": margins}, evaluate


def sum_of(numbers):
    """In doubles and in order, as trees are added."""
    return reduce(float.__add__, numbers)
