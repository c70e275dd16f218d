"""The process behind the `rulec` command."""

import gc
import os
import sys


def main() -> None:
    # Nothing here multiplies large matrices, and idle BLAS threads spin on the cores that the learner needs.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Imports create most of a command's objects and no garbage, so frequent collections only cost time.
    gc.set_threshold(500_000)
    try:
        from rulec.cli import run

        run()
    except KeyboardInterrupt:
        sys.exit(130)
    finally:
        gc.freeze()
        # Python would try again to write what a full disk or a closed pipe refused, and complain.
        try:
            sys.stdout.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


if __name__ == "__main__":
    main()
