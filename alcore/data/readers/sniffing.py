"""Which format a file has, as its name and its lines show. If two fit, the user must choose."""

import re
from collections import Counter
from itertools import chain, islice
from pathlib import Path

from alcore.data.corpus import Corpus, Reading
from alcore.data.readers.conll import joiner
from alcore.data.readers.fields import Chosen
from alcore.data.readers.standoff import BRAT_SPAN, PUBTATOR_TEXT
from alcore.data.readers.tables import has_header
from alcore.data.readers.tagged import TAG, is_xml
from alcore.data.readers.webanno import WEBANNO_HEADER
from alcore.data.spans import OUTSIDE
from alcore.data.spellings import usual_spelling, writes_spans

SUFFIXES = {
    "text": (),
    "conll": (".conll", ".conllu", ".conllup", ".iob", ".iob2", ".bio"),
    "tagged": (".xml",),
    "jsonl": (".jsonl", ".ndjson", ".json"),
    "csv": (".csv",),
    "brat": (".ann",),
    "webanno": (),
    "pubtator": (".pubtator",),
    "spacy": (".spacy",),
}
# B-PER, a Markdown link such as [Oslo](LOC), or a bracket of semantic roles.
_LABEL_LIKE = re.compile(r"(^|[|/])[BI]-[A-Z]{3}\w*$|\w\]\([A-Z]{3,}\)|^\([A-Z][\w-]*\*")
_HTML = re.compile(
    r"[abipsu]|h\d|em|strong|span|div|script|style|code|pre|li|[ou]l|su[bp]|font|t[dhr]|small", re.I
)


def suffix_of(path: Path) -> str:
    """The suffix of a file, or of the one inside it if it is gzipped."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def by_name(path: Path) -> str | None:
    """The format that a file's suffix names."""
    suffix = suffix_of(path)
    return next((format for format, own in SUFFIXES.items() if suffix in own), None)


def format_among_others(path: Path, first_line: str) -> str | None:
    """The format of a file in a folder, if its name or its first line tells it beyond doubt.

    There a text is a document, however much it may look like a table.
    """
    if first_line.startswith(WEBANNO_HEADER):
        return "webanno"
    if not by_name(path) and PUBTATOR_TEXT.match(first_line):
        return "pubtator"
    return by_name(path) or (None if suffix_of(path) == ".tsv" else "text")


def by_content(path: Path, lines: list[str], chosen: Chosen, reading: Reading) -> str:
    """The format that the lines show."""
    sample = [line.strip() for line in islice(filter(str.strip, lines), 200)]
    is_tsv = suffix_of(path) == ".tsv"
    if re.match(r'[\[\s]*\{\s*"|\[\s*\[\s*"', "".join(line[:100] for line in sample[:4])):
        return "jsonl"
    if BRAT_SPAN.match(sample[0]):
        return "brat"
    if sample[0].startswith("# global.columns"):
        return "conll"
    if any(isinstance(name, str) for name in chosen.values()) or has_header(sample):
        return "csv"
    if not is_tsv and _is_tagged(sample, next(filter(str.strip, reversed(lines))).strip()):
        return "tagged"
    if any(_ends_in_labels(sample, mark) for mark in ",;"):
        return "csv"
    is_counted = any(name is not None for name in chosen.values())
    if joiner(lines) or _is_conll(lines[:2000], is_counted, reading):
        return "conll"
    if is_tsv or is_counted:
        return "csv"
    _check_text(path, lines, sample, reading)
    return "text"


def _ends_in_labels(sample: list[str], mark: str) -> bool:
    """Whether these are the rows of a table without a header, such as `Oslo,B-LOC`."""
    last = Counter(line.rpartition(mark)[2].strip(' "') for line in sample if mark in line)
    return 5 * last.total() > 4 * len(sample) and OUTSIDE in last and writes_spans(last)


def _is_tagged(sample: list[str], last: str) -> bool:
    root = re.fullmatch(r"</([\w:.-]+)>", last)
    if sample[0].startswith("<?xml") or (is_xml(sample[0]) and root):
        return True
    return 2 * sum(_has_field(line) or _is_wrapped(line) for line in sample) > len(sample)


def _is_wrapped(line: str) -> bool:
    return bool(
        re.match(r".{0,20}?<[\w-]+>", line) and re.search(r"</[\w-]+>.{0,20}$", line[-200:])
    )


def _has_field(line: str) -> bool:
    """Whether a line opens and closes a tag that is not one of HTML's for style."""
    tags = {(closes, name) for closes, name, _ in TAG.findall(line)} if "</" in line else set()
    return any(closes and ("", name) in tags and not _HTML.fullmatch(name) for closes, name in tags)


def _is_conll(lines: list[str], is_counted: bool, reading: Reading) -> bool:
    """Rows of equal width, of which a column writes spans, or which come in blocks."""
    content = [line for line in lines if line.strip() and not line.startswith(("#", "-DOC"))]
    rows = [line.split() for line in content]
    if not rows:
        return False
    last = Counter(row[-1] for row in rows if len(row) > 1)
    if OUTSIDE in last and 5 * sum(last[label] for label in usual_spelling(last)) > 4 * len(rows):
        return max(map(len, rows)) < 50 and not _are_rows_of_labels(content)
    width, count = Counter(map(len, rows)).most_common(1)[0]
    if count < 0.8 * len(rows):
        return False
    rows = [row for row in rows if len(row) == width]
    columns = [Counter(row[c] for row in rows if row[c] != "_") for c in range(min(width, 50))]
    layers = [counts for counts in columns if OUTSIDE in counts] + columns[-1:]
    if width > 1 and (any(map(writes_spans, layers)) or columns[-1].keys() == {OUTSIDE}):
        return True
    gaps = "\n".join(line.strip() for line in lines).strip().count("\n\n")
    if not 0 < gaps < len(content) - 1:
        return False
    if width > 1 and (is_counted or all("\t" in line for line in content)):
        return True
    if width == 1 and sum(map(len, content)) > 12 * len(content):
        return False
    raise reading.undecided(
        "its lines come in blocks; pass format='conll' if each line has a token, "
        "or format='text' if each is an instance"
    )


def _are_rows_of_labels(lines: list[str]) -> bool:
    """Whether each line has a whole sentence, then a tab, then its labels."""
    return 2 * sum(" " in line.strip().rpartition("\t")[2] for line in lines if "\t" in line) > len(
        lines
    )


def _check_text(path: Path, lines: list[str], sample: list[str], reading: Reading) -> None:
    """Plain text may hold labels, or have them beside it."""
    if tagged := [number for number, line in enumerate(lines, 1) if _has_field(line)]:
        raise reading.undecided(
            f"{len(tagged)} line(s) have tags, first line {tagged[0]}; pass format='tagged' if "
            "they are labels, or format='text' if they are text"
        )
    if all("\t" in line for line in sample):
        cells = sample[0].split("\t")
        longest = cells.index(max(cells, key=len))
        raise reading.undecided(
            f"its lines have tabs; name the text's column, as in columns={{'text': {longest}}}, "
            "or pass format='text' for whole lines"
        )
    if path.suffix == ".txt" and path.with_suffix(".ann").is_file():
        reading.doubts.append(f"to get brat's labels too, read {path.with_suffix('.ann')}")


def check_tokens(corpus: Corpus, reading: Reading) -> None:
    """Labels that no format accounts for end up among the tokens."""
    sample = list(islice(chain.from_iterable(corpus.tokens), 5000))
    found = list(filter(_LABEL_LIKE.search, sample))
    if len(found) > 1 and 50 * len(found) > len(sample):
        raise reading.undecided(
            f"tokens such as {found[0]!r} look like labels; if alcore reads their format, name it; "
            "if they are text, pass columns={'labels': None}"
        )
