"""Generated modules pass their languages' checkers, and give values of the types that they declare."""

import json
import shutil
import subprocess
import sys
import types
import typing
import warnings
from contextlib import suppress

import pytest
from pydantic import TypeAdapter

import rulec
from rulec.backends.javascript.typings import emit_declarations
from rulec.lowering import lower
from tests.backends.test_fitted import CLASSES, NUMBERS, bushy
from tests.fitted_strategies import boosted_of
from tests.rich_policies import drawn_policy, loaded
from tests.samples import ROOT

MODELS = [
    *(path for path in sorted(ROOT.glob("tests/released/0.1/*")) if path.suffix in (".dsl", ".json")),
    *sorted(ROOT.glob("tests/backends/models/*")),
    ROOT / "examples" / "lending.dsl",
]
MODELS = [path for path in MODELS if path.stem not in ("knn", "bagging", "expected")]
POLICIES = [drawn_policy(seed) for seed in range(6)]
AWKWARD = """
    input l: number  input str: text missing "-" in str  input Any: ordered "1.0", "2.0"  input dict: timestamp
    let unread = l + 1
    decide float, `a "b"`: if str in ("yes", "yes") or Any > "1.0" and hour(dict) = 1 then 1, true otherwise 0.5, false
"""


@pytest.fixture(scope="module")
def models():
    """By the name of a module. Between them they take each template, and each kind of reader."""
    trees = [bushy(3, [0.5, -1.0], seed) for seed in range(3)]
    boosted = {"softmax": boosted_of(CLASSES, trees, "softmax", 3, (0,)), "exp": boosted_of(NUMBERS, trees, "exp")}
    texts = {"awkward": AWKWARD, "moment": "input t: timestamp if t > 2024-01-01T05:00 then 1 otherwise 0"}
    return {
        **{path.stem.replace("-", "_"): rulec.load(path) for path in MODELS},
        **{name: rulec.Model(model) for name, model in boosted.items()},
        **{f"policy_{at}": loaded(policy) for at, policy in enumerate(POLICIES)},
        **{name: rulec.loads(text) for name, text in texts.items()},
    }


def python_of(model):
    with warnings.catch_warnings(action="ignore", category=rulec.RulecWarning):
        return rulec.export(model, to="python")


def assert_passes(folder, *command):
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_python_passes_ruff_and_strict_mypy(models, tmp_path):
    for name, model in models.items():
        (tmp_path / f"{name}.py").write_text(python_of(model), encoding="utf-8")
    ruff = ("ruff", "check", "--isolated", "--target-version=py39", "--extend-select=E4,E7,F,I,B,UP,C4,RET,RUF100")
    assert_passes(tmp_path, sys.executable, "-m", *ruff)
    # Strict mypy also reports an `ignore` that was not needed.
    (tmp_path / "caller.py").write_text(
        "import lending\n"
        'limit: float | None = lending.decide({"age": 41})["limit"]\n'
        'lending.decide({})["limits"]  # type: ignore[typeddict-item]\n'
        "label: str = lending.predict({})  # type: ignore[assignment]\n"
    )
    assert_passes(tmp_path, sys.executable, "-m", "mypy", "--strict", "--config-file=", "--cache-dir=/dev/null", ".")


@pytest.mark.parametrize("policy", POLICIES)
def test_python_gives_the_types_that_it_declares(policy):
    module = types.ModuleType("generated")
    exec(python_of(loaded(policy)), vars(module))
    outputs = {name: TypeAdapter(hint) for name, hint in typing.get_type_hints(module.Outputs, vars(module)).items()}
    prediction = TypeAdapter(typing.get_type_hints(module.predict)["return"])
    for row in policy.rows(40):
        prediction.validate_python(module.predict(row), strict=True)
        with suppress(module.NoDecision):
            for name, value in module.decide(row).items():
                outputs[name].validate_python(value, strict=True)


@pytest.mark.skipif(shutil.which("tsc") is None, reason="TypeScript is not installed")
def test_typescript_accepts_the_declarations_and_the_outputs_that_they_describe(models, tmp_path):
    for name, model in models.items():
        (tmp_path / f"{name}.d.mts").write_text(emit_declarations(lower(model._ir)), encoding="utf-8")
    lines = [f'import * as {name} from "./{name}.mjs";' for name in models]
    for at, policy in enumerate(POLICIES):
        decided = []
        for row in policy.rows(40):
            with suppress(rulec.NoDecision):
                decided.append(models[f"policy_{at}"].decide(row))
        lines.append(f"const outputs_{at}: policy_{at}.Outputs[] = {json.dumps(decided, default=str)};")
    lines += [
        "declare const row: lending.Row;",
        "const limit: number | null = lending.decide({ ...row, applied: new Date(), age: null }).limit;",
        "const reasons: string[] = lending.reasons(row);",
    ]
    for mistake in ('predict(row) === "aprove"', "predict({ age: 41 })", "explain(row).length", "decide(row).limits"):
        lines += ["// @ts-expect-error", f"lending.{mistake};"]
    (tmp_path / "caller.mts").write_text("\n".join(lines))
    assert_passes(tmp_path, "tsc", "--strict", "--noEmit", "--module", "node16", "--lib", "es5", "caller.mts")
