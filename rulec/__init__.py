"""A compiler from data to readable rules to deployable code."""

from importlib import import_module
from typing import Any

# Editors and type checkers read __init__.pyi, which spells out these names.
_MODULES = {
    "errors": ("ExportMismatch", "NoDecision", "RulecError", "RulecWarning"),
    "workers": ("using",),
    "api.model": ("Model",),
    "api.loading": ("from_dmn", "from_lightgbm", "from_sklearn", "from_table", "from_xgboost", "load", "loads", "read"),
    "api.fitting": ("cross_validate", "learn", "screen", "tune"),
    "api.exporting": ("export",),
}
_HOMES = {name: module for module, names in _MODULES.items() for name in names}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    # On first use, so that each command imports only what it needs.
    if name in ("results", "serve", "sklearn"):
        return import_module(f"rulec.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module 'rulec' has no attribute {name!r}")
    return getattr(import_module(f"rulec.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
