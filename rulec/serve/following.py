"""How workers share one model in force. The main process alone reads and vets the files, and tells each of them.

If each did so itself, one that was too slow to see a sound version before a faulty one would differ for good.
"""

import threading
from contextlib import suppress
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from typing import Any, Protocol

from rulec.serve.answers import Answerer

_LOOK_SECONDS = 0.05


class InForce(Protocol):
    current: Answerer
    fault: str | None

    def watch(self) -> None: ...


class Follower:
    def __init__(self, current: Answerer, fault: str | None, pipe: Connection) -> None:
        self.current, self.fault = current, fault
        threading.Thread(target=self._follow, args=[pipe], daemon=True).start()

    def watch(self) -> None:
        """The main process does."""

    def _follow(self, pipe: Connection) -> None:
        with suppress(EOFError, OSError), pipe:
            pipe.send("ready")
            while True:
                new, fault = pipe.recv()
                self.current, self.fault = new or self.current, fault


def follower_of(leader: InForce) -> tuple[type[Follower], tuple[Any, ...]]:
    """For `__reduce__`, under the pickler of `multiprocessing`."""
    (ours, theirs), first = Pipe(), (leader.current, leader.fault)

    def lead(told: tuple[Answerer, str | None]) -> None:
        with suppress(EOFError, OSError), ours:
            ours.recv()
            # So that the worker's end shows on the pipe.
            theirs.close()
            while not ours.poll(_LOOK_SECONDS):
                if (now := (leader.current, leader.fault)) != told:
                    ours.send((None if now[0] is told[0] else now[0], now[1]))
                    told = now

    threading.Thread(target=lead, args=[first], daemon=True).start()
    return Follower, (*first, theirs)
