"""No option of `export` is dropped without a word."""

from pathlib import Path

import pytest

import rulec
from rulec.dsl.parser import parse_rules

RULES = "if x > 1 then 1 otherwise 0"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["python", "--dialect", "postgres"], "go only with --to sql"),
        (["python", "--dialect", "sqlite"], "go only with --to sql"),
        (["python", "--table", "data"], "go only with --to sql"),
        (["javascript", "--table", "data"], "go only with --to sql"),
        (["javascript", "--expression"], "goes only with --to sql"),
        (["sql", "--expression", "--table", "data"], "label alone"),
        (["sql", "--dialect", ""], "Unknown SQL dialect"),
        (["sql", "--dialect", "MSSQL"], "Did you mean 'sqlserver'"),
        (["sql", "--table", ""], "not a table name"),
        (["python", "--decimal", ","], "go only with --verify"),
        (["sql", "--no-header"], "go only with --verify"),
    ],
)
def test_an_option_that_would_do_nothing_is_an_error(rulec_command, options, message):
    Path("rules.dsl").write_text(RULES)
    result = rulec_command("export", "rules.dsl", "--to", *options)
    assert (result.status, result.out, message in result.err) == (2, "", True)


@pytest.mark.parametrize("options", [{"dialect": "duckdb"}, {"table": "customers"}])
def test_the_library_refuses_sql_options_for_python(options):
    with pytest.raises(rulec.RulecError, match="go only with --to sql"):
        rulec.export(rulec.Model(parse_rules(RULES)), "python", **options)


@pytest.mark.parametrize("options", [{"proba": True}, {"explain": True}, {"output_column": "risk"}])
def test_the_library_says_that_outputs_are_chosen_in_the_script(options):
    model = rulec.Model(parse_rules(RULES))
    with pytest.warns(rulec.RulecWarning, match="Give them to the Python script"):
        code = rulec.export(model, "python", **options)
    assert code == rulec.export(model, "python")
