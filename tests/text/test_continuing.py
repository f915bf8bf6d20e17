import pickle

import pytest
from sklearn.base import clone
from toy_names import PEOPLE, X, Y

import alcore as al
from alcore.learners.model_files import with_labels
from alcore.text.extracting import calibration_for

TEXT = "We met Kurt Gödel, who lives in Cape Town."
DAYS = ["Monday", "Friday", "Sunday"]
MORE = [[*row[:-1], "on", DAYS[i % 3], "."] for i, row in enumerate(X)]
GOLD = [[*row[:-1], "O", "B-DAY", "O"] for row in Y]


@pytest.fixture(scope="module")
def tagger():
    return al.Tagger(["PER", "LOC"]).fit(X[::2], Y[::2])


def trained(template, pool, answers):
    """The model that an `ActiveLearner` makes of answers by instance and word."""
    y = [[answers.get((i, t)) for t in range(len(row))] for i, row in enumerate(pool)]
    return al.ActiveLearner(template, pool, y).model


@pytest.mark.parametrize("new", [[], ["DAY"]])
@pytest.mark.parametrize("suggestions", [(), {"PER": PEOPLE}])
def test_without_answers_it_predicts_as_before(new, suggestions):
    tagger = al.Tagger(["PER", "LOC"], suggestions=suggestions).fit(X[:9], Y[:9])
    model = trained(clone(with_labels(tagger.continued(), new)), MORE, {})
    assert model.predict(X + MORE) == tagger.predict(X + MORE)
    assert new or model.extract([TEXT]) == tagger.extract([TEXT])


def test_a_new_type_does_not_tie_with_the_only_old_one():
    y = [[label if "PER" in label else "O" for label in row] for row in Y]
    template = with_labels(al.Tagger(["PER"]).fit(X, y).continued(), ["LOC"])
    assert all(s.confidence > 0.5 for s in trained(template, X, {}).extract([TEXT])[0])


@pytest.mark.parametrize("n_instances", [1, len(X)])
@pytest.mark.parametrize("answer", [(0, "O"), (1, "O"), (1, "B-LOC"), (0, "B-PER"), (3, "B-DAY")])
def test_one_answer_loses_little(tagger, n_instances, answer):
    template, (t, label) = with_labels(tagger.continued(), ["DAY"]), answer
    model = trained(template, X[:n_instances], {(0, t): label})
    assert al.span_f1(Y, model.predict(X)) > al.span_f1(Y, tagger.predict(X)) - 0.02 > 0.97


def test_a_new_type_is_learnt_and_the_old_ones_stay(tagger):
    answers = {(i, len(MORE[i]) - 2): "B-DAY" for i in range(0, 70, 7)}
    model = trained(with_labels(tagger.continued(), ["DAY"]), MORE, answers)
    assert al.span_f1(GOLD, model.predict(MORE)) > 0.98


def test_answers_overturn_the_earlier_model(tagger):
    answers = {(i, row.index("Paris")): "O" for i, row in enumerate(X) if "Paris" in row}
    (found,) = trained(tagger.continued(), X, answers).extract(["Dr Noether has left Paris."])
    assert [span.text for span in found] == ["Noether"]


def test_many_answers_about_one_type_leave_the_other(tagger):
    answers = {(i, t): x for i, row in enumerate(Y) for t, x in enumerate(row) if "PER" in x}
    assert trained(tagger.continued(), X, answers).score(X, Y) > 0.98


def test_new_suggestions_count_at_once():
    tagger = al.Tagger(["PER", "LOC"], suggestions={"PER": ["Ada"]}).fit(X[:3], Y[:3])
    tagger.set_params(suggestions=[{"LOC": ["Noether"]}, {"PER": ["Ada"]}])
    weights = trained(tagger.continued(), X, {}).suggestion_weights_
    assert (weights[5:] == tagger.suggestion_weights_).all()
    assert weights[3].argmax() == 3


def test_the_result_stands_alone(tagger, tmp_path):
    model = trained(tagger.continued(), X, {(0, 0): "O"})
    assert pickle.dumps(model).count(b"earlier") == 0
    al.save_model(model, tmp_path / "m")
    again = trained(al.load_model(tmp_path / "m").continued(), X, {})
    assert again.extract([TEXT]) == model.extract([TEXT])
    fresh = al.Tagger(["PER", "LOC"]).fit(X[:3], Y[:3])
    assert model.fit(X[:3], Y[:3]).extract([TEXT]) == fresh.extract([TEXT])


def test_the_calibration_goes_on_from_the_earlier_one():
    earlier = calibration_for(10_000, True, False)
    assert (calibration_for(3, True, False, earlier) == earlier).all()
