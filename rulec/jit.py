"""How hot loops are compiled. Kernels release the GIL and allocate nothing: callers pass the scratch space."""

import hashlib
import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, ParamSpec, TypeVar, cast

import numba
from numba.core import event
from numba.extending import intrinsic, register_jitable

P = ParamSpec("P")
R = TypeVar("R")

# Kernels allocate nothing, so `_nrt` turns reference counting off, as the docs of `register_jitable` show.
# Counting would cost more than a small step itself. Nothing calls a kernel from C, so none needs that wrapper.
_OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}


def kernel(function: Callable[P, R]) -> Callable[P, R]:
    """Compile on first use, and keep the machine code on disk where there is a place for it."""
    # numba notices changes only to a kernel's own file. What else it uses goes into the name of its cache.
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
    """Of every file whose steps the function's module imports, directly or not, and of those modules' numbers."""
    files: set[str] = set()
    numbers: set[str] = set()
    pending = [function]
    while pending:
        for name, value in pending.pop().__globals__.items():
            if isinstance(value, int | float):
                numbers.add(f"{name}={value}")
            elif inspect.isfunction(value) and hasattr(value, "is_step") and value.__code__.co_filename not in files:
                files.add(value.__code__.co_filename)
                pending.append(value)
    digest = hashlib.sha256(repr(sorted(numbers)).encode())
    for name in sorted(files):
        with suppress(OSError):
            digest.update(Path(name).read_bytes())
    return digest.hexdigest()[:8]


@contextmanager
def announcing_compilation(announce: Callable[[], None]) -> Iterator[None]:
    """Call `announce` once if any kernel has to be compiled, and not merely loaded, within the block."""
    pending = [announce]

    class Listener(event.Listener):  # type: ignore[misc]
        def on_start(self, _: Any) -> None:
            while pending:
                pending.pop()()

        def on_end(self, _: Any) -> None:
            pass

    with event.install_listener("numba:compile", Listener()):
        yield


def _ones(context: Any, word: Any) -> Any:
    return numba.int64(numba.uint64), lambda context, builder, signature, arguments: builder.ctpop(arguments[0])


def _lowest(context: Any, word: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], context.get_constant(numba.boolean, True))

    return numba.int64(numba.uint64), generate


# Single instructions on a 64-bit word, for kernels only.
count_ones: Callable[[Any], int] = intrinsic(_ones)
lowest_one: Callable[[Any], int] = intrinsic(_lowest)
