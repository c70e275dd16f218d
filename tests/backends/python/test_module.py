import ast
import subprocess
import sys

import numpy as np
import pytest

from rulec.backends.python.backend import emit_python
from rulec.dsl.parser import parse_rules
from rulec.lowering import lower

MODEL = parse_rules("""
    # Agreed with compliance.
    rule adults: if `age (years)` >= 18 and job != "none" then true [counts {true: 3, false: 1}]
    otherwise false
""")
HEADER = "age (years),job"


def load(model):
    module = {"__name__": "generated"}
    exec(emit_python(lower(model)), module)
    return module


@pytest.fixture
def script(tmp_path):
    def run(*arguments, stdin="", model=MODEL):
        (tmp_path / "model.py").write_text(emit_python(lower(model)), encoding="utf-8")
        command = [sys.executable, "-I", "-S", "model.py", *arguments]
        done = subprocess.run(command, input=stdin.encode(), capture_output=True, cwd=tmp_path)
        return done.returncode, done.stdout.decode(), done.stderr.decode()

    return run


def test_the_code_reads_like_the_rules():
    source = emit_python(lower(MODEL))
    assert (
        "    # Agreed with compliance.\n"
        '    if age_years >= 18 and job != "none":\n'
        '        return Decision("adults", True, {True: 3, False: 1})\n'
    ) in source
    assert f'FINGERPRINT = "{MODEL.fingerprint}"' in source
    assert "_read_date" not in source
    assert "_read_boolean" not in source


@pytest.mark.parametrize("comment", ["type: hard rule", "mypy: ignore-errors", "NOQA"])
def test_a_comment_is_no_order_to_a_checker(comment):
    source = emit_python(lower(parse_rules(f"# {comment}\nif x > 1 then 1 otherwise 0")))
    assert f'# "{comment}"\n' in source
    ast.parse(source, type_comments=True)


def test_functions_take_numpy_values():
    module, row = load(MODEL), {"age (years)": np.float32(18), "job": np.str_("clerk")}
    assert module["predict"](row) is True
    assert module["predict_proba"](row) == {True: 0.75, False: 0.25}
    assert module["explain"]({**row, "job": np.float64("nan")}) == "otherwise"


def test_columns_are_found_by_name():
    predict = load(MODEL)["predict"]
    assert predict({" Age (Years) ": 30, "JOB": "clerk", 7: "extra"}) is True
    assert predict({"age (years)": 30, "JOB": "clerk", "job": "none"}) is False
    with pytest.raises(ValueError, match="no column 'job'"):
        predict({"age (years)": 30})
    with pytest.raises(ValueError, match="More than one column could be 'job': 'JOB', 'Job'"):
        predict({"age (years)": 30, "JOB": "a", "Job": "b"})


def test_a_script_refuses_an_input_that_is_named_twice(script):
    status, _, err = script(stdin="Amount,amount\n9,1\n", model=parse_rules("if amount > 5 then 1 otherwise 0"))
    assert (status, err) == (2, "error: More than one column could be 'amount': 'amount', 'Amount'.\n")
    both = parse_rules("if amount > 5 then 1 if Amount > 5 then 2 otherwise 0")
    assert script(stdin="Amount,amount\n9,1\n", model=both) == (0, "Amount,amount,prediction\n9,1,2\n", "")


def test_regression_has_no_probabilities(script):
    model = parse_rules("predict price: number if x > 1 then 21500 otherwise 0.5")
    with pytest.raises(ValueError, match="no class probabilities"):
        load(model)["predict_proba"]({"x": 2})
    assert script(stdin="x\n2\n\n", model=model) == (0, "x,prediction\n2,21500\n,0.5\n", "")


def test_script_scores_standard_input(script):
    assert script("--proba", "--explain", stdin=f'\ufeff{HEADER}\r\n30,"a,""b""\rc"\r\n\r\n,\r\n9,é\r\n') == (
        0,
        f"{HEADER},prediction,rule,probability_true,probability_false\n"
        '30,"a,""b""\rc",true,adults,0.75,0.25\n'
        "9,é,false,otherwise,0,1\n",
        "",
    )


def test_script_can_replace_its_input_and_rename_its_output(script, tmp_path):
    (tmp_path / "rows.csv").write_text(f"{HEADER},prediction\n30,clerk,old\n")
    assert script("rows.csv", "-o", "rows.csv", "--output-column", "risk", "--explain") == (0, "", "")
    assert (tmp_path / "rows.csv").read_text() == f"{HEADER},prediction,risk,risk_rule\n30,clerk,old,true,adults\n"


def test_script_appends_through_dev_stdout(tmp_path):
    (tmp_path / "model.py").write_text(emit_python(lower(MODEL)), encoding="utf-8")
    (log := tmp_path / "log").write_text("earlier\n")
    with log.open("a") as stream:
        command = [sys.executable, "model.py", "-o", "/dev/stdout"]
        subprocess.run(command, input=f"{HEADER}\n30,clerk\n", text=True, stdout=stream, cwd=tmp_path, check=True)
    assert log.read_text() == f"earlier\n{HEADER},prediction\n30,clerk,true\n"


def test_script_warns_of_unreadable_cells_but_not_of_usual_markers(script):
    code, _, warning = script(stdin=f"{HEADER}\n12kg,a\nNA,a\n?,a\nold,a\n")
    assert code == 0
    assert warning.strip() == "warning: 2 rows got no decision, first line 2, with unreadable age (years)."


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "The file is empty"),
        (b"job\nclerk\n", "no column 'age (years)'"),
        (b"age (years),job\n1,a\n2,b,c\n", "Line 3 has 3 cells, but the header has 2."),
        (b'age (years),job\n1,"a\n', "Line 2 is not valid CSV"),
        (b"age (years),job\n1,\xe9\n", "not UTF-8"),
        (b"age (years),job,Prediction\n", "already have a column 'prediction'"),
    ],
)
def test_script_refuses_bad_data_and_leaves_the_output_alone(script, tmp_path, content, message):
    (tmp_path / "rows.csv").write_bytes(content)
    (tmp_path / "out.csv").write_text("before")
    code, _, error = script("rows.csv", "-o", "out.csv")
    assert code == 2
    assert message in error
    assert (tmp_path / "out.csv").read_text() == "before"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["model.py", "out.csv", "rows.csv"]


def test_printing_and_emitting_import_nothing_heavy():
    code = (
        "import sys, rulec.backends.python.backend, rulec.backends.sql.backend, rulec.dsl.printer;"
        "print(sorted({'numpy', 'pyarrow', 'numba', 'lark'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"
