from contextlib import closing

import pytest

from tests.cli.conftest import rulec_command  # noqa: F401
from tests.emit.servers import connection_for, local_spark
from tests.emit.targets import IsolatedPython


@pytest.fixture(scope="session")
def python():
    with closing(IsolatedPython()) as interpreter:
        yield interpreter


@pytest.fixture(scope="session")
def spark():
    with local_spark():
        yield


@pytest.fixture(params=["duckdb", "postgres", "spark"])
def dialect(request):
    """Each engine whose columns have types."""
    if request.param == "spark":
        request.getfixturevalue("spark")
    connection_for(request.param)
    return request.param
