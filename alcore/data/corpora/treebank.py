"""NLTK's sample of the Penn Treebank, and PropBank I's semantic roles on its sentences."""

import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from xml.etree import ElementTree

from alcore._utils.text import Source, read_lines
from alcore.data.brackets import Predicate, Sentence, Span, role_name
from alcore.data.corpora.fetching import damaged, nltk_corpus
from alcore.data.corpus import Corpus
from alcore.data.readers.trees import Node, Parse, parse_trees, tree_corpus

N_FILES, N_SENTENCES = 199, 3914
N_PREDICATES = 9353

#: For each leaf, traces included, the nodes above it from its tag up. Spans count real words.
Ancestors = list[list[Span]]


def load_treebank(*, max_words: int | None = 15, folder: Source | None = None) -> Corpus:
    """The sentences of NLTK's Penn Treebank sample, as `read_trees` reads them."""
    trees = (tree for trees in _parsed_files(folder).values() for tree in trees)
    return tree_corpus("treebank", trees, max_words)


def _parsed_files(folder: Source | None) -> dict[str, list[Parse]]:
    """The trees of each file, by its name."""
    corpus, parsed = nltk_corpus("treebank", folder), {}
    for number in range(1, N_FILES + 1):
        path = corpus / "combined" / f"wsj_{number:04}.mrg"
        try:
            parsed[path.name] = list(parse_trees(path))
        except (OSError, ValueError) as error:
            raise damaged(corpus, f"{path.name}: {error}") from None
    if (count := sum(map(len, parsed.values()))) != N_SENTENCES:
        raise damaged(corpus, f"it has {count} sentences, not {N_SENTENCES}")
    return parsed


def read_wsj(folder: Source | None = None) -> list[Sentence]:
    """The sample's sentences, each with its predicates."""
    parsed = {name: [*map(with_ancestors, trees)] for name, trees in _parsed_files(folder).items()}
    sentences = [sentence for trees in parsed.values() for sentence, _ in trees]
    propbank = nltk_corpus("propbank", folder)
    frame = cache(lambda lemma: read_frame(propbank / "frames" / f"{lemma}.xml"))
    number = 0
    try:
        for number, line in enumerate(read_lines(propbank / "prop.txt"), 1):  # noqa: B007
            if trees := parsed.get(line.partition(" ")[0].rpartition("/")[2]):
                _, index, leaf, _, roleset, _, *pointers = line.split()
                (sentence, ancestors), lemma = trees[int(index)], roleset.split(".")[0]
                position, spans = ancestors[int(leaf)][0].start, arguments(pointers, ancestors)
                sentence.predicates.append(Predicate(lemma, position, spans, frame(lemma)))
    except (OSError, ValueError, IndexError) as error:
        raise damaged(propbank, f"prop.txt, line {number}: {error}") from None
    if (count := sum(len(s.predicates) for s in sentences)) != N_PREDICATES:
        raise damaged(propbank, f"it has {count} predicates for the sample, not {N_PREDICATES}")
    return sentences


def with_ancestors(tree: Parse) -> tuple[Sentence, Ancestors]:
    """A tree as a sentence without predicates, and what PropBank's pointers need."""

    def upwards(node: Node | None) -> Iterator[Span]:
        while node:
            yield Span(node.start, node.end, node.kind or "TOP")
            node = node.parent

    phrases = [Span(start, end, kind or "TOP") for start, end, kind in tree.phrases]
    return Sentence(tree.words, tree.tags, phrases, []), [[*upwards(n)] for n in tree.leaves]


def arguments(pointers: list[str], ancestors: Ancestors) -> list[Span]:
    """Arguments as CoNLL has them, from pointers such as `0:1*5:1*6:0-ARG0` and `2:1,7:2-ARG1`.

    `leaf:height` names a node. `*` joins a chain of nodes that stand for one thing, of which the
    traces are dropped and a relative pronoun becomes R-X. `,` joins pieces, and each one that
    does not touch the piece before it becomes C-X.
    """
    spans = []
    for pointer in pointers:
        places, label = pointer.split("-", 1)
        if label == "rel":
            continue
        pieces, pronouns = list[Span](), list[Span]()
        for link in places.split("*"):
            nodes = [ancestors[int(a)][int(b)] for a, b in re.findall(r"(\d+):(\d+)", link)]
            nodes = [node for node in nodes if node.end > node.start]
            is_pronoun = len(nodes) == 1 and nodes[0].label.startswith("WH")
            (pronouns if is_pronoun else pieces).extend(nodes)
        if not pieces:
            pieces, pronouns = pronouns, []
        role, merged = role_name(label), list[Span]()
        for start, end, _ in sorted(pieces):
            if merged and start <= merged[-1].end:
                merged[-1] = merged[-1]._replace(end=max(end, merged[-1].end))
            else:
                merged.append(Span(start, end, f"C-{role}" if merged else role))
        spans += merged + [node._replace(label=f"R-{role}") for node in pronouns]
    return sorted(spans)


def read_frame(path: Path) -> frozenset[str]:
    """The core roles that any sense of a verb allows. The true sense would be a hidden label."""
    try:
        roles = ElementTree.parse(path).findall("predicate/roleset/roles/role")
    except ElementTree.ParseError as error:
        raise ValueError(f"{path.name}: {error}") from None
    return frozenset(f"A{role.get('n')}" for role in roles)
