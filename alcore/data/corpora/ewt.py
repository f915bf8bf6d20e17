"""The English Web Treebank's semantic roles, built from two public sources.

PropBank's release has the roles and the trees, with `[WORD]` for every word. Universal Dependencies
has the words. GitHub does not promise an archive's bytes, so the checksums are of what is built.
"""

import gzip
import hashlib
import re
import tarfile
import zlib
from collections.abc import Iterator
from difflib import SequenceMatcher
from pathlib import Path

from alcore._utils.caching import cache_folder
from alcore._utils.files import atomic_write
from alcore._utils.text import Source
from alcore.data.corpora.fetching import corpus_file, damaged, find_file

ROLES = "propbank/propbank-release", "4abade0b53ce4a181e1d98b3518101c1a44d395a"
WORDS = "UniversalDependencies/UD_English-EWT", "15d613d8447b3478787d4c278730a1e48a945efb"
CHECKSUMS = {
    "train": "6c5a246c7d10686b4a0a6e29896e98084b8ab7a2246bfa99a1b4b4d6f0f4619b",
    "dev": "2212dc3c41c6f0a9b0e3f75c83285ff439cdf234a67676a4c49c923db3d2b86f",
}


def ewt_files(split: str | None, folder: Source | None) -> list[Path]:
    """The files of one part, or of both, in CoNLL-2012's columns. They are built if need be."""
    if split not in (None, *CHECKSUMS):
        raise ValueError(f"ewt has the splits 'train' and 'dev', not {split!r}")
    names = [f"ewt/ewt-{part}.gold_conll.gz" for part in ([split] if split else CHECKSUMS)]
    if not all(find_file(name, folder) for name in names):
        _build(_archive(*ROLES, folder), _archive(*WORDS, folder))
    return [find_file(name, folder) or Path(name) for name in names]


def _archive(repository: str, commit: str, folder: Source | None) -> Path:
    name = f"ewt/{Path(repository).name}-{commit}.tar.gz"
    url = f"https://github.com/{repository}/archive/{commit}.tar.gz"
    return corpus_file(name, url, None, folder)


def _build(roles: Path, words: Path) -> None:
    skeletons = _texts(roles, r"data/google/ewt/(.+)\.gold_skel|docs/evaluation/ewt\.(\w+)\.txt")
    sources = _texts(words, r"not-to-release/sources/(.+)\.conllu")
    for split, checksum in CHECKSUMS.items():
        rows: list[str] = []
        for listed in skeletons.get(split, "").split():
            document = Path(listed.removesuffix(".conllu"))
            skeleton = skeletons.get(document.as_posix())
            source = sources.get(f"{document.parts[0]}/{document.name}")
            if skeleton and source:  # PropBank lacks some of the reviews
                rows += _filled(skeleton, source)
        built = "".join(rows).encode()
        if hashlib.sha256(built).hexdigest() != checksum:
            raise damaged(f"{roles} or {words}", f"the {split} part has another checksum")
        target = cache_folder() / "corpora" / "ewt" / f"ewt-{split}.gold_conll.gz"
        with atomic_write(target) as scratch:
            scratch.write_bytes(gzip.compress(built))


def _texts(archive: Path, pattern: str) -> dict[str, str]:
    """The files that match below the archive's top folder, by the part that the pattern marks."""
    texts = {}
    try:
        with tarfile.open(archive, "r|gz") as opened:
            for member in filter(tarfile.TarInfo.isfile, opened):
                match = re.fullmatch(pattern, member.name.partition("/")[2])
                if match and (file := opened.extractfile(member)):
                    texts["".join(match.groups(""))] = file.read().decode()
    except (tarfile.TarError, EOFError, zlib.error, UnicodeError) as error:
        raise damaged(archive, str(error)) from None
    return texts


def _filled(skeleton: str, source: str) -> Iterator[str]:
    """A document's sentences with their words. One whose tokens differ in number is left out."""
    empty = [block.splitlines() for block in skeleton.strip().split("\n\n")]
    worded = [
        [line.split("\t") for line in block.split("\n") if re.match(r"\d+\t", line)]
        for block in source.strip().split("\n\n")
    ]
    pairs = list(zip(empty, worded, strict=False))
    if len(empty) != len(worded):  # then sentences are paired by their tags
        tags = [tuple(line.split()[4] for line in lines) for lines in empty]
        other = [tuple(cells[4] for cells in tokens) for tokens in worded]
        pairs = []
        for _, i, i_end, j, j_end in SequenceMatcher(None, tags, other, False).get_opcodes():
            if i_end - i == j_end - j:
                pairs += zip(empty[i:i_end], worded[j:j_end], strict=True)
    for lines, tokens in pairs:
        if len(lines) == len(tokens):
            for line, cells in zip(lines, tokens, strict=True):
                yield line.rstrip().replace("[WORD]", cells[1], 1) + "\n"
            yield "\n"
