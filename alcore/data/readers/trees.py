"""Parse trees in the Penn Treebank's brackets."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from math import inf, isqrt

from alcore._utils.checks import MOST_TOKENS, whole_number
from alcore._utils.process import collector_paused
from alcore._utils.text import Source, malformed, trimmed_lines
from alcore.data.brackets import Bracket, phrase_type, tree_labels
from alcore.data.corpus import Corpus

# A no-break space separates, except inside a word such as a number. A label follows its bracket.
_TOKEN = re.compile(r"[()]|(?<=\()[^() \t\xa0]+|[^() \t\xa0]+(?:\xa0[^() \t\xa0]+)*")
_COMMENTS = ("#", ";", "*x*", "%")
_WRAPPERS = ("", "ROOT", "TOP", "VROOT", "S1")
_MOST_WORDS = (isqrt(8 * MOST_TOKENS + 1) - 1) // 2  # a tree has a label for each span


@dataclass
class Node:
    """A bracket: the line and the words at which it opens and closes, and what it holds."""

    parent: "Node | None"
    line: int
    first_phrase: int
    start: int
    end: int = 0
    atoms: list[str] = field(default_factory=list)
    has_children: bool = False

    @cached_property
    def kind(self) -> str:
        return phrase_type(self.atoms[0]) if self.atoms else ""


@dataclass
class Parse:
    """One tree. `phrases` has each before those inside it, and only `leaves` has the traces."""

    words: list[str] = field(default_factory=list)
    tags: list[str] = field(default_factory=list)
    phrases: list[Bracket] = field(default_factory=list)
    leaves: list[Node] = field(default_factory=list)


@collector_paused()
def read_trees(
    path: Source, *, max_words: int | None = None, encoding: str | None = None
) -> Corpus:
    """Read trees such as `(S (NP (NNP John)) (VP (VBD left)))`, in any layout of lines.

    The corpus has `tokens`, `tags`, and in `y` a label for each span, as `Tree` takes them. Traces,
    function tags and an outer `ROOT`, `TOP` or unnamed bracket around one phrase are dropped.

    Args:
        max_words: leave out longer sentences.
        encoding: that of a file which is not in UTF-8, UTF-16 or UTF-32.
    """
    parses = parse_trees(path, encoding)
    if (first := next(parses, None)) is None:
        raise ValueError(f"{path} holds no trees")
    return tree_corpus(path, chain([first], parses), max_words)


def tree_corpus(path: Source, parses: Iterable[Parse], max_words: int | None) -> Corpus:
    """The trees of up to `max_words` words, with a label for each span."""
    most = inf if max_words is None else whole_number("max_words", max_words, 1)
    kept = []
    for tree in (tree for tree in parses if len(tree.words) <= most):
        if len(tree.words) > _MOST_WORDS:
            problem = f"the tree has more than {MOST_TOKENS:,} spans, the limit"
            raise malformed(path, tree.leaves[0].line, f"{problem}; pass max_words={_MOST_WORDS}")
        kept.append((tree.words, tree.tags, tree.phrases))
    y = [tree_labels(_rooted(phrases, len(words)), len(words)) for words, _, phrases in kept]
    return Corpus([tree[0] for tree in kept], y, [tree[1] for tree in kept])


def parse_trees(path: Source, encoding: str | None = None) -> Iterator[Parse]:
    """The trees of a file, as they are written."""
    stack: list[Node] = []
    tree = Parse()
    for number, line in enumerate(trimmed_lines(path, encoding), 1):
        if not stack and line.startswith(_COMMENTS):
            continue
        for token in _TOKEN.findall(line):
            if token != "(" and not stack:
                raise malformed(path, number, f"{token!r:.40} is outside any tree")
            if token == "(":
                if parent := stack[-1] if stack else None:
                    parent.has_children = True
                stack.append(Node(parent, number, len(tree.phrases), len(tree.words)))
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
            if len(node.atoms) == 2:
                tree.leaves.append(node)
                if node.atoms[0] != "-NONE-":
                    tree.tags.append(node.atoms[0])
                    tree.words.append(node.atoms[1])
            node.end = len(tree.words)
            if node.has_children and node.end > node.start:
                if stack and not node.atoms:
                    problem = "a bracket has no label; is the tree before it closed?"
                    raise malformed(path, node.line, problem)
                tree.phrases.insert(node.first_phrase, (node.start, node.end, node.kind))
            if not stack:
                yield tree
                tree = Parse()
    if stack:
        raise malformed(path, stack[0].line, f"the tree that starts here lacks {len(stack)} ')'")


def _rooted(phrases: list[Bracket], n: int) -> list[Bracket]:
    """Drop a wrapper; it stays, as TOP, only where nothing else covers the sentence."""
    while phrases and phrases[0][2] in _WRAPPERS and phrases[0][:2] == (0, n):
        phrases = phrases[1:]
    return phrases if not n or (phrases and phrases[0][:2] == (0, n)) else [(0, n, "TOP"), *phrases]
