"""The part of an instance that is shown at once, for each kind of structure.

The page counts *positions*: the things in a passage that can be selected, from 0. A *mark* gives
one label to a run of them. Here they are turned into variables, and back.
"""

import re
from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate, combinations, pairwise
from typing import Any
from unicodedata import normalize

from alcore.annotation.pool.data import Data
from alcore.annotation.widget.choices import Choices
from alcore.data.brackets import all_spans
from alcore.data.spans import spans

View = dict[str, Any]
Range = tuple[int, int]  # without the last
Labels = dict[int, Any]  # by variable
WINDOW = 50  # words at most
_SHORTEST = 12
_FEWEST_KEYS = 20  # for words. With fewer, a passage that had a key for each would be too short
_OVERLAP = 5  # words that come again after a cut within a sentence, as a span may cross it
_AROUND = 90  # characters of context on either side
_STOPS, _PAUSES = (*".!?。！？؟।",), (*",;:，、；،",)
_BRACKETS = {"-LRB-": "(", "-RRB-": ")", "-LSB-": "[", "-RSB-": "]", "-LCB-": "{", "-RCB-": "}"}


class Passage:
    """The words around variable t, which are all of them unless the instance is long.

    Args:
        labels: those of the whole instance. No span of theirs is cut.
        begins: whether what comes before t is done with, so that the passage can begin there.

    Attributes:
        variables: those that it shows.
    """

    view = "words"
    instruction = "Correct the labels."

    def __init__(
        self, data: Data, i: int, choices: Choices, t: int, labels: Sequence[Any], *, begins: bool
    ) -> None:
        self.data, self.instance, self.choices = data, i, choices
        self.scene = data.scenes[i] or {}
        self.variables = self._choose(t, labels, begins)

    @staticmethod
    def kind(data: Data, i: int) -> type["Passage"]:
        """The class for an instance."""
        scene = data.scenes[i] or {"view": "words"}
        kinds = Passage, Roles, Links, Documents, Phrases
        return next(kind for kind in kinds if kind.view == scene["view"])

    def positions(self, first: int, last: int) -> Range:
        """Where the variables from `first` to `last` are."""
        return self.variables.index(first), self.variables.index(last) + 1

    def variables_at(self, start: int, end: int) -> list[int]:
        return self.variables[start:end]

    def marks(self, labels: Labels) -> list[tuple[int, int, int | None]]:
        """The positions and the choice of each span or other label; `None` for no label."""
        ends: dict[int, int] = {}
        own = [t for t in self.variables if t in labels]
        if self.choices.are_types:
            found = spans([labels.get(t) for t in self.variables])
            ends = {self.variables[a]: self.variables[b - 1] for a, b, _ in found}
            inside = {t for first, last in ends.items() for t in range(first + 1, last + 1)}
            own = [t for t in own if t not in inside]
        return [(*self.positions(t, ends.get(t, t)), self.choices.index(labels[t])) for t in own]

    def drawn(self) -> View:
        """The `words`, with the `gaps` before, between and after them, and what stands around."""
        view: View = {
            "view": self.view,
            "instance": self.instance,
            "names": list(self.choices.names.values()),
            "nothing": self.choices.index(self.choices.nothing),
            "areTypes": self.choices.are_types,
            "place": f"instance {self.instance}",
        } | self._text()
        return {"gaps": ["", *" " * (len(view["words"]) - 1), ""]} | view

    def check(self, labels: Labels) -> None:
        """Refuse, in the words of the text, labels that the structure cannot have together."""

    def _text(self) -> View:
        i, corpus, n = self.instance, self.data.text, self.data.lengths[self.instance]
        first, stop = self.variables[0], self.variables[-1] + 1
        view: View = {"words": self.data.words(i, self.variables)}
        if stop - first < n:
            view["place"] = f"instance {i}, words {first + 1} to {stop} of {n}"
        if corpus is None or self.scene:
            return view
        document, shift = corpus.origins[i].document, corpus.origins[i].start
        offsets = [(shift + a, shift + b) for a, b in corpus.offsets[i][first:stop]]
        text, start, end = document.text, offsets[0][0], offsets[-1][1]
        before, after = text[max(start - _AROUND, 0) : start], text[end : end + _AROUND]
        if start > _AROUND:
            before = "…" + re.sub(r"^\S{,20}\s", "", before)
        if end + _AROUND < len(text):
            after = re.sub(r"\s\S{,20}$", "", after) + "…"
        return view | {
            "gaps": ["", *(text[a:b] for (_, a), (b, _) in pairwise(offsets)), ""],
            "before": before.strip(),
            "after": after.strip(),
            "document": "" if document.id == i else str(document.id),
        }

    def _choose(self, t: int, labels: Sequence[Any], begins: bool) -> list[int]:
        n, n_keys = len(labels), len(self.choices.spare_keys(n_opinions=2)[1])
        window = n_keys if _FEWEST_KEYS <= n_keys < WINDOW else WINDOW
        if n <= window:
            return list(range(n))
        near = range(max(t - window - 1, 0), min(t + window, n))
        words = dict(zip(near, self.data.words(self.instance, near), strict=True))
        stops = [0, *(u + 1 for u in near if _ends_sentence(words.get(u - 1, ""), words[u])), n]
        pauses = [u + 1 for u in near if words[u].endswith(_PAUSES)]
        earliest = t - (_OVERLAP if begins else window // 2)
        start = max((u for u in stops if earliest <= u <= t), default=earliest)
        found = spans(labels) if self.choices.are_types else []
        start = next((a for a, b, _ in found if a < start < b), start)
        ends = range(max(t + 1, start + _SHORTEST), max(t + 1, start + window) + 1)
        end = max([u for u in stops if u in ends] or [u for u in pauses if u in ends] or ends)
        end = next((a if t < a else b for a, b, _ in found if a < end < b), end)
        return list(range(start, min(end, n)))


class Roles(Passage):
    """A sentence with one predicate. Its candidate arguments are the positions."""

    view = "roles"
    instruction = "Correct the roles of this predicate's arguments."

    def _text(self) -> View:
        words, verb = _unescaped(self.scene["words"]), self.scene["verbs"][self.variables[0]]
        extents = [self.scene["spans"][t] for t in self.variables]
        gaps: list[str | list[str]] = []
        for (_, a), (b, _) in pairwise([(0, 0), *extents, (len(words), 0)]):
            if a <= verb < b:  # the middle one of three parts is drawn in bold
                left, right = " ".join(words[a:verb]), " ".join(words[verb + 1 : b])
                gaps.append([f" {left} ", words[verb], f" {right} "])
            else:
                gaps.append(f" {' '.join(words[a:b])} ")
        own = [" ".join(words[a:b]) for a, b in extents]
        return {"words": own, "gaps": gaps, "heading": ["Predicate", words[verb]]}

    def _choose(self, t: int, labels: Sequence[Any], begins: bool) -> list[int]:
        verbs = self.scene["verbs"]
        own = [u for u, verb in enumerate(verbs) if verb == verbs[t]]
        return sorted(own, key=self.scene["spans"].__getitem__)


class Links(Passage):
    """The source sentence of an alignment. The words of the target sentence are its choices."""

    view = "links"
    instruction = "Link each word to its translation in the second sentence."

    def check(self, labels: Labels) -> None:
        linked: dict[Any, str] = {}
        for word, label in zip(self.drawn()["words"], labels.values(), strict=True):
            if label in linked:
                raise ValueError(
                    f"“{linked[label]}” and “{word}” cannot both be linked to "
                    f"“{self.choices.name(label)}”. Change one of them"
                )
            if label not in (None, self.choices.nothing):
                linked[label] = word

    def _choose(self, t: int, labels: Sequence[Any], begins: bool) -> list[int]:
        return list(range(len(labels)))


class Documents(Passage):
    """A query, and one of its documents."""

    view = "documents"

    def _text(self) -> View:
        (t,), documents = self.variables, self.scene["documents"]
        return {
            "words": [documents[t]],
            "heading": ["Query", self.scene["query"]],
            "place": f"instance {self.instance}, document {t + 1} of {len(documents)}",
        }

    def _choose(self, t: int, labels: Sequence[Any], begins: bool) -> list[int]:
        return [t]


class Phrases(Passage):
    """A sentence to parse. Its words are the positions, and each run of them is a variable."""

    view = "phrases"
    instruction = "Correct the phrases."

    def positions(self, first: int, last: int) -> Range:
        return self._extents[first]

    def variables_at(self, start: int, end: int) -> list[int]:
        return [end * (end - 1) // 2 + start]

    def check(self, labels: Labels) -> None:
        words, nothing = self.drawn()["words"], self.choices.nothing
        if labels[self.variables_at(0, len(words))[0]] == nothing:
            raise ValueError("the whole sentence is a phrase, so it needs a type")
        phrases = sorted(self._extents[t] for t in labels if labels[t] not in (None, nothing))
        for (a, b), (c, d) in combinations(phrases, 2):
            if a < c < b < d:
                raise ValueError(
                    f"the phrases “{' '.join(words[a:b])}” and “{' '.join(words[c:d])}” "
                    "would cross. Change one of them"
                )

    def _text(self) -> View:
        return {"words": _unescaped(self.scene["words"])}

    def _choose(self, t: int, labels: Sequence[Any], begins: bool) -> list[int]:
        self._extents = all_spans(len(self.scene["words"]))
        return list(range(len(labels)))


def folded(text: str) -> str:
    """Without case or spaces, so that a search need not know how the text was cut."""
    return "".join(normalize("NFC", text).casefold().replace("’", "'").split())


def locate(phrase: str, words: list[str]) -> int | None:
    """The word at which a phrase begins, if it is there. Whole words go before parts of words."""
    words = list(map(folded, words))
    ends = list(accumulate(map(len, words)))
    found = [match.span() for match in re.finditer(re.escape(folded(phrase)), "".join(words))]
    found.sort(key=lambda span: len({*span} - {0, *ends}))
    return bisect_right(ends, found[0][0]) if found else None


def _ends_sentence(before: str, word: str) -> bool:
    """A guess that errs towards no: "St." and "U.S." end none, however they are cut."""
    stem = word.rstrip("".join(_STOPS)) or before
    return word.endswith(_STOPS) and not (len(stem) < 4 and stem[:1].isupper())


def _unescaped(words: list[str]) -> list[str]:
    """A treebank's words as they were written."""
    return [_BRACKETS.get(word, word) for word in words]
