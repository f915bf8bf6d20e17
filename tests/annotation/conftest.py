import pytest


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    """A widget without a path writes its log in the current folder."""
    monkeypatch.chdir(tmp_path)
