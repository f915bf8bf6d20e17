"""The keystrokes that it takes to label WikiGold's entities in the widget, in a real JupyterLab.

Run it from a checkout with the test extra and Chromium: python benchmarks/widget_keystrokes.py

A script stands for the person. It knows the true entities, sees only the page, and makes no
mistakes. It nears a span by ↑ and ↓, and finishes with ← and →; a key with Shift counts once.
"""

import argparse
import sys
import tempfile
from collections import Counter
from pathlib import Path

import alcore as al
from alcore.data.corpora.loaders import load_wikigold
from alcore.data.spans import spans

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from jupyter_lab import Lab, jupyter_lab

OPEN = """
import alcore as al

tagger = al.Tagger(["PER", "ORG", "LOC", "MISC"], encoder={encoder!r})
learner = al.ActiveLearner(tagger, al.read("news.txt"), unit={unit!r}, path="answers.jsonl")
learner.widget()
"""
LOOK = """root => {
  const at = (nodes) => [...nodes].map((node) => Number(node.dataset.position));
  const range = (positions) => [positions[0], positions.at(-1) + 1];
  const name = (node) => node.querySelector("bdi").textContent;
  return {
    instance: Number(root.dataset.instance),
    selection: range(at(root.querySelectorAll("[aria-selected=true]"))),
    asked: at(root.querySelectorAll(".asked")),
    hasSuggestions: !root.querySelector(".alcore-item.blank"),
    shown: [...root.querySelectorAll(".alcore-run")].map((run) => [
      ...range(at(run.querySelectorAll(".alcore-item"))), name(run).replace("?", ""),
    ]),
    keys: Object.fromEntries([...root.querySelectorAll("[data-choice]")].map((node) => (
      [name(node), node.querySelector("kbd").textContent]
    ))),
  };
}"""
Span = tuple[int, int, str]


class Person:
    """Answers what is asked, and counts the keys."""

    def __init__(self, lab: Lab, truth: list[list[Span]]) -> None:
        self.lab, self.truth, self.keys = lab, truth, Counter[str]()

    def look(self) -> dict:
        seen = self.lab.widget.evaluate(LOOK)
        return seen | {"shown": list(map(tuple, seen["shown"]))}

    def press(self, key: str) -> None:
        if "Arrow" in key:
            self.keys["moving"] += 1
            return self.lab.move(key)
        self.keys["accepting" if key == "Enter" else "choosing"] += 1
        self.lab.page.wait_for_timeout(450)
        self.lab.press(key)
        assert not self.lab.part("message").inner_text().startswith("Not saved")

    def select(self, start: int, end: int) -> None:
        is_ahead = self.look()["selection"][0] < start
        while True:
            a, b = before = self.look()["selection"]
            if not (b <= start if is_ahead else end <= a):
                break
            self.press("ArrowDown" if is_ahead else "ArrowUp")
            if self.look()["selection"] == before:
                break
        while (first := self.look()["selection"][0]) != start:
            self.press("ArrowRight" if first < start else "ArrowLeft")
        while (last := self.look()["selection"][1]) != end:
            self.press("Shift+ArrowRight" if last < end else "Shift+ArrowLeft")

    def answer(self) -> int:
        """Mend the first thing that is asked and shown wrongly, or accept; return the instance."""
        seen = self.look()
        truth, shown = self.truth[seen["instance"]], seen["shown"]
        if seen["asked"]:
            t = seen["asked"][0]
            wanted = [_around(truth, own) for own in seen["asked"]]
            is_right = wanted == [_around(shown, own) for own in seen["asked"]]
            wrong = [] if is_right and seen["hasSuggestions"] else [_around(truth, t)]
            a, b, _ = _around(shown, t)
            if wrong and all(_around(truth, own)[2] == "no entity" for own in range(a, b)):
                wrong = [(a, b, "no entity")]
        else:
            false = [(a, b) for a, b, _ in shown if all(d <= a or b <= c for c, d, _ in truth)]
            wrong = sorted({*truth} - {*shown} | {(a, b, "no entity") for a, b in false})
        if wrong:
            self.select(*wrong[0][:2])
        self.press(seen["keys"][wrong[0][2]] if wrong else "Enter")
        return seen["instance"]


def _around(found: list[Span], t: int) -> Span:
    return next((span for span in found if span[0] <= t < span[1]), (t, t + 1, "no entity"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--unit", default="span", choices=["span", "instance"])
    parser.add_argument("--sentences", type=int, default=100)
    parser.add_argument("--encoder")
    options = parser.parse_args()
    corpus = load_wikigold()
    cells = [OPEN.format(**vars(options)), 'learner.export("out.jsonl", predict=False)']
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        lines = "".join(f"{' '.join(tokens)}\n" for tokens in corpus.tokens)
        (folder / "news.txt").write_text(lines, encoding="utf-8")
        with jupyter_lab(folder, cells) as lab:
            lab.run(0)
            lab.focus()
            person, read = Person(lab, [spans(labels) for labels in corpus.y]), set[int]()
            while len(read | {person.look()["instance"]}) <= options.sentences:
                read.add(person.answer())
            lab.run(1)
        given = al.read(folder / "out.jsonl").given
    pairs = [pair for rows in zip(given, corpus.y, strict=True) for pair in zip(*rows, strict=True)]
    pairs = [(ours, true) for ours, true in pairs if ours is not None]
    entities, total = sum(len(spans(labels)) for labels in given), person.keys.total()
    print(f"{len(read)} sentences, {entities} entities, {len(pairs)} words labelled")
    print(f"{sum(ours != true for ours, true in pairs)} of them differ from WikiGold")
    print(f"{total} keystrokes, {total / entities:.1f} for each entity: {dict(person.keys)}")


if __name__ == "__main__":
    main()
