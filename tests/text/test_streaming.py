import gzip
import io
import json
import tracemalloc

import pytest

import alcore as al
from alcore.data.readers.exports import span_table
from alcore.study import cli
from alcore.text import streaming


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    tokens = [["We", "met", "Zoë", "."], ["They", "met", "nobody", "."]] * 5
    y = [["O", "O", "B-PER", "O"], ["O"] * 4] * 5
    path = tmp_path_factory.mktemp("model") / "names.alcore"
    al.save_model(al.Tagger(["PER"]).fit(tokens, y), path)
    return str(path)


@pytest.fixture
def tag(model, tmp_path, capsysbinary):
    def run(name, content, *options):
        (tmp_path / name).write_bytes(content)
        status = cli.main(["tag", model, str(tmp_path / name), *options])
        out, err = capsysbinary.readouterr()
        return status, [json.loads(line) for line in out.splitlines()], err.decode()

    return run


TEXT = "We met Zoë.\r\n\r\nThey met nobody."


@pytest.mark.parametrize(
    ("name", "content", "options"),
    [
        ("a.txt", TEXT.encode("utf-8-sig"), []),
        ("a.txt.gz", gzip.compress(TEXT.encode()), []),
        ("a.txt", TEXT.encode("utf-16"), ["--encoding", "utf-16"]),
    ],
    ids=["marked", "gzipped", "utf-16"],
)
def test_each_line_gives_a_record(tag, name, content, options):
    status, records, _ = tag(name, content, *options)
    assert status == 0
    assert [(r["line"], r["text"]) for r in records] == [*enumerate(TEXT.splitlines(), 1)]
    (span,), none, neither = (record["spans"] for record in records)
    assert span.pop("confidence") > 0.5
    assert [span, none, neither] == [{"start": 7, "end": 10, "label": "PER", "text": "Zoë"}, [], []]


def test_a_record_keeps_its_fields(tag):
    _, (record,), _ = tag("a.jsonl", b'{"id": 7, "text": "We met\\nZo\\u00eb."}\n\n')
    assert (record["id"], record["spans"][0]["start"]) == (7, 7)
    _, (record,), _ = tag("a.jsonl", b'{"ID": 7, "text": ""}')
    assert record == {"id": 7, "ID": 7, "text": "", "spans": []}


def test_a_lone_surrogate_is_tagged(tag):
    texts = ["We met Zoë.", "\ude00 We met Zoë. \ud83d"]
    _, records, _ = tag("a.jsonl", "\n".join(json.dumps({"text": t}) for t in texts).encode())
    assert [r["text"] for r in records] == texts
    assert [r["text"][s["start"] : s["end"]] for r in records for s in r["spans"]] == ["Zoë"] * 2


@pytest.mark.parametrize(
    ("encoding", "bad"), [("utf-16-le", b"\x3d\xd8a\0"), ("utf-16-le", b"a"), ("gbk", b"\x81\n")]
)
def test_bytes_that_do_not_decode_cost_no_earlier_line(tag, encoding, bad):
    content = ("We met.\n" * 100).encode(encoding) + bad
    status, records, error = tag("a.txt", content, "--encoding", encoding)
    assert (status, len(records)) == (1, 100)
    assert f"line 101: not {encoding} text" in error


def test_too_long_a_line_is_refused(tag, monkeypatch):
    monkeypatch.setattr(streaming, "MOST_LINE_BYTES", 20)
    status, records, error = tag("a.gz", gzip.compress(b"We met.\n" + b"a" * 100))
    assert (status, len(records)) == (1, 1)
    assert "line 2: over 20 characters" in error


def test_the_output_is_not_appended_to_the_input(model, tmp_path):
    path = tmp_path / "a.txt"
    path.write_text("We met.\n")
    with path.open("ab") as out, pytest.raises(ValueError, match="is also the output"):
        streaming.tag_files(model, [str(path)], out)
    assert path.read_text() == "We met.\n"


def test_memory_does_not_grow_with_other_fields(model, tmp_path, monkeypatch):
    monkeypatch.setattr(streaming, "WAITING", 10**6)
    line, peaks = json.dumps({"text": "We met Zoë.", "page": "x" * 10**5}) + "\n", []
    for n_lines in 30, 300:
        (tmp_path / "a.jsonl").write_text(line * n_lines)
        with (tmp_path / "out").open("wb") as out:
            tracemalloc.start()
            streaming.tag_files(model, [str(tmp_path / "a.jsonl")], out)
            peaks.append(tracemalloc.get_traced_memory()[1])
            tracemalloc.stop()
    assert peaks[1] < 1.5 * peaks[0]


@pytest.mark.parametrize(
    ("name", "content", "n_written", "message"),
    [
        ("a.txt", "One\nZoë".encode("cp1252"), 1, "line 2: not utf-8 text"),
        ("a.txt", "One".encode("utf-16-le"), 0, "line 1: not utf-8 text"),
        ("a.jsonl", b'{"text": "a"}\n{"text": 1}', 1, "line 2: expected a record"),
        ("a.jsonl", b"{", 0, "line 1: not JSON"),
        ("a.jsonl", b'{"text": "a", "spans": []}', 0, "would be lost"),
        ("a.csv", b"id,text\n1,a\n2,b,c", 1, "line 3: expected 2 columns"),
        ("a.gz", gzip.compress(b"a", mtime=0)[:-9], 0, "damaged gzip"),
    ],
)
def test_a_bad_line_is_named_after_the_good_ones_are_written(
    tag, name, content, n_written, message
):
    status, records, error = tag(name, content)
    assert (status, len(records)) == (1, n_written)
    assert message in error


def test_output_begins_before_the_input_is_read(model, monkeypatch):
    out, written = io.BytesIO(), []

    def lines(*_):
        for number in range(1, 7):
            written.append(out.getvalue().count(b"\n"))
            yield number, "We met Zoë.\n"

    monkeypatch.setattr(streaming, "CHARACTERS", 40)
    monkeypatch.setattr(streaming, "_lines", lines)
    streaming.tag_files(model, ["-"], out)
    assert written == [0, 0, 2, 2, 4, 4]


def spans_in(records):
    return [(r["id"], [(s["start"], s["text"]) for s in r["spans"]]) for r in records]


@pytest.mark.parametrize(
    ("name", "content", "options", "id"),
    [
        ("a.csv", b'n,id,text\r\n,,\r\n1,x7,"We met\r\nZo\xc3\xab."', [], "x7"),
        ("a.csv", b'n,body\n,\n1,"We met  Zo\xc3\xab."', ["--columns", "{text: body}"], 1),
        ("a.tsv", b"n\ttext\n5\tWe met  Zo\xc3\xab.", ["--columns", "{id: n}"], 5),
        ("a.json", b'[{"id": 5, "text": "We met  Zo\\u00eb."}]', [], 5),
        ("a.jsonl", b'{"id": 5, "data": {"text": "We met  Zo\\u00eb."}, "annotations": []}', [], 5),
        ("a.txt", b"12|t|We met\n12|a| Zo\xc3\xab.", [], 12),
    ],
)
def test_other_formats_keep_their_ids(tag, name, content, options, id):
    status, records, error = tag(name, content, *options)
    assert (status, error, spans_in(records)) == (0, "", [(id, [(8, "Zoë")])])


def test_a_folder_gives_a_record_for_each_file(model, tmp_path):
    for name in "a.txt", "b.txt":
        (tmp_path / name).write_bytes("They met nobody.\r\nWe met Zoë.".encode())
    for sources in [str(tmp_path)], [f"{tmp_path}/*.txt"], sorted(map(str, tmp_path.iterdir())):
        streaming.tag_files(model, sources, out := io.BytesIO())
        records = map(json.loads, out.getvalue().splitlines())
        assert spans_in(records) == [("a.txt", [(25, "Zoë")]), ("b.txt", [(25, "Zoë")])]


def test_a_tagger_that_cuts_no_sentences_takes_a_folders_lines_as_read_does(model, tmp_path):
    al.save_model(al.load_model(model).set_params(sentences=False), tmp_path / ".lines.alcore")
    (tmp_path / "a.txt").write_bytes("They met nobody.\r\n\r\nWe met Zoë.".encode())
    streaming.tag_files(str(tmp_path / ".lines.alcore"), [str(tmp_path)], out := io.BytesIO())
    records = list(map(json.loads, out.getvalue().splitlines()))
    assert [r["text"] for r in records if r["text"]] == al.read(tmp_path).text
    spans = span_table(al.read(records, tokenizer="words"))
    assert spans[["document", "start", "text"]].to_numpy().tolist() == [["a.txt", 27, "Zoë"]]


def test_a_long_wrapped_file_is_tagged_in_stretches_that_read_back(tag, monkeypatch):
    monkeypatch.setattr(streaming, "CHARACTERS", 100)
    text = "They met nobody. We\r\nmet Zoë. They met\r\nnobody.\r\n\r\n" * 5
    _, records, _ = tag("a.txt", text.encode())
    spans = span_table(al.read(records, tokenizer="words"))
    assert (len(records), set(spans["document"])) == (3, {"a.txt"})
    assert [text[a:b] for a, b in zip(spans["start"], spans["end"], strict=True)] == ["Zoë"] * 5
