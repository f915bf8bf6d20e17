"""Random work by three people, against a plain model of what the labels must be.

The model knows no positions: every word is spelt differently, and an answer is a set of words.
"""

import random
import warnings
from copy import deepcopy
from itertools import count

import pytest
from toy_news import IOB2

import alcore as al
from alcore.data.spans import span_labels, spans


class Person:
    """`said` has by name the spans that count here, each as (words, type)."""

    def __init__(self, name, pool):
        self.name, self.said, self.merged, self.past = name, {name: set()}, {}, []
        self.open(pool)

    def open(self, pool):
        model = al.Perceptron(al.Chain(IOB2, constraints=[al.BIO()]))
        options = {"path": f"{self.name}.jsonl", "name": self.name, "carry_over": True}
        with warnings.catch_warnings(action="ignore"):
            self.learner = al.ActiveLearner(model, al.read(pool), unit="span", **options)

    def act(self, action, *arguments):
        """Call a method; if that is something to undo, remember how things stood."""
        before = self.n_standing()
        result = getattr(self.learner, action)(*arguments)
        if self.n_standing() > before:
            self.past.append(deepcopy((self.said, self.merged)))
        return result

    def n_standing(self):
        return sum(not record["undone"] for record in self.learner._session.actions())

    def state(self):
        learner = self.learner
        return learner.y, learner.sources, learner.labels, learner.audit(), learner.conflicts()


class Team:
    def __init__(self, seed):
        self.rng, self.words = random.Random(seed), map("w{}x".format, count(100))
        self.pool = [self.sentence() for _ in range(4)]
        self.people = [Person(name, self.pool) for name in ("lead", "ana", "ben")]
        self.ever, self.torn = set(), set()

    def sentence(self):
        return [next(self.words) for _ in range(6)]

    def mark(self, who, i=None, start=None):
        i = self.rng.randrange(len(self.pool)) if i is None else i
        start = self.rng.randrange(4) if start is None else start
        end = min(start + self.rng.randint(1, 3), len(self.pool[i]))
        kind = self.rng.choice([None, "O", *(x[2:] for x in who.learner.labels if x[0] == "B")])
        words = tuple(self.pool[i][start:end])
        who.act("mark", i, start, end, kind)
        wanted = [kind] * len(words)
        if kind not in (None, "O"):
            wanted = span_labels([(0, len(words), kind)], len(words))
        assert who.learner.y[i][start:end] == wanted or kind is None
        assert ("given" in who.learner.sources[i][start:end]) == (kind is not None)
        reach = set(words)
        while hit := {s for own in who.said.values() for s in own if reach & set(s[0])}:
            reach.update(*(own for own, _ in hit))
            who.said = {name: own - hit for name, own in who.said.items()}
        new = {((word,), "O") for word in words} if kind == "O" else {(words, kind)}
        who.said[who.name] |= new if kind else set()
        self.ever |= new

    def settle(self, who):
        for question in who.learner.conflicts()[:1]:
            self.mark(who, question.instance, question.variables[0])

    def undo(self, who):
        if who.past:
            who.learner.undo()
            who.said, who.merged = who.past.pop()

    def audit(self, who):
        for question in who.act("audit", len(who.learner._session._sheet.audited) + 1):
            self.mark(who, question.instance)
            sources = who.learner.to_frame(predict=False).groupby("instance").source.agg(set)
            assert "given" not in sources[question.instance]

    def review(self, who):
        for question in who.learner.review(1):
            if self.rng.random() < 0.5:
                who.act("skip", question)
            else:
                self.mark(who, question.instance, question.variables[0])

    def merge(self, _):
        lead, other = self.people[0], self.rng.choice(self.people[1:])
        lead.act("merge", f"{other.name}.jsonl")
        old, new = lead.merged.get(other.name, set()), set(other.said[other.name])
        lead.said[other.name] = lead.said.get(other.name, set()) & new | new - old
        lead.merged[other.name] = new
        before = lead.state()
        lead.learner.merge(f"{other.name}.jsonl")
        assert lead.state() == before

    def add_label(self, who):
        who.learner.add_label("B-ORG", "I-ORG")

    def add_data(self, _):
        self.pool.append(self.sentence())
        for who in self.people:
            who.learner.add_data(al.read(self.pool[-1:]))

    def edit(self, _):
        i, lot = self.rng.randrange(len(self.pool)), self.rng.random()
        if lot < 0.6:
            t = self.rng.randint(1, len(self.pool[i]))
            beside = set(self.pool[i][t - 1 : t + 1])
            if any(kind != "O" and beside & set(words) for words, kind in self.ever):
                self.torn.add(self.pool[i][0])
            self.pool[i].insert(t, next(self.words))
        elif lot < 0.8:
            self.rng.shuffle(self.pool)
        else:
            self.pool.insert(i, self.sentence())
        for who in self.people:
            who.learner.close()
            who.open(self.pool)
            who.past = []

    def restart(self, who):
        before = who.state()
        who.learner.close()
        who.open(self.pool)
        assert who.state() == before

    def check(self, who):
        y, sources = who.learner.y, who.learner.sources
        disputed = {self.pool[q.instance][t] for q in who.learner.conflicts() for t in q.variables}
        said = set().union(*who.said.values())
        for words, labels, own in zip(self.pool, y, sources, strict=True):
            given = [
                x if source == "given" else None for x, source in zip(labels, own, strict=True)
            ]
            found = {(tuple(words[a:b]), kind) for a, b, kind in spans(given)}
            found |= {((word,), "O") for word, x in zip(words, given, strict=True) if x == "O"}
            assert found <= self.ever
            if words[0] not in self.torn:
                here = {span for span in said if span[0][0] in words}
                alone = {s for s in here if all(s == x or not {*s[0]} & {*x[0]} for x in here)}
                assert found == alone
                assert disputed & {*words} == {word for span in here - alone for word in span[0]}


ACTIONS = {"mark": 12, "merge": 4, "settle": 2, "undo": 3, "restart": 2}
ACTIONS |= dict.fromkeys(["audit", "review", "add_label", "add_data", "edit"], 1)


@pytest.mark.filterwarnings("ignore:.*open again")
@pytest.mark.parametrize("seed", [*range(5), 15, 21])
def test_answers_take_effect_none_is_invented_and_reopening_changes_nothing(seed):
    team = Team(seed)
    for action in team.rng.choices(list(ACTIONS), list(ACTIONS.values()), k=80):
        getattr(team, action)(team.rng.choice(team.people))
        for who in team.people:
            team.check(who)
