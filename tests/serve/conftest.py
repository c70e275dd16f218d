import pytest


@pytest.fixture(autouse=True)
def _no_token(monkeypatch):
    monkeypatch.delenv("RULEC_TOKEN", raising=False)


@pytest.fixture
def log(tmp_path):
    return tmp_path / "decisions.jsonl"
