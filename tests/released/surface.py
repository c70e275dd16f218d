"""The public surface, one line for each name, parameter, command and flag."""

import inspect
from functools import cache

from typer.main import get_command

import rulec
from rulec.cli import app


def _callable(name, function):
    yield name
    for place, parameter in enumerate(inspect.signature(function).parameters.values()):
        by_place = f" at {place}" if parameter.kind is parameter.POSITIONAL_OR_KEYWORD else ""
        default = "" if parameter.default is parameter.empty else f" = {parameter.default!r}"
        if parameter.name != "self":
            yield f"{name}({'**' * (parameter.kind is parameter.VAR_KEYWORD)}{parameter.name}{default}){by_place}"


def _python(module):
    for name in module.__all__:
        value, path = getattr(module, name), f"{module.__name__}.{name}"
        if not inspect.isclass(value):
            yield from _callable(path, value)
        elif issubclass(value, Exception):
            yield from (f"{path} is a {base.__name__}" for base in value.__mro__[1:-3])
        else:
            # Users never construct a Model.
            yield from [path] if value is rulec.Model else _callable(path, value)
            own = (vars(base) for base in value.__mro__ if base.__module__.startswith("rulec"))
            for member, found in ((key, each[key]) for each in own for key in each if key[0] != "_"):
                if inspect.isfunction(found):
                    yield from _callable(f"{path}.{member}", found)
                elif isinstance(found, property):
                    yield f"{path}.{member}"


def _command(name, command):
    arguments = [each for each in command.params if each.param_type_name == "argument"]
    yield name
    yield from (name + " ARGUMENT" * count for count in range(1, len(arguments) + 1))
    for option in (each for each in command.params if each not in arguments):
        values = "" if option.is_flag else " VALUE" * option.nargs + " ..." * option.multiple
        yield from (f"{name} {flag}{values}" for flag in option.opts)
    for each, inner in getattr(command, "commands", {}).items():
        yield from _command(f"{name} {each}", inner)


@cache
def surface():
    return sorted(
        {
            *_python(rulec),
            *_python(rulec.serve),
            *_python(rulec.sklearn),
            *(f"rulec.results.{name}" for name in rulec.results.__all__),
            *_command("rulec", get_command(app)),
        }
    )


if __name__ == "__main__":
    print(*surface(), sep="\n")
