"""Runs the application under uvicorn, in one process or several."""

import gc
import multiprocessing
import os
import pickle
import signal
import socket
import threading
from collections.abc import Callable
from functools import partial
from multiprocessing.reduction import ForkingPickler
from typing import Any

import uvicorn
from starlette.types import ASGIApp
from uvicorn.supervisors import Multiprocess

from rulec.errors import RulecError, quoted
from rulec.serve.access import TOKEN_VARIABLE, is_local, token_in_force

# For requests under way when it is told to stop. A caller that stalls would keep it up for ever.
STOP_SECONDS = 8
_LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "handlers": {"stderr": {"class": "logging.StreamHandler"}},
    "loggers": {name: {"handlers": ["stderr"], "level": "INFO"} for name in ("rulec", "uvicorn")},
}


def refuse_open_door(host: str) -> None:
    if not is_local(host) and not token_in_force():
        raise RulecError(
            f"Other machines could reach {quoted(host)}, so it needs a bearer token. "
            f"Set {TOKEN_VARIABLE} to a long random secret, or leave out --host."
        )


def run(application: ASGIApp, host: str, port: int, workers: int, announce: Callable[[str], None]) -> None:
    """Until it is told to stop. Each worker gets a pickled copy of the application as it then stands."""
    options: dict[str, Any] = {"log_config": _LOGGING, "log_level": "warning", "access_log": False}
    # httptools is quicker than h11, but would hold a header of any size in memory.
    options |= {"http": "h11", "ws": "none", "proxy_headers": False, "server_header": False}
    # A worker that is silent for this long is killed, with its requests. Parsing a large model can take many seconds.
    options |= {"timeout_worker_healthcheck": 60, "timeout_graceful_shutdown": STOP_SECONDS}
    config = uvicorn.Config(_Factory(application), factory=True, workers=workers, **options)
    with _listener(host, port, config.backlog) as listener:
        announce(f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}")
        if workers == 1:
            uvicorn.Server(config).run([listener])
        else:
            Multiprocess(config, [listener]).run()


class _Factory:
    """A worker compiles its model only when this is called, and so after it has begun to show signs of life."""

    def __init__(self, application: ASGIApp) -> None:
        self._application = application

    def __call__(self) -> ASGIApp:
        return _started(self._application)

    def __reduce__(self) -> tuple[Any, ...]:
        return partial, (_unpickled, bytes(ForkingPickler.dumps(self._application)))


def _unpickled(pickled: bytes) -> ASGIApp:
    return _started(pickle.loads(pickled))


def _listener(host: str, port: int, backlog: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=backlog)
    except (OSError, TypeError) as error:
        cause = getattr(error, "strerror", str(error)).partition(" (while")[0]
        raise RulecError(f"Cannot listen on {quoted(host)}, port {port}: {cause}.") from error
    # Connections inherit it. Without it, each reply's body waits 40 ms behind its head.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _started(application: ASGIApp) -> ASGIApp:
    # Other commands hardly collect garbage, since they soon end.
    gc.freeze()
    gc.set_threshold(2000)
    if parent := multiprocessing.parent_process():
        threading.Thread(target=_end_with, args=[parent], daemon=True).start()
    return application


def _end_with(parent: multiprocessing.process.BaseProcess) -> None:
    """Or else the workers of a killed server would keep its port."""
    parent.join()
    os.kill(os.getpid(), signal.SIGTERM)
