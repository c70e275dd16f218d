"""`rulec test`."""

from collections.abc import Iterator, Mapping
from itertools import groupby
from typing import Annotated, Any

from rulec.cli.arguments import AsJson, cli_option, load_rules, optional_data, reads_data
from rulec.cli.rule_files import RuleFiles, for_each_file
from rulec.cli.terminal import show
from rulec.dsl.formatting import format_answer, format_column, format_dotted
from rulec.errors import counted
from rulec.ir.policy import Policy
from rulec.ir.schema import unreadable


@reads_data
def run_tests(
    rules: RuleFiles,
    cases: Annotated[
        str | None, cli_option("More tests: a row of inputs and outputs for each.", metavar="TABLE")
    ] = None,
    as_json: AsJson = False,
    **options: Any,
) -> None:
    """Run the tests in rule files, and name the rules that none reached. Exits 1 if a test fails."""
    source = optional_data(cases, options)

    def test_file(path: str) -> tuple[Mapping[str, Any], bool]:
        model = load_rules(path)[0]
        report = model.test(source)
        if not as_json:
            show("\n".join(_lines(report, path, model._rules("test"))))
        return report, bool(report["failed"])

    for_each_file(rules, test_file, as_json)


def _lines(report: Mapping[str, Any], path: str, policy: Policy) -> Iterator[str]:
    if not report["tests"]:
        yield f"{path}: no tests."
        return
    for test in (test for test in report["tests"] if not test["passed"]):
        yield f"FAILED {test['name']}"
        for each in test["differences"]:
            column = policy.columns.get(each["name"])
            # The report has dates as JSON does.
            quotes = '"' if column and column.type in ("date", "timestamp") else ""
            expected, got = (format_answer(each[key]).strip(quotes) for key in ("expected", "got"))
            yield f"    {format_column(each['name'], policy.spellings)}: expected {expected}, got {got}"
        if test["problem"]:
            is_unreadable = (problem := test["problem"]).startswith(unreadable(""))
            cause = f"has an {problem}" if is_unreadable else f"breaks the requirement {format_dotted(problem)}"
            yield f"    No rule fired, since the row {cause}."
        else:
            yield "    Rules that fired:"
            yield from (f"        {name}: {', '.join(held)}" for name, held in test["rules"].items() if held)
        yield ""
    if report["unreached"]:
        yield "Rules that no test reached:"
        for name, rules in groupby(report["unreached"], lambda each: each["list"]):
            yield f"    {name}: {', '.join(each['rule'] for each in rules)}"
        yield ""
    yield f"{path}: {counted(report['passed'], 'test')} passed, {report['failed']:,} failed."
