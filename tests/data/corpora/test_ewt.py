"""The treebank is built from archives like GitHub's, which these tests write themselves."""

import gzip
import hashlib
import io
import os
import tarfile
from pathlib import Path

import pytest

import alcore as al
from alcore.data.corpora import ewt
from alcore.study import draw

ROWS = """\
doc 0 0 [WORD] NNP (TOP(S(NP*) - - (ARG0*)
doc 0 1 [WORD] VBD (VP*))) sing sing.01 (V*)
"""
UNALIGNED = "doc 1 0 [WORD] UH (TOP(INTJ*)) - -\n"
WORDS = "# text\n1-2 x\n1 Ada _ _ NNP\n2 sang _ _ VBD\n2.1 y\n\n1 O _ _ UH\n2 K _ _ UH\n"
WORDS = WORDS.replace(" ", "\t")
BUILT = ROWS.replace("[WORD]", "Ada", 1).replace("[WORD]", "sang") + "\n"


def archive(folder, source):
    repository, commit = source
    return folder / f"{Path(repository).name}-{commit}.tar.gz"


def pack(path, files):
    with tarfile.open(path, "w:gz") as packed:
        for name, text in files.items():
            member = tarfile.TarInfo(f"top/{name}")
            member.size = len(text)
            packed.addfile(member, io.BytesIO(text.encode()))


@pytest.fixture
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("ALCORE_CACHE", str(tmp_path / "cache"))
    data = Path(os.environ.get("ALCORE_DATA", ""), "ewt")
    monkeypatch.delenv("ALCORE_DATA", raising=False)
    return data


@pytest.fixture
def sources(tmp_path, empty_cache):
    listed = "email/00/a.xml.conllu\nreviews/00/absent.xml.conllu\n"
    roles = {f"docs/evaluation/ewt.{split}.txt": listed for split in ("train", "dev")}
    roles["data/google/ewt/email/00/a.xml.gold_skel"] = f"{ROWS}\n{UNALIGNED}"
    pack(archive(tmp_path, ewt.ROLES), roles)
    pack(archive(tmp_path, ewt.WORDS), {"not-to-release/sources/email/a.xml.conllu": WORDS})
    return tmp_path


def test_the_words_go_into_the_roles_once(sources, monkeypatch):
    checksum = hashlib.sha256(BUILT.encode()).hexdigest()
    monkeypatch.setattr(ewt, "CHECKSUMS", dict.fromkeys(ewt.CHECKSUMS, checksum))
    data = al.load_srl("ewt", folder=sources)
    assert (data.y, data.text[0].words) == ([["A0"]] * 2, ["Ada", "sang"])
    assert al.load_srl("ewt", split="dev").y == [["A0"]]


def test_other_sources_are_refused_and_leave_nothing(sources):
    with pytest.raises(ValueError, match="the train part has another checksum"):
        al.load_srl("ewt", folder=sources)
    archive(sources, ewt.ROLES).write_bytes(b"<html>")
    with pytest.raises(ValueError, match=r"propbank-release-\w+.tar.gz is damaged"):
        al.load_srl("ewt", folder=sources)
    assert not list(sources.rglob("*.gold_conll.gz"))


def test_there_is_no_test_part():
    with pytest.raises(ValueError, match="'train' and 'dev'"):
        al.load_srl("ewt", split="test")


def test_the_real_sources_give_the_known_checksums(tmp_path, empty_cache):
    parts = sorted(empty_cache.glob("*-part.tar.gz"), key=lambda path: path.name.lower())
    if not parts:
        pytest.skip("EWT's sources are not under $ALCORE_DATA")
    for part, source in zip(parts, (ewt.ROLES, ewt.WORDS), strict=True):
        archive(tmp_path, source).symlink_to(part.resolve())
    built = [gzip.decompress(path.read_bytes()) for path in ewt.ewt_files(None, tmp_path)]
    assert [text.count(b"\n\n") for text in built] == [12_526, 1968]


def test_disjoint_samples_share_no_instance(tmp_path):
    many = [
        "".join(f"doc {k} {t} w{k} NN {'(TOP' * (not t)}(NP*) - - (ARGM-TMP*)\n" for t in range(6))
        + f"doc {k} 6 sang VBD (VP*)) sing sing.01 (V*)\n"
        for k in range(12)
    ]
    (path := tmp_path / "roles.conll").write_text("\n".join(many))
    samples = [draw(str(path), place, 3, 1, disjoint=True) for place in range(3)]
    heads = {x.features[0]["head"] for sample in samples for x in sample.X + sample.test[0]}
    assert len(heads) == 12
    with pytest.raises(ValueError, match="16 instances are wanted"):
        draw(str(path), 3, 3, 1, disjoint=True)
