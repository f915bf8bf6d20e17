"""CoNLL's columns: the grid of cells, which of them hold words, tags and labels; two-column IOB."""

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import compress, pairwise
from numbers import Integral
from pathlib import Path
from sys import intern
from typing import Any

from alcore._utils.checks import check_instances, one_of
from alcore._utils.process import collector_paused
from alcore._utils.text import Source, malformed, read_lines, trimmed
from alcore.data.corpus import Corpus, Reading, relabelled
from alcore.data.readers.exports import Export, complete_instances, conll_items, is_export, refused
from alcore.data.readers.records import Options, collect
from alcore.data.spans import OUTSIDE, SCHEMES, spans, split_label
from alcore.data.spellings import counted, in_scheme, usual_spelling, writes_spans
from alcore.data.tokenizing import ADVICE_TO_SPLIT

_DOCUMENT = re.compile(r"\"?-DOCSTART-|#\s*(newdoc|begin document)\b")
_COMMENT = re.compile(r"#\s*(newpar|end document)\b|# ?[\w.-]+( [\w.-]+)? ?=( |$)|# [\w.-]+=")
_NAMES = re.compile(r"#\s*global\.columns\s*=(.*)")
_ID = re.compile(r"\d+([.-]\d+)?")
_SAMPLE = 2000
Split = Callable[[str], list[str]]
_SPACES, _TABS = re.compile(r"[ \t]+"), re.compile(r"(?:(?<! ) +)?\t *")
_QUOTED = re.compile(r'"((?:[^"]|"")+)"')

_CONLLU = ["ID", "FORM", "LEMMA", "UPOS", "XPOS", "FEATS", "HEAD", "DEPREL", "DEPS", "MISC"]
_CHUNKS = {"NP", "VP", "PP", "ADJP", "ADVP", "SBAR", "PRT", "NC", "VC", "PC"}
_EMPTY = ("_", "-", "*")
_OF_EXPORTS = (("word", 0), ("label", 2), ("label", -1), ("label", "LABEL"), ("label", None))


@dataclass
class Grid:
    """The columns of a file, each with a cell for every token."""

    columns: list[list[str]] = field(default_factory=list)
    lines: list[int] = field(default_factory=list)  # of each token
    sequences: list[int] = field(default_factory=list)  # of each token
    documents: list[int] | None = None  # of each sequence
    names: list[str] = field(default_factory=list)  # of the columns, if the file gives them
    is_conllu: bool = False
    faulty: set[int] = field(default_factory=set)  # the sequences to leave out

    def rows(self, cells: list[Any]) -> list[list[Any]]:
        """A column, cut into its sequences."""
        rows, start = [], 0
        for length in Counter(self.sequences).values():
            rows.append(cells[start : start + length])
            start += length
        return rows

    def steps(self, column: int) -> set[int] | None:
        """By how much a column of numbers changes from one token of a sequence to the next."""
        # WebAnno numbers its tokens 3-1, 3-2 in sentence 3.
        cells = self.columns[column][:_SAMPLE]
        if not all(re.fullmatch(r"(\d+-)?\d{1,12}", cell) for cell in cells):
            return None
        numbered = zip(self.sequences, (int(cell.split("-")[-1]) for cell in cells), strict=False)
        return {b - a for (i, a), (j, b) in pairwise(numbered) if i == j}


def _read_grid(path: Source, raw: list[str], reading: Reading) -> Grid:
    """The grid of a file with a token a line, and a blank line after each sequence."""
    lines = trimmed(raw)
    content = [x for x in lines if x and (x[0] not in '#-"' or not _is_remark(x))]
    if not content:
        raise ValueError(f"{path} has no tokens")
    plain = [line for line in content if line[0] != "#"] or content
    split, width = layout(plain)
    for mark in ",;":
        if width == 1 and all(mark in line[1:-1] for line in plain):
            raise ValueError(f"{path} has {mark!r} between its columns; save it with tabs instead")
    comment = _Comments(plain[:_SAMPLE], split, width)
    is_indented = 2 * sum(line[:1].isspace() for line in raw if line.strip()) > len(content)
    grid, cells, documents = Grid(), list[str](), list[int]()
    document, inside = 0, False
    for number, line in enumerate(lines, 1):
        if not line:
            inside = False
        elif line[0] in '#-"' and _is_remark(line):
            if _DOCUMENT.match(line):
                document, inside = documents[-1] + 1 if documents else 0, False
                grid.documents = documents
            elif (named := _NAMES.match(line)) and len(named[1].split()) == width:
                grid.names = named[1].split()
        elif inside or not comment.fits(line):
            row = split(line)
            if len(row) == width - 1 and raw[number - 1][0].isspace() and not is_indented:
                row.insert(0, "")  # the token is white space
            if not inside:
                documents.append(document)
                sequence, inside = len(documents), True
            try:
                cells += map(intern, checked(path, number, row, width))
            except ValueError as error:
                reading.skip(error)
                grid.faulty.add(sequence)
                continue
            grid.lines.append(number)
            grid.sequences.append(sequence)
    unquote([cells])
    grid.columns = [cells[c::width] for c in range(width)]
    _drop_header(grid)
    _drop_ranges(grid)
    if not grid.lines:
        raise ValueError(f"{path} has no tokens")
    if grid.documents:
        grid.documents = [documents[i - 1] for i in dict.fromkeys(grid.sequences)]
    return grid


def joiner(lines: list[str]) -> str | None:
    """The mark in lines such as `Oslo|NNP|B-LOC sleeps|VBZ|O`, if they are of that kind."""
    sample = [line for line in lines[:_SAMPLE] if not _is_remark(line)]
    items = [item for line in sample for item in line.split()]
    for mark in "|/":
        labels = Counter(item.rpartition(mark)[2] for item in items if mark in item[1:])
        if labels.total() > 0.8 * len(items) and writes_spans(labels):
            return mark
    return None


def _read_joined(path: Source, lines: list[str], mark: str, reading: Reading) -> Grid:
    """The grid of a file with a sequence a line, as `joiner` finds them."""
    rows = {n: line.split() for n, line in enumerate(trimmed(lines), 1) if not _is_remark(line)}
    marks = Counter(item.count(mark) for row in rows.values() for item in row).most_common(1)[0][0]
    grid, cells = Grid(), list[str]()
    for number, row in rows.items():
        if odd := [item for item in row if item[1:].count(mark) < marks]:
            reading.skip(malformed(path, number, f"expected {marks + 1} parts in {odd[0]!r:.40}"))
            continue
        cells += (intern(cell) for item in row for cell in item.rsplit(mark, marks))
        grid.lines += [number] * len(row)
    if all(len(row) < 2 for row in rows.values()):  # a token a line, and blank lines between
        grid.sequences = [number - t for t, number in enumerate(grid.lines)]
    else:
        grid.sequences = grid.lines
    grid.columns = [cells[c :: marks + 1] for c in range(marks + 1)]
    return grid


def _is_remark(line: str) -> bool:
    return bool(_DOCUMENT.match(line) or _COMMENT.match(line))


class _Comments:
    """`#` and `#tag` are also words, and then their rows look like the others."""

    def __init__(self, sample: list[str], split: Split, width: int) -> None:
        self.split, self.width = split, width
        rows = [row for row in map(split, sample) if len(row) == width]
        self.is_numbered = width > 2 and all(_ID.fullmatch(row[0]) for row in rows)
        counts = [Counter(row[c] for row in rows if row[c] != "_") for c in range(width)]
        self.layers = [c for c in range(width) if usual_spelling(counts[c])]

    def fits(self, line: str) -> bool:
        if line[0] != "#":
            return False
        cells = self.split(line)
        if len(cells) != self.width:
            return cells != ["#", "#"] or self.is_numbered
        return self.is_numbered or not all(_is_label(cells[c]) for c in self.layers)


def _is_label(cell: str) -> bool:
    return cell in (OUTSIDE, "o", "_", "B", "I") or bool(re.search(r"^.[-_:].|.[-_][A-Z]$", cell))


def _drop_header(grid: Grid) -> None:
    """A first row that names the words' column, and has no label where the others do."""
    top = [cells[0] for cells in grid.columns if cells]
    if any(cell.upper() in ("TOKEN", "WORD", "FORM") for cell in top) and any(
        not _is_label(cells[0]) and usual_spelling(Counter(cells[1:_SAMPLE]))
        for cells in grid.columns
    ):
        grid.names, grid.columns = top, [cells[1:] for cells in grid.columns]
        del grid.lines[0], grid.sequences[0]


def _drop_ranges(grid: Grid) -> None:
    """Among numbered tokens, 3-4 is a contraction whose words follow, and 3.1 is an elided word."""
    ids = grid.columns[0]
    if len(grid.columns) < 3 or not all(map(_ID.fullmatch, ids)):
        return
    kept = [cell.isdigit() for cell in ids]
    words = Grid([list(compress(ids, kept))], sequences=list(compress(grid.sequences, kept)))
    grid.is_conllu = len(grid.columns) == 10 and any(kept)
    if not all(kept) and (grid.is_conllu or words.steps(0) == {1}):
        grid.columns = [list(compress(column, kept)) for column in grid.columns]
        grid.lines, grid.sequences = list(compress(grid.lines, kept)), words.sequences


def layout(lines: Sequence[str]) -> tuple[Split, int]:
    """How to split these lines into cells, and how many cells most of them then have."""
    width, count = Counter(len(_at_spaces(line)) for line in lines).most_common(1)[0]
    if count < len(lines):  # between tabs, a space may be part of a word
        tabbed, more = Counter(len(_TABS.split(line)) for line in lines).most_common(1)[0]
        if tabbed > 1 and more > count:
            return _TABS.split, tabbed
    return _at_spaces, width


def _at_spaces(line: str) -> list[str]:
    # A no-break space can be inside a word, so it separates only where nothing else does.
    return _SPACES.split(line) if " " in line or "\t" in line else line.split()


def checked(path: Source, number: int, cells: list[str], width: int) -> list[str]:
    """The cells of a line, which must be `width` in number."""
    if len(cells) != width:
        raise malformed(path, number, f"expected {width} columns, found {len(cells)}")
    return cells


def unquote(rows: Sequence[list[str]]) -> None:
    """Take off, in place, the quotes that a spreadsheet puts around cells.

    It quotes either every cell, or those that hold a quote or a comma. Any other quote in the
    rows shows that no spreadsheet wrote them, and then all quotes are text.
    """
    marked = [(row, c) for row in rows for c, cell in enumerate(row) if '"' in cell]
    inner = [match[1] for row, c in marked if (match := _QUOTED.fullmatch(row[c]))]
    needed = all(re.search('[",;]', text) for text in inner)
    if len(inner) == len(marked) and (needed or len(marked) == sum(map(len, rows))):
        for (row, c), text in zip(marked, inner, strict=True):
            row[c] = text.replace('""', '"')


@collector_paused()
def read_conll(
    path: Source,
    *,
    word: int | None = None,
    tag: int | None = None,
    label: int | None = None,
    scheme: str | None = "IOB2",
    encoding: str | None = None,
) -> Corpus:
    """Read a file with a token a line and a blank line after each sequence, plain or gzipped.

    The label `_` means unknown, as does having only one column. `-DOCSTART-` and `# newdoc`
    start a document. Comments start with `#` and stand before a sequence. One of alcore's own
    exports keeps its `sources`, as in `read`.

    Args:
        word, tag, label: their columns, from 0 or from -1 backwards. By default the word is the
            first column that neither numbers the tokens nor holds labels, and the tag follows it.
            The label is the column that writes spans, or else the last; in CoNLL-U, the universal
            part of speech.
        scheme: "IOB1", "IOB2" or "BIOES", in which spans are returned however the file writes
            them, or `None` for the labels as they stand. Labels without prefixes never change.
        encoding: that of a file which is not in UTF-8, UTF-16 or UTF-32.
    """
    one_of("scheme", scheme, (*SCHEMES, None))
    given = {"word": word, "tag": tag, "label": label}
    chosen = {role: column for role, column in given.items() if column is not None}
    reading = Reading(name=str(path))
    corpus = conll_corpus(path, read_lines(path, encoding), chosen, Options(scheme=scheme), reading)
    check_instances(path, corpus.tokens, ADVICE_TO_SPLIT)
    y, reading.scheme = in_scheme(corpus.y, scheme)
    reading.warn()
    return relabelled(corpus, y)


def conll_corpus(
    path: Source, lines: list[str], chosen: Mapping[str, Any], options: Options, reading: Reading
) -> Corpus:
    """The corpus with its labels as they stand. `chosen` may give a "word", "tag" and "label"."""
    is_ours = is_export(next(filter(str.strip, lines), ""))
    if is_ours and all(choice in _OF_EXPORTS for choice in chosen.items()):
        reading.format = "CoNLL from alcore"
        items = conll_items(path, lines, reading)
        return collect(items, replace(options, chosen={}), reading)
    mark = joiner(lines)
    grid = _read_joined(path, lines, mark, reading) if mark else _read_grid(path, lines, reading)
    reading.format = f"word{mark}label" if mark else "CoNLL-U" if grid.is_conllu else "CoNLL"
    columns = _Columns(grid)
    found = columns.roles({role: columns.find(path, role, c) for role, c in chosen.items()})
    word, tag, label = found["word"], found["tag"], found["label"]
    assert word is not None
    roles = {"tokens": word, "tags": tag, "labels": label}
    reading.taken = {role: c for role, c in roles.items() if c is not None}
    reading.left = [c for c in range(len(grid.columns)) if c not in found.values()]
    for c in () if "label" in chosen else reading.left:
        if columns.is_rival(c, word, label):
            one, other = (
                j if j is None or not columns.names else columns.names[j] for j in (c, label)
            )
            too = "" if label is None else f", and so does column {other!r}"
            raise reading.undecided(
                f"column {one!r} looks like labels{too}; pass columns={{'labels': {one!r}}} or "
                f"columns={{'labels': {other!r}}} to read, or label={c} to read_conll"
            )
    words = grid.columns[word]
    if "" in words:
        line = grid.lines[words.index("")]
        reading.doubts.append(f"{words.count('')} token(s) are blank, first in line {line}; kept")
        words = [cell or " " for cell in words]
    cells = ["_"] * len(words) if label is None else grid.columns[label]
    labels = [None if cell in ("_", "") else cell for cell in cells]
    if options.scheme:
        _check_slips(path, labels, grid, reading)
    tags = None if tag is None else grid.rows(grid.columns[tag])
    corpus = Corpus(grid.rows(words), grid.rows(labels), tags, grid.documents, reading=reading)
    if grid.faulty:
        return corpus[[sequence not in grid.faulty for sequence in dict.fromkeys(grid.sequences)]]
    return corpus


class _Columns:
    """What each column of a grid holds, as far as its cells tell."""

    def __init__(self, grid: Grid) -> None:
        self.grid, self.width = grid, len(grid.columns)
        self.names = [name.upper() for name in grid.names or _CONLLU * grid.is_conllu]
        if grid.is_conllu:
            self._add_layers_of_misc()
        self.counts = [Counter(c for c in cells if c not in _EMPTY) for cells in grid.columns]
        self.layers = [c for c, counts in enumerate(self.counts) if writes_spans(counts)]
        if len(self.layers) == len(self.counts):  # one of them must be the words
            del self.layers[0]

    def _add_layers_of_misc(self) -> None:
        """Treebanks keep entities in their last column, as in `SpaceAfter=No|NER=B-LOC`."""
        cells = self.grid.columns[9]
        pairs = {
            cell: dict(pair.split("=", 1) for pair in cell.split("|") if "=" in pair)
            for cell in set(cells)
        }
        values: dict[str, Counter[str]] = {}
        for own in pairs.values():
            for key, value in own.items():
                values.setdefault(key, Counter())[value] += 1
        for key in sorted(key for key in values if usual_spelling(values[key]))[:10]:
            self.grid.columns.append([pairs[cell].get(key, OUTSIDE) for cell in cells])
            self.names.append(key.upper())

    def find(self, path: Source, role: str, column: Any) -> int | None:
        """The position of a column that the user has chosen."""
        last = len(self.counts) - 1
        if column is None and role != "word":
            return None
        if isinstance(column, str) and column.upper() in self.names:
            return self.names.index(column.upper())
        is_number = isinstance(column, Integral) and not isinstance(column, bool)
        if not is_number or not -self.width <= column <= last:
            named = f" ({', '.join(self.names)})" if self.names else ""
            raise ValueError(f"{role}={column!r}, but {path} has the columns 0 to {last}{named}")
        return int(column + self.width if column < 0 else column)

    def roles(self, chosen: dict[str, int | None]) -> dict[str, int | None]:
        """The columns of the word, the label and the tag."""
        found = dict(chosen)
        if "word" not in found:
            found["word"] = self._word(set(found.values()))
        word = found["word"] or 0
        if "label" not in found:
            found["label"] = self._label(word, set(found.values()))
        if "tag" not in found:
            found["tag"] = self._tag(word, found["label"])
        return found

    def _word(self, taken: set[int | None]) -> int:
        for name in filter(self.names.__contains__, ("FORM", "TOKEN", "WORD")):
            return self.names.index(name)
        free = [c for c in range(self.width) if c not in taken and c not in self.layers]
        if len(free) > 1 and not self.layers and not taken and not self._is_words(free[-1]):
            free.pop()  # the labels
        # What stands before a column that counts the tokens names the document or the sentence.
        counters = [c for c in free[:-1] if self.grid.steps(c) == {1}]
        if counters and all(map(self._is_constant, free[: free.index(counters[0])])):
            free = free[free.index(counters[0]) :]
        return next((c for c in free if not self._is_position(c)), free[0] if free else 0)

    def _label(self, word: int, taken: set[int | None]) -> int | None:
        free = [c for c in range(self.width) if c not in taken]
        layers = [c for c in self.layers if c in free]
        entities = [c for c in layers if not self._is_chunks(c)]
        without_spans = [c for c in free if self.counts[c].keys() == {OUTSIDE}]
        if entities:
            last = entities[-1]
            return next((c for c in entities if self._holds(c, last)), last)
        if without_spans or layers:
            return (without_spans or layers)[-1]
        if self.grid.is_conllu:
            return 3
        if word < self.width - 1:
            return self.width - 1
        return next((c for c in free if self.grid.steps(c) is None), None)

    def _tag(self, word: int, label: int | None) -> int | None:
        tag = word + 1
        if "UPOS" in self.names:
            tag = self.names.index("UPOS")
        if label is None or tag >= label or set(self.grid.columns[tag]) == {"_"}:
            return None
        is_layer = tag in self.layers or self.counts[tag].keys() == {OUTSIDE}
        return None if is_layer or self._is_position(tag) else tag

    def is_rival(self, c: int, word: int, label: int | None) -> bool:
        """Whether the file leaves it open that this column holds the labels, and not that one."""
        has_entities = label is not None and label in self.layers and not self._is_chunks(label)
        if c in self.layers:
            is_nested = label is not None and c > label and self._holds(label, c)
            has_no_spans = label is not None and self.counts[label].keys() == {OUTSIDE}
            return not (is_nested or (self._is_chunks(c) and (has_entities or has_no_spans)))
        is_last = word < c == self.width - 1 and not self.names and not self._is_position(c)
        is_few = 1 < len(self.counts[c]) <= 100
        return is_last and is_few and (OUTSIDE in self.counts[c] or not has_entities)

    def _is_position(self, c: int) -> bool:
        """Numbers of tokens or sentences, or offsets. They never fall within a sequence."""
        steps = self.grid.steps(c)
        return steps is not None and (steps == {0} or min(steps, default=0) > 0)

    def _is_constant(self, c: int) -> bool:
        pairs = set(zip(self.grid.sequences, self.grid.columns[c], strict=True))
        return len(pairs) == len(set(self.grid.sequences))

    def _is_words(self, c: int) -> bool:
        """Whether a last column holds the words, since only numbers stand before it."""
        return all(self.grid.steps(before) == {1} for before in range(c)) and not all(
            map(str.isupper, self.counts[c])
        )

    def _is_chunks(self, c: int) -> bool:
        inside = {k: n for k, n in self.counts[c].items() if k != OUTSIDE}
        chunks = sum(n for label, n in inside.items() if split_label(label)[1] in _CHUNKS)
        return 2 * chunks > sum(inside.values())

    def _holds(self, outer: int, inner: int) -> bool:
        """Whether one layer has the few spans that are nested in those of another, or around."""
        marked = [
            [cell not in (OUTSIDE, *_EMPTY) for cell in self.grid.columns[c]]
            for c in (outer, inner)
        ]
        ours, theirs = ({t for t, flag in enumerate(flags) if flag} for flags in marked)
        runs = spans([flag or None for flag in marked[1]])
        n_apart = sum(ours.isdisjoint(range(start, end)) for start, end, _ in runs)
        return theirs < ours or (n_apart < 0.05 * len(runs) and 2 * len(theirs) < len(ours))


def _check_slips(path: Source, labels: list[str | None], grid: Grid, reading: Reading) -> None:
    """If most labels have prefixes, the rest are slips or a header row."""
    counts = counted([labels])
    spelling = usual_spelling(counts)
    for t, label in enumerate(labels) if 0 < len(spelling) < len(counts) else ():
        if label is not None and label not in spelling:
            problem = (
                f"expected O or a label such as {min(spelling.keys() - {OUTSIDE})}, found "
                f"{label!r}; scheme=None reads labels as they stand"
            )
            reading.skip(malformed(path, grid.lines[t], problem))
            grid.faulty.add(grid.sequences[t])


def write_iob(export: Export, path: Path) -> list[str]:
    """A token and its IOB2 label on each line."""
    kept, losses = complete_instances(export, "iob")
    with path.open("w", encoding="utf-8", newline="\n") as file:
        for i, labels in kept.items():
            for token, label in zip(export.corpus.tokens[i], labels, strict=True):
                if f"{token} {label}".split() != [token, label] or token == "-DOCSTART-":
                    problem = f"instance {export.numbers[i]} has {token!r} labelled {label!r}"
                    raise refused(problem, "iob")
                file.write(f"{token}\t{label}\n")
            file.write("\n")
    return losses
