"""What the user can ask of a learner, and which learners each option applies to."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any, Literal, NamedTuple, Self, get_args

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from rulec.declarations import Option, declared, option
from rulec.errors import RulecError, did_you_mean, quoted
from rulec.ir.schema import ALWAYS_MISSING, Label
from rulec.limits import MAX_NEIGHBOURS, MAX_TREES
from rulec.workers import core_count

if TYPE_CHECKING:
    from rulec.data.source import Source

COST_CRITERIA = ("gain-per-cost", "discounted-gain")

ModelKind = Literal["rules", "scorecard", "tree", "bagging", "forest", "knn"]
_Price = Annotated[float, Field(ge=0, le=1e15)]
_MANY = 10**9

# Groups of options: each has a section of --help, and the learners that take them.
_general = partial(Option, tunable=False)
_columns = partial(Option, panel="Columns", tunable=False)
_ranking = partial(Option, panel="Goal", learners=("pooled", "scorecard"), needs_classes=True)
_length = partial(Option, panel="Length of the list or scorecard", learners=("pooled", "scorecard"))
_list_length = partial(_length, learners=("pooled",))
_scorecards = partial(Option, panel="Scorecards", learners=("scorecard",), tunable=False)
_ONE_TREE, _ENSEMBLES = ("tree", "classic"), ("bagging", "forest")
_ON_TREES = ("pooled", *_ONE_TREE, *_ENSEMBLES)
_weighting = partial(Option, panel="What errors cost", learners=(*_ON_TREES, "scorecard"), tunable=False)
_method = partial(Option, panel="Method")
_trees = partial(Option, panel="Trees, also in forests and the classic method", learners=(*_ONE_TREE, *_ENSEMBLES))
_one_tree = partial(_trees, learners=_ONE_TREE)
_ensembles = partial(Option, panel="Bagging and forests", learners=_ENSEMBLES)
_knn = partial(Option, panel="Nearest neighbours", learners=("knn",))

# What --monotone can say of a column.
Way = Literal["up", "down", "free"]


class SizeLimits(NamedTuple):
    """What the user asks of the list's length."""

    simplicity: float = 1.0
    max_rules: int | None = None
    max_conditions: int | None = None
    max_total_conditions: int | None = None


class LearnOptions(BaseModel):
    """The flags of `rulec learn` and the keywords of `rulec.learn` are made from these. None leaves the choice open."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    model: ModelKind = option(_general("The kind of model. Default: rules.", "|".join(get_args(ModelKind))), "rules")
    seed: int = option(_general("The same seed gives the same model. Default: 0.", "N"), 0, ge=0)
    jobs: int | None = option(_general("Threads. Default: one for each core.", "N"), ge=1)
    target: str | None = option(_columns("What to predict. Default: the last.", "COLUMN"))
    task: Literal["classification", "regression"] | None = option(
        _columns("classification or regression. Default: by the target's look.", "NAME")
    )
    ignore: tuple[str, ...] = option(_columns("Columns to leave out.", "COLUMN"), ())
    types: dict[str, Literal["number", "text", "boolean", "date", "timestamp"]] = option(
        _columns("Columns' types: number, text, boolean, date or timestamp.", "COLUMN=TYPE", flag="--type"), {}
    )
    missing_values: tuple[str, ...] = option(
        _columns("Texts that also mean missing. COLUMN=TEXT is for one column.", "TEXT", flag="--missing-value"), ()
    )
    ordered: dict[str, tuple[str, ...]] = option(
        _columns(
            "Text columns' values, from low to high.", "COLUMN=A,B,C", learners=("pooled", "classic", "scorecard")
        ),
        {},
    )
    group: str | None = option(_columns("A column such as a customer's ID, whose rows no split may part.", "COLUMN"))
    time: str | None = option(_columns("A date or a number that orders the rows. Later rows give the score.", "COLUMN"))
    protected: tuple[str, ...] = option(
        _columns("Columns that are no inputs, whose groups are compared.", "COLUMN"), ()
    )
    counts: str | None = option(_columns("The column that says how many cases each row stands for.", "COLUMN"))
    goal: Literal["auto", "accuracy", "rank"] | None = option(
        _ranking(
            "Label rows, or rank them by risk. Default: auto, which chooses.",
            "auto|accuracy|rank",
            learners=("pooled",),
        )
    )
    positive: Label | None = option(
        _ranking("Of two classes, the one to rank by. Default: the rarer.", "CLASS", learners=(), tunable=False)
    )
    alert_rate: float | None = option(_ranking("Rank, and flag about this share of the rows.", "SHARE"), gt=0, lt=1)
    value: str | None = option(
        _ranking(
            "What is at stake on a row. Rank, and flag by probability times this.",
            "COLUMN",
            tunable=False,
        )
    )
    monotone: dict[str, Way] = option(
        _ranking(
            "Rank, with risk going only up or down as a column rises, or in any shape.",
            "COLUMN=up|down|free",
            tunable=False,
        ),
        {},
    )
    odds: float | None = option(
        _scorecards("The odds of a good row at --odds-at. Default: 50, to 1.", "X"), ge=1e-6, le=1e6
    )
    odds_at: float | None = option(
        _scorecards("The score that has those odds. Default: 600.", "POINTS"), ge=-1e6, le=1e6
    )
    doubled_by: float | None = option(
        _scorecards("The points that double the odds. Default: 20.", "POINTS"), ge=1, le=1e6
    )
    simplicity: float | None = option(
        _length("Above 1 for a shorter list, below 1 for a longer one.", "X"), gt=0, le=1e6
    )
    max_rules: int | None = option(_list_length("The most rules in the list.", "N"), ge=1)
    max_conditions: int | None = option(_list_length("The most conditions in a rule. A range is 2.", "N"), ge=1)
    max_total_conditions: int | None = option(_length("The most conditions in the whole file.", "N"), ge=1)
    error_costs: dict[tuple[Label, Label], _Price] = option(
        _weighting(
            "The price of taking one class for another. Others cost 1.",
            "TRUE PREDICTED COST",
            flag="--error-cost",
            needs_classes=True,
        ),
        {},
    )
    class_weight: Literal["balanced"] | None = option(
        _weighting("With balanced, all classes count alike.", "balanced", needs_classes=True)
    )
    weight: str | None = option(_weighting("The column that says how much each row counts.", "COLUMN"))
    method: Literal["pooled", "classic"] | None = option(
        _method("Rules from many trees (the default) or from one.", "pooled|classic", learners=("pooled", "classic"))
    )
    criterion: Literal["gain", "gain-ratio", "gini", "gain-per-cost", "discounted-gain"] | None = option(
        _method(
            "gain, gain-ratio, gini, gain-per-cost or discounted-gain.", "NAME", learners=_ON_TREES, needs_classes=True
        )
    )
    validation: float | None = option(
        _method("Rows to hold out. Classic rules and reduced-error prune on them; others are scored.", "FRACTION|FILE"),
        gt=0,
        lt=1,
    )
    estimate: Literal["validation", "pessimistic"] | None = option(
        _method("pessimistic prunes classic rules with no rows held out.", "NAME", learners=("classic",))
    )
    splits: Literal["binary", "multiway"] | None = option(
        _trees("Two branches (the default), or one for each category or interval.", "binary|multiway")
    )
    bins: Annotated[int, Field(ge=2, le=_MANY)] | Literal["all"] | None = option(
        _trees("The most intervals of a number. all tries every midpoint. Default: 255.", "N|all")
    )
    missing: Literal["learned", "most-common", "fractional"] | None = option(
        _trees("Missing values in training: learned (the default), most-common or fractional.", "NAME")
    )
    max_depth: int | None = option(_trees("The most splits on the way to a leaf.", "N"), ge=1, le=_MANY)
    min_leaf: int | None = option(_trees("The fewest rows in a leaf.", "N"), ge=1, le=_MANY)
    min_gain: float | None = option(_trees("The least fall in impurity or mean squared error to split for.", "X"), ge=0)
    prune: Literal["none", "reduced-error", "pessimistic"] | None = option(
        _one_tree("For one tree: pessimistic (the default), reduced-error or none.", "NAME")
    )
    feature_costs: dict[str, _Price] = option(
        _one_tree(
            "For one tree: columns' prices. Others cost 1.",
            "COLUMN=COST",
            flag="--feature-cost",
            needs_classes=True,
            tunable=False,
        ),
        {},
    )
    cost_exponent: float | None = option(
        _one_tree("How much costs weigh in discounted-gain, from 0 to 1. Default: 1.", "W"), ge=0, le=1
    )
    trees: int | None = option(_ensembles("The number of trees. Default: 100.", "N"), ge=1, le=MAX_TREES)
    features_per_split: int | None = option(
        _ensembles("Columns drawn at each split. Default: the root of their number.", "N", learners=("forest",)),
        ge=1,
        le=_MANY,
    )
    k: int | None = option(_knn("The number of neighbours. Default: 5.", "N"), ge=1, le=MAX_NEIGHBOURS)
    scaling: Literal["min-max", "z-score"] | None = option(_knn("min-max (the default) or z-score.", "NAME"))
    distance: Literal["euclidean", "manhattan"] | None = option(_knn("manhattan (the default) or euclidean.", "NAME"))
    votes: Literal["plain", "distance"] | None = option(
        _knn("distance (the default), where nearer rows count more, or plain.", "NAME")
    )

    @classmethod
    def checked(cls, **given: Any) -> Self:
        """None stands for the default. An option that the learner would not use is an error."""
        options = cls._parsed(given)
        for name in options.given:
            if not options.uses(name):
                raise misplaced(name)
        options._require_agreement()
        return options

    @classmethod
    def with_validation_data(cls, given: Mapping[str, Any]) -> tuple[Self, Any]:
        """The options, and apart from them any `validation` that is data and not a share of the rows."""
        data = None if isinstance(given.get("validation"), int | float) else given.get("validation")
        return cls.checked(**(given if data is None else {**given, "validation": None})), data

    @classmethod
    def for_each(cls, models: Sequence[str], given: Mapping[str, Any]) -> list[Self]:
        """Each model gets the options that apply to it. One that applies to none is an error."""
        parsed = [cls._parsed({**given, "model": model}) for model in dict.fromkeys(models)]
        if not parsed:
            raise RulecError("Name at least one --model.")
        for name in parsed[0].given:
            if not any(options.uses(name) for options in parsed):
                raise misplaced(name)
        return [cls.checked(**{name: each.given[name] for name in each.given if each.uses(name)}) for each in parsed]

    @classmethod
    def _parsed(cls, given: Mapping[str, Any]) -> Self:
        for name in sorted(given.keys() - cls.model_fields.keys()):
            raise RulecError(f"There is no learning option {quoted(name)}.{did_you_mean(name, cls.model_fields)}")
        try:
            return cls(**{name: value for name, value in given.items() if value is not None})
        except ValidationError as error:
            first = error.errors()[0]
            name, problem = str(first["loc"][0]), first["msg"].removeprefix("Input ")
            problem = "should be all, or a whole number from 2" if name == "bins" else problem
            raise RulecError(f"{flag(name)} {problem}, not {quoted(first['input'])}.") from None

    def _require_agreement(self) -> None:
        for name, values in self.ordered.items():
            trimmed = {value.strip(" ") for value in values} - set(ALWAYS_MISSING)
            if len(trimmed) < max(len(values), 2):
                raise RulecError(
                    f"--ordered takes two or more values of {quoted(name)}, each once, such as low,mid,high."
                )
        if "timestamp" in self.types.values() and not self.writes_rules:
            raise RulecError("Only --model rules or scorecard reads a timestamp. Use --type COLUMN=date.")
        if self.criterion in COST_CRITERIA and not self.feature_costs:
            raise RulecError(f"--criterion {self.criterion} needs --feature-cost, on a tree or the classic method.")
        if self.alert_rate and self.goal == "accuracy":
            raise RulecError("--alert-rate flags the top of a ranking, so it cannot go with --goal accuracy.")
        if self.value and self.goal == "accuracy":
            raise RulecError("--value flags by a ranking's probabilities, so it cannot go with --goal accuracy.")
        if self.value and self.class_weight:
            raise RulecError("With --value, a row counts by its value, so leave out --class-weight.")
        if self.monotone and self.goal == "accuracy":
            raise RulecError("--monotone is about a ranking's probabilities, so it cannot go with --goal accuracy.")
        if self.cost_exponent is not None and self.criterion != "discounted-gain":
            raise RulecError("--cost-exponent needs --criterion discounted-gain.")
        if self.estimate == "pessimistic" and self.prune == "reduced-error":
            raise RulecError("--prune reduced-error needs validation rows, and --estimate pessimistic holds out none.")

    def require_fit_for_regression(self) -> None:
        if self.model == "scorecard":
            raise RulecError(
                "--model scorecard needs two classes, and this is a regression. Check --target and --task."
            )
        for name in self.given:
            if declared(LearnOptions)[name].needs_classes:
                raise RulecError(f"{flag(name)} needs classes, and this is a regression. Check --task.")

    def uses(self, name: str) -> bool:
        if name == "goal" and self.model == "scorecard":
            return self.goal in ("auto", "rank")
        return name not in type(self).model_fields or self.learner in (
            declared(LearnOptions)[name].learners or (self.learner,)
        )

    @property
    def given(self) -> dict[str, Any]:
        return {name: value for name, value in self if name in self.model_fields_set and value not in ((), {}, None)}

    @property
    def learner(self) -> str:
        return (self.method or "pooled") if self.model == "rules" else self.model

    @property
    def writes_rules(self) -> bool:
        """Whether the model is a rule file."""
        return self.model in ("rules", "scorecard")

    @property
    def asks_to_rank(self) -> str | None:
        """The option, if any, that only a ranking can follow."""
        asked = {
            "--model scorecard": self.model == "scorecard",
            "--alert-rate": self.alert_rate,
            "--value": self.value,
            "--monotone": self.monotone,
            "--goal rank": self.goal == "rank",
        }
        return next((name for name, given in asked.items() if given), None)

    @property
    def prunes_on_validation(self) -> bool:
        return (self.learner == "classic" and self.estimate != "pessimistic") or self.prune == "reduced-error"

    @property
    def limits(self) -> SizeLimits:
        return SizeLimits(self.simplicity or 1.0, self.max_rules, self.max_conditions, self.max_total_conditions)

    @property
    def balanced(self) -> bool:
        return self.class_weight == "balanced"

    @property
    def markers(self) -> tuple[str, ...]:
        """`missing_values`, trimmed as cells are."""
        return tuple(dict.fromkeys(marker.strip(" ") for marker in self.missing_values))

    def markers_in(self, source: "Source") -> tuple[tuple[str, ...], dict[str, tuple[str, ...]]]:
        """Those for every column, and by column those given as COLUMN=TEXT."""
        general, own = list[str](), dict[str, tuple[str, ...]]()
        for marker in self.markers:
            cut = next((at for at, sign in enumerate(marker) if sign == "=" and source.has(marker[:at])), None)
            if cut is None:
                general.append(marker)
            else:
                name = source.find(marker[:cut])
                own[name] = (*own.get(name, ()), marker[cut + 1 :].strip(" "))
        return tuple(general), own

    @property
    def threads(self) -> int:
        return self.jobs or core_count()


def flag(name: str) -> str:
    return declared(LearnOptions)[name].flag or "--" + name.replace("_", "-")


def misplaced(name: str) -> RulecError:
    learners = declared(LearnOptions)[name].learners
    methods = [learner for learner in learners if learner in ("pooled", "classic")]
    models = ["rules"] if len(methods) == 2 else []
    models += [learner for learner in learners if learner not in methods]
    alone = models in ([], ["scorecard"])
    needs = [f"--model {'|'.join(models)}"] if models else []
    if len(methods) == 1:
        needs.insert(0 if alone else 1, f"--method {methods[0]}{' and --model rules' if alone else ''}")
    return RulecError(f"{flag(name)} needs {(', or ' if alone else ' or ').join(needs)}.")
