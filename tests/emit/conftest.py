from contextlib import closing

import pytest

from tests.emit.targets import IsolatedPython


@pytest.fixture(scope="session")
def python():
    with closing(IsolatedPython()) as interpreter:
        yield interpreter
