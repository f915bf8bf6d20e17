import errno
import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from toy_citations import TOKENS, X, answer, model

import alcore as al
from alcore._utils.text import MOST_LINE_BYTES
from alcore.annotation.log import file as log

HERE = Path(__file__).parents[1]


@pytest.fixture
def path(tmp_path):
    """A closed log with three answers."""
    with al.ActiveLearner(model(), X, text=TOKENS, path=tmp_path / "answers.jsonl") as learner:
        for i in range(3):
            learner.correct(i, 0, "author")
    return tmp_path / "answers.jsonl"


def reopen(path):
    return al.ActiveLearner(model(), X, text=TOKENS, path=path)


def n_labels(learner):
    return sum(label is not None for row in learner.y for label in row)


def python(script, *arguments, **options):
    command = [sys.executable, "-c", f"from toy_citations import *\n{script}", *map(str, arguments)]
    return subprocess.Popen(command, cwd=HERE, stdout=subprocess.PIPE, text=True, **options)


def test_a_log_of_version_1_still_opens(tmp_path):
    shutil.copy(HERE / "fixtures" / "answers-v1.jsonl", tmp_path)
    corpus = al.read(["Zoë, on trees 1999", "Bo, deep nets 2001", "Abe, ed. 2003"])
    ruled = model(al.AtMostOne("year"))
    assert al.ActiveLearner(ruled, corpus, path=tmp_path / "answers-v1.jsonl").y == [
        ["author", None, "year", "year"],
        [None, None, None, None],
        [None, "editor", None],
    ]


def test_every_torn_ending_keeps_the_whole_lines_and_carries_on(path):
    with reopen(path) as learner:
        learner.correct(*next((i, 0) for i, row in enumerate(TOKENS) if row[0] == "Zoë,"), "year")
    whole = path.read_bytes()
    last = whole.rindex(b"\n", 0, -1) + 1
    for torn in [*(whole[:end] for end in range(last, len(whole), 3)), whole[:last] + b"\0" * 500]:
        path.write_bytes(torn)
        with reopen(path) as learner:
            assert path.read_bytes() == torn
            assert ("year" in sum(learner.y, [])) == (torn == whole[:-1])  # noqa: RUF017
            learner.correct(29, 1, "title")
        with reopen(path) as again:
            assert again.y == learner.y


@pytest.mark.parametrize("size", [0, 5, 60])
def test_a_torn_header_starts_afresh(path, size):
    path.write_bytes(path.read_bytes()[:size])
    with reopen(path) as learner:
        answer(learner, 1)
    assert n_labels(reopen(path)) == 1


def test_a_log_that_an_editor_saved_still_opens(path):
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n\r\n").rstrip())
    with reopen(path) as learner:
        learner.correct(9, 0, "author")
    assert n_labels(reopen(path)) == 4


@pytest.mark.parametrize("layout", [{"separators": (",", ":")}, {"sort_keys": True}])
def test_a_log_that_jq_rewrote_opens_and_is_never_overwritten(path, layout):
    lines = [json.dumps(json.loads(line), **layout) for line in path.read_bytes().splitlines()]
    path.write_text("\n".join(lines) + "\n")
    with reopen(path) as learner:
        learner.correct(9, 0, "author")
        for write in (learner.export, lambda path: al.save_model(learner.model, path)):
            with pytest.raises(ValueError, match="is an answer log"):
                write(path)
    assert n_labels(reopen(path)) == 4
    path.write_text(lines[0] + "\n" + "".join(lines[1:]))
    with pytest.raises(ValueError, match="line 2: damaged"):
        reopen(path)


def test_an_indented_log_is_told_from_a_foreign_file(path):
    records = map(json.loads, path.read_bytes().splitlines())
    path.write_text("\n".join(json.dumps(record, indent=2) for record in records))
    with pytest.raises(ValueError, match="line 1: a log has one record on each line"):
        reopen(path)
    with pytest.raises(ValueError, match="is an answer log"):
        al.ActiveLearner(model(), X).export(path)


def test_each_record_is_one_readable_line(tmp_path):
    tokens = [["Zoë", "a\u2028b", "\udc80"]]
    with al.ActiveLearner(
        model(), al.read(tokens), unit="instance", path=tmp_path / "a"
    ) as learner:
        learner.tell(learner.ask()[0], ["author", "title", "year"])
    _, line = (tmp_path / "a").read_text("utf-8").splitlines()
    assert '"Zoë"' in line
    assert '"labels": ["author", "title", "year"]' in line


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda b: b.replace(b'{"n": 2', b"{n: 2"), "line 3: damaged"),
        (lambda b: b.replace(b'"copy": 0', b'"copy": "x"'), "line 2: .* anchor"),
        (
            lambda b: b.replace(b'"anchor"', b'"x"').replace(b'ce": 1,', b'ce": 30,'),
            "no instance 30",
        ),
        (lambda b: b.replace(b'"variables": [0]', b'"variables": [99]'), "no variable 99"),
        (lambda b: b.replace(b'"variables": [0]', b'"variables": [-1]'), "line 2: .* whole"),
        (lambda b: b.replace(b'["author"]', b'["editor"]'), "line 2: unknown label 'editor'"),
        (lambda b: b.replace(b'"labels"', b'"lables"'), "line 2: .* lacks 'labels'"),
        (lambda b: b.replace(b'"version": 4', b'"version": 5'), "version 5"),
        (lambda b: b + b"x" * (MOST_LINE_BYTES + 1), "line 5: over"),
        (lambda b: b.replace(b"\n", b"\r"), "line 1: damaged"),
        (lambda b: b"my notes, without a newline", "not an answer log"),
        (lambda b: b'{"text": "my corpus"}\n', "not an answer log"),
    ],
)
def test_a_damaged_or_foreign_file_is_refused_and_left_untouched(path, edit, message):
    sound = path.read_bytes()
    path.write_bytes(edit(sound))
    with pytest.raises(ValueError, match=message):
        reopen(path)
    assert path.read_bytes() == edit(sound)
    path.write_bytes(sound)
    assert n_labels(reopen(path)) == 3


@pytest.mark.parametrize("has_text", [True, False])
@pytest.mark.parametrize("other", [TOKENS[2:], [["Q", *row[1:]] for row in TOKENS]])
def test_other_data_is_refused_and_the_log_left_untouched(tmp_path, other, has_text):
    def opened(tokens):
        features, text = map(al.token_features, tokens), tokens if has_text else None
        return al.ActiveLearner(model(), features, text=text, path=tmp_path / "log")

    with opened(TOKENS) as learner:
        for i in range(3):
            learner.correct(i, 0, "author")
    torn = (tmp_path / "log").read_bytes() + b'{"n": 1, "ev'
    (tmp_path / "log").write_bytes(torn)
    with pytest.raises(ValueError, match="other data"):
        opened(other)
    assert (tmp_path / "log").read_bytes() == torn


def test_a_second_writer_is_refused(path, tmp_path):
    saved, first = path.read_bytes(), reopen(path)
    (tmp_path / "link").symlink_to(path)
    for name in (path, tmp_path / "link"):
        with pytest.raises(ValueError, match="in use"):
            reopen(name)
    script = "import sys; al.ActiveLearner(model(), X, text=TOKENS, path=sys.argv[1])"
    with python(script, path, stderr=subprocess.STDOUT) as other:
        assert "is in use by another ActiveLearner" in other.stdout.read()
    assert path.read_bytes() == saved
    first.close()
    with pytest.raises(ValueError, match="closed"):
        first.correct(9, 0, "author")


def test_running_a_cell_again_hands_the_log_to_the_new_learner(path, monkeypatch):
    monkeypatch.setattr(log, "_interactive", lambda: True)
    old = reopen(path)
    new = reopen(path)
    with pytest.raises(ValueError, match="taken over"):
        old.correct(9, 0, "author")
    old.close()
    new.correct(8, 0, "author")
    assert n_labels(reopen(path)) == 4


@pytest.mark.parametrize(
    "meddle", [Path.unlink, lambda p: p.write_text(""), lambda p: p.write_bytes(p.read_bytes() * 2)]
)
def test_a_log_that_changes_underneath_is_an_error(path, meddle):
    learner = reopen(path)
    meddle(path)
    with pytest.raises((OSError, ValueError), match="not saved"):
        learner.correct(9, 0, "author")
    assert n_labels(learner) == 3


def test_a_failed_sync_is_an_error_and_no_answer(path, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with reopen(path) as learner:
        with monkeypatch.context() as patch:
            patch.setattr(os, "fsync", full)
            with pytest.raises(OSError, match="not saved: No space left"):
                learner.correct(9, 0, "author")
        assert n_labels(learner) == 3
        learner.correct(8, 0, "author")
    assert reopen(path).y == learner.y


def test_a_disk_that_fills_in_mid_line_is_an_error_and_no_answer(path):
    resource = pytest.importorskip("resource")
    saved, usual = path.read_bytes(), resource.getrlimit(resource.RLIMIT_FSIZE)
    with reopen(path) as learner:
        learner.ask()
        resource.setrlimit(resource.RLIMIT_FSIZE, (len(saved) + 20, usual[1]))
        try:
            with pytest.raises(OSError, match="not saved"):
                learner.correct(9, 0, "author")
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, usual)
        assert (path.read_bytes(), n_labels(learner)) == (saved, 3)
        learner.correct(9, 0, "author")
    assert n_labels(reopen(path)) == 4


@pytest.mark.skipif(not hasattr(signal, "SIGKILL"), reason="needs fork and SIGKILL")
def test_no_acknowledged_answer_is_lost_to_kill_9(tmp_path):
    kills = os.environ.get("ALCORE_KILLS", "60")
    command = [sys.executable, HERE / "kill_writers.py", tmp_path, kills]
    printed = subprocess.check_output(command, text=True)
    assert printed.startswith(f"{kills} kills, 0 lost"), printed


def test_a_new_log_is_private_and_an_old_one_keeps_its_mode(path):
    assert path.stat().st_mode & 0o777 == 0o600
    path.chmod(0o640)
    reopen(path).correct(5, 0, "year")
    assert path.stat().st_mode & 0o777 == 0o640
