"""The text of grammar/rules.json: what Lark makes of the grammar. `python -m tests.expected` rewrites the file."""

import json
import re

from lark import Lark
from lark.common import ParserConf
from lark.parsers.lalr_analysis import LALR_Analyzer, Shift

from tests.samples import ROOT


def table_text():
    grammar = Lark((ROOT / "grammar" / "rules.lark").read_text(encoding="utf-8"), parser="lalr")
    analyzer = LALR_Analyzer(ParserConf(grammar.rules, {}, ["start"]), strict=True)
    analyzer.compute_lalr()
    table, rules = analyzer.parse_table, sorted(grammar.rules, key=str)
    # Lark numbers states differently on each run, so they are numbered again in the order in which they are met.
    order, states = [table.start_states["start"]], []
    for state in order:
        moves = {}
        for symbol, (action, argument) in sorted(table.states[state].items()):
            if action is Shift and argument not in order:
                order.append(argument)
            moves[symbol] = order.index(argument) if action is Shift else ~rules.index(argument)
        states.append(moves)
    keywords, patterns = {}, {}
    for terminal in sorted(grammar.terminals, key=lambda each: (-each.priority, each.name)):
        if words := re.findall(r"\(\?i:(\w+)\)", pattern := terminal.pattern.to_regexp()):
            keywords |= dict.fromkeys(sorted(words), terminal.name)
        elif terminal.name != "SPACE":
            patterns[terminal.name] = pattern
    parts = {"keywords": keywords, "patterns": patterns, "rules": [_rule(each) for each in rules]}
    lines = [f"{json.dumps(name)}: {json.dumps(part)}" for name, part in parts.items()]
    lines.append('"states": [\n' + ",\n".join(json.dumps(each, separators=(",", ":")) for each in states) + "]")
    return "{" + ",\n".join(lines) + "}\n"


def _rule(rule):
    passes_through = rule.options.expand1 and len(rule.expansion) == 1 and not rule.alias
    return [rule.origin.name, len(rule.expansion), None if passes_through else rule.alias or rule.origin.name]
