"""How an option is declared, once, for the command line, the API and the estimators."""

import inspect
from collections.abc import Callable
from functools import cache, wraps
from typing import Any, NamedTuple, TypeVar, cast

from pydantic import BaseModel, Field

_Function = TypeVar("_Function")


class Option(NamedTuple):
    help: str
    # For the command line: what stands for the value, the section of --help, and the flag where the name differs.
    metavar: str | None = None
    panel: str | None = None
    flag: str | None = None
    # The learners that take it. Empty for all.
    learners: tuple[str, ...] = ()
    needs_classes: bool = False
    # False where it changes the rows or what a score means, so that `tune` could not compare its values.
    tunable: bool = True


def option(declaration: Option, default: Any = None, **bounds: Any) -> Any:
    """A field of a pydantic model."""
    extra: Any = {"option": declaration}
    return Field(default, json_schema_extra=extra, **bounds)


@cache
def declared(options: type[BaseModel]) -> dict[str, Option]:
    return {name: cast(Any, field.json_schema_extra)["option"] for name, field in options.model_fields.items()}


def takes_keywords(options: type[BaseModel]) -> Callable[[_Function], _Function]:
    """Spell out a function's `**options` in its signature, with a keyword for each of these that it lacks."""

    def decorate(function: Any) -> Any:
        signature, keyword = inspect.signature(function), inspect.Parameter.KEYWORD_ONLY
        *own, _ = signature.parameters.values()
        for name, field in options.model_fields.items():
            if name not in signature.parameters:
                own.append(inspect.Parameter(name, keyword, default=None if field.default == {} else field.default))
        spelled = signature.replace(parameters=own)

        @wraps(function)
        def checked(*arguments: Any, **keywords: Any) -> Any:
            spelled.bind(*arguments, **keywords)
            return function(*arguments, **keywords)

        vars(checked)["__signature__"] = spelled
        return checked

    return decorate


def documents(options: type[BaseModel]) -> Callable[[_Function], _Function]:
    """Add to the `Args` that end a docstring a line for each parameter that is one of these options."""

    def decorate(function: Any) -> Any:
        known, text = declared(options), inspect.cleandoc(function.__doc__ or "")
        for name in inspect.signature(function).parameters:
            if name in known and f"\n    {name}:" not in text:
                form = known[name].metavar or ""
                text += f"\n    {name}: {known[name].help}" + (f" ({form})" if "|" in form else "")
        function.__doc__ = text
        return function

    return decorate
