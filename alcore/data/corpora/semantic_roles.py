"""Semantic role labelling as the classification of given arguments (Roth & Small, §5.2)."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from os import PathLike
from pathlib import Path

from alcore._utils.checks import one_of, whole_number
from alcore._utils.text import Source
from alcore.base.instances import Dataset, Instance
from alcore.constraints import AtMostOne, Constraint, Requires
from alcore.data.brackets import Sentence
from alcore.data.corpora.ewt import ewt_files
from alcore.data.corpora.fetching import corpus_file, named_folders
from alcore.data.corpora.treebank import read_wsj
from alcore.data.features.phrases import argument_features
from alcore.data.readers.roles import RELEASE, SPLITS, is_release, read_release, read_roles
from alcore.labeling import Labeling

CORE = ("A0", "A1", "A2", "A3", "A4", "A5")
URL = f"http://www.cs.upc.edu/~srlconll/st04/{RELEASE}.tar.gz"
CHECKSUM = "sha1:09ef957d908d34fa0abd745cbe43e279414f076c"  # as GluonNLP's loader records it


@dataclass(frozen=True, repr=False, eq=False)
class Roles(Dataset):
    """A `Dataset` whose `text` has each instance's sentence, for a person who labels it."""

    text: list[Sentence]


def load_srl(
    source: Source | Iterable[Source] = "wsj",
    *,
    instance: str = "sentence",
    min_arguments: int = 1,
    folder: Source | None = None,
    split: str | None = None,
    encoding: str | None = None,
) -> Roles:
    """Load a corpus of semantic roles. A variable is one argument, and its label is its role.

    Args:
        source: "wsj" for PropBank on NLTK's treebank sample, "ewt" for the English Web Treebank, or
            "conll2004" for the paper's corpus; each is fetched if need be. Or the path of
            CoNLL-2004's archive or folder as it was distributed. Or a CoNLL-2004, -2005 or -2012
            file that holds all the columns, plain or gzipped, a folder of them, or a list of those.
        instance: "sentence" or "predicate". Either way, constraints hold within each predicate.
        min_arguments: leave out instances with fewer arguments. The paper's value is 6.
        folder: where to look first for a corpus that is given by name.
        split: "train", "dev" or "test" of CoNLL-2004 as distributed, or "train" or "dev" of "ewt";
            by default, one after another.
        encoding: that of files which are not in UTF-8, UTF-16 or UTF-32.
    """
    one_of("instance", instance, ("sentence", "predicate"))
    whole_number("min_arguments", min_arguments, 1)
    one_of("split", split, (None, *SPLITS))
    sources = [source] if isinstance(source, str | PathLike) else list(source)
    sentences = [sentence for each in sources for sentence in _read(each, split, folder, encoding)]
    roles = {span.label for s in sentences for p in s.predicates for span in p.arguments}
    structure = role_structure(roles)

    @cache
    def permitted(frame: frozenset[str] | None) -> tuple[str, ...] | None:
        if frame is None:
            return None
        barred = set(CORE) - frame
        return tuple(str(k) for k in structure.labels if _base(str(k)) not in barred)

    X, y, text = [], [], []
    for sentence in sentences:
        predicates = sentence.predicates
        for unit in [predicates] if instance == "sentence" else [[p] for p in predicates]:
            labels = [span.label for p in unit for span in p.arguments]
            if len(labels) >= min_arguments:
                features = [row for p in unit for row in argument_features(sentence, p)]
                groups = [j for j, p in enumerate(unit) for _ in p.arguments]
                allowed = [permitted(unit[j].frame) for j in groups]
                X.append(Instance(features, groups=groups, allowed=allowed))
                y.append(labels)
                text.append(sentence._replace(predicates=unit))
    if not X:
        raise ValueError(f"{source} has no {instance} with at least {min_arguments} argument(s)")
    return Roles(X, y, structure, text)


def role_structure(roles: Iterable[str]) -> Labeling:
    """The constraints of Punyakanok et al. (2004) that do not concern segmentation.

    No core role comes twice, R-X needs an X, and C-X needs an earlier X. The fourth, that the
    verb's frame file allows the role, depends on the instance and lives in `Instance.allowed`.
    """
    roles = set(roles)
    labels = sorted(roles | set(map(_base, roles))) or ["A0"]
    constraints: list[Constraint] = [AtMostOne(role) for role in CORE if role in labels]
    for label in labels:
        if label != _base(label):
            constraints.append(Requires(label, _base(label), earlier=label.startswith("C-")))
    return Labeling(labels, constraints=constraints)


def _base(role: str) -> str:
    return re.sub(r"^([RC]-)+", "", role)


def _read(
    source: Source, split: str | None, folder: Source | None, encoding: str | None
) -> list[Sentence]:
    if source == "ewt":
        return [sentence for file in ewt_files(split, folder) for sentence in read_roles(file)]
    path = Path(source)
    if source not in ("wsj", "conll2004") and not path.exists():
        raise FileNotFoundError(
            f"{path} does not exist; give 'wsj', 'ewt', 'conll2004' or the path of CoNLL files"
        )
    if is_release(source):
        return read_release(_locate(folder) if source == "conll2004" else path, split, encoding)
    if split:
        raise ValueError(f"{source} has no split {split!r}: only 'ewt' and CoNLL-2004 have")
    if source == "wsj":
        return read_wsj(folder)
    inside = sorted(p for p in path.rglob("*") if p.is_file()) if path.is_dir() else [path]
    # OntoNotes keeps skeletons, trees and notes beside its *_conll files.
    named = [p for p in inside if re.search(r"conll(\.gz)?$", p.name)] or inside
    files = [p for p in named if p == path or not re.match(r"\.|README|LICEN", p.name)]
    return [sentence for file in files for sentence in read_roles(file, encoding)]


def _locate(folder: Source | None) -> Path:
    """An unpacked CoNLL-2004 among the user's corpora, else its archive, fetched if need be."""
    for root in named_folders(folder):
        for place in (root / "conll2004" / RELEASE, root / RELEASE, root / "conll2004", root):
            if any(place.glob("words.*")) and is_release(place):
                return place
    return corpus_file(f"conll2004/{RELEASE}.tar.gz", URL, CHECKSUM, folder)
