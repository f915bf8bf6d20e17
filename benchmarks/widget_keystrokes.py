"""The keystrokes that it takes to label whole documents in the widget, in a real JupyterLab.

Run it from a checkout with the test extra and Chromium: python benchmarks/widget_keystrokes.py

WikiGold's articles are written to a folder as running text, and opened as the README says. A script
stands for the person. It knows the corpus's entities, corrects what the page shows by the keys that
the page shows, and makes no mistakes. A key with Shift counts once.
"""

import argparse
import re
import sys
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

import alcore as al
from alcore.data.corpora.loaders import load_wikigold
from alcore.data.spans import spans

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from jupyter_lab import Lab, jupyter_lab

OPEN = """
import alcore as al

corpus = al.read("articles", tokenizer="words", sentences=True)
tagger = al.Tagger(["PER", "ORG", "LOC", "MISC"], encoder={encoder!r})
learner = al.ActiveLearner(tagger, corpus, path="names.jsonl")
learner.widget()
"""
SAVED = "learner.entities(predict=False)[['document', 'start', 'end', 'label']].values.tolist()"
Span = tuple[int, int, str]


def write_articles(folder: Path) -> dict[str, list[Span]]:
    """Write a file for each article, and return the characters and the type of its entities."""
    corpus, texts, truth = load_wikigold(), defaultdict(str), defaultdict(list)
    for number, tokens, labels in zip(corpus.documents, corpus.tokens, corpus.y, strict=True):
        name, starts = f"{number}.txt", []
        for token in tokens:
            is_attached = token in (*",.;:)", "'s") or texts[name][-1:] in "("
            texts[name] += " " * (not is_attached)
            starts.append(len(texts[name]))
            texts[name] += token
        for a, b, kind in spans(labels):
            truth[name].append((starts[a], starts[b - 1] + len(tokens[b - 1]), kind))
    folder.mkdir()
    for name, text in texts.items():
        (folder / name).write_text(text, encoding="utf-8")
    return truth


class Person:
    """Corrects each passage, and counts the keys."""

    def __init__(self, lab: Lab, corpus: al.Corpus, truth: dict[str, list[Span]]) -> None:
        self.lab, self.corpus, self.truth = lab, corpus, truth
        self.sentences, self.meant = set[int](), set[tuple]()
        self.passages, self.mends = Counter[int](), Counter[int]()  # by the keys that they took

    def answer(self) -> None:
        seen, keys = self.lab.look(), 1
        wanted = self.entities(seen)
        while wrong := self.mistakes(seen, wanted):
            start, end, name = wrong[0]
            pressed = 1
            for p in start, end - 1:
                if seen["selected"] != [*range(start, end)]:
                    self.lab.type(seen["wordKeys"][p])
                    seen, pressed = self.lab.look(), pressed + 1
            self.lab.type(seen["keys"][name])
            self.mends[pressed] += 1
            seen, keys = self.lab.look(), keys + pressed
        self.lab.page.wait_for_timeout(1000)
        self.lab.press("Enter")
        assert not self.lab.look()["error"]
        self.passages[keys] += 1

    def entities(self, seen: dict) -> set[Span]:
        """The true ones that lie within the passage, by the positions of their words."""
        instance, first = re.search(r"instance (\d+)(?:, words (\d+))?", seen["place"]).groups()
        origin, first = self.corpus.origins[int(instance)], int(first or 1) - 1
        offsets = self.corpus.offsets[int(instance)][first : first + len(seen["words"])]
        starts = {origin.start + a: p for p, (a, _) in enumerate(offsets)}
        ends = {origin.start + b: p + 1 for p, (_, b) in enumerate(offsets)}
        own = [x for x in self.truth[origin.document.id] if x[0] in starts and x[1] in ends]
        self.sentences.add(int(instance))
        self.meant |= {(origin.document.id, *span) for span in own}
        return {(starts[a], ends[b], kind) for a, b, kind in own}

    def mistakes(self, seen: dict, wanted: set[Span]) -> list[Span]:
        """What is missing, which may replace a false span, and then the false spans."""
        shown = set(map(tuple, seen["marks"]))
        return sorted(wanted - shown) + [(a, b, "no entity") for a, b, _ in sorted(shown - wanted)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sentences", type=int, default=100)
    parser.add_argument("--encoder")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        truth = write_articles(articles := Path(name) / "articles")
        corpus = al.read(articles, tokenizer="words", sentences=True)
        with jupyter_lab(Path(name), [OPEN.format(**vars(options))]) as lab:
            lab.run(0)
            lab.focus()
            person = Person(lab, corpus, truth)
            while len(person.sentences) < options.sentences:
                person.answer()
            saved = set(map(tuple, lab.value(SAVED)))
    n, total = len(person.sentences), sum(person.passages.elements())
    print(f"{n} sentences in {person.passages.total()} passages; {person.passages[1]} took one key")
    print(f"{len(saved)} entities, of which {len(saved ^ person.meant)} differ from WikiGold's")
    print(
        f"{total} keys: {total / n:.1f} for each sentence, {total / len(saved):.2f} for each entity"
    )
    print(f"corrections by the keys that they took: {dict(sorted(person.mends.items()))}")


if __name__ == "__main__":
    main()
