"""spaCy's `DocBin`, read and written."""

import zlib
from itertools import pairwise
from pathlib import Path
from typing import Any

from alcore._utils.files import remember
from alcore._utils.text import check_size, read_bytes
from alcore.data.readers.documents import START, places
from alcore.data.readers.exports import KEEP_ALL, Export, in_iob2, refused
from alcore.data.readers.fields import Item, Status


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
    return [Item(f"{path}, document {i}", _fields(x), Status.DONE, i) for i, x in enumerate(docs)]


def _fields(doc: Any) -> dict[str, Any]:
    fields = {
        "text": doc.text,
        "tokens": [token.text for token in doc],
        "offsets": [(token.idx, token.idx + len(token)) for token in doc],
        "ents": [_entity(token) for token in doc],
    }
    if START in doc.user_data:  # alcore's export, whose own text had any space between its tokens
        del fields["text"]
        fields |= {key: doc.user_data.get(key) for key in ("document", START, "offsets")}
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


def write_docbin(export: Export, path: Path) -> list[str]:
    """A `DocBin` with a `Doc` for each instance. spaCy has a value for a missing entity tag."""
    try:
        from spacy.tokens import Doc, DocBin
        from spacy.vocab import Vocab
    except ImportError:
        raise ImportError("a .spacy file needs spaCy: pip install 'alcore[spacy]'") from None
    corpus, y = export.corpus, list(in_iob2(export))
    vocab, docs = Vocab(), DocBin(["ENT_IOB", "ENT_TYPE"], store_user_data=True)
    if not any(map(any, y)):
        raise refused("no instance has a label", "spacy", "pass predict=True for the model's")
    for i, tokens, offsets, tags, place in zip(
        export.numbers, corpus.tokens, corpus.offsets, y, places(corpus), strict=True
    ):
        if any(tags):
            if "" in tokens:
                raise refused(f"instance {i} has an empty token", "spacy")
            spaces = [end < start for (_, end), (start, _) in pairwise(offsets)] + [False]
            data = place | {"offsets": offsets}
            docs.add(Doc(vocab, words=tokens, spaces=spaces, ents=tags, user_data=data))
    path.write_bytes(docs.to_bytes())
    if lost := _n_unknown(y) - _n_unknown(corpus.y):
        return [
            f"{lost} label(s) are written as missing, because their span may go on into an "
            f"unknown token, and spaCy would take it as whole; {KEEP_ALL}"
        ]
    return []


def _n_unknown(y: list[list[Any]]) -> int:
    return sum(labels.count(None) for labels in y)
