"""How hot loops are compiled. Kernels release the GIL and allocate nothing: callers pass the scratch space."""

import hashlib
import inspect
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, ParamSpec, TypeVar, cast

import numba
from numba.extending import register_jitable

P = ParamSpec("P")
R = TypeVar("R")

# With nothing allocated, there are no references to count, which would cost more than a small step itself.
_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}


def kernel(function: Callable[P, R]) -> Callable[P, R]:
    """Compile on first use, and keep the machine code on disk where there is a place for it."""
    # numba notices changes only to a kernel's own file. Those that it draws on go into the name of its cache.
    function.__qualname__ += f"_{_digest_of_steps(function)}"
    try:
        compiled = numba.njit(function, cache=True, **_OPTIONS)
    except RuntimeError:
        compiled = numba.njit(function, **_OPTIONS)
    return cast(Callable[P, R], compiled)


def step(function: Callable[P, R]) -> Callable[P, R]:
    """A part of a kernel, inlined there. Python cannot call it compiled, which saves compiling a wrapper."""
    vars(function)["is_step"] = True
    return cast(Callable[P, R], register_jitable(forceinline=True, **_OPTIONS)(function))


def _digest_of_steps(function: Any) -> str:
    """Of every file whose steps the function's module imports, directly or not."""
    files: set[str] = set()
    pending = [function]
    while pending:
        for value in pending.pop().__globals__.values():
            if inspect.isfunction(value) and hasattr(value, "is_step") and value.__code__.co_filename not in files:
                files.add(value.__code__.co_filename)
                pending.append(value)
    digest = hashlib.sha256()
    for name in sorted(files):
        with suppress(OSError):
            digest.update(Path(name).read_bytes())
    return digest.hexdigest()[:8]
