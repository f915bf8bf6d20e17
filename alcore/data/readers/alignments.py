"""Pairs of sentences whose words are linked, in the `i-j` format."""

import re
import unicodedata

from alcore._utils.checks import check_length, one_of
from alcore._utils.process import collector_paused
from alcore._utils.text import Source, malformed, read_lines
from alcore.data.corpus import Bitext, Links
from alcore.data.readers.conll import unquote

_LINK, _WORD = re.compile(r"(\d{1,9})([-?p])(\d{1,9})"), re.compile(r"[^ \t]+")


@collector_paused()
def read_alignments(
    path: Source,
    *,
    source: Source | None = None,
    target: Source | None = None,
    first: int = 0,
    encoding: str | None = None,
) -> Bitext:
    """Read a pair of sentences a line: source, target and links, between tabs or `|||`.

    `0-2` is a sure link from source word 0 to target word 2; `0?2` and `0p2` are possible ones.

    Args:
        source, target: files with a sentence a line, if `path` has only the links.
        first: the number of a sentence's first word, 0 or 1.
        encoding: that of files which are not in UTF-8, UTF-16 or UTF-32.
    """
    one_of("first", first, (0, 1))
    if source is not None and target is not None:
        rows = _side_by_side([source, target, path], encoding)
    elif source is None and target is None:
        rows = _columns(path, encoding)
    else:
        raise ValueError("give both source and target, or neither")
    if not rows:
        raise ValueError(f"{path} holds no pairs of sentences")
    bitext = Bitext([], [], [], [])
    for number, row in rows.items():
        words, others = map(_WORD.findall, row[:2])
        check_length(max(len(words), len(others)), f"{path}, line {number},")
        sure, possible = Links(), Links()
        for link in row[2].split():
            if not (match := _LINK.fullmatch(link)):
                raise malformed(path, number, f"{link!r:.40} is not a link such as 0-2")
            s, t = int(match[1]) - first, int(match[3]) - first
            if not (0 <= s < len(words) and 0 <= t < len(others)):
                raise malformed(
                    path,
                    number,
                    f"the link {link} is outside its sentences of {len(words)} and {len(others)} "
                    f"words{_likely_cause(words, others, row[2], first)}",
                )
            (sure if match[2] == "-" else possible).add((s, t))
        bitext.source.append(words)
        bitext.target.append(others)
        bitext.sure.append(sure)
        bitext.possible.append(possible - sure)
    return bitext


def _likely_cause(source: list[str], target: list[str], links: str, first: int) -> str:
    """Each other reading under which all the links of a line would lie within its sentences."""
    pairs = [(int(s), int(t)) for s, _, t in _LINK.findall(links)]

    def fit(n: int, m: int, start: int) -> bool:
        return all(0 <= s - start < n and 0 <= t - start < m for s, t in pairs)

    n, m = len(source), len(target)
    spaced = [len(" ".join(words).split()) for words in (source, target)]
    causes = {
        f"if words count from {1 - first}, pass first={1 - first}": fit(n, m, 1 - first),
        "if links name the target word first, swap the sentences": fit(m, n, first),
        "only plain spaces separate words, not no-break ones": fit(spaced[0], spaced[1], first),
    }
    return "".join(f"; {cause}" for cause, fits in causes.items() if fits)


def _lines(path: Source, encoding: str | None) -> list[str]:
    """With accents composed, and untrimmed, since the first or the last column may be empty."""
    return [unicodedata.normalize("NFC", line) for line in read_lines(path, encoding)]


def _columns(path: Source, encoding: str | None) -> dict[int, list[str]]:
    rows: dict[int, list[str]] = {}
    for number, line in enumerate(_lines(path, encoding), 1):
        if line.strip():
            cells = line.split("|||" if line.count("|||") > line.count("\t") else "\t")
            if not rows and len(cells) > 2 and not "".join(cells[1:]).strip():
                continue  # a spreadsheet's title row
            if len(cells) < 3 or "".join(cells[3:]).strip():
                problem = f"expected source, target and links, found {len(cells)} column(s)"
                hint = "between tabs or |||; for a file of links alone, pass source= and target="
                raise malformed(path, number, f"{problem} {hint}")
            rows[number] = cells[:3]
    # A quote that stands apart is a word, unless the links are quoted too. Links count it.
    if not any(s.startswith('" ') and '"' not in row[2] for row in rows.values() for s in row):
        unquote(list(rows.values()))
    return rows


def _side_by_side(paths: list[Source], encoding: str | None) -> dict[int, list[str]]:
    """A blank line is an empty sentence or no links, unless it is among the last in every file."""
    files = [_lines(path, encoding) for path in paths]
    n = max((j for lines in files for j, line in enumerate(lines, 1) if line.strip()), default=0)
    for path, lines in zip(paths, files, strict=True):
        if (count := len(lines) - (not lines[-1])) < n:
            raise ValueError(f"{path} has {count} lines, but the files beside it have {n}")
    return {j + 1: [lines[j] for lines in files] for j in range(n)}
