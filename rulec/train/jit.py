"""How hot loops are compiled. Kernels release the GIL and allocate nothing: callers pass the scratch space."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, ParamSpec, TypeVar, cast

import numba
from numba.core import event
from numba.extending import intrinsic

P = ParamSpec("P")
R = TypeVar("R")

_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: Callable[P, R]) -> Callable[P, R]:
    """Compile on first use, and keep the machine code on disk where there is a place for it."""
    try:
        compiled = numba.njit(function, cache=True, **_OPTIONS)
    except RuntimeError:
        compiled = numba.njit(function, **_OPTIONS)
    return cast(Callable[P, R], compiled)


def step(function: Callable[P, R]) -> Callable[P, R]:
    """A part of a kernel. Python cannot call it, which saves compiling a wrapper."""
    return cast(Callable[P, R], numba.extending.register_jitable(**_OPTIONS)(function))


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
