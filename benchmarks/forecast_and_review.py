"""How far a forecast and a review can be trusted, with gold labels standing in for the person.

python benchmarks/forecast_and_review.py [--development] [--encoder NAME]

The constants of the forecast and of the review were chosen on the development corpora alone.
"""

import argparse
from collections.abc import Iterator
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

import alcore as al
from alcore.annotation.quality import report, scoring
from alcore.annotation.state.answers import kinds
from alcore.annotation.state.sheet import blank, span_around
from alcore.data.corpora.loaders import load_anem, load_conll2002, load_uner, load_wikigold
from alcore.data.spans import OUTSIDE, is_prefixed, spans

DEVELOPMENT = {"WikiGold": load_wikigold, "AnEM": load_anem}
TEST = {
    "Spanish": lambda: load_conll2002("spanish", "dev"),
    "UNER": lambda: load_uner("dev"),
    "Cora": al.load_cora,
}
SEEDS = range(2)
STOPS = (12, 25, 38, 50, 75, 100, 150, 200, 300, 400, 600, 800)  # answers at which it retrains
WRONG = 0.05
REVIEWED = {
    "span": (25, 50, 100, 200, 300, 400),
    "instance": (50, 100, 200),
    "variable": (25, 50, 100, 200, 300, 400, 600, 800, 1000),
}

Row = dict[str, Any]


class Labelling:
    """A `Tagger`, or for single tokens a `Perceptron`, on 60 % of a corpus; the rest is new."""

    def __init__(
        self, corpus: al.Corpus, seed: int, unit: str = "span", encoder: str | None = None
    ) -> None:
        self.rng = np.random.default_rng(seed)
        distinct = list({tuple(row): i for i, row in enumerate(corpus.tokens)}.values())
        order = self.rng.permutation(distinct).tolist()
        cut = round(0.6 * len(order))
        self.pool, self.new = corpus[order[:cut]], corpus[order[cut:]]
        self.has_entities = is_prefixed(corpus.labels)
        options = {} if self.has_entities else {"fields": True, "tokenizer": "whitespace"}
        model = al.Tagger(sorted(corpus.labels), encoder=encoder, **options)
        if unit == "variable":
            model = al.Perceptron(al.Chain(sorted(corpus.labels)))
        self.structure, text = model.structure, al.read(self.pool.tokens)
        self.learner = al.ActiveLearner(model, text, unit=unit, random_state=seed)
        self.answers = 0
        self.mistakes: list[tuple[int, range]] = []

    def label(self, until: int, mistakes: str | None = None) -> None:
        """Answer truly, but for every twentieth answer if there are `mistakes`."""
        for question in self.learner.ask(2 * (until - self.answers)):
            i, t = question.instance, question.variables[0]
            if self.answers < until and self.learner._session.row(i).open[t]:
                self.answers += 1
                is_due = mistakes and len(self.mistakes) + 1 <= WRONG * self.answers + 0.5
                self._answer(question, mistakes if is_due else None)

    def counts(self, model: Any, corpus: al.Corpus) -> np.ndarray:
        return scoring.tally(self.structure, corpus.y, model.predict(corpus.tokens))[1]

    def _answer(self, question: Any, mistake: str | None) -> None:
        i, gold = question.instance, self.pool.y[question.instance]
        t = question.variables[0]
        if self.learner._session.unit == "variable":
            others = [x for x in self.structure.labels if x != gold[t]]
            self.learner.tell(question, [str(self.rng.choice(others)) if mistake else gold[t]])
            self.mistakes += [(i, range(t, t + 1))] if mistake else []
            return
        if is_whole := self.learner._session.unit == "instance":
            self.learner.tell(question, [gold[t] for t in question.variables])
            starts = [start for start, _, _ in spans(gold)] or range(len(gold))
            t = int(self.rng.choice(starts))
        true = span_around(gold, t)
        given = self._slip(true, gold) if mistake == "slips" else true
        if mistake == "trusting" and question.span:
            given = question.span
        if given != true:
            self.mistakes.append((i, range(min(true[0], given[0]), max(true[1], given[1]))))
        if not is_whole:
            self.learner.mark(i, *given)
        elif given != true:
            self._replace(i, true, given)

    def _slip(self, true: tuple[int, int, str], gold: list[str]) -> tuple[int, int, str]:
        """Any other type or "O"; or for one span in three, an end that is one word off."""
        start, end, kind = true
        ends = [(start - 1, end), (start + 1, end), (start, end - 1), (start, end + 1)]
        ends = [(a, b) for a, b in ends if 0 <= a < b <= len(gold)]
        if kind != OUTSIDE and ends and self.rng.random() < 1 / 3:
            return *ends[self.rng.integers(len(ends))], kind
        others = [x for x in kinds(self.structure.labels) if x != kind]
        return start, end, str(self.rng.choice(others))

    def _replace(self, i: int, true: tuple[int, int, str], given: tuple[int, int, str]) -> None:
        """Give a whole instance anew with one span wrong, as if that had been the answer."""
        self.learner.mark(i, *given)
        labels, left = self.learner.y[i], OUTSIDE
        if not self.has_entities:  # a word that a field loses goes to its neighbour
            beside = labels[true[1] :] if given[1] < true[1] else labels[: true[0]][::-1]
            left = next(x for x in [*beside, *self.structure.labels] if x not in (None, true[2]))
        labels = [x or left for x in labels]
        self.learner.undo()
        self.learner.undo()
        self.learner.tell(blank(i, list(range(len(labels)))), labels)


def f1(counts: np.ndarray) -> scoring.Estimate:
    return scoring.scores(counts.sum(axis=2))[2]


def curve_of(corpus: al.Corpus, seed: int) -> dict[int, np.ndarray]:
    """The counts on new text at each stop."""
    run, counts = Labelling(corpus, seed), {}
    for stop in STOPS:
        run.label(stop)
        model = run.learner.model
        counts[stop] = run.counts(model, run.new)
    return counts


def forecasts(counts: dict[int, np.ndarray], rng: np.random.Generator) -> Iterator[Row]:
    """From audits of 100 instances, the errors of the forecast and of two simpler ones."""
    for audit in rng.integers(counts[100].shape[1], size=(20, 100)):
        seen = {stop: f1(own[:, audit]) for stop, own in counts.items()}
        for now in 100, 200, 400:
            stops = [round(share * now) for share in (*report.SHARES, 1)]
            curve = pd.DataFrame([[n, *seen[n]] for n in stops], columns=report.COLUMNS)
            for n, guess, low, high in report.forecast(curve, STOPS[-1]).itertuples(index=False):
                true, last = f1(counts[n]).estimate, seen[now].estimate
                line = min(last + (last - seen[now // 2].estimate) * np.log2(n / now), 1)
                errors = {"forecast": guess, "no change": last, "last gain again": line}
                errors = {name: 100 * abs(x - true) for name, x in errors.items()}
                yield {"times": n // now, **errors, "covered": low <= true <= high}


def reviewed(corpus: al.Corpus, seed: int, unit: str, mistakes: str, encoder: str | None) -> Row:
    """The mistakes that a review shows, with a question for every ten answers."""
    run = Labelling(corpus, seed, unit, encoder)
    for stop in REVIEWED[unit]:
        run.label(stop, mistakes)
    questions = run.learner.review(run.answers // 10)
    shown = {(question.instance, t) for question in questions for t in question.variables}
    found = sum(any((i, t) in shown for t in wrong) for i, wrong in run.mistakes)
    long = sum(len(question.variables) > 2 for question in questions)
    counts = {"mistakes": len(run.mistakes), "found": found, "shown": len(questions), "long": long}
    return {"answers": f"{unit}, {mistakes}"} | counts


def reviews(corpora: dict[str, al.Corpus], encoder: str | None) -> dict[str, pd.DataFrame]:
    rows = []
    for name, corpus in corpora.items():
        cases = [("span", "slips"), ("span", "trusting"), ("instance", "slips")]
        cases += [] if is_prefixed(corpus.labels) else [("variable", "slips")]
        for case, seed in product(cases[:1] if encoder else cases, SEEDS):
            rows.append({"corpus": name} | reviewed(corpus, seed, *case, encoder))
    return {"Review": pd.DataFrame(rows).groupby(["answers", "corpus"]).sum()}


def reports(corpora: dict[str, al.Corpus]) -> dict[str, pd.DataFrame]:
    forecast = pd.DataFrame(
        {"corpus": name} | row
        for (name, corpus), seed in product(corpora.items(), SEEDS)
        for row in forecasts(curve_of(corpus, seed), np.random.default_rng(seed))
    )
    return {
        "Forecast, by corpus": forecast.groupby(["times", "corpus"]).mean(),
        "Forecast": forecast.groupby("times").mean(numeric_only=True),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--development", action="store_true")
    parser.add_argument("--encoder", help="only review slips in spans, on the English corpora")
    options = parser.parse_args()
    corpora = {
        name: load() for name, load in (DEVELOPMENT if options.development else TEST).items()
    }
    if options.encoder:
        corpora.pop("Spanish", None)
    tables = reviews(corpora, options.encoder) | ({} if options.encoder else reports(corpora))
    for title, table in tables.items():
        print(f"\n{title}\n{table.round(3).to_string()}")


if __name__ == "__main__":
    main()
