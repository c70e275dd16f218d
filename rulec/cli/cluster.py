"""`--scheduler`: a command's trees and folds run on a Dask cluster."""

import logging
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from importlib import import_module
from typing import Annotated, Any

from rulec.cli.arguments import cli_option
from rulec.errors import RulecError, notify

Scheduler = Annotated[str | None, cli_option("Run trees and folds on this Dask cluster.", metavar="ADDRESS")]


@contextmanager
def on_cluster(address: str | None) -> Iterator[None]:
    if address is None:
        yield
        return
    from rulec.workers import using

    if not address.strip():
        raise RulecError("--scheduler takes an address, such as tcp://127.0.0.1:8786.")
    try:
        distributed = import_module("distributed")
    except ImportError as error:
        raise RulecError("--scheduler needs Dask: pip install 'dask[distributed]'") from error
    # It would log a traceback for what is reported below in one line.
    logging.getLogger("distributed.client").setLevel(logging.CRITICAL)
    try:
        client = distributed.Client(address, set_as_default=False)
    except (OSError, ValueError) as error:
        raise RulecError(f"Cannot reach a Dask scheduler at {address}: {error}") from error
    with client, using(client):
        _check_workers(client, address)
        try:
            yield
        except distributed.KilledWorker as error:
            raise RulecError("Several workers died on the same task, perhaps for lack of memory.") from error
        except CancelledError as error:
            raise RulecError(f"The Dask scheduler at {address} was lost, or cancelled the work.") from error


def _check_workers(client: Any, address: str) -> None:
    """Another version might learn another model."""
    from importlib.metadata import version

    ours, theirs = version("rulec"), client.run(version, "rulec", on_error="return")
    if not theirs:
        notify(f"The cluster at {address} has no workers yet. Waiting for one.")
    for worker, found in theirs.items():
        # One that has just died answers with an OSError, and will be given no work.
        if found != ours and not isinstance(found, OSError):
            has = f"rulec {found}" if isinstance(found, str) else "no rulec"
            raise RulecError(f"The worker {worker} has {has}. Install rulec {ours} on every worker.")
