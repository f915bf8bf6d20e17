"""What a person must see to answer about a variable that is no token of a sentence.

A scene is that text for one instance. Its "view" names the part of the widget that draws it.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from alcore.base.instances import Dataset
from alcore.base.structure import Structure
from alcore.data.brackets import Sentence, all_spans
from alcore.data.corpus import Bitext, Corpus, as_corpus
from alcore.data.readers.rankings import Rankings
from alcore.structures.tree import Tree

Scene = dict[str, Any]


@dataclass(frozen=True, repr=False)
class SceneTexts(Corpus):
    """Text with a scene for each instance. Its tokens name the variables in the log and exports."""

    scenes: list[Scene | None] = field(default_factory=list)

    def __add__(self, more: Corpus) -> "SceneTexts":
        added = [scene_of(more, i) for i in range(len(more))]
        return SceneTexts(**vars(_plain(self) + _plain(more)), scenes=self.scenes + added)


def scene_of(text: Corpus | None, i: int) -> Scene | None:
    """The scene of instance i, if its tokens are not all there is to show."""
    return text.scenes[i] if isinstance(text, SceneTexts) else None


def identifying(text: Corpus, i: int) -> list[Any]:
    """What a log knows instance i by. A link means something only with both its sentences."""
    scene = scene_of(text, i) or {}
    return [text.tokens[i], scene["target"]] if "target" in scene else text.tokens[i]


def with_scenes(text: Any, structure: Structure | None, lengths: Sequence[int]) -> Corpus:
    """What the user passed as `text=`, for instances that have these numbers of variables."""
    if isinstance(text, Dataset) and (text := getattr(text, "text", None)) is None:
        raise ValueError("this data set has no text; leave out text=")
    if isinstance(text, Bitext):
        return _joined(map(_links, text.source, text.target))
    if isinstance(text, Rankings):
        return _joined(_documents(text, i) for i in range(len(text)))
    if not isinstance(text, Corpus):
        text = list(text)
        if text and all(isinstance(sentence, Sentence) for sentence in text):
            return _joined(map(_roles, text))
    text = as_corpus(text)
    if isinstance(structure, Tree) and list(map(len, text.tokens)) != list(lengths):
        return _joined(map(_phrases, text.tokens))
    return text


def _links(source: list[str], target: list[str]) -> tuple[list[str], Scene]:
    return source, {"view": "links", "target": target}


def _documents(rankings: Rankings, i: int) -> tuple[list[str], Scene]:
    query = rankings.queries[i]
    names = [name or str(d) for d, name in enumerate(rankings.documents[i])]
    scene = {
        "view": "documents",
        "query": rankings.query_texts[i] if rankings.query_texts else query,
        "documents": rankings.document_texts[i] if rankings.document_texts else names,
    }
    return [f"{query}/{name}" for name in names], scene


def _roles(sentence: Sentence) -> tuple[list[str], Scene]:
    words = sentence.words
    spans = [(a.start, a.end) for p in sentence.predicates for a in p.arguments]
    verbs = [p.position for p in sentence.predicates for _ in p.arguments]
    scene = {"view": "roles", "words": words, "spans": spans, "verbs": verbs}
    return [" ".join(words[start:end]) for start, end in spans], scene


def _phrases(words: list[str]) -> tuple[list[str], Scene]:
    phrases = [" ".join(words[start:end]) for start, end in all_spans(len(words))]
    return phrases, {"view": "phrases", "words": words}


def _joined(instances: Iterable[tuple[list[str], Scene]]) -> SceneTexts:
    pairs = list(instances)
    plain = as_corpus([tokens for tokens, _ in pairs])
    return SceneTexts(**vars(plain), scenes=[scene for _, scene in pairs])


def _plain(text: Corpus) -> Corpus:
    return Corpus(**{name: value for name, value in vars(text).items() if name != "scenes"})
