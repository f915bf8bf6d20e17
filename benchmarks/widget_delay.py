"""The delay between questions in the widget, in a real JupyterLab, with a million tokens.

Run it from a checkout with the test extra and Chromium: python benchmarks/widget_delay.py

The pool is CoNLL-2000's training set, repeated. Its first sentences start out labelled, so that
retraining has work to do, and 100 more are audited. The page itself times each answer, from the key
to the first frame with the next question. Enter accepts each suggestion as soon as the widget lets
it, which is after 0.4 s.
"""

import argparse
import os
import sys
import tempfile
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from jupyter_lab import Lab, jupyter_lab

OPEN = """
import resource, sys, time
import numpy as np
import alcore as al
from alcore.data.corpora.loaders import load_conll2000

chunks = load_conll2000("train")
lengths = np.resize([len(tokens) for tokens in chunks.tokens], {tokens})
pool = chunks[np.arange(np.searchsorted(lengths.cumsum(), {tokens}) + 1) % len(chunks)]
y = pool.y[:{labelled}] + [None] * (len(pool) - {labelled})
model = al.Perceptron(al.Chain(chunks.labels, constraints=[al.BIO()]))
if {tagger}:
    model = al.Tagger(chunks.labels)
al.ActiveLearner(model, pool[:9]).widget().controller.queue.wait()  # compiles the kernels
start = time.perf_counter()
learner = al.ActiveLearner(model, pool, y, path="answers.jsonl")
for question in learner.audit(100):
    learner.tell(question, pool.y[question.instance])
widget = learner.widget()
print(f"{{learner}}, {{len(learner.labels)}} labels")
print(f"opening, up to the first question: {{time.perf_counter() - start:.0f}} s")
widget
"""
CLOSE = """
widget.controller.queue.wait()
learner.undo()
start = time.perf_counter()
learner.ask()
print(f"a plain ask, which retrains and ranks: {time.perf_counter() - start:.1f} s")
gigabyte = 2**30 if sys.platform == "darwin" else 2**20
print(f"peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / gigabyte:.1f} GB")
"""
STOPWATCH = """root => {
  window.laps = [];
  let pressed, busy;
  root.addEventListener("keydown", (event) => {
    [pressed, busy] = [event.timeStamp, root.textContent.includes("retraining")];
  });
  new MutationObserver(([change]) => {
    if (change.oldValue === root.dataset.serial) return;
    requestAnimationFrame(() => laps.push([performance.now() - pressed, busy]));
  }).observe(root, { attributeFilter: ["data-serial"], attributeOldValue: true });
}"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tokens", type=int, default=1_000_000)
    parser.add_argument("--labelled", type=int, default=500, help="sentences")
    parser.add_argument("--answers", type=int, default=150)
    parser.add_argument("--runs", type=int, default=1, help="of that many answers each")
    parser.add_argument("--tagger", action="store_true", help="in place of a Perceptron")
    options = parser.parse_args()
    cells = [OPEN.format(**vars(options)), CLOSE]
    with tempfile.TemporaryDirectory() as folder, jupyter_lab(Path(folder), cells) as lab:
        print(lab.run(0), end="")
        lab.focus()
        lab.widget.evaluate(STOPWATCH)
        for _ in range(options.runs):
            print(timed_run(lab, options.answers), flush=True)
        print(lab.run(1), end="")


def timed_run(lab: Lab, answers: int) -> str:
    lab.page.evaluate("laps.length = 0")
    for n in range(answers):
        lab.page.wait_for_timeout(410)
        lab.type("Enter")
        lab.page.wait_for_function(f"laps.length > {n}", polling=100)
    delays, busy = np.array(lab.page.evaluate("laps")).T
    median, most, worst = np.percentile(delays, [50, 95, 100])
    return (
        f"{len(delays)} answers, {busy.sum():.0f} of them during retraining; "
        f"delay: median {median:.0f} ms, 95th percentile {most:.0f} ms, longest {worst:.0f} ms; "
        f"{os.cpu_count()} cores, load average {os.getloadavg()[0]:.1f}"
    )


if __name__ == "__main__":
    main()
