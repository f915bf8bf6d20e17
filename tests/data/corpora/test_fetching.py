"""Looking for corpora and fetching them, against a loopback server and a fake conda client."""

import hashlib
import io
import logging
import os
import re
import socket
import sys
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import nltk.data
import pooch
import pytest

from alcore.data.corpora import fetching
from alcore.data.corpora.fetching import CorpusUnavailableError, corpus_file, nltk_corpus

NLTK_SOURCE = fetching.NLTK_SOURCE
BODY = b"<title> Bees </title>\n" * 200
CHECKSUM = f"sha256:{hashlib.sha256(BODY).hexdigest()}"


def zipped(name="names/male.txt"):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(zipfile.ZipInfo(name), BODY, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        body = self.server.files.get(self.path)
        if body is None:
            return self.send_error(404)
        fault = self.server.faults.pop(0) if self.server.faults else None
        if isinstance(fault, int):
            return self.send_error(fault)
        if fault not in ("mute", "closes"):
            self.send_response(200)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body[: len(body) // 2] if fault else body)
        if fault in ("mute", "stalls"):
            self.rfile.read()  # until the client gives up

    def log_message(self, *_):
        pass


@pytest.fixture(autouse=True)
def server(tmp_path, monkeypatch):
    """A machine with no corpus and no conda client, whose only source is this server."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.files = {"/refs.txt": BODY, "/names.zip": zipped()}
        server.requests, server.faults, server.waits = [], [], []
        monkeypatch.setattr(pooch.core, "time", SimpleNamespace(sleep=server.waits.append))
        server.url = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.delenv("ALCORE_DATA", raising=False)
        monkeypatch.setenv("ALCORE_CACHE", str(tmp_path / "cache"))
        monkeypatch.setenv("PATH", str(tmp_path / "bin"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(nltk.data, "path", [str(tmp_path / "nltk_data")])
        monkeypatch.setattr(fetching, "NLTK_SOURCE", server.url)
        checksum = f"md5:{hashlib.md5(zipped()).hexdigest()}"
        monkeypatch.setitem(fetching.NLTK_CORPORA, "names", checksum)
        thread = threading.Thread(target=server.serve_forever, args=(0.01,))
        thread.start()
        yield server
        server.shutdown()
        thread.join()


@pytest.fixture(params=["file", "nltk"])
def fetch(request, server):
    """Either kind of corpus, as the path of a file that holds BODY."""
    if request.param == "file":
        return lambda: corpus_file("cora/refs.txt", f"{server.url}/refs.txt", CHECKSUM)
    return lambda: nltk_corpus("names") / "male.txt"


def put(path, content=BODY):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    return path


def kept(tmp_path):
    return [p.name for p in (tmp_path / "cache").rglob("*") if p.is_file() and p.name != ".lock"]


def test_a_file_is_sought_in_the_folder_then_alcore_data_then_the_cache(
    tmp_path, monkeypatch, server
):
    monkeypatch.setenv("ALCORE_DATA", str(tmp_path / "data"))
    places = ["mine/cora", "mine", "data/cora", "cache/corpora/cora"]
    for path in [put(tmp_path / place / "refs.txt") for place in places]:
        assert corpus_file("cora/refs.txt", server.url, CHECKSUM, tmp_path / "mine") == path
        path.unlink()
    assert not server.requests


def test_nltks_own_folders_come_after_alcores(tmp_path, monkeypatch, server):
    monkeypatch.setenv("ALCORE_DATA", str(tmp_path / "data"))
    places = ["mine", "data/corpora", "cache/corpora", "nltk_data/corpora"]
    for path in [put(tmp_path / place / "names/male.txt") for place in places]:
        assert nltk_corpus("names", tmp_path / "mine") == path.parent
        path.unlink()
        path.parent.rmdir()
    assert not server.requests


def test_the_folder_may_be_the_corpus_itself(tmp_path):
    folder = put(tmp_path / "names/male.txt").parent
    assert nltk_corpus("names", folder) == folder


def test_a_folder_that_does_not_exist_is_not_passed_over(tmp_path):
    with pytest.raises(CorpusUnavailableError, match="typo is not a folder"):
        nltk_corpus("names", tmp_path / "typo")


def test_a_corpus_is_downloaded_once(fetch, server, tmp_path):
    assert fetch().read_bytes() == fetch().read_bytes() == BODY
    assert len(server.requests) == len(kept(tmp_path)) == 1


def test_a_download_shows_its_progress(fetch, capsys):
    fetch()
    assert re.search(r"(refs\.txt|names\.zip): 100%", capsys.readouterr().err)


def test_a_download_logs_nothing_and_is_as_readable_as_any_new_file(fetch, tmp_path, monkeypatch):
    log = io.StringIO()
    monkeypatch.setattr(pooch.get_logger(), "handlers", [logging.StreamHandler(log)])
    assert fetch().stat().st_mode == put(tmp_path / "new").stat().st_mode
    pooch.get_logger().info("a user's own download")
    assert log.getvalue() == "a user's own download\n"


def test_nltks_files_come_from_one_commit():
    assert re.search("/nltk_data/[0-9a-f]{40}/", NLTK_SOURCE)


def test_a_passing_fault_is_waited_out_without_conda(fetch, server, conda, capsys):
    conda(["names"])
    server.faults = [429, "hangs up", 503, 429]
    assert fetch().read_bytes() == BODY
    assert len(server.waits) == 4
    assert "conda" not in capsys.readouterr().err


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("missing", "404 Client Error"),
        ("other content", "does not match the known hash"),
        (429, "Too Many Requests"),
        ("hangs up", "Connection broken"),
        ("closes", "Connection aborted"),
        ("mute", "timed out"),
        ("stalls", "timed out"),
    ],
)
def test_a_failed_download_gives_its_cause_and_advice_and_leaves_nothing(
    fetch, server, tmp_path, monkeypatch, fault, cause
):
    files = server.files
    if fault in ("missing", "other content"):
        server.files = {} if fault == "missing" else dict.fromkeys(files, zipped("names/else.txt"))
    else:
        server.faults = [fault] * 5
    with monkeypatch.context() as patch:
        if cause == "timed out":
            patch.setattr(fetching, "TIMEOUT", (10, 0.03))
        with pytest.raises(CorpusUnavailableError, match=cause) as error:
            fetch()
    assert len(server.waits) == 4
    for advice in (server.url, str(tmp_path / "cache/corpora"), "$ALCORE_DATA"):
        assert advice in str(error.value)
    assert "out of reach" not in str(error.value)
    assert kept(tmp_path) == []
    server.files, server.faults = files, []
    assert fetch().read_bytes() == BODY


def test_what_a_killed_run_left_is_cleared_and_not_trusted(fetch, tmp_path):
    halves = {"male.txt": ".partial-x/names/male.txt", "refs.txt": "cora/.partial-x/refs.txt"}
    left = {name: put(tmp_path / "cache/corpora" / half, BODY[:9]) for name, half in halves.items()}
    assert fetch().read_bytes() == BODY
    assert not left[fetch().name].exists()


def test_an_archive_of_nltks_is_unpacked_into_the_cache(tmp_path, server):
    put(tmp_path / "nltk_data/corpora/names.zip", zipped())
    assert nltk_corpus("names") == tmp_path / "cache/corpora/names"
    assert (kept(tmp_path), server.requests) == (["male.txt"], [])


@pytest.mark.parametrize(
    "archive",
    [zipped()[:-30], zipped()[:44] + b"\xff" * 8 + zipped()[52:], zipped("other/male.txt")],
    ids=["cut", "garbled", "another corpus"],
)
def test_a_damaged_archive_is_named(tmp_path, archive):
    put(tmp_path / "nltk_data/corpora/names.zip", archive)
    with pytest.raises(ValueError, match=r"names\.zip is damaged"):
        nltk_corpus("names")
    assert kept(tmp_path) == []


@pytest.fixture
def conda(tmp_path):
    """Put on the PATH a client that installs some corpora."""

    def install(names, status=0):
        script = f"""#!{sys.executable}
import pathlib, sys
assert "conda-forge" in sys.argv and sys.argv[-1].startswith("nltk_data=")
for name in {names}:
    folder = pathlib.Path(sys.argv[sys.argv.index("-p") + 1], "lib/nltk_data/corpora", name)
    folder.mkdir(parents=True)
    (folder / (name + ".txt")).write_text("Ada")
print("the disk is full", file=sys.stderr)
sys.exit({status})
"""
        put(tmp_path / "bin/mamba", script.encode()).chmod(0o755)

    return install


def test_conda_is_the_last_resort_and_only_alcores_corpora_are_kept(
    conda, server, tmp_path, capsys
):
    conda(["brown", "names", "treebank"])
    server.files = {"/names.zip": zipped("names/else.txt")}
    assert os.listdir(nltk_corpus("names")) == ["names.txt"]
    assert sorted(kept(tmp_path)) == ["names.txt", "treebank.txt"]
    assert re.search("does not match the known hash.*496 MB", capsys.readouterr().err)


def test_a_host_that_takes_no_connection_is_not_waited_for(conda, server, monkeypatch, capsys):
    conda(["names"])
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        monkeypatch.setattr(fetching, "NLTK_SOURCE", f"http://127.0.0.1:{deaf.getsockname()[1]}")
        assert os.listdir(nltk_corpus("names")) == ["names.txt"]
    assert server.waits == []
    assert "the host is out of reach" in capsys.readouterr().err


def test_a_full_disk_starts_no_larger_download(conda, monkeypatch):
    def fail(*_):
        raise OSError("No space left on device")

    conda(["names"])
    monkeypatch.setattr(pooch.HTTPDownloader, "__call__", fail)
    with pytest.raises(OSError, match="No space left"):
        nltk_corpus("names")


@pytest.mark.parametrize(
    ("names", "status", "reason"), [(["names"], 1, "the disk is full"), (["brown"], 0, "lacks it")]
)
def test_a_failed_conda_run_gives_its_reason_and_leaves_nothing(
    conda, server, tmp_path, names, status, reason
):
    server.files = {}
    conda(names, status)
    with pytest.raises(CorpusUnavailableError, match=f"download failed.*{reason}"):
        nltk_corpus("names")
    assert kept(tmp_path) == []
