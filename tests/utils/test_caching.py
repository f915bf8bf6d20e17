import os
import stat
import sys
import tempfile

import pytest

from alcore._utils.caching import cache_folder
from alcore._utils.files import atomic_write


@pytest.mark.skipif(sys.platform == "win32", reason="it has no modes")
def test_the_cache_is_private_unless_the_user_made_it(tmp_path, monkeypatch):
    for name in ("alcore", "shared"):
        (tmp_path / name).mkdir()
        (tmp_path / name).chmod(0o755)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    for chosen, mode in ("", 0o700), (tmp_path / "new", 0o700), (tmp_path / "shared", 0o755):
        monkeypatch.setenv("ALCORE_CACHE", str(chosen))
        assert stat.S_IMODE(cache_folder().stat().st_mode) == mode


def test_the_cache_is_probed_and_written_without_tempfile(tmp_path, monkeypatch):
    monkeypatch.setenv("ALCORE_CACHE", str(tmp_path))
    for name in ("TemporaryFile", "NamedTemporaryFile", "mkstemp", "mkdtemp", "gettempdir"):
        monkeypatch.delattr(tempfile, name)
    assert cache_folder() == tmp_path
    with atomic_write(tmp_path / "entry") as scratch:
        scratch.touch()
    assert os.listdir(tmp_path) == ["entry"]
