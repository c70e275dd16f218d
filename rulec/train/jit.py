"""What the learners' kernels need beyond `rulec.jit`: word of their compilation, and instructions on bits."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numba
from numba.core import event
from numba.extending import intrinsic

from rulec.jit import kernel, step

__all__ = ["announcing_compilation", "count_ones", "kernel", "lowest_one", "step"]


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
