"""Long work names its current stage, and a front end may listen."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_listener: ContextVar[Callable[[str], None]] = ContextVar("listener", default=lambda stage: None)


def report_stage(stage: str) -> None:
    _listener.get()(stage)


@contextmanager
def listening(listener: Callable[[str], None]) -> Iterator[None]:
    """Only stages in this context are heard, so folds and trial models on other threads stay quiet."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)
