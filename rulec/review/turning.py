"""For each edit, a made-up case that the old and the new policy decide differently because of it.

Cases come from the files' tests and from the solver, and never from a table.
"""

import random
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import chain, islice
from typing import Any, NamedTuple

from rulec.analysis.differences import outputs_differ
from rulec.analysis.prover import Prover
from rulec.analysis.solver import BUDGET, Solver
from rulec.analysis.space import Box, BoxedList, Row, SolverList, Space, Undecided, solver_columns
from rulec.analysis.witnesses import Pair, Witness, Witnesses
from rulec.backends.python.row_function import decider_of
from rulec.ir.policy import Example, Policy, ValueList
from rulec.ir.program import programs_in
from rulec.ir.rules import Branch, columns_tested
from rulec.ir.schema import Input, literal_type, type_of
from rulec.ir.steps import (
    Collect,
    Decision,
    Factor,
    Let,
    Listing,
    Requirement,
    Score,
    Use,
    columns_written,
    listings_of,
    names_read,
)
from rulec.limits import MAX_REASONS
from rulec.lowering import lower
from rulec.report.markup import shown
from rulec.review.edits import Edit, Rule, undone
from rulec.review.trial import middling_case

# Rows that are run for one edit and, times the policies' size, for all. Counting these gives the same page every time.
_TRIES, _EFFORT = 2500, 60_000_000
_LEAST_SIZE, _EDITS_A_BUDGET = 2000, 4
# Conditions that may be compiled in all, to run the new policy without each edit.
_MOST_UNDONE = 60_000
# Among a row's answers, its problem. No name is empty.
_REFUSED = ""
_MOST_TESTS = 8
# How well a case shows an edit: not at all, by the score's reasons or a chance, by an output, or by the main one.
_NOT, _ASIDE, _OUTPUT, _MAIN = range(4)


class Turn(NamedTuple):
    row: Row
    # The test whose values it has, where it needs no others.
    like: Example | None
    # Each answer that turns on the edit, as it was and as it is.
    answers: list[tuple[str, Any, Any]]
    # Why the row gets no decision, before and now.
    problems: tuple[str | None, str | None]


class _Region(NamedTuple):
    """The rows that an edited rule decides in one file, and would not decide so as the other file has it."""

    space: Space
    box: Box
    others: Sequence[Box]
    found: Box

    def holds(self, values: Mapping[str, Any]) -> bool:
        point = self.space.point_of(values)
        return not point & ~self.box and all(point & ~other for other in self.others)


def turning_cases(old: Policy, new: Policy, edits: Sequence[Edit]) -> dict[Edit, Turn]:
    edits = [each for each in edits if can_turn(each)]
    types = {each.name: literal_type(each.type) for each in old.used_inputs}
    if not edits or any(types.get(each.name, kind := literal_type(each.type)) != kind for each in new.used_inputs):
        # No one value could stand in a row for both types.
        return {}
    # In one list the solver alone knows which edit a difference is due to.
    search = _Search(old, new, not new.is_one_list and len(edits) * new.size <= _MOST_UNDONE)
    tries = min(_TRIES, max(_EFFORT // max(old.size + new.size, _LEAST_SIZE) // len(edits), 6))
    turns, private = ((edit, search.turn(edit, tries)) for edit in edits), _neighbours_texts(old, new)
    return {edit: turn for edit, turn in turns if turn and not _quotes(turn.row, private)}


def _neighbours_texts(*policies: Policy) -> set[str]:
    """Those that only a used neighbours model lists. They are cells of its rows."""
    used = (each for policy in policies for each in programs_in(lower(policy)) if each.kind == "knn")
    listed = {value for each in used for column in each.inputs for value in column.values}
    given = (value for policy in policies for test in policy.tests for _, value in test.given)
    return {str(each).casefold() for each in listed.difference(given)}


def _quotes(row: Row, texts: set[str]) -> bool:
    """The search also tries texts in another case, and with letters added."""
    return any(text in cell.casefold() for cell in row.values() if isinstance(cell, str) for text in texts)


def can_turn(edit: Edit) -> bool:
    if edit.subject is None:
        return edit.changes[0]["name"] == "missing"
    subject = edit.subject
    if not (edit.old and edit.new) and (
        isinstance(subject, ValueList) or (isinstance(subject, Let) and not subject.is_output)
    ):
        # It does nothing but through the rules that name it, and those have changed too.
        return False
    return not isinstance(edit.subject, Example) and edit.kinds != ["renamed"]


class _Version:
    """A policy, ready to run the rows of another too."""

    def __init__(self, policy: Policy, *others: Policy) -> None:
        self.policy, self.witnesses = policy, Witnesses(policy, *others)
        self._decide = decider_of(policy) if any(isinstance(each, Score) for each in policy.steps) else None
        self._branches = {each.name: each for each in policy.main_list.branches} if policy.main_list else {}

    def answers(self, witness: Witness) -> dict[str, Any]:
        """The outputs, the chance that the policy ranks by, and the reasons; or else the problem."""
        policy, chance = self.policy, None
        if witness.problem:
            return {_REFUSED: witness.problem}
        answers = {name: witness.values[name] for name in (*filter(None, [policy.main]), *policy.outputs)}
        if (score := policy.scorecard) and score.odds:
            chance = score.odds.probability(policy.positive, witness.values[score.name])
        elif policy.main_list:
            chance = policy.risk(self._branches[witness.rules[policy.main_list.name]].outcome)
        if chance is not None and policy.positive is not None:
            answers.setdefault(f"chance of {shown(policy.positive)}", f"{100 * chance:.4g}%")
        if self._decide:
            count = min(len(policy.listings), MAX_REASONS)
            answers.setdefault("reasons", list(filter(None, [*self._decide(witness.row, count).values()][-count:])))
        return answers


class _Search:
    def __init__(self, old: Policy, new: Policy, undoes: bool) -> None:
        self._policies, self._versions = (old, new), (_Version(old, new), _Version(new, old))
        self._witnesses = self._versions[1].witnesses
        self._inputs = {each.name: each for policy in (old, new) for each in policy.used_inputs}
        self._draw, self._lists = random.Random(0), dict[object, tuple[Solver, BoxedList, BoxedList]]()
        self._tests: list[Any] = [dict(test.given) for policy in (new, old) for test in policy.tests]
        self._tests.append(middling_case(new) | dict(self._witnesses.usual))
        self._decisive, self._undoes = (
            {name for each in (old, new) for name in _behind(each, {each.main or ""})},
            undoes,
        )

    def turn(self, edit: Edit, tries: int) -> Turn | None:
        if (regions := self._regions(edit)) == []:
            return None
        without = undone(edit, *self._policies) if self._undoes else None
        control = _Version(without, *self._policies) if without else None
        enough = _MAIN if self._can_reach_main(edit) else _OUTPUT

        def grade(pair: Pair) -> tuple[int, bool]:
            how, is_alone = self._grade(pair, control) if self._is_behind(edit, pair, regions) else (_NOT, False)
            return min(how, enough), is_alone

        best, reached, promising = None, (_NOT, False), list[Row]()
        solved = self._solved(without, enough, tries) if without else ()
        for pair in chain(islice(self._candidates(edit, regions or (), promising), tries), solved):
            if (own := grade(pair)) > reached:
                best, reached = pair, own
            if reached == (enough, True):
                break
            promising += [pair.now.row] if own[0] > _NOT else []
        if best is None:
            return None
        best = self._run(self._witnesses.plainest(best.now.row, lambda row: grade(self._run(row)) >= reached, tries))
        was, now = (version.answers(each) for version, each in zip(self._versions, best, strict=True))
        answers = [(name, was.get(name), now.get(name)) for name in self._effects(best, control)[0] if name != _REFUSED]
        return Turn(best.now.row, self._witnesses.ordinary, answers, (best.was.problem, best.now.problem))

    def _run(self, row: Mapping[str, Any]) -> Pair:
        return Pair(*(each.witnesses.run(row) for each in self._versions))

    def _candidates(self, edit: Edit, regions: Sequence[_Region], promising: Sequence[Row]) -> Iterator[Pair]:
        """Without end. Once there are `promising` rows, on which the edit does something, most start from those."""
        pins = [self._own(each.space.row(each.found)) for each in regions] or [*self._pins(edit)] or [{}]
        yield from (self._run(test | pin) for test in self._tests[:_MOST_TESTS] for pin in pins[:20])
        yield from (self._run(self._own(each.space.row(each.found, whole=True))) for each in regions)
        varied = [each for version in self._versions for each in version.witnesses.varied]
        rows, draw = [each.row for each in varied if not each.problem] or [each.row for each in varied], self._draw
        read = self._inputs_read(edit)
        while True:
            pin, (first, second) = draw.choice(pins), draw.choices(rows, k=2)
            start = draw.choice(promising) if promising and draw.random() < 0.8 else None
            pin = {name: start[name] for name in read} if start and read else pin
            first = start if start and draw.random() < 0.5 else first | pin
            if draw.random() < (0.7 if promising else 0.4):
                names = draw.sample([*self._inputs], min(draw.choice((1, 1, 2, 3)), len(self._inputs)))
                second = first | {name: self._witnesses.value(name) for name in names}
            mark = partial(self._mark, edit=edit, by_main=draw.random() < 0.5)
            yield from self._witnesses.toward_border([self._run(first), self._run(second | pin)], self._run, mark)

    def _solved(self, before: Policy, enough: int, tries: int) -> Iterator[Pair]:
        """Z3's rows, which may lie where chance would never look."""
        new = self._policies[1]
        prover = Prover((before, new), BUDGET * tries // _TRIES // _EDITS_A_BUDGET)
        for names in [[new.main or ""], new.outputs] if enough == _MAIN else [new.outputs]:
            yield from map(self._run, prover.rows(partial(outputs_differ, names=names), self._witnesses.usual))

    def _inputs_read(self, edit: Edit) -> list[str]:
        """While these stay as they are, the edit does the same, whatever becomes of the other inputs."""
        subject = edit.subject
        if isinstance(subject, Rule):
            names = columns_tested(subject.listing.branches)
        else:
            names = {subject.name} if isinstance(subject, Let | Input) else set()
        behind = {name for policy in self._policies for name in _behind(policy, names)}
        return [name for name in self._inputs if name in behind]

    def _own(self, row: Row) -> Row:
        return {name: value for name, value in row.items() if name in self._inputs}

    def _pins(self, edit: Edit) -> Iterator[Row]:
        """The values that only one side of an edit lists."""
        was, now = (set(each.values) if isinstance(each, ValueList | Input) else set() for each in (edit.old, edit.new))
        for value in sorted(was ^ now, key=repr)[:20]:
            for name in (name for name, each in self._inputs.items() if literal_type(each.type) == type_of(value)):
                yield {name: value}

    def _mark(self, pair: Pair, edit: Edit, by_main: bool) -> object:
        subject, main = edit.subject, self._policies[1].main
        if isinstance(subject, Rule) and not by_main:
            return [each.rules.get(subject.within) for each in pair]
        return pair.now.problem, pair.now.values.get(main or "") if by_main else pair.now.rules

    def _grade(self, pair: Pair, control: _Version | None) -> tuple[int, bool]:
        """How well the row shows the edit, and whether no other edit has a part in what it shows."""
        names, is_alone = self._effects(pair, control)
        if not names:
            return _NOT, False
        if _REFUSED in names or any(each.main in names for each in self._policies):
            return _MAIN, is_alone
        return _OUTPUT if any(name in each.outputs for each in self._policies for name in names) else _ASIDE, is_alone

    def _effects(self, pair: Pair, control: _Version | None) -> tuple[list[str], bool]:
        """The answers that turn on the edit, and whether on it alone.

        `control` is the new policy without the edit. What it answers as the new one does is another edit's work.
        """
        was, now = (version.answers(each) for version, each in zip(self._versions, pair, strict=True))
        if not (names := _differing(was, now)) or (pair.was.problem and pair.now.problem):
            return [], False
        without = control.answers(control.witnesses.run(pair.now.row)) if control else was
        names = [name for name in names if without.get(name) != now.get(name)]
        return names, all(without.get(name) == was.get(name) for name in names)

    def _is_behind(self, edit: Edit, pair: Pair, regions: Sequence[_Region] | None) -> bool:
        """Whether the edit touches the row at all."""
        subject, (was, now) = edit.subject, pair
        if isinstance(subject, Requirement):
            return subject.name in (was.problem, now.problem)
        if isinstance(subject, Input) or subject is None:
            names = [subject.name] if subject else was.values.keys() & now.values.keys() & self._inputs.keys()
            return any(was.values.get(name) != now.values.get(name) for name in names)
        if isinstance(subject, ValueList):
            listed = [set(each.values) if isinstance(each, ValueList) else set() for each in (edit.old, edit.new)]
            return any(value in listed[0] ^ listed[1] for value in now.values.values() if not isinstance(value, list))
        if isinstance(subject, Rule | Factor) and (was.problem or now.problem):
            return False
        if isinstance(subject, Rule):
            sides = (
                (each, rule) for each, rule in zip(pair, (edit.old, edit.new), strict=True) if isinstance(rule, Rule)
            )
            held = any(rule.branch.name in each.held(rule.within) for each, rule in sides)
            return held and (regions is None or any(each.holds(pair.values) for each in regions))
        if isinstance(subject, Factor | Use):
            return True
        names = [each.name for each in columns_written(subject)] if not isinstance(subject, Example) else []
        return any(was.values.get(name) != now.values.get(name) for name in names or [subject.name])

    def _can_reach_main(self, edit: Edit) -> bool:
        subject = edit.subject
        if isinstance(subject, Rule):
            return subject.within in self._decisive
        return not isinstance(subject, Let | Decision | Score | Collect) or subject.name in self._decisive

    def _regions(self, edit: Edit) -> list[_Region] | None:
        """None where the solver cannot say."""
        with suppress(Undecided):
            if isinstance(edit.subject, Requirement):
                sides = [
                    (Branch(each.name, each.precondition, (None,)),) if isinstance(each, Requirement) else ()
                    for each in (edit.old, edit.new)
                ]
                return self._rule_regions(self._boxed(edit, sides), [0, 0], is_moved=True) or None
            if isinstance(rule := edit.subject, Rule) and (lists := self._lists_of(edit, rule)):
                places = [each.at if isinstance(each, Rule) else None for each in (edit.old, edit.new)]
                if isinstance(rule.listing, Collect):
                    if not rule.branch.precondition:
                        return None
                    alone = [
                        () if at is None else each.branches[at : at + 1] for each, at in zip(lists, places, strict=True)
                    ]
                    return self._rule_regions(self._boxed(edit, alone), [0, 0], is_moved=True)
                boxed = self._boxed(rule.within, [each.branches for each in lists])
                return self._rule_regions(boxed, places, "moved" in edit.kinds)
        return None

    def _lists_of(self, edit: Edit, rule: Rule) -> list[Listing] | None:
        sides = zip((edit.old, edit.new), self._policies, strict=True)
        lists = [each.listing if isinstance(each, Rule) else policy.listings.get(rule.within) for each, policy in sides]
        return None if None in lists else [each for each in lists if each]

    def _boxed(self, key: object, sides: Sequence[Sequence[Branch]]) -> tuple[Solver, BoxedList, BoxedList]:
        if key not in self._lists:
            lists = []
            for branches, policy in zip(sides, self._policies, strict=True):
                own = SolverList.of(branches, solver_columns(policy.header, policy.columns), risk=policy.risk)
                # The reason that a line gives is part of its answer.
                because = [each.because or "" for each in branches] + [""]
                lists.append(replace(own, labels=tuple(map(str.__add__, own.labels, because))))
            space = Space(lists)
            self._lists[key] = Solver(space), BoxedList(space, lists[0]), BoxedList(space, lists[1])
        return self._lists[key]

    def _rule_regions(
        self, boxed: tuple[Solver, BoxedList, BoxedList], places: Sequence[int | None], is_moved: bool
    ) -> list[_Region]:
        solver, *lists = boxed
        solver.next_question()
        regions = []
        for side in (1, 0):
            own, other = lists[side], lists[1 - side]
            earlier = [arm.box for arm in own.arms if arm.rule < (places[side] or 0)]
            for arm in (arm for arm in own.arms if arm.rule == places[side]):
                kept = (each for each in other.arms if each.rule == places[1 - side] and not is_moved)
                others = earlier + [each.box for each in kept if (each.label, each.risk) == (arm.label, arm.risk)]
                if found := solver.find_disagreement(arm.box, arm.label, others, other.arms, arm.risk):
                    regions.append(_Region(solver.space, arm.box, solver.overlapping(arm.box, others), found))
        return regions


def _differing(was: Mapping[str, Any], now: Mapping[str, Any]) -> list[str]:
    return [name for name in {**now, **was} if was.get(name) != now.get(name)]


def _behind(policy: Policy, names: set[str]) -> set[str]:
    """With all the names on which these depend."""
    for step in reversed(policy.steps):
        if any(column.name in names for column in columns_written(step)):
            names = names.union(names_read(step), listings_of(step))
    return names
