"""What a person must see to answer about a variable that is no token of a sentence.

A scene is that text for one instance. Its "view" names the part of the widget that draws it.
"""

from collections.abc import Iterable, Sequence
from typing import Any

from alcore.base.instances import Dataset
from alcore.base.structure import Structure
from alcore.data.brackets import Sentence, all_spans
from alcore.data.corpus import Bitext, Corpus, as_corpus
from alcore.data.readers.rankings import Rankings
from alcore.structures.tree import Tree

Scene = dict[str, Any]


def with_scenes(
    text: Any, structure: Structure | None, lengths: Sequence[int]
) -> tuple[Corpus, list[Scene | None]]:
    """From the user's `text=`, a token that names each of so many variables, and the scenes."""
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
    return text, [None] * len(text)


def exported(scene: Scene) -> dict[str, Any]:
    """What an export says of a scene: a string for the instance, or a list for its variables."""
    if scene["view"] == "links":
        return {"target_sentence": " ".join(scene["target"]), "source_sentence": scene["source"]}
    if scene["view"] == "documents":
        return {"query": scene["query"], "document_text": scene["documents"]}
    words = scene["words"]
    places = scene["spans"] if "spans" in scene else list(all_spans(len(words)))
    found: dict[str, Any] = {"source_sentence": " ".join(words)}
    found |= {"first_word": [int(a) for a, _ in places], "end_word": [int(b) for _, b in places]}
    if "verbs" in scene:
        found |= {"predicate": [words[t] for t in scene["verbs"]], "predicate_word": scene["verbs"]}
    return found


def _links(source: list[str], target: list[str]) -> tuple[list[str], Scene]:
    return source, {"view": "links", "source": " ".join(source), "target": target}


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


def _joined(instances: Iterable[tuple[list[str], Scene]]) -> tuple[Corpus, list[Scene | None]]:
    pairs = list(instances)
    return as_corpus([tokens for tokens, _ in pairs]), [scene for _, scene in pairs]
