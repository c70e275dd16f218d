import pytest

from tests.expected import FILES


@pytest.mark.parametrize("path", FILES, ids=lambda path: f"{path.parent.name}/{path.name}")
def test_generated_text_is_as_on_file(path):
    """If the change is meant, run `python -m tests.expected` and read the diff."""
    assert FILES[path]() == path.read_text(encoding="utf-8")
