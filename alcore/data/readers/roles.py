"""Semantic roles in the column formats of CoNLL-2004, CoNLL-2005 and CoNLL-2012.

CoNLL-2004's organisers distributed each part as one file for each layer.
"""

import re
import shutil
import tarfile
import tempfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import zip_longest
from pathlib import Path

from alcore._utils.checks import check_length
from alcore._utils.text import Source, check_size, malformed, trimmed_lines
from alcore.data.brackets import Predicate, Sentence, Span, phrase_type, role_name
from alcore.data.readers.conll import checked, layout, unquote
from alcore.data.spans import spans as labelled_spans
from alcore.data.spans import split_label

#: A cell of a start-end column: `(S(NP*`, `*))`, or as CoNLL-2004 closes, `*A0)`.
_BRACKETS = re.compile(r"((?:\([^()*]+)*)\*((?:[^()*]*\))*)|(\([^()*]+)(\))")
_COMMENT = re.compile(r"#\s*(begin|end) document|#\s*[\w.-]+\s*=|##")
_FORMATS = (
    "Give CoNLL-2004's whole archive or folder. Single files of CoNLL-2004 and -2005 need their "
    "columns joined: word, tag, syntax, predicate, and then one column of roles for each predicate"
)
_ENTITIES = ("PER", "LOC", "ORG", "MISC")

RELEASE = "conll04st-release"
SPLITS = ("train", "dev", "test")
#: The fourth layer, named entities, is in no feature.
LAYERS = ("words.{}", "synt.{}.pred", "props.{}")
_NAMES = {layer.format(split) for layer in LAYERS for split in SPLITS}


def read_roles(path: Path, encoding: str | None = None) -> Iterator[Sentence]:
    """The sentences of one file. The format is told from the columns."""
    return (block.sentence() for block in _blocks(path, encoding, comments=True))


def _blocks(path: Path, encoding: str | None, *, comments: bool = False) -> Iterator["Block"]:
    """The cells of each sentence. Where a line may hold nothing but a word, "#" is no comment."""
    block: dict[int, str] = {}
    for number, line in enumerate([*trimmed_lines(path, encoding), ""], 1):
        if line and not (comments and _is_comment(line)):
            block[number] = line
        elif block and not line:
            check_length(len(block), f"{path}, line {min(block)}: the sentence")
            split, width = layout(list(block.values()))
            rows = [checked(path, n, split(text), width) for n, text in block.items()]
            unquote(rows)
            yield Block(path, list(block), rows)
            block = {}


def _is_comment(line: str) -> bool:
    # "#" is also a word, and then its row has brackets like any other.
    return line.startswith("#") and (bool(_COMMENT.match(line)) or "*" not in line)


class Block:
    """The columns of one sentence."""

    def __init__(self, path: Path, numbers: list[int], rows: list[list[str]]) -> None:
        self.path, self.numbers, self.columns = path, numbers, list(zip(*rows, strict=True))

    def sentence(self) -> Sentence:
        columns = self.columns
        if len(columns) >= 8 and columns[1][0].isdigit() and columns[2][0].isdigit():
            words, tags, phrases = columns[3], columns[4], self.spans(columns[5])
            # OntoNotes has sense, speaker and entity before the roles, and coreference after them.
            roles = (
                columns[11:-1] if len(columns) >= 12 and "*" not in columns[8][0] else columns[8:]
            )
            lemmas = ["-" if frame == "-" else w for w, frame in zip(*columns[6:8], strict=True)]
        else:
            plain = [c for c, cells in enumerate(columns) if not _bracketed(cells)]
            target = max(plain, default=0)
            if target < 3:
                raise self.error(0, f"found no syntax before a predicate column. {_FORMATS}")
            tag = 2 if _bracketed(columns[1]) else 1  # CoNLL-2005 may have its entities first
            if target < tag + 2 or any("(" in cell and "*" in cell for cell in columns[tag]):
                raise self.error(0, f"found brackets where the tags should be. {_FORMATS}")
            words, tags, phrases = columns[0], columns[tag], self.syntax(columns[tag + 1 : target])
            roles, lemmas = columns[target + 1 :], list(columns[target])
        return self.assemble(words, tags, phrases, lemmas, roles)

    def assemble(
        self,
        words: Sequence[str],
        tags: Sequence[str],
        phrases: list[Span],
        lemmas: Sequence[str],
        roles: Sequence[Sequence[str]],
    ) -> Sentence:
        """A sentence whose `lemmas` and columns of `roles` are this block's."""
        positions = [t for t, lemma in enumerate(lemmas) if lemma != "-"]
        if len(positions) != len(roles):
            raise self.error(
                0, f"{len(positions)} predicate(s) but {len(roles)} column(s) of roles"
            )
        predicates = []
        for t, cells in zip(positions, roles, strict=True):
            spans = [span for span in self.spans(cells) if span.label not in ("V", "C-V")]
            arguments = [span._replace(label=role_name(span.label)) for span in spans]
            predicates.append(Predicate(lemmas[t], t, arguments))
        phrases = [span._replace(label=phrase_type(span.label)) for span in phrases]
        return Sentence(list(words), list(tags), phrases, predicates)

    def syntax(self, columns: Sequence[Sequence[str]]) -> list[Span]:
        """The full parse if there is one; else clauses and chunks, which make a shallow one."""
        layers = [self.spans(cells) if _bracketed(cells) else _chunks(cells) for cells in columns]
        for spans in layers:
            if spans and spans[0].label in ("S1", "TOP", "ROOT"):
                return spans
        phrases = [s for spans in layers for s in spans if s.label not in _ENTITIES]
        return sorted(phrases, key=lambda span: (span.start, -span.end, span.label != "S"))

    def spans(self, cells: Sequence[str]) -> list[Span]:
        """The brackets of a start-end column, in the order in which they open."""
        spans: list[Span] = []
        unclosed = []
        for t, cell in enumerate(cells):
            if cell == "*":
                continue
            if not (match := _BRACKETS.fullmatch(cell)):
                raise self.error(t, f"expected brackets such as (A0* or *), found {cell!r}")
            for label in (match[1] or match[3] or "").split("(")[1:]:
                unclosed.append(len(spans))
                spans.append(Span(t, t, label))
            for _ in range((match[2] or match[4] or "").count(")")):
                if not unclosed:
                    raise self.error(t, f"{cell!r} closes a bracket that is not open")
                j = unclosed.pop()
                spans[j] = spans[j]._replace(end=t + 1)
        if unclosed:
            span = spans[unclosed[-1]]
            raise self.error(span.start, f"the bracket ({span.label} is never closed")
        return spans

    def error(self, row: int, problem: str) -> ValueError:
        return malformed(self.path, self.numbers[row], problem)


def _bracketed(cells: Sequence[str]) -> bool:
    return 2 * sum("*" in cell for cell in cells) > len(cells)


def _chunks(cells: Sequence[str]) -> list[Span]:
    labels = [cell if all(split_label(cell)) else None for cell in cells]
    return [Span(*span) for span in labelled_spans(labels)]


def is_release(source: Source) -> bool:
    """Whether a source is the name "conll2004", a tar archive, or a folder with the layers."""
    if source in ("conll2004", "wsj", "ewt"):
        return source == "conll2004"
    path = Path(source)
    if path.is_dir():
        return any(name.startswith("words.") for name in _layer_files(path))
    return path.name.lower().endswith((".tar.gz", ".tgz", ".tar"))


def read_release(path: Path, split: str | None, encoding: str | None) -> list[Sentence]:
    """The sentences of one part, or of all that are there."""
    with _opened(path) as files:
        present = [s for s in SPLITS if any(layer.format(s) in files for layer in LAYERS)]
        sentences: list[Sentence] = []
        for part in [split] if split else present or SPLITS:
            names = [layer.format(part) for layer in LAYERS]
            if missing := [f"{name}.gz" for name in names if name not in files]:
                raise FileNotFoundError(f"{path} lacks CoNLL-2004's {', '.join(missing)}")
            sentences += _joined([files[name] for name in names], encoding)
        return sentences


def _layer_files(folder: Path) -> dict[str, Path]:
    """The layers in a folder, or in the release's own folder inside it; gzipped or not."""
    found = sorted([*folder.glob("*"), *folder.glob(f"{RELEASE}/*")], reverse=True)
    return {name: path for path in found if (name := path.name.removesuffix(".gz")) in _NAMES}


@contextmanager
def _opened(path: Path) -> Iterator[dict[str, Path]]:
    """The layers' files. An archive's are copied out by name, so its own paths are never used."""
    if path.is_dir():
        yield _layer_files(path)
        return
    with tempfile.TemporaryDirectory() as scratch:
        try:
            with tarfile.open(path) as archive:
                for member in filter(tarfile.TarInfo.isfile, archive):
                    name = Path(member.name).name
                    if name.removesuffix(".gz") in _NAMES and (file := archive.extractfile(member)):
                        check_size(f"{name} in {path}", member.size)
                        with Path(scratch, name).open("wb") as copy:
                            shutil.copyfileobj(file, copy)
        except (tarfile.TarError, EOFError, zlib.error) as error:
            raise ValueError(f"{path} is not a whole tar archive: {error}") from None
        try:
            yield _layer_files(Path(scratch))
        except ValueError as error:
            raise ValueError(str(error).replace(scratch, str(path))) from None


def _joined(paths: list[Path], encoding: str | None) -> Iterator[Sentence]:
    layers = [_blocks(path, encoding) for path in paths]
    for number, blocks in enumerate(zip_longest(*layers), 1):
        if None in blocks:
            longer = next(block for block in blocks if block is not None)
            raise longer.error(0, f"sentence {number} is missing from {paths[blocks.index(None)]}")
        words, syntax, roles = blocks
        _check(words, syntax, roles)
        yield roles.assemble(
            words.columns[0],
            syntax.columns[0],
            syntax.syntax(syntax.columns[1:]),
            roles.columns[0],
            roles.columns[1:],
        )


def _check(words: Block, syntax: Block, roles: Block) -> None:
    for block, width, wanted in (words, 1, "a word"), (syntax, 3, "a tag, a chunk and a clause"):
        if len(block.columns) != width:
            raise block.error(0, f"expected {wanted}, found {len(block.columns)} column(s)")
    for block in syntax, roles:
        if len(block.numbers) != len(words.numbers):
            raise malformed(
                block.path,
                block.numbers[0],
                f"this sentence has {len(block.numbers)} tokens, but {len(words.numbers)} at line "
                f"{words.numbers[0]} of {words.path.name}",
            )
