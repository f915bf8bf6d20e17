import codecs
import gzip
import random

import pytest

from alcore._utils.text import read_lines, read_text

LINES = ["Zoë paid", "", "€40 – “net”"]
TEXT = "\n".join(LINES)


@pytest.fixture
def saved(tmp_path):
    def save(raw):
        (tmp_path / "notes.txt").write_bytes(raw)
        return tmp_path / "notes.txt"

    return save


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize(
    "raw",
    [
        *(TEXT.encode(e) for e in ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be")),
        TEXT.encode("utf-32"),
        codecs.BOM_UTF16_BE + TEXT.encode("utf-16-be"),
        *(end.join(LINES).encode() for end in ("\r\n", "\r", "\r\r\n")),
        TEXT.encode() + b"\x1a",
        b"\n".join(line.encode("utf-8-sig") for line in LINES),
    ],
    ids=lambda raw: str(len(raw)),
)
def test_lines_are_the_same_however_they_were_saved(saved, raw, pack):
    assert read_lines(saved(pack(raw))) == LINES


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("repeats", [1, 500])
@pytest.mark.parametrize(
    ("encoding", "line"),
    [
        ("cp1252", "Zoë paid €40"),
        ("cp1251", "Пчела и мёд"),
        ("cp1250", "Łódź"),
        ("gbk", "王芳笑了"),
    ],
)
def test_another_encoding_is_refused_until_it_is_named(saved, encoding, line, repeats):
    lines = ["plain", *[line] * repeats]
    path = saved("\r".join(lines).encode(encoding))
    with pytest.raises(ValueError, match=r"notes\.txt, line 2: not valid utf-8; .* encoding="):
        read_lines(path)
    assert read_lines(path, encoding) == lines


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
@pytest.mark.parametrize("stray", [b"\xed\xa0\xbd", b"\xff", b"\xe9"])
def test_a_stray_byte_is_refused_with_its_own_line(saved, encoding, stray):
    raw = (
        "王\tB-PER\n芳\tI-PER\n笑\tO\n了\tO\n\n".encode(encoding) + stray + "\tO\n好\tO\n".encode()
    )
    with pytest.raises(ValueError, match="line 6: not valid utf-8;"):
        read_lines(saved(raw))


def test_only_cr_and_lf_end_a_line(saved):
    line = "a\u2028b\x85c\x0cd\x1ce"
    assert read_lines(saved(line.encode())) == [line]


@pytest.mark.parametrize(
    ("raw", "encoding", "message"),
    [
        (gzip.compress(TEXT.encode())[:-9], None, r"notes\.txt is a damaged gzip file"),
        (gzip.compress(TEXT.encode())[:-8] + bytes(8), None, "damaged gzip file"),
        ("Пчела\nмёд\n".encode() + b"\xd0", None, r"notes\.txt, line 3: not valid utf-8"),
        ("a\nb\nc".encode("utf-16")[:-1], None, "line 3: not valid utf-16"),
        (TEXT.encode(), "ascii", "line 1: not valid ascii"),
        (TEXT.encode(), "klingon", "unknown encoding 'klingon'"),
        (b"a long enough first line\rand a second\0", None, "line 2: found a NUL"),
    ],
    ids=["cut gzip", "bad crc", "cut utf-8", "cut utf-16", "wrong", "unknown", "binary"],
)
def test_damage_is_refused_with_its_place(saved, raw, encoding, message):
    with pytest.raises(ValueError, match=message):
        read_lines(saved(raw), encoding)


@pytest.mark.filterwarnings("error")
def test_valid_utf8_is_never_read_as_anything_else(saved):
    rng = random.Random(0)
    scripts = [
        "Zoë é",
        "Ã©â€™ ",
        "Пчела",
        "蜜蜂",
        "😀\u200d",
        "\x01\x1b[0m\x7f\x85",
        "+AGE-~{",
        "a b\n",
    ]
    for _ in range(300):
        letters = "".join(rng.sample(scripts, rng.randint(1, 3)))
        text = "a" * rng.choice([0, 5000]) + "".join(rng.choices(letters, k=rng.choice([1, 3, 80])))
        assert read_text(saved(text.encode())) == text
