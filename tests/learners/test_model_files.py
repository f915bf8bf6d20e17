import json
import pickle
import re
import sys
import zipfile
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from contract import all_cases
from sklearn.exceptions import NotFittedError
from toy_citations import GOLD, LABELS, X, answer, citations, model

import alcore as al
from alcore.base.learner import Learner
from alcore.learners import model_files

NEW = citations(8, seed=1)[0]
RULES = [
    al.AtMostOne("year"),
    al.Requires("year", "author", earlier=True),
    al.Forbid("year", at=0),
    al.EachFieldOnce(free=["title"]),
]
STRUCTURES = {
    case.name: case for case in all_cases() if not isinstance(case.structure, al.CustomStructure)
}
PAIRS = [(name, al.Perceptron) for name in STRUCTURES]
PAIRS += [(name, al.MaxMargin) for name in ("tree", "matching-with-links", "ranking")]
PAIRS += [(next(name for name in STRUCTURES if name.startswith("graph")), al.MaxMargin)]
LEARNERS = [
    cls
    for name, cls in model_files._classes().items()
    if issubclass(cls, Learner) and hasattr(al, name)
    if not issubclass(cls, al.Tagger | al.CustomLearner)  # they have tests of their own
]


def rewrite(path, change):
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    header = json.loads(members["model.json"])
    change(header)
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in (members | {"model.json": json.dumps(header)}).items():
            archive.writestr(name, content)


@pytest.fixture
def path(tmp_path):
    al.save_model(model().fit(X, GOLD), tmp_path / "model.alcore")
    return tmp_path / "model.alcore"


def scores(fitted, X):
    return fitted.local_scores(fitted.encoder_.encode(X))


def reloaded(fitted, path, new, rules=()):
    al.save_model(fitted, path)
    loaded = al.load_model(path, rules=rules)
    assert repr(loaded) == repr(fitted)
    assert np.array_equal(scores(loaded, new), scores(fitted, new))
    assert np.array_equal(loaded.joint_, fitted.joint_)
    assert loaded.predict(new) == fitted.predict(new)
    return loaded


@pytest.mark.parametrize("learner_type", LEARNERS)
def test_every_learner_loads_and_predicts_the_same(learner_type, tmp_path):
    learner = al.ActiveLearner(learner_type(al.Chain(LABELS)), X, GOLD[:10] + [None] * 20)
    learner.add_label("note")
    answer(learner, 1)
    new = list(map(al.token_features, NEW))
    loaded = reloaded(learner.model, tmp_path / "m", new)
    assert {label for row in loaded.predict(new) for label in row} >= set(LABELS)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(("name", "learner_type"), PAIRS)
def test_every_structure_is_labelled_resumed_saved_and_loaded(name, learner_type, tmp_path):
    case, rng = STRUCTURES[name], np.random.default_rng(0)
    template, sizes = learner_type(case.structure, max_iter=2), list(case.sizes[:3])
    pool = [case.instance(rng.normal(size=(n, 3)), rng) for n in sizes * 3]
    with al.ActiveLearner(template, pool, path=tmp_path / "log") as learner:
        widget = learner.widget()
        view = widget.question
        choice = min(set(range(len(view["names"]))) - set(view["barred"]))
        marks = [[*view["target"], choice]]
        widget.controller.act({"do": "save", "marks": marks, "serial": view["serial"]})
        widget.controller.queue.wait()
        for _ in range(3):
            (question,) = learner.ask()
            predicted = learner.to_frame().query(f"instance == {question.instance}").label.tolist()
            learner.tell(question, [predicted[t] for t in question.variables])
    assert [s for row in learner.sources for s in row].count("given") == 4
    assert al.ActiveLearner(template, pool, path=tmp_path / "log").ask(2) == learner.ask(2)
    fitted = learner.model
    fitted.weights_ = rng.normal(size=fitted.weights_.shape)
    fitted.joint_ = rng.normal(size=fitted.joint_.shape)
    reloaded(fitted, tmp_path / "m", pool, rules=case.structure.declared)


@pytest.mark.parametrize("learner_type", [*LEARNERS, partial(al.Perceptron, normalize=True)])
def test_no_word_of_unlabelled_text_is_saved(learner_type, tmp_path):
    pool = [al.token_features(["quill", "wrote", "in", "secret"]), *X[:5]]
    fitted = learner_type(al.Chain(LABELS)).fit(pool, [[None] * 4, *GOLD[:5]])
    assert reloaded(fitted, tmp_path / "m", pool).weights_.any(axis=1).all()
    with zipfile.ZipFile(tmp_path / "m") as archive:
        assert not re.search(b"quill|secret", archive.read("model.json"))
    assert any("secret" in name for name in fitted.encoder_.names)


@pytest.mark.parametrize("weight", [0, 1])
def test_no_unused_feature_of_a_part_is_saved(weight, tmp_path):
    pool = [
        al.Instance([["a"], ["b"]], parts=[(0, 1)], part_features=[[name]])
        for name in ("secret", "link")
    ]
    fitted = al.ActiveLearner(al.Perceptron(al.Graph(["x", "y"])), pool).model
    fitted.joint_[-1] = weight
    al.save_model(fitted, tmp_path / "m")
    loaded = al.load_model(tmp_path / "m")
    assert list(loaded.encoder_.parts.names) == ["link"] * weight
    assert loaded.predict(pool) == fitted.predict(pool)


@pytest.mark.parametrize("name", ["thesis.docx", "notes", "web.zip"])
def test_a_file_that_is_no_model_is_never_replaced(path, name):
    other = path.with_name(name)
    other.write_text("mine")
    if name == "web.zip":
        with zipfile.ZipFile(other, "w") as archive:
            archive.writestr("model.json", '{"format": "layers-model"}')
    before = other.read_bytes()
    with pytest.raises(ValueError, match="it is no model file"):
        al.save_model(al.load_model(path), other)
    assert other.read_bytes() == before


@pytest.mark.skipif(sys.platform == "win32", reason="it has no such permissions")
@pytest.mark.parametrize("name", ["new", "model.alcore"])
@pytest.mark.parametrize("source", ["text", "model"])
def test_a_model_is_no_wider_than_its_data(path, name, source, monkeypatch):
    monkeypatch.setattr("alcore._utils.files._READ", set())
    private = path.with_name("private.txt")
    private.write_bytes(b"Some words" if source == "text" else path.read_bytes())
    private.chmod(0o600)
    path.chmod(0o644)
    (al.read if source == "text" else al.load_model)(private)
    al.save_model(al.load_model(path), path.with_name(name))
    assert path.with_name(name).stat().st_mode & 0o777 == 0o600


def test_the_history_of_max_margin_is_kept(tmp_path):
    fitted = al.MaxMargin(al.Chain(LABELS)).fit(X[:3], GOLD[:3])
    assert reloaded(fitted, tmp_path / "m", X[:3]).history_.equals(fitted.history_)


def test_the_arguments_of_rules_are_kept(tmp_path):
    loaded = reloaded(model(*RULES).fit(X, GOLD), tmp_path / "m", X)
    assert list(loaded.structure.declared) == RULES


def test_a_structure_of_the_users_own_is_refused_clearly(tmp_path):
    class Own(al.Chain):
        def __init__(self, size):
            super().__init__(range(size))

    learner = al.ActiveLearner(al.Perceptron(Own(2)), X)
    with pytest.raises(ValueError, match="must keep its argument 'size'"):
        learner.add_label(2)
    with pytest.raises(ValueError, match="only alcore's own classes"):
        al.save_model(learner.model, tmp_path / "m")
    assert not list(tmp_path.iterdir())


def test_a_model_that_would_not_load_is_not_saved(path):
    saved, fitted = path.read_bytes(), model().fit(X, GOLD)
    fitted.joint_ = fitted.joint_[1:]
    with pytest.raises(ValueError, match="would not load again"):
        al.save_model(fitted, path)
    assert path.read_bytes() == saved


def test_labels_keep_their_types_and_embeddings_work(tmp_path):
    labels = [-1, 0, "", ("a", 1), 2.5]
    al.save_model(model(labels=labels).fit([np.eye(5)], [labels]), tmp_path / "m")
    assert al.load_model(tmp_path / "m").predict([np.eye(5)]) == [labels]


@pytest.mark.parametrize("name", ["model-v1.alcore", "model-v1-encoder-state.alcore"])
def test_a_file_of_version_1_still_loads(name):
    loaded = al.load_model(Path(__file__).parents[1] / "fixtures" / name)
    words = [{"word": word} for word in ("Bo,", "trees", "1999")]
    assert loaded.predict([words]) == [LABELS]
    assert loaded.structure.constraints == (al.AtMostOne("year"),)


def test_a_rule_is_supplied_again(tmp_path):
    rule = al.Rule(lambda labels: labels[0] != labels[-1], name="ends differ")
    fitted = al.Perceptron(al.Labeling(list("ab"), constraints=[rule])).fit([np.eye(3)], ["aab"])
    al.save_model(fitted, tmp_path / "m")
    with pytest.raises(ValueError, match=r"Rule\(ends differ\); pass it in rules="):
        al.load_model(tmp_path / "m")
    assert al.load_model(tmp_path / "m", rules=[rule]).structure.constraints == (rule,)


def test_a_pickle_is_refused_unread(tmp_path):
    class Marker:
        def __reduce__(self):
            return Path.touch, (tmp_path / "ran",)

    (tmp_path / "m").write_bytes(pickle.dumps(Marker()))
    with pytest.raises(ValueError, match="not a model file"):
        al.load_model(tmp_path / "m")
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda h: h.update(version=99), "version 99"),
        (lambda h: h["model"].update({"class": "Path"}), "no class 'Path'"),
        (lambda h: h["model"]["fitted"].update(__class__=1), "not a fitted attribute"),
        (lambda h: h["model"]["fitted"]["weights_"].update(dtype="O"), "damaged"),
        (lambda h: h["model"]["fitted"]["weights_"].update(shape=[10**6] * 2), "damaged"),
        (lambda h: h["model"]["fitted"]["weights_"].update(shape=[-1, 1]), "do not fit"),
        (lambda h: h["model"]["fitted"].pop("joint_"), "damaged"),
    ],
)
def test_an_altered_file_is_refused(path, change, message):
    rewrite(path, change)
    with pytest.raises(ValueError, match=message):
        al.load_model(path)


def test_a_cut_or_oversized_file_is_refused(path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(model_files, "MOST_MODEL_BYTES", 1000)
        with pytest.raises(ValueError, match="over the limit"):
            al.load_model(path)
    path.write_bytes(path.read_bytes()[:-30])
    with pytest.raises(ValueError, match="damaged"):
        al.load_model(path)


def test_saving_refuses_an_unfitted_model_and_spares_the_log(tmp_path):
    with pytest.raises(NotFittedError):
        al.save_model(model(), tmp_path / "m")
    learner = al.ActiveLearner(model(), X, path=tmp_path / "log")
    answer(learner, 2)
    with pytest.raises(ValueError, match="is an answer log"):
        al.save_model(learner.model, tmp_path / "log")
