"""The limits on a file, a line and an instance hold at every reader."""

import gzip
import os
import tarfile
import tracemalloc
import zlib

import pytest

import alcore as al
from alcore._utils.checks import MOST_TOKENS

READERS = [
    al.read,
    al.read_conll,
    al.read_tagged,
    al.read_trees,
    al.read_alignments,
    al.read_letor,
    al.load_srl,
]
TOO_MANY = MOST_TOKENS + 1


def peak_of_refusal(reader, path, message):
    tracemalloc.start()
    try:
        with pytest.raises(ValueError, match=message):
            reader(path)
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("reader", READERS)
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize(
    ("limit", "content", "message"),
    [
        ("MOST_FILE_BYTES", b"a\n", r"a\.txt is over the limit of 4,000,000 bytes"),
        ("MOST_LINE_BYTES", b"a ", r"a\.txt, line 1: over the limit of 4,000,000 bytes"),
    ],
)
def test_an_oversized_file_is_refused_unread(
    tmp_path, monkeypatch, reader, pack, limit, content, message
):
    monkeypatch.setattr(f"alcore._utils.text.{limit}", 4_000_000)
    (tmp_path / "a.txt").write_bytes(pack(content * 2_000_001))
    assert peak_of_refusal(reader, tmp_path / "a.txt", message) < 1_000_000


def test_an_oversized_member_of_an_archive_is_refused_unread(tmp_path, monkeypatch):
    monkeypatch.setattr("alcore._utils.text.MOST_FILE_BYTES", 4_000_000)
    (tmp_path / "words.dev").write_bytes(b"a\n" * 2_000_001)
    with tarfile.open(tmp_path / "a.tgz", "w:gz") as archive:
        archive.add(tmp_path / "words.dev", "words.dev")
    assert peak_of_refusal(al.load_srl, tmp_path / "a.tgz", "words.dev in .* is over") < 1_000_000


def test_an_oversized_docbin_is_refused_unread(tmp_path, monkeypatch):
    pytest.importorskip("spacy")
    monkeypatch.setattr("alcore._utils.text.MOST_FILE_BYTES", 40_000_000)
    (tmp_path / "a.spacy").write_bytes(zlib.compress(bytes(40_000_001)))
    assert peak_of_refusal(al.read, tmp_path / "a.spacy", "is over the limit") < 20_000_000


@pytest.mark.parametrize(
    ("reader", "before", "repeated", "after"),
    [
        (al.read_conll, "", "a O\n", ""),
        (al.read_tagged, "<x>", " a", "</x>"),
        (al.read_alignments, "b\t", "a ", "\t0-0"),
        (al.read_letor, "", "0 qid:1\n", ""),
        (al.load_srl, "", "a NN * -\n", ""),
    ],
)
def test_too_long_an_instance_is_refused(tmp_path, reader, before, repeated, after):
    (tmp_path / "a.txt").write_text(before + repeated * TOO_MANY + after)
    with pytest.raises(ValueError, match=r"a\.txt, .* more than 100,000 \w+, the limit"):
        reader(tmp_path / "a.txt")


def test_a_tree_with_too_many_spans_is_refused_or_left_out(tmp_path):
    (tmp_path / "a.mrg").write_text(f"(S (A a))\n(S {'(A a)' * 447})\n")
    with pytest.raises(ValueError, match=r"line 2: .* 100,000 spans, .* max_words=446"):
        al.read_trees(tmp_path / "a.mrg")
    assert al.read_trees(tmp_path / "a.mrg", max_words=446).tokens == [["a"]]


@pytest.mark.skipif(not os.path.isdir("/dev/fd"), reason="no pipe has a name here")
def test_a_pipe_is_read_once():
    out, into = os.pipe()
    with open(out), open(into, "w") as writer:
        writer.write("Ivo B-PER\n")
        writer.close()
        assert al.read_conll(f"/dev/fd/{out}").y == [["B-PER"]]
