import numpy as np
import pytest
from sklearn.metrics import f1_score

from alcore.data.metrics import span_f1, token_f1
from alcore.data.spans import SCHEMES, convert


@pytest.mark.parametrize("average", ["micro", "macro"])
def test_token_f1_matches_scikit_learn_without_the_outside_label(average):
    rng = np.random.default_rng(0)
    true, predicted = rng.choice([*"Oabc"], (9, 7)), rng.choice([*"Oabd"], (9, 7))
    expected = f1_score(true.ravel(), predicted.ravel(), labels=[*"abcd"], average=average)
    assert token_f1(true, predicted, average=average) == pytest.approx(expected)


def test_only_none_is_unknown():
    each = token_f1([[-1, 0, "", None]], [[-1, "", "", 0]], average=None)
    assert each == {-1: 1.0, 0: 0.0, "": pytest.approx(2 / 3)}


@pytest.mark.parametrize("scheme", SCHEMES)
def test_a_span_counts_only_with_both_ends_and_its_type(scheme):
    true = [convert(["B-a", "I-a", "B-a", "O", "B-b", "I-b", "B-c"], scheme=scheme)]
    predicted = [["B-a", "I-a", "B-b", "O", "B-b", "O", "O"]]
    assert span_f1(true, predicted) == pytest.approx(2 * 1 / (4 + 3))
    assert span_f1(true, predicted, average=None) == {"a": pytest.approx(2 / 3), "b": 0, "c": 0}
    assert span_f1(true, predicted, average="macro") == pytest.approx(2 / 9)


def test_spans_end_with_their_sequence():
    assert span_f1([["a"], ["a"], []], [["a"], ["b"], []]) == 0.5


@pytest.mark.parametrize("metric", [token_f1, span_f1])
@pytest.mark.parametrize(
    ("true", "predicted", "average", "message"),
    [
        ([["a"]], [], "micro", "1 sequences, but y_pred has 0"),
        ([["a"]], [["a", "a"]], "micro", r"y_true\[0\] has 1 labels"),
        (["B-a"], ["B-a"], "micro", "must be a sequence of labels"),
        ([["a"]], [["a"]], "mean", "unknown average"),
        ([], [], "micro", "no labels"),
    ],
)
def test_bad_arguments_are_refused(metric, true, predicted, average, message):
    with pytest.raises(ValueError, match=message):
        metric(true, predicted, average=average)


def test_span_f1_refuses_partial_labels():
    with pytest.raises(ValueError, match=r"y_true\[0\] has unknown labels"):
        span_f1([["B-a", None]], [["B-a", "O"]])


@pytest.mark.parametrize(
    ("true", "predicted"),
    [
        ("B_PER I_PER B_PER", "B_PER I_PER I_PER"),
        ("PER-B PER-I PER-B", "PER-B PER-I PER-I"),
        ("B E S", "B M E"),
    ],
)
def test_span_f1_knows_other_spellings(true, predicted):
    assert span_f1([true.split()], [predicted.split()]) == 0
    assert span_f1([true.split()], [true.split()]) == 1


def test_span_f1_refuses_bare_numbers():
    with pytest.raises(ValueError, match=r"label_names.*token_f1"):
        span_f1([[1, 2, 0]], [[1, 2, 2]])
    assert token_f1([[1, 2, 0]], [[1, 2, 2]], average="micro") == pytest.approx(2 / 3)
