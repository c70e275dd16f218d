"""The commands for rule files that people edit."""

import typer

from rulec.cli.workbench.check import check
from rulec.cli.workbench.diff import diff
from rulec.cli.workbench.drift import drift
from rulec.cli.workbench.fmt import fmt
from rulec.cli.workbench.refit import refit
from rulec.cli.workbench.report import report


def register(app: typer.Typer) -> None:
    for command in (check, fmt, diff, refit, drift, report):
        app.command()(command)
