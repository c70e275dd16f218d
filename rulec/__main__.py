"""The process behind the `rulec` command."""

import gc
import io
import os
import sys


def main() -> None:
    # Nothing here multiplies large matrices, and idle BLAS threads spin on the cores that the learner needs.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Imports create most of a command's objects and no garbage, so frequent collections only cost time.
    gc.set_threshold(500_000)
    _prepare_streams()
    try:
        from rulec.cli import run

        run()
    except KeyboardInterrupt:
        sys.exit(130)
    finally:
        gc.freeze()
        # Python would try again to write what a full disk or a closed pipe refused, and complain.
        for stream in (sys.stdout, sys.stderr):
            try:
                stream.flush()
            except OSError:
                os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def _prepare_streams() -> None:
    # The next file to be opened takes the number of a closed stream, and with it what was meant for that stream.
    if sys.stdin is None:
        os.open(os.devnull, os.O_RDONLY)
    if sys.stdout is None:
        # Only for reading, so that a result with nowhere to go is an error.
        sys.stdout = os.fdopen(os.open(os.devnull, os.O_RDONLY), "w")
    if sys.stderr is None:
        sys.stderr = os.fdopen(os.open(os.devnull, os.O_WRONLY), "w")
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")


if __name__ == "__main__":
    main()
