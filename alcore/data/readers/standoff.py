"""Plain text, and the formats that keep the spans apart from it: brat's and PubTator's."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from alcore._utils.text import LINE_END, malformed, read_text, split_lines
from alcore.data.corpus import Document, Origin, Reading
from alcore.data.readers.documents import typed_ids
from alcore.data.readers.fields import Item

BRAT_SPAN = re.compile(r"T\d+\t(\S+) (\d{1,9} \d{1,9}(?:;\d{1,9} \d{1,9})*)\t")
PUBTATOR_TEXT = re.compile(r"([\w.:-]+)\|([ta])\|(.*)")


def whole_item(where: Any, document: Document, **fields: Any) -> Item:
    """A document as one record."""
    return Item(str(where), {"text": document.text, **fields}, origin=Origin(document))


def line_items(path: Path, text: str, document: Document | None) -> Iterator[Item]:
    """A record for each line. Without a `document` of the whole text, each is one itself."""
    starts = [0, *(match.end() for match in LINE_END.finditer(text))]
    for n, (start, line) in enumerate(zip(starts, split_lines(text), strict=True)):
        if bare := line.strip():
            if document is None:
                origin = Origin(Document(n, line), line.index(bare))
            else:
                origin = Origin(document, text.index(bare, start))
            yield Item(f"{path}, line {n + 1}", {"text": bare}, origin=origin)


def brat_item(
    path: Path, name: str, lines: list[str], encoding: str | None, reading: Reading
) -> Item:
    """The document of an `.ann` file, whose text is in the `.txt` beside it."""
    beside = path.with_suffix(".txt")
    if beside == path or not beside.is_file():
        raise ValueError(f"{path} has brat's annotations; name it .ann, and put its .txt beside it")
    text, spans = read_text(beside, encoding), []
    for number, line in enumerate(lines, 1):
        if match := BRAT_SPAN.match(line):
            edges = list(map(int, re.split("[ ;]", match[2])))
            span = {"start": min(edges), "end": max(edges), "label": match[1]}
            parts = [text[a:b] for a, b in zip(edges[::2], edges[1::2], strict=True)]
            own, quoted = text[min(edges) : max(edges)], line[match.end() :]
            if len(parts) > 1 and "".join(own.split()) != "".join("".join(parts).split()):
                problem = "the span has a gap, which labels of tokens cannot hold"
                reading.skip(malformed(path, number, f"{problem}; errors='skip' leaves it out"))
                spans.append(span | {"answer": "ignore"})
            else:  # brat ends a part at each line break, and quotes that as a space
                spans.append(span | {"text": own if quoted == " ".join(parts) else quoted})
        elif line.startswith("T"):
            problem = "expected a span such as T1, PER 0 4, Mira between tabs"
            reading.skip(malformed(path, number, problem))
        elif line.strip():
            reading.note("relations, events and notes were left")
    return whole_item(path, Document(name.removesuffix(path.suffix) + ".txt", text), spans=spans)


def pubtator_items(path: Path, lines: list[str], reading: Reading) -> Iterator[Item]:
    """The articles. Offsets count in the title, one space and the abstract."""
    articles: list[tuple[int, str, list[str], list[dict[str, str]]]] = []
    name, passages, spans = None, list[str](), list[dict[str, str]]()
    for number, line in enumerate(lines, 1):
        cells, passage = line.split("\t"), PUBTATOR_TEXT.fullmatch(line)
        if passage and passage[2] == "t":
            name, passages, spans = passage[1], [passage[3]], []
            articles.append((number, name, passages, spans))
        elif passage and passage[1] == name:
            passages.append(passage[3])
        elif cells[0] == name and len(cells) > 4 and cells[1].isdecimal():
            spans.append(dict(zip(("start", "end", "text", "label"), cells[1:], strict=False)))
        elif cells[0] == name and len(cells) > 3 and not cells[1].isdecimal():
            reading.note("relations were left")
        elif line.strip():
            problem = "expected a title such as 101|t|Fever, or its article's abstract or span"
            reading.skip(malformed(path, number, problem))
    ids = typed_ids([name for _, name, _, _ in articles])
    for (number, _, passages, spans), own in zip(articles, ids, strict=True):
        yield whole_item(f"{path}, line {number}", Document(own, " ".join(passages)), spans=spans)
