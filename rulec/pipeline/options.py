"""What the user can ask of a learner, and which learners each option applies to."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from rulec.errors import RulecError, did_you_mean
from rulec.ir.schema import ColumnType, Label
from rulec.limits import MAX_NEIGHBOURS, MAX_TREES
from rulec.workers import core_count

COST_CRITERIA = ("gain-per-cost", "discounted-gain")

_ONE_TREE, _ENSEMBLES = ("tree", "classic"), ("bagging", "forest")
_GROWN = (*_ONE_TREE, *_ENSEMBLES)
# An option that is not listed applies to every learner.
_APPLIES_TO = {
    "method": ("pooled", "classic"),
    "estimate": ("classic",),
    **dict.fromkeys(("max_rules", "max_conditions", "simplicity"), ("pooled",)),
    **dict.fromkeys(("criterion", "error_costs", "class_weight", "weight"), ("pooled", *_GROWN)),
    **dict.fromkeys(("splits", "bins", "missing", "max_depth", "min_leaf", "min_gain"), _GROWN),
    **dict.fromkeys(("prune", "feature_costs", "cost_exponent"), _ONE_TREE),
    "trees": _ENSEMBLES,
    "features_per_split": ("forest",),
    **dict.fromkeys(("k", "scaling", "distance", "votes"), ("knn",)),
}
_NEEDS_CLASSES = ("criterion", "error_costs", "class_weight", "feature_costs")
# Where a keyword of the library is not spelled as its flag is.
_PLURALS = ("types", "missing_values", "error_costs", "feature_costs")

_Price = Annotated[float, Field(ge=0, le=1e15)]
_Count = Annotated[int, Field(ge=1, le=10**9)]


class LearnOptions(BaseModel):
    """None leaves the choice to the learner."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    target: str | None = None
    model: Literal["rules", "tree", "bagging", "forest", "knn"] = "rules"
    task: Literal["classification", "regression"] | None = None
    seed: int = Field(default=0, ge=0)
    jobs: int | None = Field(default=None, ge=1)
    ignore: tuple[str, ...] = ()
    types: dict[str, ColumnType] = Field(default_factory=dict)
    missing_values: tuple[str, ...] = ()
    method: Literal["pooled", "classic"] = "pooled"
    criterion: Literal["gain", "gain-ratio", "gini", "gain-per-cost", "discounted-gain"] | None = None
    validation: float | None = Field(default=None, gt=0, lt=1)
    estimate: Literal["validation", "pessimistic"] | None = None
    max_rules: int | None = Field(default=None, ge=1)
    max_conditions: int | None = Field(default=None, ge=1)
    simplicity: float | None = Field(default=None, gt=0, le=1e6)
    error_costs: dict[tuple[Label, Label], _Price] = Field(default_factory=dict)
    class_weight: Literal["balanced"] | None = None
    weight: str | None = None
    splits: Literal["binary", "multiway"] | None = None
    bins: Annotated[int, Field(ge=2, le=10**9)] | Literal["all"] | None = None
    missing: Literal["learned", "most-common", "fractional"] | None = None
    max_depth: _Count | None = None
    min_leaf: _Count | None = None
    min_gain: float | None = Field(default=None, ge=0)
    prune: Literal["none", "reduced-error", "pessimistic"] | None = None
    feature_costs: dict[str, _Price] = Field(default_factory=dict)
    cost_exponent: float | None = Field(default=None, ge=0, le=1)
    trees: int | None = Field(default=None, ge=1, le=MAX_TREES)
    features_per_split: _Count | None = None
    k: int | None = Field(default=None, ge=1, le=MAX_NEIGHBOURS)
    scaling: Literal["min-max", "z-score"] | None = None
    distance: Literal["euclidean", "manhattan"] | None = None
    votes: Literal["plain", "distance"] | None = None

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
            raise RulecError(f"There is no learning option {name!r}.{did_you_mean(name, cls.model_fields)}")
        try:
            return cls(**{name: value for name, value in given.items() if value is not None})
        except ValidationError as error:
            first = error.errors()[0]
            name, problem = str(first["loc"][0]), first["msg"].removeprefix("Input ")
            problem = "should be all, or a whole number from 2" if name == "bins" else problem
            raise RulecError(f"{flag(name)} {problem}, not {first['input']!r}.") from None

    def _require_agreement(self) -> None:
        if self.criterion in COST_CRITERIA and not self.feature_costs:
            raise RulecError(f"--criterion {self.criterion} needs --feature-cost, on a tree or the classic method.")
        if self.cost_exponent is not None and self.criterion != "discounted-gain":
            raise RulecError("--cost-exponent needs --criterion discounted-gain.")
        if self.estimate == "pessimistic" and self.prune == "reduced-error":
            raise RulecError("--prune reduced-error needs validation rows, and --estimate pessimistic holds out none.")

    def require_fit_for_regression(self) -> None:
        for name in self.given:
            if name in _NEEDS_CLASSES:
                raise RulecError(f"{flag(name)} needs classes, and this is a regression. Check --task.")

    def uses(self, name: str) -> bool:
        return self.learner in _APPLIES_TO.get(name, (self.learner,))

    @property
    def given(self) -> dict[str, Any]:
        return {name: value for name, value in self if name in self.model_fields_set and value not in ((), {})}

    @property
    def learner(self) -> str:
        return self.method if self.model == "rules" else self.model

    @property
    def threads(self) -> int:
        return self.jobs or core_count()


def flag(name: str) -> str:
    return "--" + (name.removesuffix("s") if name in _PLURALS else name).replace("_", "-")


def misplaced(name: str) -> RulecError:
    learners = _APPLIES_TO[name]
    methods = [learner for learner in learners if learner in ("pooled", "classic")]
    models = ["rules"] * (len(methods) == 2) + [learner for learner in learners if learner not in methods]
    needs = [f"--model {'|'.join(models)}"] if models else []
    needs += [f"--method {methods[0]}{'' if models else ' and --model rules'}"] if len(methods) == 1 else []
    return RulecError(f"{flag(name)} needs {' or '.join(needs)}.")
