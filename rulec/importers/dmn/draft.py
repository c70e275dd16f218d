"""The rule file as it is being written: its names, its inputs and its statements."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import islice

from rulec.dsl.errors import brief
from rulec.dsl.formatting import LANGUAGE_VERSION, format_formula, format_name
from rulec.dsl.literals import TYPE_WORDS
from rulec.errors import RulecError, quoted
from rulec.importers.dmn.logic import FALSE, NULL, TRUE, all_of, any_of, fails, holds, is_operation
from rulec.importers.dmn.statements import Listing, commented, input_text, listing_text, path_text, test_text
from rulec.importers.dmn.values import Item, Items, Record, Target, Temporal, Term, Untyped, described, refusal
from rulec.ir.formulas import Constant, Formula, Operation, Reference, alternatives, names_in, parts_of, type_of_formula
from rulec.ir.schema import ColumnType, Input, Path
from rulec.limits import MAX_DMN_EXPRESSION, MAX_DMN_STEPS
from rulec.tables.sheets import Cell


class _Names:
    def __init__(self, taken: Iterable[str]) -> None:
        self._taken, self._uses = set(taken), Counter[str]()

    def free(self, wanted: str) -> str:
        name = wanted
        while name in self._taken:
            self._uses[wanted] += 1
            name = f"{wanted}_{self._uses[wanted] + 1}"
        self._taken.add(name)
        return name


class Draft:
    def __init__(self, names: Iterable[str], inferred: dict[Path, ColumnType]) -> None:
        """`names` are kept free. `inferred` has the types that uses have told, and gains more."""
        self.inputs: dict[str, Input] = {}
        self.statements: list[Cell | Listing] = []
        # Of an input's allowed values, which count only if something reads it.
        self.input_checks: dict[str, list[Cell]] = {}
        # Where in the DMN file the work is, and the comments that wait for the next statement.
        self.place: list[str] = []
        self.comments: tuple[str, ...] = ()
        # The rows on which FEEL would come to this place.
        self.reached: Formula = TRUE
        self._inferred = inferred
        self._names, self._requirement_names = _Names([*names, *(path[0] for path in inferred)]), _Names(())
        self._columns: dict[str, Input] = {}
        self._values: dict[str, list[Formula]] = {}
        self._defined: dict[Path, Term] = {}
        self._required: set[Formula] = set()
        self._formulas: list[Formula] = []
        self.steps = 0

    @contextmanager
    def at(self, place: str) -> Iterator[None]:
        """An error leaves the place as it is, for its message."""
        self.place.append(place)
        yield
        self.place.pop()

    @contextmanager
    def only_if(self, test: Formula) -> Iterator[None]:
        before, self.reached = self.reached, all_of([self.reached, test])
        try:
            yield
        finally:
            self.reached = before

    def spend(self, term: Term | None = None) -> None:
        """Calls and types can double a model's size at each level, so all work is counted."""
        size = sum(1 for _ in islice(parts_of(term), MAX_DMN_EXPRESSION + 1)) if isinstance(term, Formula) else 1
        self.steps += size
        if size > MAX_DMN_EXPRESSION:
            raise RulecError(f"Written out, this expression passes the limit of {MAX_DMN_EXPRESSION:,} parts.")
        if self.steps > MAX_DMN_STEPS:
            raise RulecError(f"Written out, the model passes the limit of {MAX_DMN_STEPS:,} steps of work.")

    def fresh(self, name: str) -> Target:
        return Target((self._names.free(name),), is_output=False)

    def declare(self, path: Path, kind: ColumnType) -> Reference:
        name = ".".join(path)
        self.inputs.setdefault(name, Input(name=name, type=kind, path=path))
        return self._column(path, kind)

    def close(self, name: str, values: Sequence[Constant]) -> None:
        listed = tuple(dict.fromkeys(each.value for each in values))
        self.inputs[name] = self.inputs[name].model_copy(update={"values": listed})
        self._values[name] = [*values, NULL]

    def _column(self, path: Path, kind: ColumnType) -> Reference:
        name = ".".join(path)
        self._columns[name] = Input(name=name, type=kind)
        return _reference(path)

    def kind(self, term: Term) -> ColumnType | None:
        """None unless it is one value of a known type."""
        if isinstance(term, Untyped):
            return self._inferred.get(term.path)
        if not isinstance(term, Formula):
            return None
        return next((type_of_formula(each, self._columns) for each in alternatives(term) if each != NULL), None)

    def formula(self, term: Term, wanted: ColumnType | None = None) -> Formula:
        if isinstance(term, Untyped):
            if (kind := self.kind(term) or wanted) is None:
                raise RulecError(f"Nothing tells the type of the input {quoted('.'.join(term.path))}. Give it one.")
            term = self.declare(term.path, self._inferred.setdefault(term.path, kind))
        if not isinstance(term, Formula):
            raise refusal(described(term))
        if wanted and (kind := self.kind(term)) and kind != wanted:
            raise RulecError(f"Expected {TYPE_WORDS[wanted]}, but {brief(format_formula(term))} is {TYPE_WORDS[kind]}.")
        return term

    def possible(self, formula: Formula) -> list[Formula]:
        """The values of which it takes one, as far as they are known."""
        known = (
            self._values.get(each.name, [each]) if isinstance(each, Reference) else [each]
            for each in alternatives(formula)
        )
        return list(dict.fromkeys(each for values in known for each in values))

    def shared(self, term: Term, name: str) -> Term:
        """With a name, if it is too long to repeat."""
        is_long = isinstance(term, Operation) and any(isinstance(each, Operation) for each in term.operands)
        return self.define(self.fresh(name), term) if is_long else term

    def define(self, target: Target, term: Term) -> Term:
        """Writes it under that name, and gives what later statements use for it."""
        self.spend()
        if self._defined.get(target.path) != term:
            term = self._defined[target.path] = self._written(target, term)
        return term

    def _written(self, target: Target, term: Term) -> Term:
        if isinstance(term, Record) and term.fields:
            return Record({name: self.define(target.field(name), each) for name, each in term.fields.items()})
        if isinstance(term, Items) and target.is_output:
            self._collect(target.path, term)
            return term
        if isinstance(term, Temporal) and not target.is_output and term.kind.startswith("a duration"):
            return replace(term, formula=self.formula(self.define(target, term.formula)))
        if not target.is_output and (term == NULL or isinstance(term, Reference) or not isinstance(term, Formula)):
            return term
        formula = self.formula(term)
        if formula == _reference(target.path):
            return formula
        kind = self.kind(formula)
        if kind and target.is_output and is_operation(formula, "if"):
            rules = []
            while is_operation(formula, "if"):
                test, value, formula = formula.operands
                rules.append(Item(test, value))
            return self.listing("decide", {(): target.path}, rules, formula)
        line = f"{'output' if target.is_output else 'let'} {path_text(target.path)} = {format_formula(formula)}\n"
        self.statements.append(Cell(commented(self._waiting()) + line, ", ".join(self.place)))
        self._formulas.append(formula)
        self._values[".".join(target.path)] = self.possible(formula)
        return self._column(target.path, kind) if kind else NULL

    def _collect(self, path: Path, items: Items) -> None:
        values = [each.value for each in items.items] + ([] if items.default is None else [items.default])
        shapes = {tuple(self.flat(each)) for each in values}
        keys = next(iter(shapes), ())
        if len(shapes) != 1 or not (keys == ((),) or (len(keys) > 1 and all(len(key) == 1 for key in keys))):
            raise refusal("this list. It holds lists of values, and of like structures with two or more values")
        self.listing("collect all", {key: (*path, *key) for key in keys}, items.items, items.default)

    def flat(self, term: Term | None) -> dict[Path, Formula]:
        """Its values, by their paths within it."""
        if isinstance(term, Record) and term.fields:
            return {(name, *path): each for name, own in term.fields.items() for path, each in self.flat(own).items()}
        self.spend()
        return {} if term is None else {(): self.formula(term)}

    def listing(
        self,
        word: str,
        paths: Mapping[Path, Path],
        rules: Sequence[Item],
        default: Term | None,
        hit_policy: str = "",
        last_comments: tuple[str, ...] = (),
    ) -> Term:
        """`paths` has the name for each part of the rules' values. Gives the result in their shape."""
        rows = [self.flat(each) for each in (*(rule.value for rule in rules), default)]
        found, columns = dict[Path, Formula](), dict[Path, Reference]()
        for key, path in paths.items():
            results = [row.get(key, NULL) for row in rows]
            kind = "number" if word == "collect count" else next(filter(None, map(self.kind, results)), None)
            if kind is None and word == "collect all":
                raise refusal("a list with a part that is always null")
            found[key] = NULL
            if kind:
                found[key] = columns[key] = self._column(path, kind)
            if kind and word == "decide":
                self._values[".".join(path)] = [value for each in results for value in self.possible(each)]
                self._values[".".join(path)] += [NULL] if hit_policy else []
        if columns:
            *values, last = (Record({each.name: row.get(key, NULL) for key, each in columns.items()}) for row in rows)
            own = [replace(rule, value=value) for rule, value in zip(rules, values, strict=True)]
            heading, place = f"{word} {', '.join(map(format_formula, columns.values()))}:\n", ", ".join(self.place)
            otherwise = None if default is None else last
            listing = Listing(
                heading, [*columns.values()], own, otherwise, place, self._waiting(), hit_policy, last_comments
            )
            self.statements.append(listing)
            self._formulas += [*(rule.test for rule in rules), *(each for row in rows for each in row.values())]
        return _nested(found)

    def require(self, name: str, test: Formula, of_input: str | None = None) -> None:
        test = any_of([holds(test), fails(self.reached)])
        if test == FALSE:
            raise RulecError("This is never among its allowed values.")
        if test == TRUE or test in self._required:
            return
        self._required.add(test)
        free = self._requirement_names.free(name)
        line = Cell(f"require {format_name(free)}: {test_text(test)}\n", ", ".join(self.place))
        if of_input:
            self.input_checks.setdefault(of_input, []).append(line)
        else:
            self.statements.append(line)
            self._formulas.append(test)

    def _waiting(self) -> tuple[str, ...]:
        comments, self.comments = self.comments, ()
        return comments

    def pieces(self, heading: Sequence[str]) -> list[Cell]:
        """The file's text, each piece with the place that it came from."""
        read = {name for each in self._formulas for name in names_in(each)}
        tested: dict[Formula, set[Formula]] = {}
        for part in (part for each in self._formulas for part in parts_of(each) if is_operation(part, "=", "!=", "in")):
            tested.setdefault(part.operands[0], set()).update(part.operands[1:])
        pieces, checks = [Cell(f"{commented(heading)}rulec {LANGUAGE_VERSION}\n", "the model")], list[Cell]()
        for name, each in self.inputs.items():
            declaration, *own = input_text(each, tested.get(Reference(name), ()))
            pieces.append(declaration)
            checks += [*own, *(self.input_checks.get(name, ()) if name in read else ())]
        body = (listing_text(each) if isinstance(each, Listing) else [each] for each in self.statements)
        return [*pieces, *checks, *(piece for each in body for piece in each)]


def _reference(path: Path) -> Reference:
    return Reference(".".join(path), path_text(path))


def _nested(values: Mapping[Path, Formula]) -> Term:
    if () in values:
        return values[()]
    names = dict.fromkeys(path[0] for path in values)
    return Record(
        {name: _nested({path[1:]: each for path, each in values.items() if path[0] == name}) for name in names}
    )
