"""Files that keep their labels apart from the text: brat's, and spaCy's binary ones."""

import re
import zlib
from pathlib import Path
from typing import Any

from alcore._utils.inputs import remember
from alcore._utils.limits import check_size, read_bytes
from alcore._utils.text import malformed, read_text
from alcore.data.readers.tools import Item, Status
from alcore.data.reading import Reading

BRAT_SPAN = re.compile(r"T\d+\t(\S+) (\d{1,9}) (\d{1,9})((?:;\d+ \d+)*)\t")


def brat_items(path: Path, lines: list[str], encoding: str | None, reading: Reading) -> list[Item]:
    """The document of an `.ann` file, whose text is in the `.txt` beside it."""
    beside = path.with_suffix(".txt")
    if beside == path or not beside.is_file():
        raise ValueError(f"{path} has brat's annotations; name it .ann, and put its .txt beside it")
    text, spans, others = read_text(beside, encoding), [], 0
    for number, line in enumerate(lines, 1):
        if not line.startswith("T"):
            others += bool(line.strip())
        elif not (match := BRAT_SPAN.match(line)):
            raise malformed(path, number, "expected a span such as T1, PER 0 4, Mira between tabs")
        elif match[4]:
            raise malformed(path, number, "the span has a gap, which labels of tokens cannot hold")
        else:
            label, start, end = match.groups()[:3]
            spans.append({"start": start, "end": end, "label": label, "text": line[match.end() :]})
    if others:
        reading.notes.append(f"{others} relation(s), event(s) or note(s) were left")
    return [Item(str(path), {"text": text, "spans": spans})]


def docbin_items(path: Path) -> list[Item]:
    """The documents of spaCy's `DocBin`. A token without an entity tag is unknown."""
    try:
        from spacy.tokens import DocBin
        from spacy.vocab import Vocab
    except ImportError:
        raise ImportError(f"{path} is read by spaCy, which is not installed") from None
    raw = bytes(read_bytes(path))
    remember(path)
    try:
        stream, size = zlib.decompressobj(), 0
        for start in range(0, len(raw), 2**12):  # each unzips to 4 MiB at most
            size += len(stream.decompress(raw[start : start + 2**12]))
            check_size("it", size)
        docs = list(DocBin().from_bytes(raw).get_docs(Vocab()))
    except Exception as error:  # spaCy passes on the errors of zlib, msgpack and NumPy
        raise ValueError(f"{path} cannot be read as spaCy's DocBin: {error}") from None
    return [Item(f"{path}, document {i}", _fields(doc), Status.DONE) for i, doc in enumerate(docs)]


def _fields(doc: Any) -> dict[str, Any]:
    fields = {
        "text": doc.text,
        "tokens": [token.text for token in doc],
        "offsets": [(token.idx, token.idx + len(token)) for token in doc],
        "ents": [_entity(token) for token in doc],
    }
    for name in ("tag", "pos"):
        if doc.has_annotation(name.upper()):
            fields[name] = [getattr(token, f"{name}_") or None for token in doc]
    for name, group in doc.spans.items():
        fields[f"spans.{name}"] = [(s.start_char, s.end_char, s.label_ or name) for s in group]
    return fields


def _entity(token: Any) -> str | None:
    if token.ent_iob_ in ("B", "I") and token.ent_type_:
        return f"{token.ent_iob_}-{token.ent_type_}"
    return "O" if token.ent_iob_ == "O" else None
