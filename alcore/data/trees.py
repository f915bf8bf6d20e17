"""Parse trees in the Penn Treebank's brackets, and the features of spans."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from alcore.checks import whole_number
from alcore.data.brackets import Bracket, tree_labels
from alcore.data.columns import trimmed_lines
from alcore.data.corpora import nltk_corpus, published
from alcore.data.corpus import Corpus
from alcore.data.srl.propbank import N_FILES, N_SENTENCES
from alcore.data.srl.sentence import phrase_type
from alcore.data.text import Source, malformed

# A no-break space separates, except inside a word such as a number. A label follows its bracket.
_TOKEN = re.compile(r"[()]|(?<=\()[^() \t\xa0]+|[^() \t\xa0]+(?:\xa0[^() \t\xa0]+)*")
_COMMENTS = ("#", ";", "*x*", "%")
_WRAPPERS = ("", "ROOT", "TOP", "VROOT", "S1")

#: Words, tags and phrases, each phrase before those inside it.
Parse = tuple[list[str], list[str], list[Bracket]]


def read_trees(
    path: Source, *, max_words: int | None = None, encoding: str | None = None
) -> Corpus:
    """Read trees such as `(S (NP (NNP John)) (VP (VBD left)))`, in any layout of lines.

    The corpus has `tokens`, `tags`, and in `y` a label for each span, as `Tree` takes them. Traces,
    function tags and an outer `ROOT`, `TOP` or unnamed bracket around one phrase are dropped.

    Args:
        max_words: leave out longer sentences.
        encoding: by default it is told from the file.
    """
    parses = list(_parses(path, encoding))
    if not parses:
        raise ValueError(f"{path} holds no trees")
    return _corpus(parses, max_words)


def load_treebank(*, max_words: int | None = 15, folder: Source | None = None) -> Corpus:
    """The sentences of NLTK's Penn Treebank sample, as `read_trees` reads them."""
    corpus = nltk_corpus("treebank", folder)
    with published(corpus):
        files = [corpus / "combined" / f"wsj_{n:04}.mrg" for n in range(1, N_FILES + 1)]
        parses = [parse for path in files for parse in _parses(path, None)]
        if len(parses) != N_SENTENCES:
            raise ValueError(f"it has {len(parses)} sentences, not {N_SENTENCES}")
    return _corpus(parses, max_words)


def _corpus(parses: list[Parse], max_words: int | None) -> Corpus:
    if max_words is not None:
        whole_number("max_words", max_words, 1)
        parses = [parse for parse in parses if len(parse[0]) <= max_words]
    y = [tree_labels(phrases, len(words)) for words, _, phrases in parses]
    return Corpus([parse[0] for parse in parses], y, [parse[1] for parse in parses])


@dataclass
class _Open:
    """A bracket that is not closed yet: where it began, and what it holds so far."""

    line: int
    first_word: int
    first_phrase: int
    atoms: list[str] = field(default_factory=list)
    has_children: bool = False


def _parses(path: Source, encoding: str | None) -> Iterator[Parse]:
    stack: list[_Open] = []
    words, tags, phrases = list[str](), list[str](), list[Bracket]()
    for number, line in enumerate(trimmed_lines(path, encoding), 1):
        if not stack and line.startswith(_COMMENTS):
            continue
        for token in _TOKEN.findall(line):
            if token != "(" and not stack:
                raise malformed(path, number, f"{token!r:.40} is outside any tree")
            if token == "(":
                if stack:
                    stack[-1].has_children = True
                stack.append(_Open(number, len(words), len(phrases)))
                continue
            node = stack[-1]
            if token != ")":
                node.atoms.append(token)
                if not node.has_children and len(node.atoms) <= 2:
                    continue
            if token != ")" or len(node.atoms) == (2 if node.has_children else 1):
                problem = f"{node.atoms[-1]!r:.40} must stand in a bracket of one tag and one word"
                raise malformed(path, number, f"{problem}, such as (NN dog)")
            stack.pop()
            if not (node.atoms or node.has_children) and stack and stack[-1].atoms:
                problem = "a bracket is empty; as words, write ( and ) as -LRB- and -RRB-"
                raise malformed(path, number, problem)
            if len(node.atoms) == 2 and node.atoms[0] != "-NONE-":
                tags.append(node.atoms[0])
                words.append(node.atoms[1])
            elif node.has_children and len(words) > node.first_word:
                if stack and not node.atoms:
                    problem = "a bracket has no label; is the tree before it closed?"
                    raise malformed(path, node.line, problem)
                kind = phrase_type("".join(node.atoms))
                phrases.insert(node.first_phrase, (node.first_word, len(words), kind))
            if not stack:
                yield words, tags, _rooted(phrases, len(words))
                words, tags, phrases = [], [], []
    if stack:
        raise malformed(path, stack[0].line, f"the tree that starts here lacks {len(stack)} ')'")


def _rooted(phrases: list[Bracket], n: int) -> list[Bracket]:
    """Drop a wrapper; it stays, as TOP, only where nothing else covers the sentence."""
    while phrases and phrases[0][2] in _WRAPPERS and phrases[0][:2] == (0, n):
        phrases = phrases[1:]
    return phrases if not n or (phrases and phrases[0][:2] == (0, n)) else [(0, n, "TOP"), *phrases]
