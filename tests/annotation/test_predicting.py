import numpy as np
import pytest
from sklearn.base import clone
from toy_citations import GOLD, TOKENS, X, answer, model

import alcore as al

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


def predictions(learner, **options):
    return learner.to_frame(**options).groupby("instance")["label"].agg(list).tolist()


def test_a_loaded_model_makes_the_predictions_of_an_export(tmp_path):
    al.save_model(model().fit(X[:20], GOLD[:20]), tmp_path / "model")
    loaded = al.load_model(tmp_path / "model")
    learner = al.ActiveLearner(loaded, al.read(TOKENS[20:]))
    loaded.weights_ *= -1
    learner.export(tmp_path / "out.jsonl")
    assert al.read(tmp_path / "out.jsonl").y == learner.model.predict(X[20:]) == GOLD[20:]


def test_a_fitted_model_that_cannot_be_built_on_takes_no_label_and_the_advice_works():
    fitted = model().fit(X[:20], GOLD[:20])
    learner = al.ActiveLearner(fitted, al.read(TOKENS[20:]))
    for change in (
        lambda: learner.correct(0, 0, "title"),
        lambda: learner.add_label("editor"),
        lambda: al.ActiveLearner(fitted, X, GOLD),
    ):
        with pytest.raises(ValueError, match=r"fitted already.*clone\(model\).* predict=model"):
            change()
    assert learner.model.predict(X[20:]) == GOLD[20:]
    learner = al.ActiveLearner(clone(fitted), al.read(TOKENS[20:]))
    learner.correct(0, len(TOKENS[20]) - 1, "title")
    assert predictions(learner, predict=fitted) == [[*GOLD[20][:-1], "title"], *GOLD[21:]]


def test_changing_the_model_that_was_handed_out_changes_nothing():
    learner = al.ActiveLearner(model(), al.read(TOKENS))
    answer(learner, 20)
    before, weights = predictions(learner), learner.model.weights_.copy()
    copy = learner.model
    copy.weights_ *= -1
    copy.joint_ += 100
    copy.encoder_.names.clear()
    assert np.array_equal(learner.model.weights_, weights)
    assert predictions(learner) == before
    assert learner.model.encoder_.names


@pytest.mark.parametrize("suffix", [".csv", ".conll", ".jsonl"])
def test_a_prediction_that_was_corrected_by_hand_is_given(tmp_path, suffix):
    out = tmp_path / f"out{suffix}"
    al.ActiveLearner(model(), al.read(TOKENS), [*GOLD[:-1], None]).export(out)
    assert al.ActiveLearner(model(), al.read(out)).y[-1] == [None] * len(TOKENS[-1])
    text = out.read_text("utf-8")
    after = {".csv": '","predicted"', ".conll": "\n", ".jsonl": '"], "sources"'}[suffix]
    head, _, tail = text.rpartition(f"year{after}")
    out.write_text(f"{head}title{after}{tail}", "utf-8")
    assert al.ActiveLearner(model(), al.read(out)).y[-1][-2:] == [None, "title"]


def test_an_exports_guesses_are_no_labels_however_they_are_passed():
    al.ActiveLearner(model(), al.read(TOKENS), [*GOLD[:-1], None]).export("out.jsonl")
    corpus = al.read("out.jsonl")
    expected = [*GOLD[:-1], [None] * len(TOKENS[-1])]
    assert al.ActiveLearner(model(), corpus, corpus.y).y == expected
    assert al.ActiveLearner(model(), X, corpus.y, text=corpus).y == expected
