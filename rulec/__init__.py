"""A compiler from data to readable rules to deployable code."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from rulec.errors import ExportMismatch, RulecError, RulecWarning

if TYPE_CHECKING:
    from rulec.api import Model, cross_validate, from_sklearn, learn, load, read, tune
    from rulec.exporting import export
    from rulec.workers import using

__all__ = [
    "ExportMismatch",
    "Model",
    "RulecError",
    "RulecWarning",
    "cross_validate",
    "export",
    "from_sklearn",
    "learn",
    "load",
    "read",
    "tune",
    "using",
]

_HOMES = {"export": "rulec.exporting", "using": "rulec.workers"}


def __getattr__(name: str) -> Any:
    # On first use, so that `rulec --help` imports none of it.
    if name == "sklearn":
        return import_module("rulec.sklearn")
    if name not in __all__:
        raise AttributeError(f"module 'rulec' has no attribute {name!r}")
    return getattr(import_module(_HOMES.get(name, "rulec.api")), name)


def __dir__() -> list[str]:
    return __all__
