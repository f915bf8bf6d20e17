import shutil
import warnings
from itertools import combinations
from pathlib import Path

import numpy as np
import pytest
from nltk.metrics.agreement import AnnotationTask
from sklearn.metrics import cohen_kappa_score
from toy_citations import GOLD, LABELS, X, model, truth
from toy_news import IOB2, NAMES, SENTENCES, mark_truly

import alcore as al

TEAM = ["ana", "ben", "cy"]
FIXTURES = Path(__file__).parents[1] / "fixtures"
STORED = [["Abe,", "trees", "1999"], ["Bo,", "nets", "2001"], ["Dey,", "on", "2005"]]


def person(name, pool=SENTENCES, **options):
    learner = al.Perceptron(al.Chain(IOB2, constraints=[al.BIO()]))
    return al.ActiveLearner(learner, al.read(pool), path=f"{name}.jsonl", name=name, **options)


def test_shares_cover_the_pool_and_meet_in_the_overlap_alone():
    shares = [
        {q.instance for q in person(name, team=TEAM, overlap=0.25, unit="instance").ask(99)}
        for name in TEAM
    ]
    common = set.intersection(*shares)
    assert set.union(*shares) == set(range(80))
    assert all(a & b == common for a, b in combinations(shares, 2))
    assert all(10 <= len(part) <= 30 for part in [common, *(share - common for share in shares)])


def test_the_overlap_is_its_share_of_the_work_and_the_same_for_all():
    seen = []
    for name in TEAM[:2]:
        person(name, team=TEAM[:2], overlap=0.25).close()
        learner, instances = person(name, unit="span"), set()  # the log knows the team
        while len(instances) < 12:
            mark_truly(learner, question := learner.ask()[0])
            instances.add(question.instance)
        seen.append(instances)
    assert len(seen[0] & seen[1]) == 3
    agreement = learner.merge("ana.jsonl")
    assert (agreement.alpha, agreement.conflicts) == (1, 0)
    assert agreement.pairs.loc["ana", "ben"][["instances", "f1"]].tolist() == [3, 1]


def test_agreement_matches_nltk_and_scikit_learn():
    rng, said = np.random.default_rng(0), {}
    for name in TEAM:
        learner = al.ActiveLearner(model(), X, path=f"{name}.jsonl", name=name)
        said[name] = {
            (i, t): label if rng.random() < 0.7 else str(rng.choice(LABELS))
            for i in range(8)
            for t, label in enumerate(GOLD[i])
            if rng.random() < 0.7
        }
        for place, label in said[name].items():
            learner.correct(*place, label)
    agreement = learner.merge("ana.jsonl", "ben.jsonl")
    triples = [(name, place, label) for name in TEAM for place, label in said[name].items()]
    assert agreement.alpha == pytest.approx(AnnotationTask(triples).alpha())
    for a, b in combinations(TEAM, 2):
        both = [(said[a][place], said[b][place]) for place in said[a].keys() & said[b].keys()]
        assert agreement.pairs.kappa[a, b] == pytest.approx(cohen_kappa_score(*np.array(both).T))
    labels = {place: {x for _, own, x in triples if own == place} for _, place, _ in triples}
    disputed = {(q.instance, t) for q in learner.conflicts() for t in q.variables}
    assert disputed == {place for place in labels if len(labels[place]) > 1}
    assert all({learner.y[i][t]} == labels[i, t] for i, t in labels.keys() - disputed)
    for question in learner.conflicts():
        learner.tell(question, truth(question))
    settled = learner.merge("ana.jsonl", "ben.jsonl")
    assert (settled.alpha, settled.conflicts) == (agreement.alpha, 0)


def test_a_conflict_is_about_whole_entities_and_stays_settled():
    pool = [["New", "York", "Times", "staff", "left"]]
    ana, ben, lead = (person(name, pool) for name in ("ana", "ben", "lead"))
    ana.mark(0, 0, 2, "LOC")
    ben.mark(0, 0, 3, "LOC")
    ben.mark(0, 3, 4, "O")
    assert lead.merge("ana.jsonl", "ben.jsonl").conflicts == 1
    (question,) = lead.conflicts()
    assert question.opinions == {"ana": ["B-LOC", "I-LOC", None], "ben": IOB2[3:] + IOB2[4:]}
    assert lead.y == [[None, None, None, "O", None]]
    assert [q.variables for q in lead.ask(9)] == [[4]]
    lead.mark(0, 0, 2, "LOC")
    ben.mark(0, 4, 5, "O")
    lead.merge("ben.jsonl")
    lead.close()
    again = person("lead", pool)
    assert (again.y, again.conflicts()) == ([["B-LOC", "I-LOC", None, "O", "O"]], [])
    for _ in range(3):
        again.undo()
    assert again.y == [[None] * 5]


def test_answers_that_break_a_rule_together_are_a_conflict():
    ruled = model(al.AtMostOne("year"))
    for t, name in enumerate(TEAM[:2]):
        learner = al.ActiveLearner(ruled, X, path=f"{name}.jsonl", name=name)
        learner.correct(0, t, "year")
    learner.merge("ana.jsonl")
    (question,) = learner.conflicts()
    assert question.opinions == {"ben": [None, "year"], "ana": ["year", None]}
    learner.tell(question, ["author", "year"])
    assert (learner.y[0][:2], learner.conflicts()) == (["author", "year"], [])


def test_merging_keeps_audits_apart_and_follows_a_log_that_changes():
    ana, lead = person("ana"), person("lead")
    for question in ana.audit(3):
        ana.tell(question, NAMES[question.instance])
    ana.add_label("B-ORG")
    lead.merge("ana.jsonl")
    assert (lead.y, lead.labels, lead.report().instances) == (ana.y, ana.labels, 3)
    assert not lead.model.weights_.any()
    ana.undo()
    lead.merge("ana.jsonl")
    assert (lead.y, lead.audit()) == (ana.y, ana.audit())


@pytest.mark.parametrize("seed", [0, 43, 116])
def test_any_actions_leave_whole_entities_and_resume_and_undo_exactly(seed):
    rng, pool = np.random.default_rng(seed), SENTENCES[:3] + SENTENCES[:1]
    ana, ben, lead = (person(name, pool, unit="span") for name in ("ana", "ben", "lead"))

    def state(learner):
        return learner.y, learner.sources, learner.audit(), learner.conflicts()

    before, session = [], lead._session
    for _ in range(40):
        old, count = state(lead), session.n_records
        who = [ana, ben, lead][rng.integers(3)]
        if (lot := rng.random()) < 0.7:
            start, kind = int(rng.integers(4)), ["PER", "LOC", "O", None][rng.integers(4)]
            who.mark(int(rng.integers(4)), start, start + int(rng.integers(1, 3)), kind)
        elif lot < 0.75:
            who._session.audit(1, more=True)
        else:
            lead.merge("ana.jsonl", "ben.jsonl")
        before += [old] * (session.n_records > count)
        for labels, sources in zip(lead.y, lead.sources, strict=True):
            given = [x if own == "given" else "O" for x, own in zip(labels, sources, strict=True)]
            assert al.BIO()(given)
    lead.close()
    again = person("lead", pool, unit="span")
    assert state(again) == state(lead)
    while before:
        again.undo()
        assert state(again) == before.pop()


def test_logs_that_cannot_be_merged_change_nothing():
    lead, ana = person("lead"), person("ana")
    ana.mark(0, 0, 1, "PER")
    person("ben", [["Quite", "other", "words"]]).mark(0, 0, 1, "O")
    al.ActiveLearner(model(), al.read(SENTENCES), path="nameless.jsonl")
    for path, message in [
        ("ben.jsonl", "other data"),
        ("nameless.jsonl", "no name"),
        ("lead.jsonl", "as this log is"),
        ("ana.jsonl", "second log"),
        (["ana.jsonl"], "on its own"),
    ]:
        with pytest.raises(ValueError, match=message):
            lead.merge("ana.jsonl", path)
    with pytest.raises(FileNotFoundError):
        lead.merge("missing.jsonl")
    assert lead.y[0][0] is None


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"team": TEAM}, "name must be"),
        ({"name": "di", "team": TEAM}, "not in the team"),
        ({"name": "ana", "team": "ana"}, "list of different names"),
        ({"name": "ana", "overlap": 0.2}, "pass team="),
        ({"name": "ana", "team": TEAM, "overlap": 20}, "from 0 to 1"),
    ],
)
def test_a_bad_team_is_refused_and_leaves_no_log(options, message):
    with pytest.raises(ValueError, match=message):
        al.ActiveLearner(model(), X, path="log", **options)
    assert not Path("log").exists()


def test_nobody_carries_on_in_anothers_log():
    person("ana").close()
    with pytest.raises(ValueError, match="this log is 'ana'"):
        al.ActiveLearner(model(), al.read(SENTENCES), path="ana.jsonl", name="ben")


@pytest.mark.parametrize("end", [b"\n", b"", b'\n{"n": 9, "ev'])
def test_an_old_log_changes_only_its_version_and_only_when_it_is_written_to(end):
    old = (FIXTURES / "answers-v2.jsonl").read_bytes()
    Path("log").write_bytes(old[:-1] + end)
    with al.ActiveLearner(model(), al.read(STORED), path="log") as learner:
        assert Path("log").read_bytes() == old[:-1] + end
        learner.mark(2, 1, 2, "title")
    assert Path("log").read_bytes().startswith(old.replace(b'"version": 2', b'"version": 4'))
    assert al.ActiveLearner(model(), al.read(STORED), path="log").y == learner.y


@pytest.mark.parametrize("version", [2, 3, 4])
def test_a_stored_log_of_a_team_opens(version):
    shutil.copy(FIXTURES / f"answers-v{version}.jsonl", "log")
    learner = al.ActiveLearner(model(), al.read(STORED), path="log")
    assert learner.y == [["author", None, "year"], LABELS, [None] * 3]
    assert learner.conflicts()[0].opinions == {"ana": ["title"], "ben": ["author"]}
    assert (learner.report().instances, learner.audit()) == (1, [])
    assert {question.instance for question in learner.ask(9)} == {2}


def disagreeing():
    """Two people who differ about the first word of sentence 0, and agree about some others."""
    ana, ben = person("ana"), person("ben")
    for who, kind in (ana, "PER"), (ben, "LOC"):
        who.mark(0, 0, 1, kind)
        for i in range(1, 6):
            who.mark(i, 0, 1, "PER" if i % 2 else "O")
    return ana, ben


def test_a_settlement_is_no_independent_answer():
    ana, _ = disagreeing()
    first = ana.merge("ben.jsonl")
    ana.mark(0, 0, 1, "LOC")
    third = person("lead").merge("ana.jsonl", "ben.jsonl")
    assert (third.alpha, third.conflicts) == (first.alpha, 0)
    assert third.pairs.equals(first.pairs)
    assert first.alpha < 1


@pytest.mark.parametrize("keeps_by", ["skip", "tell"])
def test_a_settled_conflict_stays_so_when_the_other_keeps_their_answer(keeps_by):
    ana, ben = disagreeing()
    ana.merge("ben.jsonl")
    ana.mark(0, 0, 1, "PER")
    (question,) = [q for q in ben.review(99) if q.instance == 0]
    ben.skip(question) if keeps_by == "skip" else ben.tell(question, ["B-LOC"])
    assert (ana.merge("ben.jsonl").conflicts, ana.y[0][0]) == (0, "B-PER")


def test_an_older_copy_of_a_log_undoes_no_correction():
    ana, lead = person("ana"), person("lead")
    ana.mark(0, 0, 1, "LOC")
    shutil.copy("ana.jsonl", "older.jsonl")
    ana.mark(0, 0, 1, "PER")
    lead.merge("ana.jsonl")
    with pytest.raises(ValueError, match="an older or another copy"):
        lead.merge("older.jsonl")
    assert lead.y[0][0] == "B-PER"


def test_two_copies_of_a_sentence_can_be_in_conflict():
    pool = [SENTENCES[0], SENTENCES[1], SENTENCES[0]]
    ana, ben = person("ana", pool), person("ben", pool)
    ana.mark(0, 0, 1, "PER")
    ben.mark(2, 0, 1, "LOC")
    assert ana.merge("ben.jsonl").conflicts == 1
    assert ana.conflicts()[0].opinions == {"ana": ["B-PER"], "ben": ["B-LOC"]}
    assert ana.y[0][0] is ana.y[2][0] is None


def test_an_answer_after_a_merge_stands_or_is_refused():
    fields = model(al.EachFieldOnce(), labels=["author", "title", "venue"])
    ana, ben = (
        al.ActiveLearner(fields, al.read(["a b c d e f g h"]), path=f"{x}.jsonl", name=x)
        for x in TEAM[:2]
    )
    ana.mark(0, 6, 7, "title")
    for span in (0, 2, "author"), (2, 4, "title"), (4, 5, "venue"):
        ben.mark(0, *span)
    assert ben.merge("ana.jsonl").conflicts
    ben.mark(0, 2, 4, "title")
    ben.mark(0, 6, 7, "venue")
    assert (ben.y[0][2:4], ben.y[0][6]) == (["title"] * 2, "venue")
    with pytest.raises(al.RuleError):
        ben.mark(0, 7, 8, "title")


def test_a_conflict_is_settled_on_any_copy_of_its_sentence():
    pool = [SENTENCES[0], SENTENCES[1], SENTENCES[0]]
    ana, ben = person("ana", pool), person("ben", pool)
    ana.mark(0, 0, 1, "PER")
    ben.mark(2, 0, 1, "LOC")
    ana.merge("ben.jsonl")
    ana.mark(2, 0, 1, "LOC")
    assert (ana.conflicts(), ana.y[0][0], ana.y[2][0]) == ([], "B-LOC", "B-LOC")


def test_a_merge_brings_a_team_with_older_and_newer_logs_to_one_division():
    def share(learner):
        return {question.instance for question in learner.ask(99)}

    options = {"team": TEAM[:2], "overlap": 0, "unit": "instance"}
    person("ana", **options).close()
    Path("ana.jsonl").write_text(Path("ana.jsonl").read_text().replace(', "lots": "letters"', ""))
    ana, ben = person("ana", **options), person("ben", **options)
    assert share(ana) & share(ben)
    with pytest.warns(UserWarning, match=r"\['ben'\].* must merge this log into theirs"):
        ana.merge("ben.jsonl")
    with pytest.warns(UserWarning, match="divides the pool as theirs do"):
        ben.merge("ana.jsonl")
    assert share(ben) == set(range(80)) - share(ana)
    ben.close()
    assert share(person("ben", **options)) == set(range(80)) - share(ana)
    with warnings.catch_warnings(action="error"):
        ana.merge("ben.jsonl")
