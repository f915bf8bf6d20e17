"""Labelled text with a tag around each field: a record a line, or XML."""

import html
import re
from html.entities import html5
from unicodedata import normalize
from xml.etree import ElementTree

from alcore._utils.checks import check_instances, one_of
from alcore._utils.process import collector_paused
from alcore._utils.text import Source, malformed, trimmed_lines
from alcore.data.corpus import Corpus, Reading
from alcore.data.spans import SCHEMES, span_labels, split_label

#: The words of a record, the spans of its fields, and the words that start a line of the page.
Record = tuple[list[str], list[tuple[int, int, str]], set[int]]

TAG = re.compile(r"""<(/?)([^\W\d][\w-]*+)((?:\s++[\w:-]++=(?:"[^"<]*+"|'[^'<]*+'))*+)\s*+>""")
_TYPE = re.compile(r"""\s(?:type|label)=["']([^"']+)""", re.IGNORECASE)
_GENERIC = ("enamex", "timex", "numex", "ne", "entity", "ent", "span", "mark", "rs", "name")
_LINE_BREAK = re.compile(r"</?br\s*/?>", re.IGNORECASE)
_ESCAPE = re.compile(r"&(#\d{1,7}|#[xX][\da-fA-F]{1,6}|\w{1,32});")
_XML = re.compile(r"<\?xml|<!DOCTYPE|<!--|<[\w:.-]+( [^<>]*)?>\s*($|<[\w:.-]+( [^<>]*)?>)")
_LINE_END, _PAGE_END = "+L+", "+PAGE+"


@collector_paused()
def read_tagged(path: Source, *, scheme: str | None = None, encoding: str | None = None) -> Corpus:
    """Read a file with a record a line, such as `<author> S. Singh </author> <date> 1997 </date>`.

    It may also be XML with an element for each record, as AnyStyle's is.

    Tokens are split at white space and at tags, and those outside any field have the label `O`.
    Cora's `+L+` and `+PAGE+` end a line of the page. They are not tokens; if a file has them, each
    token's tag is its place in its line: `start`, `middle`, `end` or `alone`.

    Args:
        scheme: `None` to label a token with its field's name, or "IOB1", "IOB2" or "BIOES",
            which keep two neighbouring fields of one name apart.
        encoding: that of a file which is not in UTF-8, UTF-16 or UTF-32.
    """
    one_of("scheme", scheme, (*SCHEMES, None))
    reading = Reading(name=str(path))
    corpus = tagged_corpus(path, trimmed_lines(path, encoding), scheme, reading)
    check_instances(path, corpus.tokens)
    reading.warn()
    return corpus


def is_xml(first_line: str) -> bool:
    """Whether a file opens with a declaration or a root, where a line of fields has words."""
    return bool(_XML.match(first_line[:2000])) and not _LINE_BREAK.match(first_line)


def tagged_corpus(
    path: Source, lines: list[str], scheme: str | None, reading: Reading, *, unescape: bool = True
) -> Corpus:
    """The corpus in the trimmed lines of a file."""
    if is_xml(next(filter(None, lines), "")):
        reading.format, records = "XML", _xml_records(path, lines, reading)
    else:
        reading.format, records = "tagged text", _line_records(path, lines, reading, unescape)
    records = [record for record in records if record[0]]
    if not any(fields for _, fields, _ in records):
        raise ValueError(f"{path} has no field such as <title> some words </title>")
    y = [span_labels(fields, len(words), scheme=scheme or "IOB2") for words, fields, _ in records]
    if scheme is None:
        y = [[split_label(label)[1] for label in labels] for labels in y]
    reading.scheme = f"fields, read as {scheme or 'plain labels'}"
    has_breaks = any(breaks for _, _, breaks in records)
    tags = [_places(len(words), breaks) for words, _, breaks in records] if has_breaks else None
    return Corpus([words for words, _, _ in records], y, tags, reading=reading)


def _line_records(path: Source, lines: list[str], reading: Reading, unescape: bool) -> list[Record]:
    if not any("</br>" in line for line in lines):  # else it is the name of a field
        lines = [_LINE_BREAK.sub(" ", line) for line in lines]
    names = {name for line in lines for closes, name, _ in TAG.findall(line) if not closes}
    records, strays = [], list[str]()
    for number, line in enumerate(lines, 1):
        try:
            pieces, ignored = _pieces(line, names)
        except ValueError as error:
            reading.skip(malformed(path, number, str(error)))
            continue
        strays += [f"line {number}: ignored the stray {tag}" for tag in ignored]
        records.append(_record([(_plain(text) if unescape else text, k) for text, k in pieces]))
    if strays:
        reading.doubts.append(strays[0] + f", and {len(strays) - 1} more" * (len(strays) > 1))
    return records


def _pieces(line: str, names: set[str]) -> tuple[list[tuple[str, str | None]], list[str]]:
    """The texts between the tags of a line, each with its field; and the tags that fit nothing."""
    pieces: list[tuple[str, str | None]] = []
    last_closed = {match[2]: match.start() for match in TAG.finditer(line) if match[1]}
    strays, text = [], []
    name, label, done = None, None, 0
    for match in TAG.finditer(line):
        text.append(line[done : match.start()])
        done = match.end()
        if name and match[2] not in names and last_closed.get(name, 0) >= done:
            strays.append(match[0])
            continue
        if name and (match[1], match[2]) != ("/", name):
            raise ValueError(f"expected </{name}>, found {match[0]}")
        if not name and match[1]:
            raise ValueError(f"{match[0]} closes a field that is not open")
        pieces.append(("".join(text), label))
        text, name = [], None if name else match[2]
        label = name and _label(name, match[3])
    if name:
        raise ValueError(f"<{name}> is never closed; a record must be on one line")
    return [*pieces, (line[done:], None)], strays


def _label(name: str, attributes: str) -> str:
    """The name of a tag, or the type of one such as MUC's `<ENAMEX TYPE="PERSON">`."""
    kind = _TYPE.search(attributes)
    return kind[1] if kind and name.lower() in _GENERIC else name


def _plain(text: str) -> str:
    """`&amp;` as `&`. Only whole escapes count, so `R&D` and `?a&copy=1` stay."""

    def character(match: re.Match[str]) -> str:
        return html.unescape(match[0]) if match[1][0] == "#" else html5.get(match[0][1:], match[0])

    return _ESCAPE.sub(character, text)


def _xml_records(path: Source, lines: list[str], reading: Reading) -> list[Record]:
    first = next(number for number, line in enumerate(lines) if line)
    text = "\n".join(lines[first:])
    if "<!ENTITY" in text:
        line = first + text.count("\n", 0, text.index("<!ENTITY")) + 1
        raise malformed(path, line, "entities of the file's own are not read; write them out")
    try:
        level = [ElementTree.fromstring(_LINE_BREAK.sub(" ", text))]
    except ElementTree.ParseError as error:
        problem = f"not valid XML: {str(error).partition(': line')[0]}"
        raise malformed(path, first + error.position[0], problem) from None
    if level[0].find("document/passage/offset") is not None:
        raise ValueError(f"{path} is BioC, which alcore does not read; convert it to PubTator")
    while _holds_records(level):
        level = [child for element in level for child in element]
    records = []
    for i, element in enumerate(level, 1):
        if nests := [child for child in element if len(child)]:
            problem = (
                f"<{_name(nests[0][0])}> is inside <{_name(nests[0])}>, but fields do not nest, "
                "and all records must have one name"
            )
            reading.skip(ValueError(f"{path}, record {i}: {problem}"))
            continue
        pieces: list[tuple[str, str | None]] = [(element.text or "", None)]
        for child in element:
            attributes = "".join(f' {key}="{value}"' for key, value in child.items())
            pieces += [(child.text or "", _label(_name(child), attributes))]
            pieces += [(child.tail or "", None)]
        records.append(_record(pieces))
    return records


def _holds_records(level: list[ElementTree.Element]) -> bool:
    """Whether these elements only wrap others, which have one name and fields inside them."""
    children = [child for element in level for child in element]
    loose = [element.text for element in level] + [child.tail for child in children]
    is_wrapper = not any(text and text.strip() for text in loose)
    return is_wrapper and len({child.tag for child in children}) == 1 and any(map(len, children))


def _name(element: ElementTree.Element) -> str:
    return element.tag.rpartition("}")[2]


def _record(pieces: list[tuple[str, str | None]]) -> Record:
    words: list[str] = []
    fields, breaks = [], set()
    for text, label in pieces:
        start = len(words)
        for token in normalize("NFC", text).split():
            if token in (_LINE_END, _PAGE_END):
                breaks.add(len(words))
            else:
                words.append(token)
        if label and len(words) > start:
            fields.append((start, len(words), label))
    return words, fields, breaks


def _places(length: int, breaks: set[int]) -> list[str]:
    edges = breaks | {0, length}
    places = ("middle", "start", "end", "alone")
    return [places[(t in edges) + 2 * (t + 1 in edges)] for t in range(length)]
