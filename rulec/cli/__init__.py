"""The command line. Commands import their work when they run, so that each pays only for what it uses."""

import errno
import os
import sys
import warnings
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from typing import Annotated, Any, NoReturn

import typer
from typer.core import TyperGroup

from rulec.cli.commands.check import check
from rulec.cli.commands.cv import cv, tune
from rulec.cli.commands.diff import diff
from rulec.cli.commands.drift import drift
from rulec.cli.commands.evaluate import evaluate
from rulec.cli.commands.export import CONTEXT_SETTINGS, export
from rulec.cli.commands.fmt import fmt
from rulec.cli.commands.importing import import_model
from rulec.cli.commands.learn import learn
from rulec.cli.commands.lsp import lsp
from rulec.cli.commands.predict import predict
from rulec.cli.commands.refit import refit
from rulec.cli.commands.report import report
from rulec.cli.commands.review import review
from rulec.cli.commands.screen import screen
from rulec.cli.commands.serve import serve
from rulec.cli.commands.show import rules, show
from rulec.cli.commands.testing import run_tests
from rulec.cli.learning_flags import LearnCommand
from rulec.cli.terminal import say, show_warning
from rulec.errors import RulecError, RulecWarning, has_password
from rulec.files import URL_ADVICE

# What a shell reports for a program that SIGPIPE ends.
_CLOSED_PIPE = 141
_EXPORT_ADVICE = "export takes one model, and --verify takes a data file. Give a database's URL after --connect."


class _Commands(TyperGroup):
    """Typer would show <bool> beside each plain flag, as if it took a value."""

    def get_params(self, ctx: Any) -> list[Any]:
        for command in self.commands.values():
            _hide_flag_types(command.get_params(ctx))
        return _hide_flag_types(super().get_params(ctx))


def _hide_flag_types(parameters: list[Any]) -> list[Any]:
    for parameter in parameters:
        if getattr(parameter, "is_flag", False):
            parameter.metavar = ""
    return parameters


app = typer.Typer(cls=_Commands, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode="markdown")
app.command(cls=LearnCommand)(learn)
app.command()(screen)
app.command("eval", cls=LearnCommand)(evaluate)
app.command()(predict)
app.command(context_settings=CONTEXT_SETTINGS)(export)
app.command("import")(import_model)
app.command()(show)
app.command()(rules)
app.command(cls=LearnCommand)(cv)
app.command(cls=LearnCommand)(tune)
app.command("test")(run_tests)
for _command in (check, fmt, diff, refit, drift):
    app.command()(_command)
app.command(cls=LearnCommand)(report)
app.command()(serve)
app.command()(review)
app.command()(lsp)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"rulec {version('rulec')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Show the version.")] = False,
) -> None:
    """Learn readable rules from a table, edit them, and ship them as Python, JavaScript or SQL."""


@cache
def _parser() -> Callable[..., Any]:
    """Calling `app` would build it anew for each command that a process runs."""
    return typer.main.get_command(app)


def run(arguments: list[str] | None = None) -> None:
    """Run one command, and exit with its status."""
    with warnings.catch_warnings():
        warnings.simplefilter("always", RulecWarning)
        warnings.showwarning = partial(show_warning, set())
        try:
            try:
                _refuse_passwords(sys.argv[1:] if arguments is None else arguments)
                _parser()(arguments, prog_name="rulec")
            finally:
                sys.stdout.flush()
        except BrokenPipeError:
            sys.exit(_CLOSED_PIPE)
        except SystemExit as stop:
            # Typer and Rich would exit with 1, which here means that a check found a fault.
            sys.exit(_CLOSED_PIPE if isinstance(stop.__context__, BrokenPipeError) else stop.code)
        except OSError as error:
            if error.errno == errno.EBADF:
                _fail("Standard output is closed.")
            _fail(f"{error.strerror}." if error.strerror and not error.filename else str(error))
        except MemoryError:
            _fail("There is not enough memory.")
        except RulecError as error:
            _fail(str(error))


def _refuse_passwords(arguments: list[str]) -> None:
    """Before they are parsed, since a usage error, a report or an export would repeat the argument."""
    is_export = arguments[:1] == ["export"]
    for place, (before, argument) in enumerate(zip(["", *arguments], arguments, strict=False), 1):
        flag, _, value = argument.partition("=") if argument.startswith("--") else (before, "", argument)
        if is_export and flag == "--connect":
            continue
        if has_password(value or argument) and not os.path.lexists(value):
            advice = _EXPORT_ADVICE if is_export else URL_ADVICE
            raise RulecError(f"Argument {place} is a URL or a connection string with a password. {advice}")


def _fail(message: str) -> NoReturn:
    with suppress(OSError):  # Standard error itself may be what failed.
        say(f"error: {message}")
    sys.exit(2)
